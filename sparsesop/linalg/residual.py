"""The true residual, in double-double arithmetic, and the norms that bound a solve's error.

A solution is a sum of corrections, and the residual is updated by each one in turn. Errors are
then of order eps^2 |x|, so a nearly singular matrix does not put a floor under the certificate.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.linalg.lanes import fma, like, load, maximum, prefetch, store
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.products import AHEAD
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
    pivot: np.ndarray  # the diagonal of I - W
    total_weight: np.ndarray  # of a row in row_total
    peak_weight: np.ndarray  # of a row in row_peak
    reach: np.ndarray  # the three norms of a residual of ones


@lean_step
def _two_sum(a: Any, b: Any) -> Any:
    """Knuth's error-free sum: a + b, and what rounding took from it."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@lean_kernel
def _sum_rows(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, leak: np.ndarray, out: Diagonal
) -> None:
    for i in range(len(leak)):
        high, low, loop = leak[i], 0.0, 0.0
        for p in range(indptr[i], indptr[i + 1]):
            if load(indices, p) == i:
                loop = load(values, p)
            else:
                high, lost = _two_sum(high, load(values, p))
                low += lost
        out.pivot[i] = high + low
        high, lost = _two_sum(high, loop)
        out.excess[i] = (high - 1.0) + (low + lost)


def diagonal_of(matrix: MMatrix) -> Diagonal:
    """Sum the rows of a matrix."""
    weight = np.ones(matrix.n) if matrix.balance is None else matrix.balance
    peak_weight = weight / (1 + matrix.inflow)
    reach = np.array([1.0, peak_weight.max(), weight.sum()])
    out = Diagonal(np.empty(matrix.n), np.empty(matrix.n), weight, peak_weight, reach)
    walk = matrix.walk
    _sum_rows(walk.indptr, walk.indices, walk.data, matrix.leak, out)
    return out


@lean_kernel
def _measure(diagonal: Diagonal, residual: np.ndarray, norms: np.ndarray) -> None:
    peak = row_peak = row_total = like(norms, 0.0)
    for i in range(len(residual)):
        size = abs(load(residual, i))
        peak = maximum(peak, size)
        row_peak = maximum(row_peak, size * load(diagonal.peak_weight, i))
        row_total += size * load(diagonal.total_weight, i)
    store(norms, 0, peak)
    store(norms, 1, row_peak)
    store(norms, 2, row_total)


def measure(diagonal: Diagonal, residual: np.ndarray) -> np.ndarray:
    """Return the three norms of a residual, stacked."""
    norms = lane_scalars(residual, 0.0, 0.0, 0.0)
    _measure(diagonal, residual, norms)
    return norms


@lean_kernel
def _subtract(
    arcs: tuple[np.ndarray, np.ndarray, np.ndarray],
    excess: np.ndarray,
    correction: np.ndarray,
    scalars: np.ndarray,
    solution: np.ndarray,
    residual: np.ndarray,
) -> None:
    indptr, indices, values = arcs
    unit, per_unit = load(scalars, 0), load(scalars, 1)
    last = len(indices) - 1
    largest = like(residual, 0.0)
    for i in range(len(residual)):
        own = like(residual, load(correction, i))
        high, low = _two_sum(fma(per_unit, load(residual, i), 0.0), 0.0 - own)
        low -= load(excess, i) * own
        for p in range(indptr[i], indptr[i + 1]):
            prefetch(correction, load(indices, min(p + AHEAD, last)))
            other = like(residual, load(correction, load(indices, p)))
            product = fma(load(values, p), other, 0.0)  # not *, which may fuse with the sum
            high, lost = _two_sum(high, product)
            low += lost + fma(load(values, p), other, 0.0 - product)
        store(residual, i, (high + low) * unit)
        store(solution, i, load(solution, i) + own * unit)
        largest = maximum(largest, abs(own))
    store(scalars, 2, largest * unit)


def add_correction(
    matrix: MMatrix,
    diagonal: Diagonal,
    transpose: bool,
    correction: np.ndarray,
    unit: np.ndarray,
    solution: np.ndarray,
    residual: np.ndarray,
) -> np.ndarray:
    """Add unit * correction to the solution, update the residual, and return the step's peak.

    `unit` holds powers of two, so scaling by it is exact, and 0 where the residual is 0 already.
    """
    walk = matrix.arcs(transpose)
    scalars = lane_scalars(residual, unit, 1 / (unit + (unit == 0)), 0.0)
    arcs = (walk.indptr, walk.indices, walk.data)
    _subtract(arcs, diagonal.excess, correction, scalars, solution, residual)
    return scalars[2]
