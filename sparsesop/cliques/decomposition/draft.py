"""The draft: one column, taken out of the model so that it can be edited against all the others."""

import math

from sparsesop.cliques.compiled import wide
from sparsesop.cliques.decomposition.model import Model, gain, log_prior_odds
from sparsesop.cliques.topology import Topology, adjacent, common_neighbors, degree, edge_between
from sparsesop.kernel import lean_part, lean_step

LOOSEST, DENSEST = 0.3, 0.98  # bounds on a column's density
PRIOR_PAIRS = 4.0  # the weight that the mean density has in each column's own
LONGEST_READ, READ_RATIO = 200, 4  # a longer list, and so much longer than the shortest, is a hub's


@lean_part
def clear(model: Model) -> None:
    """Empty the draft."""
    facts = model.facts[0]
    for x in model.members[: facts.n_members]:
        model.nodes[x].t = 0.0
    facts.n_members = 0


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
    facts.density, facts.odds, facts.rate = density, density / (1 - density), -math.log1p(-density)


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
def gather(graph: Topology, model: Model) -> None:
    """List the members, then the nodes that are linked to enough of the likely ones to join.

    Such nodes are found in the lists of the light members. A hub's list is never read: the nodes
    already in sight are looked up in it.
    """
    facts, nodes, seen = model.facts[0], model.nodes, model.seen
    for x in seen[: facts.n_seen]:
        nodes[x].links = 0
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
            nodes[y].links = 2
    for x in model.members[: facts.n_members]:
        if is_pair or nodes[x].t <= 0.5:
            continue
        count = degree(graph, wide(x))
        longest = longest or max(LONGEST_READ, READ_RATIO * count)
        if count <= 3 * n_seen or (left >= needed and count <= longest):
            for y in graph.indices[graph.indptr[x] : graph.indptr[x + 1]]:
                if nodes[y].links:
                    nodes[y].links += 1
                elif left >= needed:
                    nodes[y].links, seen[n_seen] = 1, y
                    n_seen += 1
        else:
            count = n_seen
            for y in seen[:n_seen]:
                if nodes[y].links + left >= needed:
                    nodes[y].links += adjacent(graph, wide(x), wide(y))
        facts.work += 2 * count
        left -= 1
    facts.n_seen, facts.n_near = n_seen, facts.n_members
    for y in seen[:n_seen]:
        if nodes[y].links >= needed and nodes[y].t == 0:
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
def worth(graph: Topology, model: Model) -> float:
    """Return the log odds that the draft is in use: what it adds to the log posterior."""
    facts, total, size, entropy = model.facts[0], log_prior_odds(model), 0.0, 0.0
    for i in range(facts.n_members):
        x = wide(model.members[i])
        t = model.nodes[x].t
        size += t
        entropy -= t * math.log(t) + (1 - t) * math.log1p(-t) if t < 1 else 0.0
        for y in model.members[: i + 1]:
            e = edge_between(graph, x, wide(y))
            total += gain(graph, model, x, wide(y), e, t * model.nodes[y].t)
    facts.work += 8 * facts.n_members**2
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
        for y in model.members[:i]:
            model.inner[count] = edge_between(graph, wide(model.members[i]), wide(y))
            count += model.inner[count] >= 0
    density, pairs = facts.density, facts.n_members * (facts.n_members - 1) / 2
    for _ in range(4):
        caused = PRIOR_PAIRS * facts.mean_density
        for e in model.inner[:count]:
            pair = model.pairs[e]
            caused += pair.confidence * density / (density + (1 - density) / pair.cached)
        density = min(max(caused / (pairs + PRIOR_PAIRS), LOOSEST), DENSEST)
    set_density(model, density)
