"""A set of cliques under edit, which always knows what removing any member would uncover.

A *slot* is one node's membership of one clique. An edge stores the XOR of the slots that cover it
at each end, so an edge covered once names its owners at no cost. The *loss* of a slot or a clique
is the weight of the edges that it alone covers.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.cliques.compiled import lengthened, record, wide
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology, edge_between
from sparsesop.kernel import lean_kernel, lean_part, lean_step

_EDGE = record(i4="covers weight tail_slot head_slot place")
_SLOT = record(i8="loss", i4="node clique next node_next node_previous changed")
_CLIQUE = record(i8="loss tabu_until", i4="first length place")
_TALLY = record(i8="n_cliques n_open n_slots n_changed best redundant clock work")


class Ledger(NamedTuple):
    edges: np.ndarray
    open_edges: np.ndarray  # the first n_open are uncovered; an edge's `place` points here
    cliques: np.ndarray
    live: np.ndarray  # the first n_cliques are in use; a clique's `place` points here
    slots: np.ndarray  # linked by clique and by node; -1 ends a list
    free_slots: np.ndarray  # those from n_slots on are free
    node_first: np.ndarray
    changed: np.ndarray  # the slots that differ from the saved cover
    saved: np.ndarray  # each slot's clique and node in the best cover so far
    near: np.ndarray  # scratch: nodes that could join a clique
    gains: np.ndarray  # scratch: what each of them would bring
    random: np.ndarray
    tally: np.ndarray


def new_ledger(graph: Topology, is_open: np.ndarray, random: np.ndarray, spare: int = 0) -> Ledger:
    """Start with no cliques, and room for `spare` more than the open edges could need."""
    open_edges = np.flatnonzero(is_open).astype(np.int32)
    n_open = len(open_edges)
    edges = np.zeros(graph.n_edges, _EDGE)
    edges["covers"] = 2 * ~is_open  # so that an edge covered elsewhere is never a loss
    edges["weight"] = 1
    edges["place"][open_edges] = np.arange(n_open)
    cliques = np.zeros(n_open + spare + 1, _CLIQUE)
    tally = np.zeros(1, _TALLY)
    tally["n_open"], tally["best"], tally["redundant"] = n_open, len(cliques), -1
    most = int(graph.degrees.max(initial=0)) + 2
    return Ledger(
        edges=edges,
        open_edges=open_edges,
        cliques=cliques,
        live=np.arange(len(cliques), dtype=np.int32),
        slots=np.zeros(0, _SLOT),
        free_slots=np.zeros(0, np.int32),
        node_first=np.full(graph.n_nodes, -1, np.int32),
        changed=np.zeros(0, np.int32),
        saved=np.zeros((0, 2), np.int32),
        near=np.empty(most, np.int32),
        gains=np.empty(most),
        random=random,
        tally=tally,
    )


def with_room(ledger: Ledger, expected: int = 0) -> Ledger:
    """Return the ledger with such room that `has_room` holds a while, or for `expected` slots."""
    old, needed = len(ledger.slots), int(ledger.tally[0]["n_slots"]) + len(ledger.near)
    if old > needed:
        return ledger
    more = max(needed, expected) + needed - old
    return ledger._replace(
        slots=lengthened(ledger.slots, more),
        free_slots=np.concatenate([ledger.free_slots, np.arange(old, old + more, dtype=np.int32)]),
        changed=lengthened(ledger.changed, more),
        saved=np.concatenate([ledger.saved, np.full((more, 2), -1, np.int32)]),
    )


def saved_cover(ledger: Ledger) -> NodeSets:
    """Return the cliques as they stood at the last `save`."""
    used = ledger.saved.compress(ledger.saved[:, 0] >= 0, axis=0)
    return NodeSets.of_pairs(used[:, 0], used[:, 1])


@lean_step
def has_room(ledger: Ledger) -> bool:
    """Say whether a clique of any size would find slots."""
    return ledger.tally[0].n_slots + len(ledger.near) < len(ledger.slots)


@lean_kernel
def save(ledger: Ledger) -> None:
    """Record the present cliques as the best, at a cost of the changes since the last time."""
    tally = ledger.tally[0]
    for i in range(tally.n_changed):
        s = ledger.changed[i]
        ledger.saved[s, 0], ledger.saved[s, 1] = ledger.slots[s].clique, ledger.slots[s].node
        ledger.slots[s].changed = 0
    tally.n_changed, tally.best = 0, tally.n_cliques


@lean_step
def new_clique(ledger: Ledger) -> int:
    tally = ledger.tally[0]
    c = wide(ledger.live[tally.n_cliques])
    ledger.cliques[c].first, ledger.cliques[c].place = -1, tally.n_cliques
    tally.n_cliques += 1
    return c


@lean_part
def join(graph: Topology, ledger: Ledger, c: int, x: int) -> None:
    """Add node x to clique c, all of whose members are its neighbours."""
    tally, slots, clique = ledger.tally[0], ledger.slots, ledger.cliques[c]
    s = wide(ledger.free_slots[tally.n_slots])
    tally.n_slots += 1
    slots[s].node, slots[s].clique = x, c
    _count_edges(graph, ledger, s, wide(1))
    slots[s].next, clique.first = clique.first, s
    slots[s].node_next, slots[s].node_previous = ledger.node_first[x], -1
    if ledger.node_first[x] >= 0:
        slots[ledger.node_first[x]].node_previous = s
    ledger.node_first[x] = s


@lean_part
def leave(graph: Topology, ledger: Ledger, s: int) -> None:
    """Remove slot s from its clique."""
    tally, slots, slot = ledger.tally[0], ledger.slots, ledger.slots[s]
    t = ledger.cliques[slot.clique].first
    if t == s:
        ledger.cliques[slot.clique].first = slot.next
    else:
        while slots[t].next != s:
            t = slots[t].next
        slots[t].next = slot.next
    _count_edges(graph, ledger, s, wide(-1))
    if slot.node_previous >= 0:
        slots[slot.node_previous].node_next = slot.node_next
    else:
        ledger.node_first[slot.node] = slot.node_next
    if slot.node_next >= 0:
        slots[slot.node_next].node_previous = slot.node_previous
    slot.clique = -1
    tally.n_slots -= 1
    ledger.free_slots[tally.n_slots] = s


@lean_part
def drop(graph: Topology, ledger: Ledger, c: int) -> None:
    """Remove clique c."""
    tally, clique = ledger.tally[0], ledger.cliques[c]
    while clique.first >= 0:
        leave(graph, ledger, wide(clique.first))
    tally.n_cliques -= 1
    last = ledger.live[tally.n_cliques]
    ledger.live[clique.place], ledger.cliques[last].place = last, clique.place
    ledger.live[tally.n_cliques] = c


@lean_part
def trim(graph: Topology, ledger: Ledger, c: int) -> None:
    """Remove the members of clique c that cover nothing alone."""
    s = wide(ledger.cliques[c].first)
    while s >= 0:
        following = wide(ledger.slots[s].next)
        if ledger.slots[s].loss == 0:
            leave(graph, ledger, s)
        s = following


@lean_part
def _count_edges(graph: Topology, ledger: Ledger, s: int, sign: int) -> None:
    """Count the edges between slot s and the linked members of its clique in (+1) or out (-1)."""
    tally, slots = ledger.tally[0], ledger.slots
    x, clique = wide(slots[s].node), ledger.cliques[slots[s].clique]
    if not slots[s].changed:
        slots[s].changed, ledger.changed[tally.n_changed] = 1, s
        tally.n_changed += 1
    clique.length += sign
    tally.work += 4 * clique.length
    t = wide(clique.first)
    while t >= 0:
        y = wide(slots[t].node)
        e = edge_between(graph, x, y)
        edge = ledger.edges[e]
        tail_slot, head_slot = (s, t) if x > y else (t, s)
        others, weight = edge.covers - (sign < 0), sign * edge.weight
        if others == 0:
            slots[s].loss += weight
            slots[t].loss += weight
            clique.loss += weight
            if sign > 0:
                tally.n_open -= 1
                last = ledger.open_edges[tally.n_open]
                ledger.open_edges[edge.place], ledger.edges[last].place = last, edge.place
            else:
                ledger.open_edges[tally.n_open], edge.place = e, tally.n_open
                tally.n_open += 1
        elif others == 1:  # one other clique has the edge to itself, or ceases to
            owner = slots[edge.tail_slot ^ (tail_slot if sign < 0 else 0)]
            owner.loss -= weight
            slots[edge.head_slot ^ (head_slot if sign < 0 else 0)].loss -= weight
            ledger.cliques[owner.clique].loss -= weight
            if ledger.cliques[owner.clique].loss == 0:
                tally.redundant = owner.clique
        edge.covers += sign
        edge.tail_slot ^= tail_slot
        edge.head_slot ^= head_slot
        t = wide(slots[t].next)
