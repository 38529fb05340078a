"""The inverse of a small M-matrix, which is found long before a sparse factor compiles."""

from dataclasses import dataclass

import numpy as np

from sparsesop.errors import ConvergenceError
from sparsesop.kernel import lean_kernel
from sparsesop.linalg.matrix import MMatrix
from sparsesop.progress import Progress, silent


@lean_kernel
def _admit_nodes(paths: np.ndarray, onward: np.ndarray) -> None:
    """Admit one intermediate node at a time, with pivots as sums so that nothing cancels."""
    n, width = paths.shape
    for k in range(n):
        pivot = 0.0
        for j in range(k + 1, width):
            pivot += paths[k, j]
        for j in range(width):
            onward[j] = paths[k, j] / pivot
        for i in range(n):
            arriving = paths[i, k]
            if arriving != 0:
                for j in range(width):
                    paths[i, j] += arriving * onward[j]


@dataclass(frozen=True, eq=False)
class DenseFactor:
    """Y = Z - I, each entry to a small relative error. It stands in for a `direct.Factor`."""

    paths: np.ndarray

    @classmethod
    def of(cls, matrix: MMatrix) -> "DenseFactor":
        """Sum the paths between all pairs."""
        paths = np.column_stack([matrix.walk.toarray(), matrix.leak])
        _admit_nodes(paths, np.empty(matrix.n + 1))
        if not np.isfinite(paths).all():
            raise ConvergenceError("The sum over paths overflows float64. Raise theta.")
        return cls(paths[:, :-1].copy())

    def solve(self, rhs: np.ndarray, *, transpose: bool = False) -> None:
        """Overwrite `rhs` with Z rhs or Z' rhs."""
        rhs += (self.paths.T if transpose else self.paths) @ rhs

    def returns(self, progress: Progress = silent) -> np.ndarray:
        """Return diag(Z) - 1."""
        return self.paths.diagonal().copy()
