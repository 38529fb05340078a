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

from sparsesop.cliques.compiled import WORK_PER_CALL, record, wide
from sparsesop.cliques.topology import Topology, edge_between
from sparsesop.kernel import lean_kernel, lean_part, lean_step

# `cached` is the log likelihood under the sigmoid, and 1 / probability under the learned link.
# The learned link's `overlap` includes its `background`.
PAIR = record(f8="overlap cached", f4="confidence background", i8="key")
COLUMN = record(f8="in_use density worth", i8="start length visited")  # length 0: dead
ENTRY = record(f8="t", i8="node")
NODE = record(f8="t pull", i8="touched", i4="links")
FACTS = record(
    f8="beta strictness member_cost mean_density most_columns head_start n_in_use"
    " density odds rate",  # the last three are the draft's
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
    inner: np.ndarray  # scratch for its edges
    random: np.ndarray
    facts: np.ndarray  # beta is 0 under the learned link


@lean_kernel
def place_columns(graph: Topology, model: Model, first: int) -> int:
    """Add the columns from `first` on to the overlaps, for a while; return where it stopped."""
    facts = model.facts[0]
    facts.work = 0
    while first < facts.n_columns and facts.work < WORK_PER_CALL:
        count_column(graph, model, first, 1.0)
        first += 1
    return first


@lean_step
def has_room(graph: Topology, model: Model) -> bool:
    """Say whether any one move would fit, and the table is at most half full."""
    facts = model.facts[0]
    return (
        facts.n_entries + 2 * len(model.nodes) <= len(model.entries)
        and facts.n_columns + 2 <= len(model.columns)
        and 2 * facts.n_hashed <= max(_table_size(graph, model), 0)
    )


@lean_part
def count_column(graph: Topology, model: Model, c: int, sign: float) -> None:
    """Put column c into the overlaps (+1), or take it out (-1)."""
    facts, column = model.facts[0], model.columns[c]
    beta, entries = facts.beta, model.entries[column.start : column.start + column.length]
    scale = sign * column.in_use**2 * (1.0 if beta else -math.log1p(-column.density))
    facts.n_in_use += sign * column.in_use * (column.length > 0)
    facts.work += 8 * column.length**2
    for i in range(len(entries)):
        x = entries[i].node
        for j in range(i + (beta > 0)):
            y = entries[j].node
            e = edge_between(graph, x, y)
            if beta:
                slot = e if e >= 0 else _slot(graph, model, x, y, True)
                if slot < len(model.pairs) - 1:
                    pair = model.pairs[slot]
                    pair.overlap += scale * entries[i].t * entries[j].t
                    pair.cached = _log_likelihood(model, e >= 0 or x == y, pair.overlap)
            elif e >= 0:
                pair = model.pairs[e]
                pair.overlap = max(pair.overlap + scale * entries[i].t * entries[j].t, 1e-14)
                pair.cached = -1 / math.expm1(-pair.overlap)


@lean_step
def gain(graph: Topology, model: Model, x: int, y: int, e: int, amount: float) -> float:
    """Return the rise in log likelihood if the draft holds pair x-y, edge e or -1, by `amount`.

    Under the learned link an edge of confidence q counts as q of an edge and 1 - q of a non-edge.
    """
    facts = model.facts[0]
    if facts.beta:
        pair = model.pairs[e if e >= 0 else _slot(graph, model, x, y, False)]
        return _log_likelihood(model, e >= 0 or x == y, pair.overlap + amount) - pair.cached
    if e < 0:
        return 0.0 if x == y else -amount * facts.rate
    pair = model.pairs[e]
    return amount * (pair.confidence * math.log(1 + facts.odds * pair.cached) - facts.rate)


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
def _log_likelihood(model: Model, linked: bool, overlap: float) -> float:
    facts = model.facts[0]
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
