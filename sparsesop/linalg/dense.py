"""The inverse of a small M-matrix, which NumPy finds sooner than a sparse factor compiles."""

from dataclasses import dataclass

import numpy as np

from sparsesop.errors import ConvergenceError
from sparsesop.linalg.matrix import MMatrix
from sparsesop.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class DenseFactor:
    """Y = Z - I, each entry to a small relative error. It stands in for a `direct.Factor`."""

    paths: np.ndarray

    @classmethod
    def of(cls, matrix: MMatrix) -> "DenseFactor":
        """Admit one intermediate node at a time, with pivots as sums so that nothing cancels."""
        paths = np.column_stack([matrix.walk.toarray(), matrix.leak])
        with np.errstate(all="ignore"):
            for k in range(matrix.n):
                paths += paths[:, k, None] * (paths[k] / paths[k, k + 1 :].sum())
        if not np.isfinite(paths).all():
            raise ConvergenceError("The sum over paths overflows float64. Raise theta.")
        return cls(paths[:, :-1].copy())

    def solve(self, rhs: np.ndarray, *, transpose: bool = False) -> None:
        """Overwrite `rhs` with Z rhs or Z' rhs."""
        rhs += (self.paths.T if transpose else self.paths) @ rhs

    def returns(self, progress: Progress = silent) -> np.ndarray:
        """Return diag(Z) - 1."""
        return self.paths.diagonal().copy()
