"""A numbering of the nodes that keeps sparse products in the cache."""

from typing import NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import load, prefetch

SKEWED = 1.5  # mean squared degree over squared mean degree, above which hubs matter most
CACHED = 4096  # this few nodes fit in the cache in any order


class Numbering(NamedTuple):
    """A permutation and its inverse."""

    order: np.ndarray  # the old number of each new one
    rank: np.ndarray  # the new number of each old one


@lean_kernel
def _breadth_first(indptr: np.ndarray, indices: np.ndarray, numbering: Numbering) -> None:
    order, rank = numbering
    head = tail = 0
    for root in range(len(rank)):
        if rank[root] < 0:
            order[tail], rank[root] = root, tail
            tail += 1
        while head < tail:
            prefetch(indptr, order[min(head + 16, tail - 1)])
            prefetch(indices, indptr[order[min(head + 8, tail - 1)]])
            i = order[head]
            head += 1
            for p in range(indptr[i], indptr[i + 1]):
                j = load(indices, p)
                if rank[j] < 0:
                    order[tail], rank[j] = j, tail
                    tail += 1


def local_numbering(indptr: np.ndarray, indices: np.ndarray) -> Numbering:
    """Put hubs first where there are hubs, and otherwise put neighbours close together."""
    n = len(indptr) - 1
    degrees = np.diff(indptr)
    numbering = Numbering(np.empty(n, indices.dtype), np.full(n, -1, indices.dtype))
    if n > CACHED and n * np.square(degrees, dtype=float).sum() < SKEWED * float(len(indices)) ** 2:
        _breadth_first(indptr, indices, numbering)
    else:  # 16-bit keys get a radix sort
        numbering.order[:] = np.argsort(~np.minimum(degrees, 65535).astype("u2"), kind="stable")
        numbering.rank[numbering.order] = np.arange(n)
    return numbering
