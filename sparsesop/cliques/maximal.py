"""All the maximal cliques of a graph, by Bron-Kerbosch search with Tomita's pivot.

Each clique is found once, from its *root*: the member of lowest degree. The candidates are the
root's few *higher* neighbours, so each of its neighbours gets a short row of bits over those.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsesop.arguments import whole_number
from sparsesop.bits import count_bits, lowest_bit
from sparsesop.cliques.checks import undirected
from sparsesop.cliques.compiled import WORK_PER_CALL, record, wide
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.cliques.sets import NodeSets
from sparsesop.errors import BudgetError
from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.linalg.lanes import load, prefetch, store
from sparsesop.memory import require_memory
from sparsesop.progress import Progress, silent
from sparsesop.views import frozen

MEMBERS_PER_CALL = 1 << 16
_REMEDY = "clique_cover describes the same graph with far fewer."

# A frame adds `node` to the clique. The rows that it excludes lie on the stack up to `stop`.
_FRAME = record(i8="node start stop")
_TALLY = record(i8="root words depth cliques members work")


class _Listing(NamedTuple):
    neighbors: NodeSets
    higher: NodeSets
    places: np.ndarray  # each node's bit among the root's candidates, or -1
    hits: np.ndarray  # scratch for one row's bits
    rows: np.ndarray  # of `words` words each: the candidates', then those of lower neighbours
    frames: np.ndarray
    candidates: np.ndarray  # a row of bits for each frame
    branches: np.ndarray  # the candidates that it has still to try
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
    sets = list_maximal(graph.indptr, graph.indices, limit, progress)
    if sets is None:
        raise BudgetError(
            f"The graph has more than {limit:,} maximal cliques. Raise limit, if you need them "
            f"all. {_REMEDY}"
        )
    return CliqueMatrix.from_positions(sets.select(sets.largest_first()), graph.names)


def list_maximal(
    indptr: np.ndarray, indices: np.ndarray, limit: int, progress: Progress = silent
) -> NodeSets | None:
    """Return the maximal cliques of a symmetric pattern, or None once they outnumber `limit`."""
    neighbors, n = NodeSets(frozen(indptr, np.int64), frozen(indices, np.int32)), len(indptr) - 1
    higher = NodeSets(np.zeros(n + 1, np.int64), np.empty(len(indices) // 2 + 1, np.int32))
    degrees = neighbors.sizes
    _keep_higher(neighbors, degrees.astype(np.int32), higher)
    counts = higher.sizes
    deepest = int(counts.max(initial=0)) + 2
    state = _Listing(
        neighbors=neighbors,
        higher=higher,
        places=np.full(n, -1, np.int32),
        hits=np.empty(deepest, np.int32),
        rows=np.empty(((counts + 63 >> 6) * degrees).max(initial=0), np.int64),
        frames=np.zeros(deepest, _FRAME),
        candidates=np.empty((deepest, deepest + 63 >> 6), np.int64),
        branches=np.empty((deepest, deepest + 63 >> 6), np.int64),
        stack=np.empty(((counts + 2) * degrees).max(initial=0), np.int32),
        sizes=np.empty(MEMBERS_PER_CALL, np.int64),
        members=np.empty(MEMBERS_PER_CALL + deepest, np.int32),
        tally=np.zeros(1, _TALLY),
    )
    tally, parts, total, held = state.tally[0], [NodeSets.none()], 0, 0
    while tally["root"] < n or tally["depth"]:
        progress("Listing maximal cliques", int(tally["root"]), n)
        _list(state)
        sizes, members = state.sizes[: tally["cliques"]], state.members[: tally["members"]]
        parts.append(NodeSets.of_sizes(sizes, members))
        total, held = total + len(sizes), held + len(members)
        if total > limit:
            return None
        require_memory(32.0 * held, "Listing the maximal cliques", _REMEDY)
    progress("Listing maximal cliques", n, n)
    return NodeSets.joined(parts)


@lean_kernel
def _keep_higher(neighbors: NodeSets, degrees: np.ndarray, higher: NodeSets) -> None:
    count = 0
    for x in range(len(degrees)):
        for y in neighbors.members[neighbors.indptr[x] : neighbors.indptr[x + 1]]:
            higher.members[count] = y
            count += degrees[y] + (y > x) > degrees[x]
        higher.indptr[x + 1] = count


@lean_kernel
def _list(state: _Listing) -> None:
    tally, frames = state.tally[0], state.frames
    tally.cliques = tally.members = tally.work = 0
    while tally.work < WORK_PER_CALL and tally.members < MEMBERS_PER_CALL:
        if tally.depth:
            size = _branch(state)
        elif tally.root < len(state.places):
            size = _lay_out(state, tally.root)
            tally.root += 1
        else:
            return
        if size > 0:
            tally.depth += _choose_branches(state, size)
        elif size == 0 and frames[tally.depth].start == frames[tally.depth].stop:
            for level in range(tally.depth + 1):
                state.members[tally.members + level] = frames[level].node
            state.sizes[tally.cliques] = tally.depth + 1
            tally.cliques += 1
            tally.members += tally.depth + 1


@lean_step
def _lay_out(state: _Listing, root: int) -> int:
    """Write a root's rows and frame. Return its candidates' number, or -1 if it has no clique."""
    tally, frame, rows, places = state.tally[0], state.frames[0], state.rows, state.places
    neighbors, higher = state.neighbors, state.higher
    around = neighbors.members[neighbors.indptr[root] : neighbors.indptr[root + 1]]
    candidates = higher.members[higher.indptr[root] : higher.indptr[root + 1]]
    size, words = len(candidates), len(candidates) + 63 >> 6
    frame.node, frame.stop, tally.words = root, 0, words
    for i in range(size):
        places[candidates[i]] = i
    for y in around:  # their lists lie anywhere, so all are fetched at once
        prefetch(higher.members, load(higher.indptr, y))
    for y in around:
        tally.work += 8
        if places[y] < 0 and y != root:
            count, row = _find_hits(state, wide(y)), size + frame.stop
            if count == size:  # every clique from this root lies in a larger one, with y
                size = -1
                break
            if count:
                rows[row * words : (row + 1) * words] = 0
                for j in state.hits[:count]:
                    rows[row * words + (j >> 6)] |= 1 << (j & 63)
                state.stack[frame.stop] = row
                frame.stop += 1
    rows[: max(size, 0) * words] = state.candidates[0, :words] = 0
    for i in range(size):
        state.candidates[0, i >> 6] |= 1 << (i & 63)
        for j in state.hits[: _find_hits(state, wide(candidates[i]))]:
            rows[i * words + (j >> 6)] |= 1 << (j & 63)
            rows[j * words + (i >> 6)] |= 1 << (i & 63)
    for y in candidates:
        places[y] = -1
    return size


@lean_step
def _find_hits(state: _Listing, y: int) -> int:
    """List the bits of the candidates that are higher neighbours of y, and count them."""
    count, first, stop = 0, load(state.higher.indptr, y), load(state.higher.indptr, y + 1)
    for p in range(first, stop):
        place = load(state.places, load(state.higher.members, p))
        store(state.hits, count, place)
        count += place >= 0
    state.tally[0].work += stop - first
    return count


@lean_step
def _branch(state: _Listing) -> int:
    """Write the next frame and return its candidates' number, or step back and return -1."""
    tally, rows, stack = state.tally[0], state.rows, state.stack
    depth, words, word = tally.depth, tally.words, 0
    while word < words and not state.branches[depth - 1, word]:
        word += 1
    if word == words:
        tally.depth -= 1
        return -1
    frame, child = state.frames[depth - 1], state.frames[depth]
    bit = lowest_bit(state.branches[depth - 1, word])
    state.branches[depth - 1, word] ^= 1 << bit
    state.candidates[depth - 1, word] ^= 1 << bit
    i, size, stop = 64 * word + bit, 0, frame.stop + 1
    for w in range(words):
        state.candidates[depth, w] = state.candidates[depth - 1, w] & rows[i * words + w]
        size += count_bits(state.candidates[depth, w])
    for row in stack[frame.start : frame.stop]:
        stack[stop] = row
        stop += rows[row * words + word] >> bit & 1
    stack[frame.stop] = i
    frame.stop += 1
    child.node = state.higher.members[state.higher.indptr[tally.root - 1] + i]
    child.start, child.stop = frame.stop, stop
    tally.work += words * (8 + frame.stop - frame.start + size)
    return size


@lean_step
def _choose_branches(state: _Listing, size: int) -> bool:
    """Branch on the candidates that the best pivot does not touch; say whether there are any."""
    tally = state.tally[0]
    frame, candidates = state.frames[tally.depth], state.candidates[tally.depth]
    best = wide(0)  # the number that a row touches, and then the row
    for row in state.stack[frame.start : frame.stop]:
        best = max(best, _touched(state, wide(row)) << 32 | row)
    for word in range(tally.words):
        left = candidates[word]
        while left and best >> 32 < max(size - 1, 1):  # no candidate touches itself
            i = 64 * word + lowest_bit(left)
            best, left = max(best, _touched(state, i) << 32 | i), left & (left - 1)
    first = (best & 0xFFFFFFFF) * tally.words
    for word in range(tally.words):
        state.branches[tally.depth, word] = candidates[word] & ~state.rows[first + word]
    return best >> 32 < size


@lean_step
def _touched(state: _Listing, row: int) -> int:
    tally, count = state.tally[0], 0
    for w in range(tally.words):
        count += count_bits(state.candidates[tally.depth, w] & state.rows[row * tally.words + w])
    return count
