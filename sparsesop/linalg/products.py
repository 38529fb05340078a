"""Sparse products with a block or a vector, and moves between blocks and users' arrays."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import like, load, prefetch, store
from sparsesop.linalg.prefetching import entries_ahead, gather_ahead, rows_ahead
from sparsesop.linalg.system import lane_scalars
from sparsesop.views import frozen

WORTH_PREFETCHING = 200_000  # a shorter vector stays in the cache, and SciPy needs no compiling
WORTH_PAIRING = 200_000  # likewise, for the entries of an entrywise product
ENTRIES_AT_A_TIME = 1 << 17

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A CSR matrix as kernels take it: its row pointers, columns and values."""


def entries_of(matrix: csr_array) -> Entries:
    """Return a matrix's three arrays."""
    return matrix.indptr, matrix.indices, matrix.data


@lean_kernel
def _multiply(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, x: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(out)):
        rows_ahead(i, 1, out)
        total = like(out, 0.0)
        for p in range(indptr[i], indptr[i + 1]):
            entries_ahead(indices, values, p)
            gather_ahead(indices, p, x)
            total += load(values, p) * load(x, load(indices, p))
        store(out, i, total)


def multiply(matrix: csr_array, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return matrix @ x for a float64 block or vector."""
    if out is None:
        out = np.empty((matrix.shape[0], *x.shape[1:]))
    if x.ndim == 1 and len(x) < WORTH_PREFETCHING:
        out[:] = matrix @ x
    else:
        _multiply(matrix.indptr, matrix.indices, matrix.data, np.ascontiguousarray(x), out)
    return out


@lean_kernel
def _pair_up(left: Entries, right: Entries, spread: np.ndarray, out: Entries) -> None:
    top = 0
    for i in range(len(spread)):
        for p in range(left[0][i], left[0][i + 1]):
            entries_ahead(left[1], left[2], p)
            store(spread, load(left[1], p), load(left[2], p))
        for p in range(right[0][i], right[0][i + 1]):
            entries_ahead(right[1], right[2], p)
            product = load(right[2], p) * load(spread, load(right[1], p))
            store(out[1], top, load(right[1], p))  # overwritten unless it is kept
            store(out[2], top, product)
            top += product > 0
        for p in range(left[0][i], left[0][i + 1]):
            store(spread, load(left[1], p), 0.0)
        out[0][i + 1] = top


def entrywise_product(left: csr_array, right: csr_array) -> csr_array:
    """Multiply square matrices with no negative entry. SciPy is slow if their rows are unsorted."""
    if left.nnz < WORTH_PAIRING:
        return csr_array(left.multiply(right))
    indptr, indices, values = out = tuple(np.zeros(len(a), a.dtype) for a in entries_of(right))
    _pair_up(entries_of(left), entries_of(right), np.zeros(left.shape[0]), out)
    return csr_array((values[: indptr[-1]], indices[: indptr[-1]], indptr), shape=left.shape)


@lean_kernel
def _scale(
    x: np.ndarray, by_row: np.ndarray, scalars: np.ndarray, out: np.ndarray, add: bool
) -> None:
    by_lane, shift, last = load(scalars, 0), load(scalars, 1), len(by_row) - 1
    for i in range(len(out)):
        rows_ahead(i, 1, x, out)
        value = load(x, i) * load(by_row, min(i, last)) * by_lane + shift
        store(out, i, value + load(out, i) if add else value)


def scale(
    x: np.ndarray,
    out: np.ndarray,
    *,
    by_row: np.ndarray | None = None,
    by_lane: np.ndarray | float = 1.0,
    shift: np.ndarray | float = 0.0,
    add: bool = False,
) -> np.ndarray:
    """Scale and shift x into `out`, or `add` that to it. NumPy is slow on rows of LANES."""
    rows = frozen(np.ones(1) if by_row is None else by_row)
    _scale(x, rows, lane_scalars(x, by_lane, shift), out, add)
    return out


@lean_kernel
def _unpack(block: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    # Eight rows at a time fill whole cache lines of `out`, whichever way it is laid out.
    last = len(rows) - 1
    for start in range(0, len(rows), 8):
        stop = min(start + 8, len(rows))
        for i in range(start, stop):
            prefetch(block, load(rows, min(i + 48, last)))
        for lane in range(out.shape[0]):
            for i in range(start, stop):
                out[lane, np.uintp(i)] = block[np.uintp(load(rows, i)), lane]


def unpack(block: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Set out[lane, i] = block[rows[i], lane], for as many lanes as `out` has rows."""
    if block.ndim == 1:
        block.take(rows, out=out[0], mode="clip")  # the default mode would make a copy
    else:
        _unpack(block, rows, out)


def along_rows(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Return one value per row, shaped to broadcast against `block`."""
    return values if block.ndim == 1 else values[:, None]


def row_pieces(indptr: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Yield runs of rows and their entries, few enough at a time to stay in the cache."""
    marks = np.arange(0, indptr[-1], ENTRIES_AT_A_TIME, dtype=indptr.dtype)
    starts = np.unique(np.searchsorted(indptr, marks, side="right") - 1).tolist()
    for start, stop in pairwise([*starts, len(indptr) - 1]):
        yield slice(start, stop), slice(indptr[start], indptr[stop])
