"""Compiled sorting of many arcs: into buckets by their top bits, then each in cache."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.addresses import prefetch
from sparsesop.graph.sorting import in_runs
from sparsesop.kernel import lean_kernel, lean_part, lean_step
from sparsesop.views import frozen

_BUCKET_BITS = 14  # a bucket has about 2^14 arcs, until there are 2^_DIGIT_BITS buckets
_DIGIT_BITS = 11


def sorted_arcs(
    sources: np.ndarray, targets: np.ndarray, values: Any, bits: int, paired: bool
) -> tuple[np.ndarray, Any]:
    """Return the arcs' keys in order, and any values. `paired` keys are `assembly._pair_key`."""
    size, key_bits = len(sources), 2 * bits + paired
    top_bits = min(max(0, size.bit_length() - _BUCKET_BITS), _DIGIT_BITS, key_bits)
    shift = key_bits - top_bits

    def part(array: np.ndarray, rows: slice, dtype: type = np.int32) -> np.ndarray:
        return frozen(array[rows], dtype)  # so that one compilation serves

    counts = np.zeros((1 << top_bits) + 1, np.int64)  # bucket i's is at i + 1
    for rows in in_runs(size):
        _count(part(sources, rows), part(targets, rows), bits, paired, shift, counts[1:])
    starts = counts.cumsum()
    keys, free = np.empty(size, np.int64), starts.copy()
    out, spare = (None if values is None else np.empty(room) for room in (size, counts.max()))
    for rows in in_runs(size):
        given = None if values is None else part(values, rows, np.float64)
        _deal(part(sources, rows), part(targets, rows), given, bits, paired, shift, free, keys, out)
    n_digits = max(1, -(-shift // _DIGIT_BITS))
    width = -(-shift // n_digits)
    spare_keys, tallies = np.empty(counts.max(), np.int64), np.empty(1 << width, np.int64)
    for start, stop in pairwise(starts.tolist()):
        held = None if out is None else out[start:stop]
        _sort(keys[start:stop], held, spare_keys, spare, n_digits, width, tallies)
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
    values: Any,
    bits: int,
    paired: bool,
    shift: int,
    free: np.ndarray,
    keys: np.ndarray,
    out: Any,
) -> None:
    for arc in range(len(sources)):
        key = _key(sources[arc], targets[arc], bits, paired)
        place = uint64(free[uint64(key >> shift)])
        free[uint64(key >> shift)] += 1
        keys[place] = key
        prefetch(keys, np.int64(place) + 8)  # the next line of the cache
        if out is not None:
            out[place] = values[arc]
            prefetch(out, np.int64(place) + 8)


@lean_kernel
def _sort(
    keys: np.ndarray,
    values: Any,
    spare_keys: np.ndarray,
    spare_values: Any,
    n_digits: int,
    width: int,
    free: np.ndarray,
) -> None:
    """Sort by each of the keys' last digits of `width` bits in turn, from the lowest."""
    size, rising = len(keys), 1
    while rising < size and keys[rising - 1] <= keys[rising]:
        rising += 1
    if rising >= size:
        return
    for digit in range(n_digits):
        if digit % 2:
            _sort_by_digit(spare_keys[:size], spare_values, keys, values, digit * width, free)
        else:
            _sort_by_digit(keys, values, spare_keys, spare_values, digit * width, free)
    for arc in range(size if n_digits % 2 else 0):
        keys[arc] = spare_keys[arc]
        if values is not None:
            values[arc] = spare_values[arc]


@lean_part
def _sort_by_digit(
    keys: np.ndarray, values: Any, out_keys: np.ndarray, out: Any, shift: int, free: np.ndarray
) -> None:
    mask, total = len(free) - 1, 0
    free[:] = 0
    for arc in range(len(keys)):
        free[uint64(keys[arc] >> shift & mask)] += 1
    for digit in range(len(free)):
        free[digit], total = total, total + free[digit]
    for arc in range(len(keys)):
        slot = uint64(keys[arc] >> shift & mask)
        place = uint64(free[slot])
        free[slot] += 1
        out_keys[place] = keys[arc]
        if out is not None:
            out[place] = values[arc]
