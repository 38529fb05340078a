"""The undirected graph of a matrix, and the cheap passes over it that precede an ordering."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsesop.errors import InputError
from sparsesop.kernel import kernel
from sparsesop.linalg.lanes import prefetch
from sparsesop.views import frozen

MAX_ROWS = 2**31 - 2  # nodes are int32; offsets are int64


class Adjacency(NamedTuple):
    """Lists of neighbours, with int64 offsets and int32 nodes. Loops may remain."""

    indptr: np.ndarray
    indices: np.ndarray

    @property
    def n(self) -> int:
        """The number of nodes."""
        return len(self.indptr) - 1


def stored(matrix: csr_array) -> Adjacency:
    """Return the positions of a square matrix's stored entries, zeros included."""
    if matrix.shape[0] != matrix.shape[1] or matrix.shape[0] > MAX_ROWS:
        raise InputError(
            f"The matrix has shape {matrix.shape}. Give a square one of at most {MAX_ROWS:,} rows."
        )
    return Adjacency(frozen(matrix.indptr, np.int64), frozen(matrix.indices, np.int32))


def symmetrised(matrix: csr_array) -> Adjacency:
    """Return the pattern of a matrix plus its transpose, with no repeats."""
    indices = stored(matrix).indices
    indptr = matrix.indptr.astype(np.int32 if len(indices) < 2**30 else np.int64)
    ones = csr_array((np.ones(len(indices), bool), indices, indptr), shape=matrix.shape)
    return stored(ones + ones.T)


def inverse_permutation(order: np.ndarray, n: int) -> np.ndarray:
    """Return each node's position in `order`, or -1."""
    rank = np.full(n, -1, np.int32)
    rank[order] = np.arange(len(order), dtype=np.int32)
    return rank


class Core(NamedTuple):
    """A graph split into trees, hubs and the rest, which is searched breadth first.

    Attributes
    ----------
    trees
        Nodes outside the 2-core, leaves first. Eliminating them in this order fills nothing.
    hubs
        Nodes with so many neighbours that they belong last, by rising degree.
    rest
        The other nodes, in breadth-first order.
    components
        For each component of the rest: its nodes, its arcs, and the size of a matching between
        two consecutive levels, where that is largest. This is about the size of a separator.
    """

    trees: np.ndarray
    hubs: np.ndarray
    rest: np.ndarray
    components: np.ndarray


def find_core(graph: Adjacency) -> Core:
    """Peel the trees off a graph, set its hubs aside and search what is left."""
    degree, queue = np.diff(graph.indptr).astype(np.int32), np.empty(graph.n + 1, np.int32)
    unseen = np.ones(graph.n, np.uint8)
    n_trees = _peel(*graph, degree, unseen, queue)
    hubs = np.flatnonzero(degree > 16 + 10 * np.sqrt(graph.n - n_trees)).astype(np.int32)
    unseen[hubs] = 0
    components = np.empty((graph.n - n_trees, 3), np.int64)
    corner = int(np.where(unseen, degree, MAX_ROWS).argmin()) if graph.n else 0
    found = _search(*graph, degree, unseen, corner, queue[n_trees:], components)
    return Core(
        queue[:n_trees],
        hubs[np.argsort(degree[hubs], kind="stable")],
        queue[n_trees : graph.n - len(hubs)],
        components[:found],
    )


@kernel
def _peel(
    indptr: np.ndarray,
    indices: np.ndarray,
    degree: np.ndarray,
    unseen: np.ndarray,
    queue: np.ndarray,
) -> int:
    """Queue nodes with at most one neighbour left, and return how many there were."""
    tail = 0
    for i in range(len(degree)):
        if degree[i] == 2:  # a loop is no neighbour
            degree[i] -= indices[indptr[i]] == i or indices[indptr[i] + 1] == i
        if degree[i] <= 1:
            queue[tail], unseen[i] = i, 0
            tail += 1
    head = 0
    while head < tail:
        i = queue[head]
        head += 1
        for p in range(indptr[i], indptr[i + 1]):
            j = indices[p]
            if unseen[j]:
                degree[j] -= 1
                if degree[j] == 2:
                    for q in range(indptr[j], indptr[j + 1]):
                        degree[j] -= indices[q] == j
                if degree[j] <= 1:
                    queue[tail], unseen[j] = j, 0
                    tail += 1
    return tail


@kernel
def _search(
    indptr: np.ndarray,
    indices: np.ndarray,
    degree: np.ndarray,
    unseen: np.ndarray,
    corner: int,
    queue: np.ndarray,
    components: np.ndarray,
) -> int:
    """Search every component of the unseen nodes, `corner` first, and return their number."""
    head = tail = found = 0
    for turn in range(len(degree) + (len(degree) > 0)):
        root = turn - 1 if turn else corner
        if not unseen[root]:
            continue
        queue[tail], unseen[root] = root, 0
        first = tail
        tail += 1
        arcs = widest = 0
        while head < tail:
            level, head = head, tail
            parents = 0  # each can be matched with a child of its own
            for at in range(level, head):
                if at + 16 < tail:
                    prefetch(indptr, queue[at + 16])
                    prefetch(indices, indptr[queue[at + 8]])
                i, before = queue[at], tail
                arcs += degree[i]
                for p in range(indptr[i], indptr[i + 1]):
                    j = indices[p]
                    queue[tail] = j
                    tail += unseen[j]
                    unseen[j] = 0
                parents += tail > before
            widest = max(widest, parents)
        components[found, 0] = tail - first
        components[found, 1] = arcs
        components[found, 2] = widest
        found += 1
    return found
