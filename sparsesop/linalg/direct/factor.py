"""A finished factorisation, and what can be computed from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sparsesop.errors import ConvergenceError, InputError
from sparsesop.linalg.direct.substitution import substitute
from sparsesop.linalg.direct.supernodes import Supernodes
from sparsesop.linalg.direct.takahashi import selected_inverse
from sparsesop.linalg.lanes import LANES
from sparsesop.progress import Progress, silent
from sparsesop.views import frozen

_OWN_ARRAYS = ("values", "scale", "early_returns", "slots")


@dataclass(frozen=True, eq=False)
class Factor:
    """The factors L U of diag(scale) A. Nothing changes them, so threads may share one Factor.

    Attributes
    ----------
    layout
        The supernodes.
    values
        The panels of U, then those of L unless it is U'.
    scale
        The row scaling that made A symmetric, or a single 1.
    early_returns
        For A = I - W: (1 - pivot) / pivot at each node, found without subtraction.
    slots
        For a Cholesky factor: where in `values` each stored entry of A lies.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> from sparsesop.linalg.direct import analyse, factorise
    >>> from sparsesop.linalg.matrix import MMatrix
    >>> walk = csr_array([[0.0, 0.5], [1.0, 0.0]])
    >>> factor = factorise(MMatrix(walk, np.array([0.5, 0.0])), analyse(walk, symmetric=False))
    >>> x = np.array([1.0, 0.0])
    >>> factor.solve(x)
    >>> x, factor.returns()
    (array([2., 2.]), array([1., 1.]))
    """

    layout: Supernodes
    values: np.ndarray
    scale: np.ndarray
    early_returns: np.ndarray
    slots: np.ndarray

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.layout.rank)

    @property
    def nbytes(self) -> int:
        """The memory that the factor holds."""
        return sum(array.nbytes for array in self.to_arrays().values())

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the whole factor as named arrays, without copying."""
        return self.layout._asdict() | {name: getattr(self, name) for name in _OWN_ARRAYS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Factor":
        """Undo `to_arrays`. The arrays are trusted, not copied, and may be read-only maps."""
        layout = Supernodes(*(arrays[name] for name in Supernodes._fields))
        return cls(layout, *(arrays[name] for name in _OWN_ARRAYS))

    def solve(self, rhs: np.ndarray, *, transpose: bool = False) -> None:
        """Overwrite a C-ordered float64 (n,) or (n, 16) array with A^-1 rhs or A'^-1 rhs."""
        usable = rhs.dtype == np.float64 and rhs.flags.c_contiguous and rhs.flags.writeable
        if not usable or rhs.shape not in ((self.n,), (self.n, LANES)):
            raise InputError(
                f"The right-hand side is {rhs.dtype} of shape {rhs.shape}. Give a writable, "
                f"C-ordered float64 array of shape ({self.n},) or ({self.n}, {LANES})."
            )
        layout, values, scale = self.layout.read_only(), frozen(self.values), frozen(self.scale)
        if not transpose:
            substitute(layout, values[-1], values[0], scale, rhs)
            return
        # A'^-1 = diag(scale) (L U)'^-1. The largest scale goes first, so that nothing underflows.
        largest = scale.max(initial=1.0, keepdims=True)
        substitute(layout, values[0], values[-1], frozen(largest), rhs)
        if len(scale) > 1:
            with np.errstate(under="ignore"):
                np.multiply(rhs.T, scale / largest, out=rhs.T)

    def returns(self, progress: Progress = silent) -> np.ndarray:
        """Return diag((I - W)^-1) - 1, each entry to a small relative error however small it is."""
        if len(self.early_returns) != self.n:
            raise InputError("Only a factor of I - W has returns. Use inverse_diagonal().")
        return self._diagonal(self.early_returns, progress)

    def inverse_diagonal(self, progress: Progress = silent) -> np.ndarray:
        """Return the diagonal of A^-1."""
        return self._diagonal(self._inverse_roots() ** 2 * self.scale, progress)

    def log_determinant(self) -> float:
        """Return ln det A."""
        return float(-np.log(self._inverse_roots() ** 2 * self.scale).sum())

    def selected_inverse(self) -> np.ndarray:
        """Return the entries of A^-1 at the stored entries of A, in the order of its data."""
        if len(self.early_returns):
            raise InputError("Only a Cholesky factor keeps its matrix's pattern. Use cholesky().")
        inverse, _ = selected_inverse(self.layout.read_only(), frozen(self.values), 1.0, silent)
        return _finite(inverse[self.slots])

    def _diagonal(self, own_share: np.ndarray, progress: Progress) -> np.ndarray:
        """Add what later pivots contribute to the diagonal of the inverse."""
        unit = self.scale.max(initial=1.0)
        _, excess = selected_inverse(self.layout.read_only(), frozen(self.values), unit, progress)
        return _finite(own_share + excess * (self.scale / unit))

    def _inverse_roots(self) -> np.ndarray:
        """Return pivot^-1/2 for each node."""
        _, row_start, panel_start, rows, owner, rank = self.layout
        top = row_start[owner]
        t, size = rank - rank[rows[top]], row_start[owner + 1] - top
        return self.values[0, panel_start[owner] + t * size - t * (t - 1) // 2]


def _finite(entries: np.ndarray) -> np.ndarray:
    if not np.isfinite(entries).all():
        raise ConvergenceError(
            "The inverse overflows float64: the matrix is all but singular. Raise theta, or "
            "rescale the matrix."
        )
    return entries
