"""Compiled cutting of large tables into cells, which stay where they are in the block.

Only blocks in which nothing needs interpreting are taken. Any other goes back to `table`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.bits import lowest_bit
from sparsesop.io.layout import Layout
from sparsesop.io.slices import Cells, padded
from sparsesop.io.table import Cutter
from sparsesop.io.words import load_word, matches, store_word
from sparsesop.kernel import lean_kernel

_NEWLINE, _SPACE, _QUOTE, _APOSTROPHE = b"\n \"'"


def cutter(layout: Layout) -> Cutter:
    """Return the function that cuts blocks of this layout into `Cells`."""
    marks = np.zeros(256, bool)
    marks[[marker.encode(errors="replace")[0] for marker in layout.markers]] = True

    def cut(data: bytes, n_lines: int, columns: Sequence[int]) -> list[Any] | None:
        if layout.width * n_lines > len(data):
            return None
        utf8 = padded(data)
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
def copy_cells(utf8: np.ndarray, bounds: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """Write each cell at its offset, and up to seven bytes past the last."""
    for cell in range(len(bounds)):
        for done in range(0, bounds[cell, 1] - bounds[cell, 0], 8):
            store_word(out, offsets[cell] + done, load_word(utf8, bounds[cell, 0] + done))
