"""Numbering millions of scattered integers, such as 18-digit ids, through a compiled hash table."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.addresses import prefetch
from sparsesop.graph.sorting import in_runs
from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.views import frozen

_MIXER, _HALF = uint64(0x9E3779B97F4A7C15), uint64(32)
_AHEAD = 32  # look-ups between fetching a slot and reading it


def encoded(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the distinct integers as they first occur, and each column as positions among them."""
    codes = [np.empty(len(column), np.int32) for column in columns]
    slots = distinct = np.empty(0, np.int64)
    count, seed = 0, uint64(secrets.randbits(64))  # no file is slow by design; codes do not vary
    for column, out in zip(columns, codes, strict=True):
        for rows in in_runs(len(column)):
            values = frozen(column[rows], np.int64)
            if (least := count + len(values)) > len(distinct):
                known, distinct = (
                    frozen(distinct[:count]),
                    np.empty(1 << least.bit_length(), np.int64),
                )
                slots = np.zeros(4 * len(distinct), np.int64)
                _encode(known, seed, slots, distinct, 0, np.empty(count, np.int32))
            count = _encode(values, seed, slots, distinct, count, out[rows])
    return distinct[:count], codes


@lean_step
def _home(value: int, seed: Any, slots: np.ndarray) -> Any:
    hashed = (uint64(value) ^ seed) * _MIXER
    hashed = (hashed ^ hashed >> _HALF) * _MIXER
    return (hashed ^ hashed >> _HALF) & uint64(len(slots) - 2)


@lean_kernel
def _encode(
    values: np.ndarray,
    seed: Any,
    slots: np.ndarray,
    distinct: np.ndarray,
    count: int,
    codes: np.ndarray,
) -> int:
    """Return the new count. A slot is two items: a value's code plus 1, or 0, and the value."""
    for row in range(len(values)):
        if row + _AHEAD < len(values):
            prefetch(slots, np.int64(_home(values[row + _AHEAD], seed, slots)))
        value = values[row]
        slot = _home(value, seed, slots)
        while slots[slot] and slots[slot + uint64(1)] != value:
            slot = (slot + uint64(2)) & uint64(len(slots) - 2)
        if not slots[slot]:
            slots[slot], slots[slot + uint64(1)], distinct[count] = count + 1, value, value
            count += 1
        codes[row] = slots[slot] - 1
    return count
