"""Cliques that some smallest cover holds, found without any search.

Take an open (uncovered) edge, and those of its common neighbours that still have an open edge among
these nodes. Every clique through the edge covers only open edges within that set. So if the set is
itself a clique, no other choice is better.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.cliques.compiled import WORK_PER_CALL, record, wide
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology, adjacent, edge_between, head, plainly_apart
from sparsesop.kernel import lean_kernel, lean_part, lean_step
from sparsesop.progress import Progress

MOST_ROUNDS = 20  # chains of consequences run through the queue, so few rounds are ever needed

_TALLY = record(i8="front back cliques members work")


class _Reduction(NamedTuple):
    is_open: np.ndarray  # per edge
    obstacles: np.ndarray  # per edge: two others that keep it from being forced while both are open
    open_degree: np.ndarray
    queue: np.ndarray  # a ring of the nodes whose edges are to be tried
    queued: np.ndarray
    near: np.ndarray  # scratch for one edge's common neighbours
    reasons: np.ndarray  # scratch: the open edge for which each member joined
    indptr: np.ndarray  # the forced cliques
    members: np.ndarray
    tally: np.ndarray


def forced_cliques(graph: Topology, progress: Progress) -> tuple[NodeSets, np.ndarray]:
    """Return the forced cliques, and a flag for each edge that they leave open."""
    n, m = graph.n_nodes, graph.n_edges
    state = _Reduction(
        is_open=np.arange(m + 1) < m,  # the last stands for no edge
        obstacles=np.full((m, 2), m, np.int32),
        open_degree=graph.degrees,
        queue=np.empty(n, np.int64),
        queued=np.zeros(n, np.bool_),
        near=np.empty(n + 1, np.int64),
        reasons=np.empty(n + 1, np.int32),
        indptr=np.zeros(m + 1, np.int64),
        members=np.empty(2 * m + 2, np.int32),  # each member ends an edge that was open
        tally=np.zeros(1, _TALLY),
    )
    tally = state.tally[0]
    for _ in range(MOST_ROUNDS):
        before = tally["cliques"]
        pending = np.flatnonzero(state.open_degree)[::-1]
        state.queue[: len(pending)], state.queued[pending] = pending, True
        tally["front"], tally["back"] = 0, len(pending)
        while tally["front"] < tally["back"]:
            progress("Finding forced cliques", m - int(state.open_degree.sum()) // 2, m)
            _reduce(graph, state)
        if tally["cliques"] == before:
            break
    progress("Finding forced cliques", m, m)
    found = NodeSets(state.indptr[: tally["cliques"] + 1], state.members[: tally["members"]])
    return NodeSets(found.indptr.copy(), found.members.copy()), state.is_open[:m]


@lean_kernel
def _reduce(graph: Topology, state: _Reduction) -> None:
    tally, n = state.tally[0], len(state.queue)
    tally.work = 0
    while tally.front < tally.back and tally.work < WORK_PER_CALL:
        u = state.queue[tally.front % n]
        for e in range(graph.first_edge[u + 1] - 1, graph.first_edge[u] - 1, -1):
            stuck = state.is_open[state.obstacles[e, 0]] & state.is_open[state.obstacles[e, 1]]
            if state.is_open[e] and not stuck:
                _take(graph, state, _only_clique(graph, state, e))
            tally.work += 1
        tally.front += 1
        state.queued[u] = False


@lean_part
def _only_clique(graph: Topology, state: _Reduction, e: int) -> int:
    """Write the clique that edge e forces after the stored ones; return its size, or 0."""
    tally, near = state.tally[0], state.near
    clique = state.members[tally.members :]
    u, v = wide(graph.tails[e]), head(graph, e)
    clique[0], clique[1] = u, v
    size, n_near = 2, 0
    tally.work += 8
    if plainly_apart(graph, u, v):
        return size
    # Nodes with an open edge to u or v come first: two that clash usually turn up at once.
    for p in range(graph.indptr[u + 1] - 1, graph.indptr[u] - 1, -1):
        x = wide(graph.indices[p])
        tally.work += 1
        reason = edge_between(graph, v, x) if state.open_degree[x] else -1
        if reason >= 0:
            if not state.is_open[reason]:
                reason = edge_between(graph, u, x)
            if state.is_open[reason]:
                if not _extend(graph, state, e, size, x, reason):
                    return 0
                size += 1
            else:
                near[n_near] = x
                n_near += 1
    direct = size
    for x in near[:n_near]:
        tally.work += direct + n_near
        reason = _open_edge(graph, state, x, clique[2:direct], near[:n_near])
        if reason >= 0:
            if not _extend(graph, state, e, size, x, reason):
                return 0
            size += 1
    return size


@lean_step
def _extend(graph: Topology, state: _Reduction, e: int, size: int, x: int, reason: int) -> bool:
    """Add x to the clique of edge e, or note the obstacles if it clashes with a member."""
    clique = state.members[state.tally[0].members :]
    state.tally[0].work += size
    for i in range(2, size):
        if not adjacent(graph, x, wide(clique[i])):
            state.obstacles[e, 0], state.obstacles[e, 1] = reason, state.reasons[i]
            return False
    clique[size], state.reasons[size] = x, reason
    return True


@lean_part
def _open_edge(
    graph: Topology, state: _Reduction, x: int, these: np.ndarray, those: np.ndarray
) -> int:
    for i in range(len(these) + len(those)):
        e = edge_between(graph, x, these[i] if i < len(these) else those[i - len(these)])
        if e >= 0 and state.is_open[e]:
            return e
    return -1


@lean_part
def _take(graph: Topology, state: _Reduction, size: int) -> None:
    tally = state.tally[0]
    for i in range(tally.members, tally.members + size):
        x = wide(state.members[i])
        for j in range(tally.members, i):
            e = edge_between(graph, x, wide(state.members[j]))
            state.open_degree[x] -= state.is_open[e]
            state.open_degree[state.members[j]] -= state.is_open[e]
            state.is_open[e] = False
        if not state.queued[x]:
            state.queued[x] = True
            state.queue[tally.back % len(state.queue)] = x
            tally.back += 1
    if size:
        tally.members += size
        tally.cliques += 1
        state.indptr[tally.cliques] = tally.members
