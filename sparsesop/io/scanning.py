"""Compiled cutting of large tables into cells, which stay where they are in the block.

Only blocks in which nothing needs interpreting are taken. Any other goes back to `table`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.graph.name_stores import Texts
from sparsesop.io.arrow import string_buffers, strings
from sparsesop.io.layout import Layout
from sparsesop.io.table import Cutter
from sparsesop.io.words import PADDING, load_word, lowest_bit, matches, store_word
from sparsesop.kernel import lean_kernel, lean_step

_NEWLINE, _SPACE, _QUOTE, _APOSTROPHE, _ZERO, _POINT = b"\n \"'0."
_POWERS_OF_TEN = np.array([float(10**power) for power in range(16)])
_EACH_BYTE = 0x0101010101010101
_ZEROS, _SIXES, _HIGH_NIBBLES = (uint64(_EACH_BYTE * byte) for byte in (_ZERO, 6, 0xF0))


@dataclass
class Cells:
    """Strings: cell i is ``utf8[bounds[i, 0]:bounds[i, 1]]``, and `utf8` is padded."""

    utf8: np.ndarray
    bounds: np.ndarray

    def __len__(self) -> int:
        return len(self.bounds)

    @classmethod
    def from_arrow(cls, array: Any) -> "Cells":
        """Return the strings of an Arrow array."""
        utf8, offsets = string_buffers(array)
        bounds = np.column_stack([offsets[:-1], offsets[1:]]) - offsets[0]
        return cls(_padded(utf8[offsets[0] : offsets[-1]].tobytes()), bounds)

    def to_arrow(self) -> Any:
        """Return a copy as Arrow strings."""
        offsets = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.bounds[:, 1] - self.bounds[:, 0], out=offsets[1:])
        packed = np.empty(offsets[-1] + 8, np.uint8)
        _copy_cells(self.utf8, self.bounds, offsets, packed)
        return strings(Texts(packed, offsets))

    def read_counts(self, out: np.ndarray, limit: int) -> bool:
        """Fill `out` if every cell is how an integer from 0 to `limit` prints, else say no."""
        return _parse_counts(self.utf8, self.bounds, limit, out)

    def read_decimals(self, out: np.ndarray) -> bool:
        """Fill `out` if every cell is up to 15 digits with at most one point, else say no."""
        return _parse_decimals(self.utf8, self.bounds, out)


def cutter(layout: Layout) -> Cutter:
    """Return the function that cuts blocks of this layout into `Cells`."""
    marks = np.zeros(256, bool)
    marks[[marker.encode(errors="replace")[0] for marker in layout.markers]] = True

    def cut(data: bytes, n_lines: int, columns: Sequence[int]) -> list[Any] | None:
        if layout.width * n_lines > len(data):
            return None
        utf8 = _padded(data)
        checked = np.full(layout.width, layout.delimiter == " ")
        checked[[0, *columns]] = True
        n_quotes = np.count_nonzero(utf8 == _QUOTE) if b'"' in data else 0
        bounds = np.empty((layout.width, n_lines, 2), np.int64)
        if _cut(utf8, ord(layout.delimiter), marks, checked, bounds) != n_quotes:
            return None
        batch = [Cells(utf8, bounds[column]) for column in columns]
        title = (layout.titles or [""] * layout.width)[columns[0]].encode(errors="replace")
        if title and _holds(utf8, batch[0].bounds, np.frombuffer(title, np.uint8)):
            return None  # perhaps the header again
        return batch

    return cut


def _padded(data: bytes) -> np.ndarray:
    return np.frombuffer(data + PADDING, np.uint8)


@lean_kernel
def _cut(
    utf8: np.ndarray, delimiter: int, marks: np.ndarray, checked: np.ndarray, bounds: np.ndarray
) -> int:
    """Find every cell's bounds, and return how many quotes enclosed cells.

    Return -1 at a ragged or marked line, or a `checked` cell that is empty, padded or guarded.
    """
    last = len(bounds) - 1
    row = column = start = n_quotes = 0
    quoted = uint64(0)  # a bit for each byte that follows an odd number of quotes
    for base in range(0, len(utf8) - 64, 64):
        quoted = matches(utf8, base, _QUOTE) ^ (quoted >> uint64(63))
        if quoted:
            for doubling in range(6):
                quoted ^= quoted << uint64(1 << doubling)
        newlines = matches(utf8, base, _NEWLINE)
        ends = newlines | (matches(utf8, base, delimiter) & ~quoted)
        while ends:
            bit = lowest_bit(ends)
            ends &= ends - uint64(1)
            first, stop = start, base + bit
            start = stop + 1
            if (newlines >> uint64(bit) & uint64(1) != 0) != (column == last):
                return -1
            initial = utf8[uint64(first)]
            if column == 0 and marks[initial]:
                return -1
            if initial == _QUOTE and stop - first > 1 and utf8[stop - 1] == _QUOTE:
                first, stop, n_quotes = first + 1, stop - 1, n_quotes + 2
                initial = utf8[first]
            if checked[uint64(column)] and (
                stop == first
                or initial <= _SPACE
                or initial == _APOSTROPHE
                or utf8[uint64(stop - 1)] <= _SPACE
            ):
                return -1
            bounds[uint64(column), uint64(row), 0] = first
            bounds[uint64(column), uint64(row), 1] = stop
            row, column = (row + 1, 0) if column == last else (row, column + 1)
    return n_quotes


@lean_kernel
def _holds(utf8: np.ndarray, bounds: np.ndarray, text: np.ndarray) -> bool:
    initial = text[0]
    for cell in range(len(bounds)):
        start, size = bounds[cell, 0], bounds[cell, 1] - bounds[cell, 0]
        if (size ^ len(text)) | (utf8[uint64(start)] ^ initial) == 0:  # one branch, seldom taken
            same = 0
            while same < size and utf8[start + same] == text[same]:
                same += 1
            if same == size:
                return True
    return False


@lean_kernel
def _copy_cells(utf8: np.ndarray, bounds: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for cell in range(len(bounds)):
        for done in range(0, bounds[cell, 1] - bounds[cell, 0], 8):
            store_word(out, offsets[cell] + done, load_word(utf8, bounds[cell, 0] + done))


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
    digits = (digits * uint64(10) + (digits >> uint64(8))) & uint64(0x00FF00FF00FF00FF)
    digits = (digits * uint64(100) + (digits >> uint64(16))) & uint64(0x0000FFFF0000FFFF)
    return np.int64((digits * uint64(10_000) + (digits >> uint64(32))) & uint64(0xFFFFFFFF))


@lean_kernel
def _parse_counts(utf8: np.ndarray, bounds: np.ndarray, limit: int, out: np.ndarray) -> bool:
    for cell in range(len(bounds)):
        start, size = bounds[cell, 0], bounds[cell, 1] - bounds[cell, 0]
        if not 0 < size <= 10 or (utf8[uint64(start)] == _ZERO and size > 1):
            return False
        digits = _digits(utf8, start, min(size, 8))
        if _strays(digits):
            return False
        value = _value(digits)
        for place in range(start + 8, start + size):
            if not _ZERO <= utf8[place] <= _ZERO + 9:
                return False
            value = 10 * value + utf8[place] - _ZERO
        if value > limit:
            return False
        out[cell] = value
    return True


@lean_kernel
def _parse_decimals(utf8: np.ndarray, bounds: np.ndarray, out: np.ndarray) -> bool:
    for cell in range(len(bounds)):
        start, stop = bounds[cell, 0], bounds[cell, 1]
        if 1 < stop - start <= 8:  # close the gap that a point leaves, in one word
            digits, n_decimals = _digits(utf8, start, stop - start), 0
            bit = uint64(lowest_bit(_strays(digits)) & 56)
            if digits >> bit & uint64(0xFF) == _POINT ^ _ZERO:
                before = digits & ((uint64(1) << bit) - uint64(1))
                digits = (digits & (~uint64(0xFF) << bit)) | before << uint64(8)
                n_decimals = 7 - (int(np.int64(bit)) >> 3)
            if _strays(digits):
                return False
            out[cell] = _value(digits) / _POWERS_OF_TEN[n_decimals]
            continue
        whole = n_points = n_decimals = 0
        for place in range(start, stop):
            byte = utf8[uint64(place)]
            if byte == _POINT:
                n_points, n_decimals = n_points + 1, stop - place - 1
            elif _ZERO <= byte <= _ZERO + 9:
                whole = 10 * whole + byte - _ZERO
            else:
                return False
        if n_points > 1 or not 0 < stop - start - n_points <= 15:
            return False
        # Both terms are exact in float64, so their quotient is correctly rounded.
        out[cell] = whole / _POWERS_OF_TEN[n_decimals]
    return True
