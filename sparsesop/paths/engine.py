"""The prepared state behind a model, built piece by piece as results need it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from sparsesop.lazy import Memo, lazy
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.residual import EPS
from sparsesop.linalg.runner import Runner
from sparsesop.paths import flows
from sparsesop.paths.dominant import DOMINANT, log_spread
from sparsesop.paths.local import Pusher
from sparsesop.paths.marginals import FINEST, Marginals, TooCoarseError, solve_sums
from sparsesop.paths.settings import Settings
from sparsesop.paths.tables import Bounds, build_bounds
from sparsesop.paths.walk import Walk

Result = TypeVar("Result")


class Dominant(NamedTuple):
    """The one node, if any, at which nearly every path arrives exactly once."""

    node: int  # -1 if there is none
    log_spread: float  # ln v; -inf if the node's count never varies

    @property
    def rounding(self) -> float:
        """The relative error of a ratio between numbers as small as v."""
        return 0.0 if self.log_spread == -np.inf else 4 * EPS * abs(self.log_spread)


@dataclass(frozen=True, eq=False)
class Shared:
    """What all engines for one graph, reference walk and theta have in common."""

    walk: Walk
    solvers: Memo
    by_accuracy: Memo  # the memo of each engine, by the error of its marginals and its solver

    @classmethod
    def of(cls, walk: Walk) -> "Shared":
        """Return the state of a walk on which nothing has been solved."""
        return cls(walk, Memo(), Memo())


class Engine:
    """A walk with a tolerance, a solver and a way to run. Nodes are in the walk's numbering.

    What it holds depends on those alone, never on earlier calls, and so do all results.
    """

    def __init__(self, shared: Shared, settings: Settings, runner: Runner) -> None:
        self.shared, self.walk, self.settings, self.runner = shared, shared.walk, settings, runner
        self.tol = settings.tol
        self.error = max(min(self.tol, 1e-6) * 1e-3, FINEST)
        self.local = not self.walk.matrix.is_small if settings.local is None else settings.local
        self.inverse = Inverse(self.walk.matrix, settings.solver, runner, shared.solvers)
        self.memo = shared.by_accuracy.get((self.error, settings.solver), Memo)

    @lazy
    def marginals(self) -> Marginals:
        """The marginals that serve nearly every result."""
        return Marginals(self.walk, solve_sums(self.inverse, self.error))

    @lazy
    def finest(self) -> Marginals:
        """The marginals to the last digit, for results that cancel."""
        if self.error == FINEST:
            return self.marginals
        return Marginals(self.walk, solve_sums(self.inverse, FINEST))

    def certified(self, compute: Callable[[Marginals], Result]) -> Result:
        """Compute a result, and again from the finest marginals if it needs them."""
        try:
            return compute(self.marginals)
        except TooCoarseError:
            if self.error == FINEST:
                raise
        return compute(self.finest)

    @property
    def entropy(self) -> float:
        """J, within tol."""
        return self.certified(lambda marginals: flows.entropy(marginals, self.tol))

    def prepare(self) -> None:
        """Build everything that queries share."""
        for name in ("pusher", "dominant", *["all_returns"] * self.marginals.sums.factored):
            getattr(self, name)

    @property
    def is_prepared(self) -> bool:
        """Whether the bulk of `prepare` has been done."""
        return "bounds" in self.memo.known

    @lazy
    def bounds(self) -> Bounds:
        """Bounds for every node."""
        return build_bounds(self.marginals)

    @lazy
    def pusher(self) -> Pusher:
        """The local solver."""
        return Pusher(self.bounds.tables(self.walk.matrix), factored=self.marginals.sums.factored)

    @lazy
    def all_returns(self) -> np.ndarray:
        """diag(Z) - 1, by Takahashi's recurrence on the factor."""
        if not self.walk.matrix.is_small:
            seconds = self.inverse.planner.required_analysis().diagonal_seconds
            self.runner.require_time(seconds, "The diagonal of Z", "Raise theta.")
        return self.inverse.direct.factor.returns(self.runner.progress)

    @lazy
    def dominant(self) -> Dominant:
        """The dominant node, whose variance the usual formula would lose."""
        avoiding, marginals = self.bounds.avoiding, self.marginals
        node = int(avoiding.argmin())
        far_from_one = abs(marginals.betweenness[node] - 1) > DOMINANT
        if far_from_one or self.bounds.returns[0, node] + avoiding[node] > DOMINANT:
            return Dominant(-1, 0.0)
        if avoiding[node] > DOMINANT * avoiding.max() > 0:
            return Dominant(-1, 0.0)
        entering = np.flatnonzero(self.walk.graph.indices == self.walk.numbering.order[node])
        return Dominant(node, log_spread(marginals, self.inverse, entering))
