"""A numbering of the nodes that keeps sparse products in the cache."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import load, prefetch
from sparsesop.linalg.prefetching import entries_ahead
from sparsesop.orders import stable_order

SKEWED = 1.5  # mean squared degree over squared mean degree, above which hubs matter most
CACHED = 4096  # this few nodes fit in the cache in any order
LEVELS = 4  # to each doubling of strength times degree

Strength = Callable[[], np.ndarray]
"""Returns the total weight of each node's edges."""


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


@lean_kernel
def _count_sides(
    indptr: np.ndarray, indices: np.ndarray, degrees: np.ndarray, counts: np.ndarray
) -> None:
    """Count each node's arcs to busier nodes and, given a second row, those from busier nodes."""
    for i in range(len(degrees)):
        own, upwards = load(degrees, i), 0
        for p in range(indptr[i], indptr[i + 1]):
            entries_ahead(indices, indices, p)
            j = np.uintp(load(indices, p))
            upwards += degrees[j] > own
            if len(counts) > 1:
                counts[1, j] += degrees[j] < own
        counts[0, i] = upwards


def _by_falling_degree(
    indptr: np.ndarray, indices: np.ndarray, symmetric: bool, strength: Strength | None
) -> np.ndarray:
    """Sort by degree, and then so that neighbouring rows split alike about the diagonal.

    A sweep's inner loops then repeat their lengths, which the processor predicts.
    """
    n, outgoing = len(indptr) - 1, np.diff(indptr)
    busy = outgoing + (outgoing if symmetric else column_counts(indices, n))
    if strength is not None and n > CACHED:
        # An incomplete factor is far better if weak nodes go before those that they hang on.
        busy = LEVELS * (np.log2(np.clip(strength(), 1e-300, 1e300)) + np.log2(busy + 1) + 1000)
    degrees = np.minimum(busy, 65535).astype(np.uint16)
    keys = (~degrees).astype(np.int32)
    counts = np.zeros((2 - symmetric, n), np.uint8)  # they may wrap: long rows need no prediction
    if n > CACHED:
        _count_sides(indptr, indices, degrees, counts)
    for count in (outgoing, *counts):
        keys = keys << 5 | count & 31
    return stable_order(keys)


def column_counts(indices: np.ndarray, n: int) -> np.ndarray:
    """Return the number of entries in each column, without widening all of `indices` at once."""
    step = max(n, 1 << 20)
    pieces = (np.bincount(indices[i : i + step], minlength=n) for i in range(0, len(indices), step))
    return sum(pieces, np.zeros(n, np.intp))


def local_numbering(
    indptr: np.ndarray,
    indices: np.ndarray,
    *,
    symmetric: bool = False,
    strength: Strength | None = None,
) -> Numbering:
    """Gather the hubs where there are any, and otherwise put neighbours close together.

    Both orders are then reversed, so that leaves mostly come before their stems, which suits
    elimination.
    """
    n = len(indptr) - 1
    degrees = np.diff(indptr)
    numbering = Numbering(np.empty(n, indices.dtype), np.full(n, -1, indices.dtype))
    if n > CACHED and n * np.square(degrees, dtype=float).sum() < SKEWED * float(len(indices)) ** 2:
        _breadth_first(indptr, indices, numbering)
    else:
        numbering.order[:] = _by_falling_degree(indptr, indices, symmetric, strength)
        numbering.rank[numbering.order] = np.arange(n)
    return Numbering(numbering.order[::-1].copy(), n - 1 - numbering.rank)
