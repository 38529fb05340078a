"""Compiled parsing of plain numbers, eight digits at a time."""

from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.bits import lowest_bit
from sparsesop.io.words import load_word, matches
from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.linalg.lanes import fma

_ZERO, _POINT, _E, _CAPITAL_E, _PLUS, _MINUS = b"0.eE+-"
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
    correction = (fma(-rough, power, high) + low) / power
    below, above = rough + correction * (1 - _DOUBT), rough + correction * (1 + _DOUBT)
    return below if below == above else np.nan


@lean_step
def _short_decimal(utf8: np.ndarray, start: int, size: int) -> float:
    """Return two to eight bytes as a number, by closing the gap that a point leaves; else NaN."""
    digits, n_decimals = _digits(utf8, start, size), 0
    bit = uint64(lowest_bit(_strays(digits)) & 56)
    if digits >> bit & uint64(0xFF) == _POINT ^ _ZERO:
        before = digits & ((uint64(1) << bit) - uint64(1))
        digits = (digits & (~uint64(0xFF) << bit)) | before << uint64(8)
        n_decimals = 7 - (int(np.int64(bit)) >> 3)
    # Both terms are exact in float64, so their quotient is correctly rounded.
    return np.nan if _strays(digits) else _value(digits) / _EXACT_POWERS[n_decimals]


@lean_step
def _long_decimal(utf8: np.ndarray, start: int, stop: int) -> float:
    """Return digits with perhaps a point and an exponent as a number; else NaN."""
    marks = matches(utf8, start, _E) | matches(utf8, start, _CAPITAL_E)
    end = min(stop, start + lowest_bit(marks))
    point = min(end, start + lowest_bit(matches(utf8, start, _POINT)))
    n_decimals, exponent = max(0, end - point - 1), 0
    if stop - start > 64 or point + n_decimals == start:
        return np.nan
    if end < stop:
        sign = utf8[uint64(end + 1)]
        first = end + 1 + ((sign == _MINUS) | (sign == _PLUS))
        exponent = _extended(0, utf8, first, stop) if first < stop else -1
        if exponent < 0:
            return np.nan
        if sign == _MINUS:
            exponent = -exponent
    whole = _extended(_extended(0, utf8, start, point), utf8, point + 1, end)
    if whole < 0 or not 0 <= n_decimals - exponent < len(_EXACT_POWERS):
        return np.nan
    return _quotient(whole, _EXACT_POWERS[uint64(n_decimals - exponent)])


@lean_kernel
def parse_decimals(utf8: np.ndarray, bounds: np.ndarray, out: np.ndarray) -> int:
    """Read the commonest numbers without a sign. Give other cells NaN, and return their count."""
    n_left = 0
    for cell in range(len(bounds)):
        start, stop = np.int64(bounds[cell, 0]), np.int64(bounds[cell, 1])
        value = _short_decimal(utf8, start, stop - start) if 1 < stop - start <= 8 else np.nan
        if value != value:
            value = _long_decimal(utf8, start, stop)
            n_left += value != value
        out[cell] = value
    return n_left
