"""The norms of a residual that bound a solve's error, and the row sums that they rest on.

`correction.py` inlines `include`: delete the ``__pycache__`` folders after an edit to it.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.linalg.lanes import like, load, maximum, store, two_sum
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.prefetching import entries_ahead, rows_ahead
from sparsesop.linalg.products import Entries, entries_of
from sparsesop.linalg.system import lane_scalars

EPS = float(np.finfo(np.float64).eps)


class Norms(NamedTuple):
    """Norms of a residual rho, one value per lane. With r = Z 1, u = Z' 1 and w = W' 1:

    peak
        max |rho|. It bounds a column: |Z rho| <= peak r.
    row_peak
        max |rho| / (1 + w). It bounds a row: |Z' rho| <= 2 row_peak u.
    row_total
        sum |rho|. It bounds a row too: |Z' rho| <= row_total diag(Z).

    For a balanced matrix the last two measure d rho, the residual of the row d x.
    """

    peak: np.ndarray
    row_peak: np.ndarray
    row_total: np.ndarray


class Diagonal(NamedTuple):
    """What residuals and sweeps need of each row, beside its entries."""

    excess: np.ndarray  # leak + W 1 - 1: the rounding in W, so that I - W keeps its exact leak
    values: np.ndarray  # the diagonal of I - W
    total_weight: np.ndarray  # of a row in row_total
    peak_weight: np.ndarray  # of a row in row_peak


@lean_kernel
def _sum_rows(arcs: Entries, leak: np.ndarray, out: Diagonal) -> None:
    indptr, indices, values = arcs
    for i in range(len(leak)):
        high, low, lowest, loop = leak[i], 0.0, 0.0, 0.0
        for p in range(indptr[i], indptr[i + 1]):
            entries_ahead(indices, values, p)
            if load(indices, p) == i:
                loop = load(values, p)
            else:
                high, lost = two_sum(high, load(values, p))
                low, lost = two_sum(low, lost)
                lowest += lost
        out.values[i] = high + low
        high, lost = two_sum(high, loop)
        out.excess[i] = ((high - 1.0) + low) + (lost + lowest)


def diagonal_of(matrix: MMatrix) -> Diagonal:
    """Sum the rows of a matrix."""
    weight = np.ones(matrix.n) if matrix.balance is None else matrix.balance
    peak_weight = weight / (1 + matrix.inflow)
    out = Diagonal(np.empty(matrix.n), np.empty(matrix.n), weight, peak_weight)
    _sum_rows(entries_of(matrix.walk), matrix.leak, out)
    return out


@lean_step
def include(norms: Any, diagonal: Diagonal, i: int, value: Any) -> Any:
    """Return the three norms with one more row of the residual."""
    size = abs(value)
    return (
        maximum(norms[0], size),
        maximum(norms[1], size * load(diagonal.peak_weight, i)),
        norms[2] + size * load(diagonal.total_weight, i),
    )


@lean_kernel
def _measure(diagonal: Diagonal, residual: np.ndarray, out: np.ndarray) -> None:
    zero = like(out, 0.0)
    norms = zero, zero, zero
    for i in range(len(residual)):
        rows_ahead(i, 1, residual)
        norms = include(norms, diagonal, i, load(residual, i))
    for kind in range(3):
        store(out, kind, norms[kind])


def norms_of(diagonal: Diagonal, residual: np.ndarray) -> np.ndarray:
    """Return the three norms of a residual, stacked."""
    norms = lane_scalars(residual, 0.0, 0.0, 0.0)
    _measure(diagonal, residual, norms)
    return norms
