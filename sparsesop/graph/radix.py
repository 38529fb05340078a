"""Compiled sorting of many weighted arcs: into buckets by their top bits, then each in cache."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.graph.prefetching import prefetch
from sparsesop.graph.sorting import in_runs
from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.views import frozen

_BUCKET_BITS = 14  # a bucket has about 2^14 arcs, until there are 2^_DIGIT_BITS buckets
_DIGIT_BITS = 11


def sorted_arcs(
    sources: np.ndarray, targets: np.ndarray, values: np.ndarray, bits: int, paired: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the arcs' keys in order, and their values. `paired` keys are `assembly._pair_key`."""
    size, key_bits = len(values), 2 * bits + paired
    top_bits = min(max(0, size.bit_length() - _BUCKET_BITS), _DIGIT_BITS, key_bits)
    shift = key_bits - top_bits

    def part(array: np.ndarray, rows: slice, dtype: type = np.int32) -> np.ndarray:
        return frozen(np.ascontiguousarray(array[rows], dtype))  # so that one compilation serves

    counts = np.zeros((1 << top_bits) + 1, np.int64)  # bucket i's is at i + 1
    for rows in in_runs(size):
        _count(part(sources, rows), part(targets, rows), bits, paired, shift, counts[1:])
    starts = counts.cumsum()
    keys, out, free = np.empty(size, np.int64), np.empty(size), starts.copy()
    for rows in in_runs(size):
        arcs = part(sources, rows), part(targets, rows), part(values, rows, np.float64)
        _deal(*arcs, bits, paired, shift, free, keys, out)
    n_digits = max(1, -(-shift // _DIGIT_BITS))
    spare = np.empty(counts.max(), np.int64), np.empty(counts.max())
    tallies = np.empty(1 << -(-shift // n_digits), np.int64)
    for start, stop in pairwise(starts.tolist()):
        _sort(keys[start:stop], out[start:stop], *spare, n_digits, -(-shift // n_digits), tallies)
    return keys, out


@lean_step
def _key(source: int, target: int, bits: int, paired: bool) -> Any:
    if paired:
        return (np.int64(min(source, target)) << bits | max(source, target)) << 1 | (
            source > target
        )
    return np.int64(source) << bits | target


@lean_kernel
def _count(
    sources: np.ndarray,
    targets: np.ndarray,
    bits: int,
    paired: bool,
    shift: int,
    counts: np.ndarray,
) -> None:
    for arc in range(len(sources)):
        counts[uint64(_key(sources[arc], targets[arc], bits, paired) >> shift)] += 1


@lean_kernel
def _deal(
    sources: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    bits: int,
    paired: bool,
    shift: int,
    free: np.ndarray,
    keys: np.ndarray,
    out: np.ndarray,
) -> None:
    for arc in range(len(sources)):
        key = _key(sources[arc], targets[arc], bits, paired)
        place = uint64(free[uint64(key >> shift)])
        free[uint64(key >> shift)] += 1
        keys[place], out[place] = key, values[arc]
        prefetch(keys, np.int64(place) + 8)  # the next line of the cache
        prefetch(out, np.int64(place) + 8)


@lean_kernel
def _sort(
    keys: np.ndarray,
    values: np.ndarray,
    spare_keys: np.ndarray,
    spare_values: np.ndarray,
    n_digits: int,
    width: int,
    free: np.ndarray,
) -> None:
    """Sort by each of the keys' last digits of `width` bits in turn, from the lowest."""
    size, mask = len(keys), (1 << width) - 1
    for shift in range(0, n_digits * width, max(1, width)):
        free[:] = 0
        for arc in range(size):
            free[uint64(keys[arc] >> shift & mask)] += 1
        total = 0
        for digit in range(len(free)):
            free[digit], total = total, total + free[digit]
        for arc in range(size):
            slot = uint64(keys[arc] >> shift & mask)
            place = uint64(free[slot])
            free[slot] += 1
            spare_keys[place], spare_values[place] = keys[arc], values[arc]
        keys, values, spare_keys, spare_values = spare_keys, spare_values, keys, values
    if n_digits % 2 and width:
        for arc in range(size):
            spare_keys[arc], spare_values[arc] = keys[arc], values[arc]
