"""The two solves that every statistic rests on, and what follows from them at once.

With r = Z 1 (paths leaving a node), u = Z' 1 and s = W' u (paths arriving), the partition function
is Zp = sum(s) and the betweenness is b = r s / Zp.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsesop.errors import ConvergenceError
from sparsesop.lazy import lazy
from sparsesop.linalg.choice import Choice, Work
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.matrix import MMatrix
from sparsesop.paths.walk import Walk

FINEST = 2e-15  # the relative error that a few roundings of the solution leave


class TooCoarseError(ConvergenceError):
    """The marginals' own error is too large for a result. Finer marginals may still give it."""

    def __init__(self, what: str, tol: float) -> None:
        super().__init__(
            f"{what} cannot be given to tol={tol:g} in float64: it is a difference of nearly equal "
            "numbers, as when scores are close to 0, or nearly every path visits one node exactly "
            "once. Raise tol, or change theta."
        )
        self.what, self.tol = what, tol

    def __reduce__(self) -> tuple[type, tuple[str, float]]:
        return type(self), (self.what, self.tol)


class Sums(NamedTuple):
    """r and u, each entry within a relative `error`, and whether a factor gave them."""

    leaving: np.ndarray
    ending: np.ndarray
    error: float
    factored: bool


def solve_sums(inverse: Inverse, error: float) -> Sums:
    """Solve for r and u. More solves usually follow, which tilts the choice towards a factor."""
    choice = inverse.choose(Work(1, -np.log10(error), repeats=4))
    inverse.runner.require_time(choice.seconds / 2, "Summing over paths", "Raise theta.")
    ones = np.ones(inverse.matrix.n)

    def solve(transpose: bool) -> np.ndarray:
        if not transpose and (lengths := _geometric_lengths(inverse.matrix, error)) is not None:
            return lengths
        return inverse.apply(ones, tol=0.5 * error, transpose=transpose, choice=choice)

    leaving, ending = inverse.runner.map(solve, (False, True), "Summing over paths")
    return Sums(leaving, ending, error, choice.solver == "direct")


def _geometric_lengths(matrix: MMatrix, error: float) -> np.ndarray | None:
    """Return r without a solve, if all nodes but isolated ones leak alike."""
    leaks = matrix.leak[(matrix.inflow > 0) | (np.diff(matrix.walk.indptr) > 0)]
    return 1 / matrix.leak if np.ptp(leaks) + 1e-300 < 0.1 * error * leaks.min() else None


@dataclass(frozen=True, eq=False)
class Marginals:
    """Sums over paths, by node of the walk's numbering. All are within 3 `error`, relatively."""

    walk: Walk
    sums: Sums

    @property
    def error(self) -> float:
        """The relative error of r, u, s and Zp."""
        return self.sums.error

    def choose(self, inverse: Inverse, work: Work) -> Choice:
        """Pick a solver for further work."""
        return inverse.choose(work, factored=self.sums.factored)

    @lazy
    def arriving(self) -> np.ndarray:
        """s, on the scale of `Walk.arrive`; 0 exactly where no arc enters."""
        return self.walk.arrive(self.sums.ending)

    @lazy
    def per_arrival(self) -> np.ndarray:
        """1 / `arriving`, or 0 where no arc enters."""
        arriving = self.arriving
        return np.divide(1.0, arriving, out=np.zeros_like(arriving), where=arriving > 0)

    @lazy
    def log_shifted_partition(self) -> float:
        """ln Zp + theta * `Faint.cheapest`."""
        return self.walk.faint.log_top + float(np.log(self._total))

    @property
    def log_partition(self) -> float:
        """ln Zp."""
        return self.log_shifted_partition - self.walk.theta * self.walk.faint.cheapest

    @lazy
    def partition(self) -> float:
        """Zp, which may underflow."""
        faint = self.walk.faint
        return self._total * float(np.exp(faint.log_top - self.walk.theta * faint.cheapest))

    def share(self, arrivals: np.ndarray) -> np.ndarray:
        """Return values on the scale of `Walk.arrive` as shares of Zp."""
        return self.walk.on_one_scale(arrivals) / self._total

    @lazy
    def betweenness(self) -> np.ndarray:
        """b, which may underflow."""
        betweenness = self.sums.leaving * self.share(self.arriving)
        faint = self.walk.faint.nodes
        small = betweenness[faint] < 1e-30
        betweenness[faint[small]] = np.exp(self._log_faint[small])
        return betweenness

    @lazy
    def log_betweenness(self) -> np.ndarray:
        """ln b, which does not underflow."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.betweenness)
        faint = self.walk.faint.nodes
        small = logs[faint] < -60
        logs[faint[small]] = self._log_faint[small]
        return logs

    @lazy
    def _total(self) -> float:
        return float(self.walk.on_one_scale(self.arriving).sum())

    @property
    def _log_faint(self) -> np.ndarray:
        faint = self.walk.faint
        visits = self.sums.leaving[faint.nodes] * self.arriving[faint.nodes]
        return np.log(visits) + (faint.log_scale - self.log_shifted_partition)
