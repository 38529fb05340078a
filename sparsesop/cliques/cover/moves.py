"""The moves of the search for a smaller cover.

*Regrowing* trims a clique to the members that it needs, then extends it over edges that others
cover alone. It uncovers nothing, and a clique that has lost all such edges is dropped.

*Repairing* holds one clique fewer than the best cover. It covers an open edge at the least loss,
and now and then raises the weights of the open edges, until the hard ones get their way.
"""

from sparsesop.cliques.compiled import below, uniform, wide
from sparsesop.cliques.cover.ledger import (
    Ledger,
    drop,
    has_room,
    join,
    leave,
    new_clique,
    save,
    trim,
)
from sparsesop.cliques.topology import (
    Topology,
    adjacent,
    common_neighbors,
    degree,
    edge_between,
    head,
    keep_neighbors,
)
from sparsesop.kernel import lean_kernel, lean_part, lean_step

OPEN_WORTH = 4.0  # of an open edge, against taking the last edge of another clique
IDLE_WORTH = 0.1  # of a node that brings nothing yet, but may pair with the next
MOST_IDLE = 2  # such nodes in a row
REGROW_NOISE, REPAIR_NOISE = 8.0, 1.0  # worths are multiplied by up to 1 + noise
SAMPLED_CLIQUES = 30  # among which the cheapest is given up
MOST_HOSTS = 256  # cliques of one end that are tried for an open edge
RAISE_CHANCE = 0.2
CALM_EDGES = 5  # with more open, raises are rarer: else on a large graph they feed on themselves
HEAVIEST = 1 << 30


@lean_kernel
def search(graph: Topology, ledger: Ledger, until: int, work: int, repair_share: float) -> None:
    """Move until the clock reads `until`, the `work` is spent, or slots run short."""
    tally = ledger.tally[0]
    tally.work = 0
    while tally.clock < until and tally.work < work and has_room(ledger):
        tally.clock += 1
        tally.work += 10
        if tally.n_cliques and uniform(ledger.random) >= repair_share:
            c = wide(ledger.live[tally.clock % tally.n_cliques])  # in turn, which suits the cache
            if ledger.cliques[c].loss == 0:
                drop(graph, ledger, c)
            else:
                trim(graph, ledger, c)
                grow(graph, ledger, c, REGROW_NOISE)
        elif tally.n_open:
            _repair(graph, ledger, wide(ledger.open_edges[below(ledger.random, tally.n_open)]))
        else:
            cheap = _cheap_clique(ledger)
            if cheap >= 0:
                drop(graph, ledger, cheap)
        if tally.n_open == 0 and tally.n_cliques < tally.best:
            save(ledger)


@lean_part
def cover_edge(graph: Topology, ledger: Ledger, e: int, noise: float) -> int:
    """Grow a new clique from edge e, and return it."""
    c = new_clique(ledger)
    join(graph, ledger, c, wide(graph.tails[e]))
    join(graph, ledger, c, head(graph, e))
    grow(graph, ledger, c, noise)
    return c


@lean_part
def grow(graph: Topology, ledger: Ledger, c: int, noise: float) -> None:
    """Extend clique c, of two or more members, by the nodes that are worth most."""
    near, gains, tally = ledger.near, ledger.gains, ledger.tally[0]
    count, waiting = _candidates(graph, ledger, c), 0
    while count and waiting <= MOST_IDLE:
        best, top = 0, -1.0
        for i in range(count):
            score = (gains[i] + IDLE_WORTH) * (1 + noise * uniform(ledger.random))
            if score > top:
                best, top = i, score
        x, gain, kept = wide(near[best]), gains[best], 0
        for i in range(count):
            e = edge_between(graph, x, wide(near[i]))
            if e >= 0:
                near[kept], gains[kept] = near[i], gains[i] + _worth(ledger, e)
                kept += 1
        tally.work += 4 * count
        count, waiting = kept, waiting + 1
        near[len(near) - waiting] = x
        if gain > 0:
            for i in range(len(near) - waiting, len(near)):
                join(graph, ledger, c, wide(near[i]))
            waiting = 0
    other, tally.redundant = tally.redundant, -1
    if other >= 0 and ledger.cliques[other].length and ledger.cliques[other].loss == 0:
        drop(graph, ledger, other)


