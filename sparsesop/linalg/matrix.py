"""The matrix that every solver takes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class MMatrix:
    """The non-singular matrix I - W, for a W >= 0 whose rows sum to at most 1.

    Attributes
    ----------
    walk
        W, in float64, with no repeated entry. It may hold a diagonal, and explicit zeros.
    leak
        1 - W 1, computed without cancellation. It defines the diagonal of I - W, as the leak plus
        the row's other entries, which stays accurate when the matrix is nearly singular.
    balance
        Positive d such that diag(d) W is symmetric, if there is one.
    """

    walk: csr_array
    leak: np.ndarray
    balance: np.ndarray | None = None

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.leak)
