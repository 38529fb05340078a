"""The iterative solver: preconditioned Krylov steps, in float32 wherever that converges."""

from dataclasses import dataclass

import numpy as np

from sparsesop.lazy import lazy
from sparsesop.linalg.incomplete import incomplete_pivots
from sparsesop.linalg.krylov import MAX_STEPS, bicgstab, conjugate_gradients, shadow_weights
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.sweeps import Sweeps, split
from sparsesop.linalg.system import Scratch, System

FLOAT32_LEAK = 2e-5  # rounding W to float32 swamps a smaller leak
# The most that one round can shrink a residual.
DEEPEST: dict[type, float] = {np.float32: 2e-7, np.float64: 1e-15}


@dataclass(frozen=True, eq=False)
class IterativeSystem(System):
    """Conjugate gradients for a balanced matrix, and BiCGSTAB for any other."""

    matrix: MMatrix
    diagonal: np.ndarray
    double: bool = False

    @classmethod
    def of(cls, matrix: MMatrix, diagonal: np.ndarray) -> "IterativeSystem":
        """Return the system in the precision that suits the matrix."""
        return cls(matrix, diagonal, matrix.least_leak < FLOAT32_LEAK)

    @property
    def dtype(self) -> type:
        """The precision of the sweeps."""
        return np.float64 if self.double else np.float32

    @lazy
    def columns(self) -> Sweeps:
        """The sweeps of I - W, which are self-adjoint under the weights of a balanced matrix."""
        return split(self.matrix.walk, *self._by_row)

    @lazy
    def rows(self) -> Sweeps:
        """The sweeps of I - W'."""
        return split(self.matrix.transposed, *self._by_row)

    @lazy
    def _by_row(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What `Sweeps` holds for each row, which both directions share."""
        matrix, dtype = self.matrix, self.dtype
        per_pivot: np.ndarray = (1 / incomplete_pivots(matrix, self.diagonal)).astype(dtype)
        weight = shadow_weights(matrix.n) if matrix.balance is None else matrix.balance / per_pivot
        return per_pivot, (2 - self.diagonal * per_pivot).astype(dtype), weight.astype(dtype)

    @lazy
    def _in_float64(self) -> "IterativeSystem":
        return IterativeSystem(self.matrix, self.diagonal, True)

    def sturdier(self) -> "IterativeSystem | None":
        """Return the same solver in float64."""
        return None if self.double else self._in_float64

    def correct(
        self,
        residual: np.ndarray,
        unit: np.ndarray,
        reduction: np.ndarray,
        transpose: bool,
        scratch: Scratch,
    ) -> np.ndarray:
        """Take one round's share of the reduction."""
        # Norms differ, so aim a little further: falling just short would cost a whole round.
        goal = reduction / 3
        if self.double:  # nearly singular: a short run would leave a residual with a higher peak
            goal = np.where(goal < 1, np.minimum(goal, 1e-4), goal)
        rounds = np.ceil(np.log(goal.min()) / np.log(DEEPEST[self.dtype]))
        return self.iterate(residual, unit, goal ** (1 / rounds), transpose, scratch)[0]

    def iterate(
        self,
        residual: np.ndarray,
        unit: np.ndarray,
        reduction: np.ndarray,
        transpose: bool,
        scratch: Scratch,
        max_steps: int = MAX_STEPS,
    ) -> tuple[np.ndarray, int]:
        """Run the Krylov method once; return its solution and the number of products."""
        sweeps = self.rows if transpose else self.columns
        r = scratch.empty("r", self.dtype)
        sums = sweeps.start(residual, unit, r)
        if self.matrix.balance is None:
            return bicgstab(sweeps, r, sums, reduction, scratch, max_steps)
        return conjugate_gradients(sweeps, r, sums[0], reduction, scratch, max_steps)
