"""A compiled check that arcs are listed as an undirected graph stores them, and need no sort."""

from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.addresses import prefetch
from sparsesop.graph.sorting import Arcs, index_type
from sparsesop.kernel import lean_kernel
from sparsesop.views import frozen

_AHEAD = 32  # arcs between fetching a row's cursor, fetching the arc there, and comparing


def symmetric_rows(
    sources: np.ndarray, targets: np.ndarray, arcs: Arcs, n_nodes: int
) -> tuple[np.ndarray, Arcs, int] | None:
    """Return CSR row pointers, a copy of the arcs keyed by target, and the number of loops.

    Decline unless the arcs are distinct and in order, each with its reverse at equal values.
    """
    ends = [frozen(end, np.int32) for end in (sources, targets)]
    indptr = np.zeros(n_nodes + 1, np.int64)
    if (n_loops := _count_rows(*ends, indptr[1:])) < 0:
        return None
    indptr.cumsum(out=indptr)
    given: list[Any] = [frozen(values) for values in arcs[1:] if values is not None]
    if not all(_mirrored(*ends, values, indptr, indptr.copy()) for values in given or [None]):
        return None
    kind = index_type(len(sources), n_nodes)
    return indptr.astype(kind), arcs.with_values(targets.astype(kind), np.copy), n_loops


@lean_kernel
def _count_rows(sources: np.ndarray, targets: np.ndarray, degrees: np.ndarray) -> int:
    """Return the number of loops, or -1 unless the arcs rise and as many run up as down."""
    previous, n_loops, balance = np.int64(-1), 0, 0
    for arc in range(len(sources)):
        source, target = sources[arc], targets[arc]
        key = np.int64(source) << 32 | target
        if key <= previous:
            return -1
        previous = key
        degrees[uint64(source)] += 1
        n_loops += source == target
        balance += int(source < target) - int(source > target)
    return -1 if balance else n_loops


@lean_kernel
def _mirrored(
    sources: np.ndarray, targets: np.ndarray, values: Any, indptr: np.ndarray, cursors: np.ndarray
) -> bool:
    """Match each upward arc with the next of its target's row, which is where its reverse is."""
    for arc in range(len(sources)):
        if arc + 2 * _AHEAD < len(sources):
            prefetch(cursors, targets[arc + 2 * _AHEAD])
            soon = cursors[uint64(targets[arc + _AHEAD])]
            prefetch(targets, soon)
            if values is not None:
                prefetch(values, soon)
        source, target = sources[arc], targets[arc]
        if source < target:
            back = cursors[uint64(target)]
            cursors[uint64(target)] += 1
            if back >= indptr[uint64(target + 1)] or targets[back] != source:
                return False
            if values is not None and values[back] != values[arc]:
                return False
    return True
