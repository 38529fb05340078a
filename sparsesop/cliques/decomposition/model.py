"""The state that the kernels of a decomposition share, and the two link functions.

Column c holds node k with probability t_kc, and is in use with probability m_c; w = m t. The
*overlap* of a pair is the sum over columns of w_ic w_jc r_c, and the chance of an edge is

    1 / (1 + exp(beta (0.5 - overlap)))     under Barber's sigmoid, where r_c = 1;
    1 - exp(-background - overlap)          under the learned link, where r_c = -log(1 - density_c).

The second is linear on non-edges, so only the sigmoid keeps their overlaps, in a hash table.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsesop.cliques.compiled import record, wide
from sparsesop.cliques.topology import Topology, edge_between, edges_to
from sparsesop.kernel import lean_step

# `cached` is the log likelihood under the sigmoid, and 1 / probability under the learned link.
# The learned link's `overlap` includes its `background`.
PAIR = record(f8="overlap cached", f4="confidence background", i8="key")
COLUMN = record(f8="in_use density worth", i8="start length visited")  # length 0: dead
ENTRY = record(f8="t", i8="node")
NODE = record(f8="t pull", i8="touched")
FACTS = record(
    f8="beta strictness member_cost sparsity mean_density most_columns head_start n_in_use"
    " rise mass density odds rate",  # the last four are the draft's
    i8="n_columns n_entries n_hashed n_members n_near n_seen n_changes clock work",
)

PRIOR_A, PRIOR_B = 1.0, 10.0  # of the Beta distribution on the share of columns in use

_REACH, _CELLS_PER_UNIT = 32.0, 8


def _cubics() -> np.ndarray:
    """Tabulate log(1 + exp(-x)) to 1e-7 by Hermite cubics, which is faster than computing it."""
    x = np.arange(_REACH * _CELLS_PER_UNIT + 2) / _CELLS_PER_UNIT
    value, slope = np.log1p(np.exp(-x)), -1 / (1 + np.exp(x)) / _CELLS_PER_UNIT
    rise, left, right = np.diff(value), slope[:-1], slope[1:]
    return np.column_stack([value[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise])


_CUBICS = _cubics()


class Model(NamedTuple):
    """The columns, their overlaps, and the *draft*: the one column that is under edit."""

    pairs: np.ndarray  # the edges; for the sigmoid also the diagonal, the table and a blank
    columns: np.ndarray
    entries: np.ndarray  # a column that changes is written anew at the end
    nodes: np.ndarray  # each node's place in the draft
    members: np.ndarray  # of the draft
    near: np.ndarray  # its members and the nodes that might join
    seen: np.ndarray  # the nodes whose links to it were counted
    links: np.ndarray  # those counts, by node
    partners: np.ndarray  # scratch for `pair_up`: nodes
    slots: np.ndarray  # and their places among the pairs
    inner: np.ndarray  # scratch for the draft's edges
    random: np.ndarray
    facts: np.ndarray  # beta is 0 under the learned link


@lean_step
def has_room(graph: Topology, model: Model) -> bool:
    """Say whether any one move would fit, and the table is at most half full."""
    facts = model.facts[0]
    return (
        facts.n_entries + 2 * len(model.nodes) <= len(model.entries)
        and facts.n_columns + 2 <= len(model.columns)
        and 2 * facts.n_hashed <= max(_table_size(graph, model), 0)
    )


@lean_step
def pair_up(graph: Topology, model: Model, x: int, nodes: np.ndarray, insert: bool) -> int:
    """List in `partners` and `slots` the pairs of x and `nodes` that have a `gain`; count them.

    Those are all pairs under the sigmoid, and the edges under the learned link.
    """
    facts = model.facts[0]
    facts.work += 8 * len(nodes)
    if not facts.beta:
        return edges_to(graph, x, nodes, model.partners, model.slots)
    for i in range(len(nodes)):
        y = wide(nodes[i])
        e = edge_between(graph, x, y)
        model.partners[i], model.slots[i] = y, e if e >= 0 else _slot(graph, model, x, y, insert)
    return len(nodes)


@lean_step
def gain(graph: Topology, model: Model, slot: int, amount: float) -> float:
    """Return the rise in log likelihood if the draft holds a pair by `amount`.

    The learned link also charges every pair ``amount * rate``, which callers add up themselves.
    """
    facts, pair = model.facts[0], model.pairs[slot]
    if facts.beta:
        return _log_likelihood(graph, model, slot, pair.overlap + amount) - pair.cached
    evidence = pair.confidence * math.log(1 + facts.odds * pair.cached)
    return amount * (evidence - surplus(model, slot) * facts.rate)


@lean_step
def surplus(model: Model, e: int) -> float:
    """Return the number of pairs, less one, that edge e counts for; see `LearnedLink`."""
    excess = model.pairs[e].confidence - 1.0
    return max(excess, model.facts[0].sparsity * excess)


@lean_step
def add_overlap(graph: Topology, model: Model, slot: int, amount: float) -> None:
    """Raise a pair's overlap by `amount` of the draft."""
    facts, pair = model.facts[0], model.pairs[slot]
    if not facts.beta:
        pair.overlap = max(pair.overlap + amount * facts.rate, 1e-14)
        pair.cached = -1 / math.expm1(-pair.overlap)
    elif slot < len(model.pairs) - 1:
        pair.overlap += amount
        pair.cached = _log_likelihood(graph, model, slot, pair.overlap)


@lean_step
def log_prior_odds(model: Model) -> float:
    """Return the collapsed Beta-Bernoulli log odds that one more column is in use.

    The learned link pays for naming the members, and so may count every free column as a home.
    """
    facts = model.facts[0]
    others = min(max(facts.n_in_use, facts.head_start), facts.most_columns - 1)
    odds = (PRIOR_A + others) / (PRIOR_B + facts.most_columns - 1 - others)
    return math.log(odds if facts.beta else odds * (facts.most_columns - others))


@lean_step
def _log_likelihood(graph: Topology, model: Model, slot: int, overlap: float) -> float:
    facts, linked = model.facts[0], slot < len(graph.tails) + len(model.nodes)
    x = facts.beta * (0.5 - overlap if linked else overlap - 0.5)
    place = min(abs(x), _REACH) * _CELLS_PER_UNIT
    cell = int(place)
    u, cubic = place - cell, _CUBICS[cell]
    softplus = max(x, 0.0) + cubic[0] + u * (cubic[1] + u * (cubic[2] + u * cubic[3]))
    return -softplus if linked else -softplus * facts.strictness


@lean_step
def _table_size(graph: Topology, model: Model) -> int:
    return len(model.pairs) - len(graph.tails) - len(model.nodes) - 1


@lean_step
def _slot(graph: Topology, model: Model, x: int, y: int, insert: bool) -> int:
    """Find a pair that is no edge. One that is absent, or finds the table full, gets the blank."""
    if x == y:
        return len(graph.tails) + x
    facts, size = model.facts[0], _table_size(graph, model)
    first, key = len(graph.tails) + len(model.nodes), max(x, y) << 32 | min(x, y)
    probe = wide(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & (size - 1)
    while model.pairs[first + probe].key != key:
        if model.pairs[first + probe].key == 0:
            if not insert or 8 * facts.n_hashed >= 7 * size:
                return first + size
            model.pairs[first + probe].key = key
            facts.n_hashed += 1
            break
        probe = (probe + 1) & (size - 1)
    return first + probe
