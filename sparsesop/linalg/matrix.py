"""The matrix that every solver takes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sparsesop.lazy import lazy
from sparsesop.linalg.products import entrywise_product

SMALL = 128
BALANCE_RANGE = 1e16  # a wider spread of `balance` would hide nodes from conjugate gradients


@dataclass(frozen=True, eq=False)
class MMatrix:
    """The non-singular matrix I - W, for a W >= 0 whose rows sum to at most 1.

    Attributes
    ----------
    walk
        W, in float64, with no repeated entry. Rows need not be sorted. It may hold a diagonal,
        and explicit zeros.
    leak
        1 - W 1, computed without cancellation. It defines the diagonal of I - W, as the leak plus
        the row's other entries, which stays accurate when the matrix is nearly singular.
    balance
        Positive d such that diag(d) W is symmetric, if there is one. See `usable_balance`.
    """

    walk: csr_array
    leak: np.ndarray
    balance: np.ndarray | None = None

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.leak)

    @property
    def is_small(self) -> bool:
        """Whether a dense inverse is the fastest way to solve."""
        return self.n <= SMALL

    @lazy
    def least_leak(self) -> float:
        """The smallest leak."""
        return float(self.leak.min())

    @lazy
    def transposed(self) -> csr_array:
        """W', which a balanced matrix never needs."""
        return self.walk.T.tocsr()

    @lazy
    def inflow(self) -> np.ndarray:
        """The column sums of W."""
        return self.walk.T @ np.ones(self.n)

    def mutual(self) -> csr_array:
        """Return W_ij W_ji: the walks that go along one arc and straight back."""
        return entrywise_product(self.walk, self.transposed)

    def arcs(self, transpose: bool) -> csr_array:
        """Return W or W'."""
        return self.transposed if transpose else self.walk


def usable_balance(weights: np.ndarray) -> np.ndarray | None:
    """Return positive weights centred on 1, or None if their spread is too wide to exploit."""
    low, high = float(weights.min()), float(weights.max())
    if not (high < np.inf and low >= max(high / BALANCE_RANGE, 1e-290)):
        return None
    return weights / (np.sqrt(low) * np.sqrt(high))
