"""Rows of a CSR matrix placed by compiled counting, with both arcs of each pair if undirected."""

from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.addresses import prefetch
from sparsesop.graph.sorting import Arcs, in_runs, index_type
from sparsesop.kernel import lean_kernel

_AHEAD = 24  # pairs between fetching where a row is free, fetching that place, and writing to it


def placed(arcs: Arcs, n_nodes: int, bits: int, mirrored: bool) -> tuple[np.ndarray, Arcs]:
    """Return the CSR row pointers of sorted arcs, and the arcs keyed by target.

    If `mirrored`, they are pairs taken both ways. Those are sorted by (lower end, higher end), so
    each row fills in the order of its targets.
    """
    degrees = np.zeros(n_nodes + 1, np.int32)  # node i's is at i + 1
    for rows in in_runs(len(arcs.keys)):
        _count_ends(arcs.keys[rows], bits, mirrored, degrees[1:])
    size = int(degrees.sum(dtype=np.int64))
    indptr = degrees.cumsum(dtype=index_type(size, n_nodes))
    if not mirrored:
        targets = np.empty(size, indptr.dtype)
        np.bitwise_and(arcs.keys, (1 << bits) - 1, out=targets, casting="unsafe")
        return indptr, arcs.with_values(targets, np.copy)  # without the room that repeats left
    stored = arcs.room(size, indptr.dtype)
    kinds = [pair for pair in zip(arcs[1:], stored[1:], strict=True) if pair[0] is not None]
    for values, out in kinds or [(None, None)]:
        free = indptr.copy()
        for rows in in_runs(len(arcs.keys)):
            part = None if values is None else values[rows]
            _place_arcs(arcs.keys[rows], bits, part, free, stored.keys, out)
    return indptr, stored


@lean_kernel
def _count_ends(keys: np.ndarray, bits: int, mirrored: bool, degrees: np.ndarray) -> None:
    for key in keys:
        low, high = uint64(key >> bits), uint64(key & ((1 << bits) - 1))
        degrees[low] += 1
        if mirrored:
            degrees[high] += low != high


@lean_kernel
def _place_arcs(
    keys: np.ndarray,
    bits: int,
    values: Any,
    free: np.ndarray,
    targets: np.ndarray,
    out: Any,
) -> None:
    mask = (1 << bits) - 1
    for pair in range(len(keys)):
        if pair + 2 * _AHEAD < len(keys):
            prefetch(free, keys[pair + 2 * _AHEAD] & mask)
            soon = free[uint64(keys[pair + _AHEAD] & mask)]
            prefetch(targets, soon)
            if out is not None:
                prefetch(out, soon)
        low, high = uint64(keys[pair] >> bits), uint64(keys[pair] & mask)
        there, back = uint64(free[low]), uint64(free[high])  # a loop's are one place
        free[low], free[high] = there + uint64(1), back + uint64(1)
        targets[there], targets[back] = high, low
        if out is not None:
            out[there] = out[back] = values[pair]
