"""The direct solver: a sparse factor behind the protocol that all solvers share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sparsesop.linalg.blocks import scale
from sparsesop.linalg.dense import DenseFactor
from sparsesop.linalg.system import Scratch, System

if TYPE_CHECKING:
    from sparsesop.linalg.direct import Factor


@dataclass(frozen=True, eq=False)
class DirectSystem(System):
    """Triangular solves, whose first answer nearly always passes the residual check."""

    factor: "Factor | DenseFactor"

    @property
    def remedy(self) -> str:
        """No solver can do better in float64."""
        return "raise theta, or raise the smallest costs"

    def correct(
        self,
        residual: np.ndarray,
        unit: np.ndarray,
        reduction: np.ndarray,
        transpose: bool,
        scratch: Scratch,
    ) -> np.ndarray:
        """Solve as accurately as the factor allows."""
        x = scale(residual, scratch.empty("x"), by_lane=1 / unit)
        self.factor.solve(x, transpose=transpose)
        return x
