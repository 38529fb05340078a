"""Strings that stay where they are in a file's bytes. Kernels load only if they are asked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsesop.graph.name_stores import Texts
from sparsesop.io.arrow import from_numpy, string_buffers, strings
from sparsesop.io.cells import Fault, parse_numbers
from sparsesop.io.growing import Growing

Places = np.ndarray | range
PADDING = bytes(64)  # ends a buffer, since kernels load many bytes at once


def padded(data: bytes) -> np.ndarray:
    """Return bytes as kernels take them."""
    return np.frombuffer(data + PADDING, np.uint8)


def joined(blocks: Iterable[bytes], expected: int) -> np.ndarray:
    """Return blocks of about `expected` bytes in all as one `padded` buffer."""
    whole = Growing(np.uint8, lambda: expected + 2 * len(PADDING))
    for block in blocks:
        whole.extend(len(block))[:] = np.frombuffer(block, np.uint8)
    whole.extend(len(PADDING))[:] = 0
    whole.values.flags.writeable = False
    return whole.values


@dataclass
class Cells:
    """Cell i is ``utf8[bounds[i, 0]:bounds[i, 1]]``. They are in order, and `utf8` is padded."""

    utf8: np.ndarray
    bounds: np.ndarray
    compiled: bool = True

    def __len__(self) -> int:
        return len(self.bounds)

    @classmethod
    def from_arrow(cls, array: Any) -> "Cells":
        """Return the strings of an Arrow array."""
        utf8, offsets = string_buffers(array)
        bounds = np.column_stack([offsets[:-1], offsets[1:]])
        return cls(padded(utf8.tobytes()), bounds)

    def take(self, rows: Places) -> "Cells":
        """Return some of the cells."""
        if isinstance(rows, range):
            return Cells(self.utf8, self.bounds[rows.start : rows.stop : rows.step], self.compiled)
        return Cells(self.utf8, self.bounds.take(rows, axis=0), self.compiled)

    def to_arrow(self) -> Any:
        """Return a copy as Arrow strings."""
        bounds = np.ascontiguousarray(self.bounds, np.int64)
        if not len(self):
            return strings([])
        if not self.compiled:  # the bounds are offsets too: of each cell, and of the gap after it
            both = strings(Texts(self.utf8, bounds.ravel()))
            return both.take(from_numpy(np.arange(0, bounds.size, 2)))
        from sparsesop.io.scanning import copy_cells

        offsets = np.zeros(len(self) + 1, np.int64)
        np.cumsum(bounds[:, 1] - bounds[:, 0], out=offsets[1:])
        packed = np.empty(offsets[-1] + 8, np.uint8)
        copy_cells(self.utf8, bounds, offsets, packed)
        return strings(Texts(packed, offsets))

    def read_counts(self, out: np.ndarray, first: int, last: int) -> bool:
        """Try to fill `out` with integers from `first` to `last`, less `first`, and say if it did.

        It declines a cell that is not how such an integer prints, or has a sign.
        """
        if not self.compiled:
            return False
        from sparsesop.io.digits import parse_counts

        return parse_counts(self.utf8, self.bounds, first, last, out)

    def read_numbers(self, out: np.ndarray, fault: Fault, remedy: str = "") -> None:
        """Fill `out` as `parse_numbers` would."""
        if not self.compiled:
            out[:] = parse_numbers(self.to_arrow(), fault, remedy)
            return
        from sparsesop.io.digits import parse_decimals

        if parse_decimals(self.utf8, self.bounds, out):
            left = np.flatnonzero(np.isnan(out))
            cells = self.take(left).to_arrow()
            out[left] = parse_numbers(cells, lambda row, why: fault(int(left[row]), why), remedy)
