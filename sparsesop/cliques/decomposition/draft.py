"""The draft: one column, taken out of the model so that it can be edited against all the others."""

import math

import numpy as np

from sparsesop.cliques.compiled import WORK_PER_CALL, wide
from sparsesop.cliques.decomposition.model import (
    Model,
    add_overlap,
    gain,
    log_prior_odds,
    pair_up,
    surplus,
)
from sparsesop.cliques.topology import Topology, adjacent, common_neighbors, degree, edges_to
from sparsesop.kernel import lean_kernel, lean_part, lean_step
from sparsesop.linalg.lanes import load, store

LOOSEST, DENSEST = 0.3, 0.98  # bounds on a column's density
PRIOR_PAIRS = 4.0  # the weight that the mean density has in each column's own
LONGEST_READ, READ_RATIO = 200, 4  # a longer list, and so much longer than the shortest, is a hub's


@lean_part
def clear(model: Model) -> None:
    """Empty the draft."""
    facts = model.facts[0]
    for x in model.members[: facts.n_members]:
        model.nodes[x].t = 0.0
    facts.n_members, facts.mass = 0, 0.0


@lean_part
def assign(model: Model, x: int, t: float) -> None:
    """Set the probability that the draft holds node x. Members are kept lightest first."""
    facts, members = model.facts[0], model.members
    if t > 0 and model.nodes[x].t == 0:
        i = facts.n_members
        while i and members[i - 1] < x:
            members[i] = members[i - 1]
            i -= 1
        members[i] = x
        facts.n_members += 1
    elif t == 0 and model.nodes[x].t > 0:
        facts.n_members -= 1
        for i in range(facts.n_members):
            members[i] = members[i + (members[i] <= x)]
    facts.mass += t - model.nodes[x].t
    model.nodes[x].t = t


@lean_part
def include(model: Model, c: int) -> None:
    """Add the members of column c to the draft, and take its density."""
    column = model.columns[c]
    for p in range(column.start, column.start + column.length):
        assign(model, model.entries[p].node, model.entries[p].t)
    set_density(model, column.density)


@lean_step
def set_density(model: Model, density: float) -> None:
    facts = model.facts[0]
    facts.density, facts.odds = density, density / (1 - density)
    facts.rate = 0.0 if facts.beta else -math.log1p(-density)


@lean_part
def write(model: Model, c: int) -> None:
    """Store the draft as column c, in its old place if it fits."""
    facts, column = model.facts[0], model.columns[c]
    if facts.n_members > column.length:
        column.start = facts.n_entries
        facts.n_entries += facts.n_members
    column.length, column.density = facts.n_members, facts.density
    for i in range(column.length):
        entry = model.entries[column.start + i]
        entry.node, entry.t = model.members[i], model.nodes[model.members[i]].t


@lean_part
def count_column(graph: Topology, model: Model, c: int, sign: float) -> None:
    """Make column c the draft, and put it into the overlaps (+1) or take it out (-1)."""
    facts, column, nodes = model.facts[0], model.columns[c], model.nodes
    clear(model)
    include(model, c)
    facts.n_in_use += sign * column.in_use * (column.length > 0)
    for i in range(facts.n_members):
        x = wide(model.members[i])
        scale = sign * column.in_use**2 * nodes[x].t
        for j in range(pair_up(graph, model, x, model.members[i : facts.n_members], True)):
            add_overlap(graph, model, wide(model.slots[j]), scale * nodes[model.partners[j]].t)


@lean_kernel
def place_columns(graph: Topology, model: Model, first: int) -> int:
    """Add the columns from `first` on to the overlaps, for a while; return where it stopped."""
    facts = model.facts[0]
    facts.work = 0
    while first < facts.n_columns and facts.work < WORK_PER_CALL:
        count_column(graph, model, first, 1.0)
        first += 1
    return first


