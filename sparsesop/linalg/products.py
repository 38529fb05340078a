"""A sparse matrix's entries as kernels take them, and its products."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import like, load, store
from sparsesop.linalg.prefetching import entries_ahead, gather_ahead, rows_ahead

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


def row_pieces(indptr: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Yield runs of rows and their entries, few enough at a time to stay in the cache."""
    marks = np.arange(0, indptr[-1], ENTRIES_AT_A_TIME, dtype=indptr.dtype)
    starts = np.unique(np.searchsorted(indptr, marks, side="right") - 1).tolist()
    for start, stop in pairwise([*starts, len(indptr) - 1]):
        yield slice(start, stop), slice(indptr[start], indptr[stop])