@lean_part
def _candidates(graph: Topology, ledger: Ledger, c: int) -> int:
    """List the nodes adjacent to all of clique c, with their worth, and return their number."""
    slots, near, tally = ledger.slots, ledger.near, ledger.tally[0]
    lightest = second = wide(-1)
    s = ledger.cliques[c].first
    while s >= 0:
        x = wide(slots[s].node)
        lightest, second = max(lightest, x), max(second, min(lightest, x))
        s = slots[s].next
    count = common_neighbors(graph, lightest, second, near)
    tally.work += degree(graph, lightest)
    s = ledger.cliques[c].first
    while s >= 0 and count:
        if slots[s].node < second:
            tally.work += count
            count = keep_neighbors(graph, wide(slots[s].node), near[:count], near)
        s = slots[s].next
    for i in range(count):
        ledger.gains[i] = 0.0
    s = ledger.cliques[c].first
    while s >= 0 and count:
        for i in range(count):
            e = edge_between(graph, wide(slots[s].node), wide(near[i]))
            ledger.gains[i] += _worth(ledger, e)
        tally.work += 3 * count
        s = slots[s].next
    return count


@lean_step
def _worth(ledger: Ledger, e: int) -> float:
    """Value an edge that one clique covers alone by its share of all that this clique holds."""
    edge = ledger.edges[e]
    if edge.covers == 1:
        return edge.weight / ledger.cliques[ledger.slots[edge.tail_slot].clique].loss
    return 0.0 if edge.covers else OPEN_WORTH * edge.weight


@lean_part
def _cheap_clique(ledger: Ledger) -> int:
    """Return the clique of least loss in a sample, or -1 if all of those are tabu."""
    tally, best = ledger.tally[0], wide(-1)
    for _ in range(min(SAMPLED_CLIQUES, tally.n_cliques)):
        c = wide(ledger.live[below(ledger.random, tally.n_cliques)])
        cheaper = best < 0 or ledger.cliques[c].loss < ledger.cliques[best].loss
        if cheaper and ledger.cliques[c].tabu_until < tally.clock:
            best = c
    tally.work += 2 * SAMPLED_CLIQUES
    return best


@lean_part
def _best_host(graph: Topology, ledger: Ledger, u: int, v: int) -> tuple[int, int]:
    """Return the clique of u that v can join at the best balance, and that balance."""
    tally, slots = ledger.tally[0], ledger.slots
    best, top = wide(-1), wide(-(1 << 62))
    s = ledger.node_first[u]
    for _ in range(MOST_HOSTS):
        if s < 0:
            break
        clique = ledger.cliques[slots[s].clique]
        if clique.tabu_until < tally.clock:
            gain = loss = wide(0)
            t = clique.first
            while t >= 0:
                e = edge_between(graph, v, wide(slots[t].node))
                if e < 0:
                    loss += slots[t].loss
                elif ledger.edges[e].covers == 0:
                    gain += ledger.edges[e].weight
                t = slots[t].next
            tally.work += 2 * clique.length
            balance = gain - min(loss, clique.loss)
            if balance >= top:  # a node's list starts at its newest slot, so ties go to the oldest
                best = wide(slots[s].clique)
                top = balance
        s = slots[s].node_next
    return best, top


@lean_part
def _repair(graph: Topology, ledger: Ledger, e: int) -> None:
    """Cover open edge e: move one end into a clique of the other, or replace a cheap clique."""
    tally, slots = ledger.tally[0], ledger.slots
    if tally.n_cliques < tally.best - 1:
        cover_edge(graph, ledger, e, REPAIR_NOISE)
        return
    joiner, other = wide(graph.tails[e]), head(graph, e)
    host, balance = _best_host(graph, ledger, other, joiner)
    rival, rival_balance = _best_host(graph, ledger, joiner, other)
    if rival_balance + below(ledger.random, wide(2)) > balance:
        host, balance, joiner = rival, rival_balance, other
    cheap = _cheap_clique(ledger)
    if cheap >= 0 and ledger.edges[e].weight - ledger.cliques[cheap].loss > balance:
        host, balance, joiner = cheap, ledger.edges[e].weight - ledger.cliques[cheap].loss, -1
    if balance <= 0 and uniform(ledger.random) < RAISE_CHANCE * min(CALM_EDGES / tally.n_open, 1):
        for i in range(tally.n_open):
            edge = ledger.edges[ledger.open_edges[i]]
            edge.weight = min(edge.weight + 1, HEAVIEST)
        tally.work += tally.n_open
    if host < 0:
        return
    if joiner < 0:
        drop(graph, ledger, host)
        host = cover_edge(graph, ledger, e, REPAIR_NOISE)
    else:
        s = wide(ledger.cliques[host].first)
        while s >= 0:
            following = wide(slots[s].next)
            if not adjacent(graph, joiner, wide(slots[s].node)):
                leave(graph, ledger, s)
            s = following
        join(graph, ledger, host, joiner)
        trim(graph, ledger, host)
        grow(graph, ledger, host, REPAIR_NOISE)
    ledger.cliques[host].tabu_until = tally.clock + 5 + below(ledger.random, wide(15))
