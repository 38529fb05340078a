"""Adding a correction to a solution, with the true residual kept in double-double arithmetic.

A solution is a sum of corrections, and the residual is updated by each one in turn. Errors are
then of order eps^2 |x|, so a nearly singular matrix does not put a floor under the certificate.

Let c be a correction's largest entry, u = eps / 2, and h four times the most that a row of m
entries can sum to. Beside the rounding of its result, a row is off by at most u^2 c times its risk.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.lazy import lazy
from sparsesop.linalg.lanes import fma, like, load, store, two_sum
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.prefetching import entries_ahead, gather_ahead, rows_ahead
from sparsesop.linalg.products import Entries, entries_of
from sparsesop.linalg.residual import EPS, Diagonal, Norms, include, norms_of
from sparsesop.linalg.system import lane_scalars


class Rows(NamedTuple):
    """The matrix whose residual is kept."""

    arcs: Entries
    diagonal: Diagonal
    surplus: np.ndarray  # how far past 1 each row may sum, or one value for all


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
    rows: Rows,
    correction: np.ndarray,
    scalars: np.ndarray,
    careful: bool,
    out: tuple[np.ndarray, np.ndarray],
) -> None:
    (arcs, diagonal, surplus), (solution, residual) = rows, out
    unit, per_unit, peak = load(scalars, 0), load(scalars, 1), load(scalars, 2)
    zero = like(residual, 0.0)
    norms = zero, zero, zero
    for i in range(len(residual)):
        rows_ahead(i, 1, residual, solution)
        if careful:
            inflow, lost = _careful_sum(arcs, i, correction, residual)
        else:
            anchor = fma(4.0 + 4.0 * load(surplus, min(i, len(surplus) - 1)), peak, 0.0)
            inflow, lost = _anchored_sum(arcs, i, correction, anchor, residual)
        own = like(residual, load(correction, i))
        high, low = two_sum(fma(per_unit, load(residual, i), 0.0), 0.0 - own)
        left = ((high + inflow) + (low + lost - load(diagonal.excess, i) * own)) * unit
        store(residual, i, left)
        store(solution, i, load(solution, i) + own * unit)
        norms = include(norms, diagonal, i, left)
    for kind in range(3):
        store(scalars, kind, norms[kind])


@dataclass(frozen=True, eq=False)
class Corrector:
    """Keeps the residuals of I - W, or of its transpose."""

    matrix: MMatrix
    diagonal: Diagonal
    transpose: bool

    def add(
        self,
        correction: np.ndarray,
        unit: np.ndarray,
        out: tuple[np.ndarray, np.ndarray],
        bearable: Callable[[np.ndarray], bool],
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add unit * correction to a solution, and update its residual; `out` holds the two.

        Return the residual's norms, and those of the most that rounding has changed it by. Sums
        are quick if that much is `bearable`. `unit` holds powers of two, so scaling by it is exact,
        and 0 where the residual is 0 already.
        """
        peak = Norms(*norms_of(self.diagonal, correction)).peak
        size = (EPS / 2) ** 2 * peak * unit
        careful = not bearable(np.multiply.outer(self._anchored_risk, size))
        scalars = lane_scalars(correction, unit, 1 / (unit + (unit == 0)), peak)
        _subtract(self._rows, correction, scalars, careful, out)
        risk = self._careful_risk if careful else self._anchored_risk
        return scalars, 2 * EPS * scalars + np.multiply.outer(risk, size)

    @lazy
    def _rows(self) -> Rows:
        surplus = self.matrix.inflow if self.transpose else np.zeros(1)
        return Rows(entries_of(self.matrix.arcs(self.transpose)), self.diagonal, surplus)

    @lazy
    def _anchored_risk(self) -> np.ndarray:
        """The k-th entry costs 1.25 (k + 1) h, and the last additions 4 (m + 4) h."""
        return self._risk(lambda m: 0.7 * (m + 6.0) ** 2)

    @lazy
    def _careful_risk(self) -> np.ndarray:
        """The last additions and the excess cost 8 h, and the third part u m^3 h."""
        return self._risk(lambda m: 8 + EPS * m**3.0)

    def _risk(self, per_height: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        (indptr, _, _), diagonal, surplus = self._rows
        return norms_of(diagonal, (4 + 4 * surplus) * per_height(np.diff(indptr)))
