"""Z = (I - W)^-1 as an object: certified solves, by the solver that suits each piece of work."""

import logging
from collections.abc import Callable
from threading import local
from typing import TypeVar

import numpy as np

from sparsesop.arguments import check_choice
from sparsesop.errors import ConvergenceError
from sparsesop.lazy import Memo, lazy
from sparsesop.linalg.blocks import scale
from sparsesop.linalg.choice import NARROW, SOLVERS, Choice, Planner, Work
from sparsesop.linalg.correction import Corrector
from sparsesop.linalg.dense import DenseFactor
from sparsesop.linalg.factored import DirectSystem
from sparsesop.linalg.head_start import HeadStart
from sparsesop.linalg.iterative import IterativeSystem
from sparsesop.linalg.lanes import LANES
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.multigrid import MultigridSystem
from sparsesop.linalg.refine import Shortfall, Solution, refine
from sparsesop.linalg.residual import Diagonal, Norms, diagonal_of
from sparsesop.linalg.runner import Runner
from sparsesop.linalg.system import Scratch, System

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class Inverse:
    """The inverse of an M-matrix. Everything is prepared on first use, and threads may share it.

    Products are fastest when the matrix is in a `local_numbering`.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> half = MMatrix(csr_array([[0, 0.5], [0.5, 0]]), leak=np.array([0.5, 0.5]))
    >>> Inverse(half).apply(np.array([3.0, 0.0]), tol=1e-9).round(6)
    array([4., 2.])
    """

    def __init__(
        self,
        matrix: MMatrix,
        solver: str = "auto",
        runner: Runner | None = None,
        memo: Memo | None = None,
    ) -> None:
        check_choice("solver", solver, SOLVERS)
        self.matrix, self.solver, self.runner = matrix, solver, runner or Runner()
        self.memo = memo or Memo()  # inverses of one matrix may share their set-up
        self.last_choice: Choice | None = None

    @lazy
    def diagonal(self) -> Diagonal:
        """The row sums that every solver needs."""
        return diagonal_of(self.matrix)

    @lazy
    def iterative(self) -> IterativeSystem:
        """The iterative solver."""
        return IterativeSystem.of(self.matrix, self.diagonal.values)

    @lazy
    def direct(self) -> DirectSystem:
        """The direct solver."""
        if self.matrix.is_small:
            return DirectSystem(DenseFactor.of(self.matrix))
        from sparsesop.linalg.direct import factorise

        analysis = self.planner.required_analysis()
        remedy = "Raise theta, or try solver='iterative'."
        self.runner.require_time(analysis.factor_seconds, "Factorising I - W", remedy)
        return DirectSystem(factorise(self.matrix, analysis, progress=self.runner.progress))

    @lazy
    def multigrid(self) -> MultigridSystem:
        """The multigrid solver."""
        return MultigridSystem.of(self.matrix, self.diagonal.values, smoothed=self.planner.is_mesh)

    @lazy
    def planner(self) -> Planner:
        """The cost model."""
        return Planner(self.iterative)

    @lazy
    def _correctors(self) -> dict[bool, Corrector]:
        return {way: Corrector(self.matrix, self.diagonal, way) for way in (False, True)}

    def choose(self, work: Work, *, factored: bool = False) -> Choice:
        """Pick the solver for some work, and log why."""
        self.last_choice = choice = self.planner.choose(work, self.solver, factored=factored)
        logger.info("%d right-hand sides by %s", work.columns * work.repeats, choice)
        return choice

    def solve(
        self,
        fill: Callable[[], np.ndarray],
        shortfall: Shortfall,
        choice: Choice,
        scratch: Scratch,
        *,
        transpose: bool = False,
        start: HeadStart | None = None,
    ) -> Solution:
        """Certify a solve for the right-hand sides that `fill` returns, which it overwrites.

        A balanced matrix is never transposed: Z' b = d Z (b / d), and `Norms` covers that.
        """
        transpose = transpose and self.matrix.balance is None

        def solve_by(system: System) -> Solution:
            return refine(self._correctors[transpose], system, fill(), shortfall, scratch, start)

        try:
            return solve_by(getattr(self, choice.solver))
        except ConvergenceError:
            rescue = self.solver == "auto" and choice.solver != "direct"
            if not rescue or self.planner.analysis(self.runner.time_budget) is None:
                raise
        self.last_choice = Choice("direct", f"the {choice.solver} solver stalled", choice.seconds)
        logger.info("Solving again by %s", self.last_choice)
        return solve_by(self.direct)

    def solve_dense(
        self,
        rhs: np.ndarray,
        shortfall: Shortfall,
        choice: Choice,
        scratch: Scratch,
        *,
        transpose: bool = False,
    ) -> np.ndarray:
        """Return Z rhs or Z' rhs in a scratch array, for an (n, lanes in use) array."""
        balance = self.matrix.balance if transpose else None

        def fill() -> np.ndarray:
            return scratch.scaled("rhs", rhs, None if balance is None else 1 / balance)

        x = self.solve(fill, shortfall, choice, scratch, transpose=transpose).x
        if balance is not None:
            scale(x, x, by_row=balance)
        return x

    def in_blocks(
        self, count: int, work: Callable[[slice, Scratch], Result], label: str
    ) -> list[Result]:
        """Split `count` columns into blocks, and call ``work(columns, scratch)`` on threads."""
        rest = count % LANES
        alone = count - rest if rest <= NARROW else count
        blocks = [slice(i, min(i + LANES, count)) for i in range(0, alone, LANES)]
        blocks += [slice(i, i + 1) for i in range(alone, count)]
        thread = local()

        def run(columns: slice) -> Result:
            wide = columns.stop - columns.start > 1
            if getattr(thread, "wide", None) != wide:
                thread.wide, thread.scratch = wide, Scratch(self.matrix.n, wide=wide)
            return work(columns, thread.scratch)

        return self.runner.map(run, blocks, label)

    def apply(
        self, x: np.ndarray, *, tol: float, transpose: bool = False, choice: Choice | None = None
    ) -> np.ndarray:
        """Return Z x or Z' x for a vector or an (n, k) array.

        Each column's error is at most tol max|x| Z 1, entry by entry; transposed, tol max|x| Z' 1.
        """
        columns = x.reshape(self.matrix.n, -1)
        out = np.empty(columns.shape)
        chosen = choice or self.choose(Work(columns.shape[1], -np.log10(tol)))

        def solve_block(lanes: slice, scratch: Scratch) -> None:
            rhs = columns[:, lanes]
            allowed = scratch.per_lane(tol * np.maximum(rhs.max(axis=0), -rhs.min(axis=0)))

            def shortfall(norms: Norms, _: np.ndarray) -> np.ndarray:
                error = 2 * norms.row_peak if transpose else norms.peak
                return error / np.maximum(allowed, 1e-305)

            solved = self.solve_dense(rhs, shortfall, chosen, scratch, transpose=transpose)
            out[:, lanes] = solved.reshape(len(out), -1)[:, : rhs.shape[1]]

        self.in_blocks(columns.shape[1], solve_block, "Solving")
        return out.reshape(x.shape)
