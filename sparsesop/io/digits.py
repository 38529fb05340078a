"""Compiled parsing of plain numbers, eight digits at a time."""

from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.io.words import load_word, lowest_bit, multiply_add
from sparsesop.kernel import lean_kernel, lean_step

_ZERO, _POINT = b"0."
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])  # all that float64 holds
_WHOLE_POWERS = np.array([10**power for power in range(9)], uint64)
_EACH_BYTE = 0x0101010101010101
_ZEROS, _SIXES, _HIGH_NIBBLES = (uint64(_EACH_BYTE * byte) for byte in (_ZERO, 6, 0xF0))
_DOUBT = 2.0**-40  # far above the relative error of a quotient's correction


@lean_step
def _digits(utf8: np.ndarray, start: int, size: int) -> Any:
    """Return one to eight bytes as the digits that they spell, after leading zeros."""
    return (load_word(utf8, start) ^ _ZEROS) << uint64(64 - 8 * size)


@lean_step
def _strays(digits: Any) -> Any:
    """Return 0 if all are digits, else bits of which the lowest is in the first that is not."""
    return (digits | (digits + _SIXES)) & _HIGH_NIBBLES


@lean_step
def _value(digits: Any) -> Any:
    """Add up pairs, fours and eights."""
    digits = (digits * uint64(10 << 8 | 1) >> uint64(8)) & uint64(0x00FF00FF00FF00FF)
    digits = (digits * uint64(100 << 16 | 1) >> uint64(16)) & uint64(0x0000FFFF0000FFFF)
    return np.int64(digits * uint64(10_000 << 32 | 1) >> uint64(32))


@lean_step
def _extended(value: int, utf8: np.ndarray, start: int, stop: int) -> int:
    """Return `value` with more digits after it; -1 if it was, or at a stray or near 2^63."""
    for place in range(start, stop, 8):
        size = min(8, stop - place)
        digits = _digits(utf8, place, size)
        if _strays(digits) or not 0 <= value * _EXACT_POWERS[uint64(size)] < 9.2e18:
            return -1
        value = value * np.int64(_WHOLE_POWERS[uint64(size)]) + _value(digits)
    return value


@lean_kernel
def parse_counts(
    utf8: np.ndarray, bounds: np.ndarray, first: int, last: int, out: np.ndarray
) -> bool:
    """See `Cells.read_counts`. `first` is not negative."""
    for cell in range(len(bounds)):
        start, size = np.int64(bounds[cell, 0]), bounds[cell, 1] - bounds[cell, 0]
        if 0 < size <= 8:
            digits = _digits(utf8, start, size)
            value = -1 if _strays(digits) else _value(digits)
        else:
            value = _extended(0, utf8, start, start + size) if size else -1
        if not first <= value <= last or (utf8[uint64(start)] == _ZERO and size > 1):
            return False
        out[cell] = value - first
    return True


@lean_step
def _quotient(whole: int, power: float) -> float:
    """Return whole / power correctly rounded, or NaN if it is too near a tie to tell."""
    low = whole & 0x7FF if whole >> 53 else 0
    high = float(whole - low)  # exact, as is the remainder of its rounded quotient
    rough = high / power
    correction = (multiply_add(-rough, power, high) + low) / power
    below, above = rough + correction * (1 - _DOUBT), rough + correction * (1 + _DOUBT)
    return below if below == above else np.nan


@lean_kernel
def parse_decimals(utf8: np.ndarray, bounds: np.ndarray, out: np.ndarray) -> int:
    """Read cells of digits with at most one point. Give others NaN, and return their number."""
    n_left = 0
    for cell in range(len(bounds)):
        start, stop = np.int64(bounds[cell, 0]), np.int64(bounds[cell, 1])
        if 1 < stop - start <= 8:  # close the gap that a point leaves, in one word
            digits, n_decimals = _digits(utf8, start, stop - start), 0
            bit = uint64(lowest_bit(_strays(digits)) & 56)
            if digits >> bit & uint64(0xFF) == _POINT ^ _ZERO:
                before = digits & ((uint64(1) << bit) - uint64(1))
                digits = (digits & (~uint64(0xFF) << bit)) | before << uint64(8)
                n_decimals = 7 - (int(np.int64(bit)) >> 3)
            # Both terms are exact in float64, so their quotient is correctly rounded.
            value = np.nan if _strays(digits) else _value(digits) / _EXACT_POWERS[n_decimals]
        else:
            point = start + (lowest_bit(_strays(load_word(utf8, start) ^ _ZEROS)) >> 3)
            if point >= stop or utf8[uint64(point)] != _POINT:
                point = stop
            whole = _extended(_extended(0, utf8, start, point), utf8, point + 1, stop)
            n_decimals = max(0, stop - point - 1)
            known = whole >= 0 and n_decimals < len(_EXACT_POWERS) and point + n_decimals > start
            value = _quotient(whole, _EXACT_POWERS[n_decimals]) if known else np.nan
        out[cell] = value
        n_left += value != value
    return n_left
