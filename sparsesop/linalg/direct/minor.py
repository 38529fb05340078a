"""A quick way to learn that a graph cannot be factored: try a small minor of it.

Contracting and deleting edges never widens the best elimination order. A mesh contracts to a
smaller mesh, but a graph without small separators contracts to one that fills in almost entirely.
"""

import numpy as np
from scipy.sparse import csr_array

from sparsesop.kernel import kernel
from sparsesop.linalg.direct.adjacency import Adjacency, find_core, inverse_permutation, symmetrised
from sparsesop.linalg.direct.minimum_degree import Limits, minimum_degree

NEIGHBOURS = 16  # kept for each cell


def minor_exceeds(graph: Adjacency, limits: Limits) -> bool:
    """Return whether a minor, just large enough to show it, already passes the limits."""
    clique = min(np.sqrt(2 * limits.entries), np.cbrt(3 * limits.flops))
    count = int(min(2.5 * clique, graph.n)) + 100
    if 2 * count > graph.n:
        return False
    seeds = np.sort(np.argpartition(-np.diff(graph.indptr), count)[:count])
    cell = inverse_permutation(seeds, graph.n)
    links = np.repeat(np.arange(count, dtype=np.int32), NEIGHBOURS).reshape(count, NEIGHBOURS)
    _contract(*graph, np.resize(seeds.astype(np.int32), graph.n), cell, links)
    indptr = np.arange(count + 1) * NEIGHBOURS
    minor = symmetrised(
        csr_array((np.ones(links.size, bool), links.ravel(), indptr), shape=(count, count))
    )
    return minimum_degree(minor, find_core(minor).rest, limits) is None


@kernel
def _contract(
    indptr: np.ndarray, indices: np.ndarray, queue: np.ndarray, cell: np.ndarray, links: np.ndarray
) -> None:
    """Grow a cell around each queued seed, and keep a hashed sample of the cells that it meets."""
    head, tail = 0, len(links)
    while head < tail:
        i = queue[head]
        head += 1
        own = cell[i]
        for p in range(indptr[i], indptr[i + 1]):
            j = indices[p]
            if cell[j] < 0:
                cell[j], queue[tail] = own, j
                tail += 1
            elif cell[j] != own:
                links[own, ((cell[j] + own) * 2654435761 >> 16) % NEIGHBOURS] = cell[j]
