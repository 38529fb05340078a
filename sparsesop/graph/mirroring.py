"""Both arcs of each pair, placed by compiled counting, which moves weights faster than sorts."""

import numpy as np
from numpy import uint64

from sparsesop.graph.prefetching import prefetch
from sparsesop.graph.sorting import Arcs, in_runs, index_type
from sparsesop.kernel import lean_kernel

_AHEAD = 24  # pairs between fetching where a row is free, fetching that place, and writing to it


def mirrored(pairs: Arcs, n_nodes: int, bits: int) -> tuple[np.ndarray, Arcs]:
    """Return the CSR row pointers of weighted pairs taken both ways, and the arcs keyed by target.

    The pairs are sorted by (lower end, higher end), so each row fills in the order of its targets.
    """
    degrees = np.zeros(n_nodes + 1, np.int32)  # node i's is at i + 1
    for rows in in_runs(len(pairs.keys)):
        _count_ends(pairs.keys[rows], bits, degrees[1:])
    size = int(degrees.sum(dtype=np.int64))
    indptr = degrees.cumsum(dtype=index_type(size, n_nodes))
    stored = pairs.room(size, indptr.dtype)
    for values, out in zip(pairs[1:], stored[1:], strict=True):
        if values is not None:
            free = indptr.copy()
            for rows in in_runs(len(values)):
                _place_arcs(pairs.keys[rows], bits, values[rows], free, stored.keys, out)
    return indptr, stored


@lean_kernel
def _count_ends(keys: np.ndarray, bits: int, degrees: np.ndarray) -> None:
    for key in keys:
        low, high = uint64(key >> bits), uint64(key & ((1 << bits) - 1))
        degrees[low] += 1
        degrees[high] += low != high


@lean_kernel
def _place_arcs(
    keys: np.ndarray,
    bits: int,
    values: np.ndarray,
    free: np.ndarray,
    targets: np.ndarray,
    out: np.ndarray,
) -> None:
    mask = (1 << bits) - 1
    for pair in range(len(keys)):
        if pair + 2 * _AHEAD < len(keys):
            prefetch(free, keys[pair + 2 * _AHEAD] & mask)
            soon = free[uint64(keys[pair + _AHEAD] & mask)]
            prefetch(targets, soon)
            prefetch(out, soon)
        low, high = uint64(keys[pair] >> bits), uint64(keys[pair] & mask)
        place = uint64(free[low])
        free[low] += 1
        targets[place], out[place] = high, values[pair]
        if low != high:
            place = uint64(free[high])
            free[high] += 1
            targets[place], out[place] = low, values[pair]
