"""Recognising a chordal graph, and listing its maximal cliques in a perfect elimination order."""

import numpy as np
from scipy.sparse import csr_array

from sparsesop.cliques.sets import NodeSets
from sparsesop.kernel import lean_kernel


def perfect_cliques(indptr: np.ndarray, indices: np.ndarray) -> tuple[NodeSets, np.ndarray] | None:
    """Return the maximal cliques of a symmetric pattern, or None if it is not chordal.

    Members are in elimination order. The second result counts the leading members of each clique
    whose suffixes are columns of the Cholesky factor; every node leads in exactly one clique.
    """
    n = len(indptr) - 1
    rank = _search_ranks(indptr, indices)
    rows, columns = np.repeat(rank, np.diff(indptr)), rank[indices]
    forward, own = rows < columns, np.arange(n)
    rows, columns = np.append(rows[forward], own), np.append(columns[forward], own)
    factor = csr_array((np.ones(len(rows), np.bool_), (rows, columns)), shape=(n, n))
    later = NodeSets.of_sizes(np.diff(factor.indptr), factor.indices)  # each node, then the rest
    sizes, labels = later.sizes, later.labels
    parent = later.members[later.indptr[:-1] + (sizes > 1)].astype(np.int64)

    # The order is perfect if each node's later neighbours are also those of the first of them.
    if not factor[parent[labels], np.maximum(later.members, parent[labels])].all():
        return None

    # A set that is a child's less that child is not maximal; it is nested in one such child's.
    heir = np.full(n, -1)
    nesting = np.flatnonzero(sizes == sizes[parent] + 1)
    heir[parent[nesting]] = nesting
    source = np.where(heir < 0, own, heir)
    while not np.array_equal(further := source[source], source):
        source = further
    maximal = np.flatnonzero(heir < 0)
    return later.select(maximal).renamed(np.argsort(rank)), np.bincount(source)[maximal]


def _search_ranks(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    n = len(indptr) - 1
    rank, visited_neighbors = np.full(n, -1), np.zeros(n, np.int64)
    # A stack of nodes for each count. An entry stays behind, stale, when its node's count rises.
    tops = np.full(n + 1, -1)
    nodes, beneath = np.empty((2, n + len(indices)), np.int64)
    nodes[:n], beneath[:n], tops[0] = np.arange(n), np.arange(n) - 1, n - 1
    pattern = np.array(indptr, np.int64), np.array(indices, np.int32)
    _search(*pattern, tops, nodes, beneath, visited_neighbors, rank)
    return rank


@lean_kernel
def _search(
    indptr: np.ndarray,
    indices: np.ndarray,
    tops: np.ndarray,
    nodes: np.ndarray,
    beneath: np.ndarray,
    counts: np.ndarray,
    rank: np.ndarray,
) -> None:
    """Maximum cardinality search: rank last the node that has the most ranked neighbours."""
    left, used, most = len(rank), len(rank), 0
    while left:
        entry = tops[most]
        if entry < 0:
            most -= 1
            continue
        tops[most], x = beneath[entry], nodes[entry]
        if rank[x] >= 0:
            continue
        left -= 1
        rank[x] = left
        for p in range(indptr[x], indptr[x + 1]):
            y = indices[p]
            if rank[y] < 0:
                counts[y] += 1
                nodes[used], beneath[used], tops[counts[y]] = y, tops[counts[y]], used
                used += 1
                most = max(most, counts[y])
