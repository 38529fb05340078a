"""The true residual, in double-double arithmetic, and the norms that bound a solve's error.

A solution is a sum of corrections, and the residual is updated by each one in turn. Errors are
then of order eps^2 |x|, so a nearly singular matrix does not put a floor under the certificate.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.linalg.lanes import fma, like, load, maximum, store, two_sum
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.prefetching import entries_ahead, gather_ahead, rows_ahead
from sparsesop.linalg.products import Entries, entries_of
from sparsesop.linalg.system import lane_scalars

EPS = float(np.finfo(np.float64).eps)
# Longer rows are summed with care, and all but short ones where some leak is this small.
LONG_ROW, SHORT_ROW, NEARLY_SINGULAR = 2048, 8, 1e-5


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


@lean_kernel
def _sum_rows(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, leak: np.ndarray, out: Diagonal
) -> None:
    for i in range(len(leak)):
        high, low, loop = leak[i], 0.0, 0.0
        for p in range(indptr[i], indptr[i + 1]):
            entries_ahead(indices, values, p)
            if load(indices, p) == i:
                loop = load(values, p)
            else:
                high, lost = two_sum(high, load(values, p))
                low += lost
        out.pivot[i] = high + low
        high, lost = two_sum(high, loop)
        out.excess[i] = (high - 1.0) + (low + lost)


def diagonal_of(matrix: MMatrix) -> Diagonal:
    """Sum the rows of a matrix."""
    weight = np.ones(matrix.n) if matrix.balance is None else matrix.balance
    peak_weight = weight / (1 + matrix.inflow)
    out = Diagonal(np.empty(matrix.n), np.empty(matrix.n), weight, peak_weight)
    walk = matrix.walk
    _sum_rows(walk.indptr, walk.indices, walk.data, matrix.leak, out)
    return out


@lean_step
def _include(norms: Any, diagonal: Diagonal, i: int, value: Any) -> Any:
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
        norms = _include(norms, diagonal, i, load(residual, i))
    for kind in range(3):
        store(out, kind, norms[kind])


def norms_of(diagonal: Diagonal, residual: np.ndarray) -> np.ndarray:
    """Return the three norms of a residual, stacked."""
    norms = lane_scalars(residual, 0.0, 0.0, 0.0)
    _measure(diagonal, residual, norms)
    return norms


@lean_step
def _anchored_sum(arcs: Entries, i: int, x: np.ndarray, anchor: Any, wide: np.ndarray) -> Any:
    """Return a row times x as two numbers, given an `anchor` of four times any partial sum.

    Sums stay near the anchor, so their differences are exact (Sterbenz), and a second fused
    multiply-add recovers what the first one rounded off.
    """
    indptr, indices, values = arcs
    high, low = anchor, like(wide, 0.0)
    for p in range(indptr[i], indptr[i + 1]):
        entries_ahead(indices, values, p)
        gather_ahead(indices, p, x)
        value, other = load(values, p), like(wide, load(x, load(indices, p)))
        before, high = high, fma(value, other, high)
        low += fma(value, other, before - high)
    return high - anchor, low


@lean_step
def _careful_sum(arcs: Entries, i: int, x: np.ndarray, wide: np.ndarray) -> Any:
    """Return a row times x as two numbers, from three, so that its length costs no digits."""
    indptr, indices, values = arcs
    high = low = lowest = like(wide, 0.0)
    for p in range(indptr[i], indptr[i + 1]):
        gather_ahead(indices, p, x)
        value, other = load(values, p), like(wide, load(x, load(indices, p)))
        product = fma(value, other, 0.0)  # not *, which may fuse with the sum
        high, lost = two_sum(high, product)
        low, first = two_sum(low, lost)
        low, second = two_sum(low, fma(value, other, 0.0 - product))
        lowest += first + second
    high, low = two_sum(high, low)
    return high, low + lowest


@lean_kernel
def _subtract(
    arcs: Entries,
    diagonal: Diagonal,
    limits: tuple[np.ndarray, int],
    vectors: tuple[np.ndarray, np.ndarray, np.ndarray],
    out: tuple[np.ndarray, np.ndarray],
) -> None:
    (sums, longest), (correction, solution, residual), (scalars, reach) = limits, vectors, out
    unit, per_unit = load(scalars, 0), load(scalars, 1)
    largest = like(residual, 0.0)
    norms, risks = (largest, largest, largest), (0.0, 0.0, 0.0)
    for i in range(len(residual)):
        rows_ahead(i, 1, correction)
        largest = maximum(largest, abs(like(residual, load(correction, i))))
    for i in range(len(residual)):
        rows_ahead(i, 1, residual, solution)
        own, length = like(residual, load(correction, i)), arcs[0][i + 1] - arcs[0][i]
        height = 4.0 + 4.0 * load(sums, min(i, len(sums) - 1))
        # The risk is the most that is rounded off, in units of (EPS / 2)^2 times the largest entry.
        if length <= longest:
            inflow, lost = _anchored_sum(arcs, i, correction, height * largest, residual)
            risk = 0.7 * height * (length + 6.0) ** 2
        else:
            inflow, lost = _careful_sum(arcs, i, correction, residual)
            risk = 32.0 + height * EPS * float(length) ** 3
        high, low = two_sum(fma(per_unit, load(residual, i), 0.0), 0.0 - own)
        left = ((high + inflow) + (low + lost - load(diagonal.excess, i) * own)) * unit
        store(residual, i, left)
        store(solution, i, load(solution, i) + own * unit)
        norms, risks = _include(norms, diagonal, i, left), _include(risks, diagonal, i, risk)
    for kind in range(3):
        store(scalars, kind, norms[kind])
        reach[kind] = risks[kind]
    store(scalars, 3, largest * unit)


def add_correction(
    matrix: MMatrix,
    diagonal: Diagonal,
    transpose: bool,
    correction: np.ndarray,
    unit: np.ndarray,
    solution: np.ndarray,
    residual: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Add unit * correction to the solution, and update the residual.

    Return the residual's norms, and those of the most that rounding has changed it by. `unit` holds
    powers of two, so scaling by it is exact, and 0 where the residual is 0 already.
    """
    walk, reach = matrix.arcs(transpose), np.empty(3)
    scalars = lane_scalars(residual, unit, 1 / (unit + (unit == 0)), 0.0, 0.0)
    arcs = entries_of(walk)
    sums = matrix.inflow if transpose else np.zeros(1)  # how far past 1 a row may sum
    longest = SHORT_ROW if matrix.least_leak < NEARLY_SINGULAR else LONG_ROW
    _subtract(arcs, diagonal, (sums, longest), (correction, solution, residual), (scalars, reach))
    norms = scalars[:3]
    return norms, 2 * EPS * norms + EPS**2 / 4 * np.multiply.outer(reach, scalars[3])