@lean_part
def gather(graph: Topology, model: Model) -> None:
    """List the members, then the nodes that are linked to enough of the likely ones to join.

    Such nodes are found in the lists of the light members. A hub's list is never read: the nodes
    already in sight are looked up in it.
    """
    facts, nodes, seen, links = model.facts[0], model.nodes, model.seen, model.links
    for x in seen[: facts.n_seen]:
        store(links, x, 0)
    left = n_seen = longest = 0
    for i in range(facts.n_members):
        model.near[i] = model.members[i]
        left += nodes[model.members[i]].t > 0.5
    share = 1 - 0.5 / facts.strictness if facts.beta else 0.25 * facts.density
    needed = max(2, int(share * left) + 1)
    is_pair = facts.n_members == left == 2
    if is_pair:
        n_seen = common_neighbors(graph, wide(model.members[0]), wide(model.members[1]), seen)
        facts.work += degree(graph, wide(model.members[0]))
        for y in seen[:n_seen]:
            links[y] = 2
    for x in model.members[: facts.n_members]:
        if is_pair or nodes[x].t <= 0.5:
            continue
        count = degree(graph, wide(x))
        longest = longest or max(LONGEST_READ, READ_RATIO * count)
        if count <= 3 * n_seen or (left >= needed and count <= longest):
            for p in range(graph.indptr[x], graph.indptr[x + 1]):
                y = load(graph.indices, p)
                is_new = (load(links, y) == 0) & (left >= needed)
                store(links, y, load(links, y) + (is_new | (load(links, y) > 0)))
                store(seen, n_seen, y)
                n_seen += is_new
        else:
            count = n_seen
            for y in seen[:n_seen]:
                if links[y] + left >= needed:
                    links[y] += adjacent(graph, wide(x), wide(y))
        facts.work += 2 * count
        left -= 1
    facts.n_seen, facts.n_near = n_seen, facts.n_members
    for y in seen[:n_seen]:
        if load(links, y) >= needed and nodes[y].t == 0:
            model.near[facts.n_near] = y
            facts.n_near += 1


@lean_step
def price_of_joining(model: Model, size: float) -> float:
    """Return the prior's charge for one more member in a column of `size`.

    The learned link draws a size s with probability 2 / (s (s - 1)), then any s of the nodes.
    """
    facts = model.facts[0]
    if facts.beta:
        return facts.member_cost
    return math.log((len(model.nodes) + size) / max(size - 1, 1.0))


@lean_part
def gains(graph: Topology, model: Model, x: int, members: np.ndarray, scale: float) -> float:
    """Sum the `gain` of holding x with each of `members`, by `scale` times its probability."""
    total = 0.0
    for j in range(pair_up(graph, model, x, members, False)):
        total += gain(graph, model, wide(model.slots[j]), scale * model.nodes[model.partners[j]].t)
    return total


@lean_part
def worth(graph: Topology, model: Model) -> float:
    """Return the log odds that the draft is in use: what it adds to the log posterior."""
    facts, total, size, entropy = model.facts[0], log_prior_odds(model), 0.0, 0.0
    for i in range(facts.n_members):
        x = wide(model.members[i])
        t = model.nodes[x].t
        total -= facts.rate * t * size
        size += t
        entropy -= t * math.log(t) + (1 - t) * math.log1p(-t) if t < 1 else 0.0
        total += gains(graph, model, x, model.members[i : facts.n_members], t)
    if facts.beta:
        return total - facts.member_cost * size
    n, mean = float(len(model.nodes)), facts.mean_density
    naming = math.lgamma(n + size) - math.lgamma(n) - math.lgamma(max(size - 1, 1.0)) - math.log(2)
    total += PRIOR_PAIRS * mean * math.log(facts.density / mean)
    total += PRIOR_PAIRS * (1 - mean) * math.log((1 - facts.density) / (1 - mean))
    return total + entropy - naming


@lean_part
def fit_density(graph: Topology, model: Model) -> None:
    """Improve the density by EM: each edge is credited to the draft by its share of the cause."""
    facts, count = model.facts[0], 0
    if facts.beta:
        return
    for i in range(facts.n_members):
        heavier = model.members[i + 1 : facts.n_members]
        count += edges_to(
            graph, wide(model.members[i]), heavier, model.partners, model.inner[count:]
        )
    density, pairs = facts.density, facts.n_members * (facts.n_members - 1) / 2
    for e in model.inner[:count]:
        pairs += surplus(model, wide(e))
    for _ in range(4):
        caused = PRIOR_PAIRS * facts.mean_density
        for e in model.inner[:count]:
            pair = model.pairs[e]
            caused += pair.confidence * density / (density + (1 - density) / pair.cached)
        density = min(max(caused / (pairs + PRIOR_PAIRS), LOOSEST), DENSEST)
    set_density(model, density)
