"""All the maximal cliques of a graph, by Bron-Kerbosch search with Tomita's pivot.

Each clique is found once, from its member of lowest degree, among that node's few neighbours of
higher degree.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsesop.arguments import whole_number
from sparsesop.cliques.checks import undirected
from sparsesop.cliques.compiled import WORK_PER_CALL, record, wide
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology, adjacent, build_topology, degree, keep_neighbors
from sparsesop.errors import BudgetError
from sparsesop.kernel import lean_kernel, lean_part
from sparsesop.memory import require_memory
from sparsesop.progress import Progress, silent

MEMBERS_PER_CALL = 1 << 16
_REMEDY = "clique_cover describes the same graph with far fewer."

# A frame's stretch of the stack holds the excluded nodes from `start`, then the candidates from
# `split` to `stop`. Those before `branches` are still to be tried, after `node` has been added.
_FRAME = record(i8="node start split branches stop")
_TALLY = record(i8="root depth cliques members work")


class _Listing(NamedTuple):
    frames: np.ndarray
    stack: np.ndarray
    sizes: np.ndarray  # the cliques that this call found
    members: np.ndarray
    tally: np.ndarray


def maximal_cliques(
    graph: Any, *, limit: int = 5_000_000, progress: Progress = silent
) -> CliqueMatrix:
    """List every clique that lies in no larger one, largest first.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        Undirected. Loops and weights are ignored; an isolated node is a clique.
    limit : int
        A graph can have exponentially many; past this number a BudgetError is raised.

    Examples
    --------
    >>> list(maximal_cliques([[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0]]))
    [[0, 1, 2], [2, 3]]
    """
    graph, limit = undirected(graph), whole_number("limit", limit, 1)
    topology = build_topology(graph.indptr, graph.indices)
    sets = list_maximal(topology, limit, progress)
    if sets is None:
        raise BudgetError(
            f"The graph has more than {limit:,} maximal cliques. Raise limit, if you need them "
            f"all. {_REMEDY}"
        )
    sets = sets.renamed(topology.nodes)
    return CliqueMatrix.from_positions(sets.select(sets.largest_first()), graph.names)


def list_maximal(topology: Topology, limit: int, progress: Progress = silent) -> NodeSets | None:
    """Return the maximal cliques, or None as soon as there prove to be more than `limit`."""
    higher = np.diff(topology.first_edge)
    deepest = int(higher.max(initial=0)) + 2
    state = _Listing(
        frames=np.zeros(deepest, _FRAME),
        stack=np.empty(int(((higher + 2) * topology.degrees).max(initial=0)), np.int32),
        sizes=np.empty(MEMBERS_PER_CALL, np.int64),
        members=np.empty(MEMBERS_PER_CALL + deepest, np.int32),
        tally=np.zeros(1, _TALLY),
    )
    tally, parts, total, held = state.tally[0], [NodeSets.none()], 0, 0
    while tally["root"] < topology.n_nodes or tally["depth"]:
        progress("Listing maximal cliques", int(tally["root"]), topology.n_nodes)
        _list(topology, state)
        sizes, members = state.sizes[: tally["cliques"]], state.members[: tally["members"]]
        parts.append(NodeSets.of_sizes(sizes, members))
        total, held = total + len(sizes), held + len(members)
        if total > limit:
            return None
        require_memory(32.0 * held, "Listing the maximal cliques", _REMEDY)
    progress("Listing maximal cliques", topology.n_nodes, topology.n_nodes)
    return NodeSets.joined(parts)


@lean_kernel
def _list(graph: Topology, state: _Listing) -> None:
    tally, stack = state.tally[0], state.stack
    tally.cliques = tally.members = tally.work = 0
    while tally.work < WORK_PER_CALL and tally.members < MEMBERS_PER_CALL:
        child = state.frames[tally.depth]
        if tally.depth == 0:
            if tally.root == len(graph.nodes):
                return
            x = tally.root
            tally.root += 1
            child.start, child.stop = 0, degree(graph, x)
            child.split = child.stop - (graph.first_edge[x + 1] - graph.first_edge[x])
            for i in range(child.stop):
                stack[i] = graph.indices[graph.indptr[x + 1] - 1 - i]
        else:
            frame = state.frames[tally.depth - 1]
            if frame.split == frame.branches:
                tally.depth -= 1
                continue
            x = wide(stack[frame.split])
            frame.split += 1
            child.start = frame.stop
            excluded, candidates = stack[frame.start : frame.split], stack[frame.split : frame.stop]
            child.split = child.start + keep_neighbors(graph, x, excluded, stack[child.start :])
            child.stop = child.split + keep_neighbors(graph, x, candidates, stack[child.split :])
            tally.work += frame.stop - frame.start
        child.node = x
        if child.split < child.stop:
            tally.work += _choose_branches(graph, stack, child)
            tally.depth += 1
        elif child.start == child.stop:
            for level in range(tally.depth + 1):
                state.members[tally.members + level] = state.frames[level].node
            state.sizes[tally.cliques] = tally.depth + 1
            tally.cliques += 1
            tally.members += tally.depth + 1


@lean_part
def _choose_branches(graph: Topology, stack: np.ndarray, frame: Any) -> int:
    """Move the candidates that the best pivot does not touch to the front; return the work."""
    size = frame.stop - frame.split
    pivot, most, work = wide(0), -1, 0
    for i in range(frame.start, frame.stop):
        touched = 0
        for j in range(frame.split, frame.stop):
            touched += adjacent(graph, wide(stack[i]), wide(stack[j]))
        work += size
        if touched > most:
            pivot, most = wide(stack[i]), touched
        if most >= size - (i + 1 >= frame.split):  # no later node can do better
            break
    frame.branches = frame.split
    for j in range(frame.split, frame.stop):
        if not adjacent(graph, pivot, wide(stack[j])):
            stack[j], stack[frame.branches] = stack[frame.branches], stack[j]
            frame.branches += 1
    return work
