"""From a matrix and its analysis to a Factor."""

import numpy as np
from scipy.sparse import csr_array

from sparsesop.errors import ConvergenceError, InputError
from sparsesop.kernel import kernel
from sparsesop.linalg.direct.adjacency import stored
from sparsesop.linalg.direct.analysis import Analysis
from sparsesop.linalg.direct.elimination import SLACK, eliminate
from sparsesop.linalg.direct.factor import Factor
from sparsesop.linalg.direct.supernodes import locate
from sparsesop.linalg.matrix import MMatrix
from sparsesop.memory import require_memory
from sparsesop.progress import Progress, silent
from sparsesop.views import frozen

WIDEST_BALANCE = 1e50  # past this ratio one triangle cannot hold both directions' entries

ASYMMETRY = 1e-8  # mirrored entries may differ by this share of the largest, from rounding


class NotPositiveDefiniteError(ConvergenceError):
    """A Cholesky factorisation met a pivot that is not positive."""


def factorise(matrix: MMatrix, analysis: Analysis, *, progress: Progress = silent) -> Factor:
    """Factor I - W without subtracting, so that every entry has a small relative error.

    A matrix with a balance takes one triangle, unless the balance spans over 50 decades.

    Raises
    ------
    ConvergenceError
        If some walks never end, so that I - W is singular.
    BudgetError
        If the factor would not fit in memory.
    """
    scale = _symmetrising_scale(matrix.balance)
    triangles = 2 if scale is None else 1
    scale = np.ones(1) if scale is None else scale
    values = _allocate(analysis, triangles, "Use solver='iterative' or solver='multigrid'.")
    layout, pattern = analysis.layout.read_only(), stored(matrix.walk)
    slots = locate(layout, pattern, values.shape[1] * (triangles - 1))
    _scatter(*pattern, frozen(matrix.walk.data, np.float64), scale, slots, values.ravel())
    del slots
    leak = matrix.leak * scale
    failed = eliminate(layout, values, leak, analysis.triangle_flops * triangles, progress)
    if failed >= 0:
        raise ConvergenceError(
            f"I - W is singular in float64: walks through the node at position {failed} never "
            "end, because they stay in a closed class that costs nothing. Give its arcs a "
            "positive cost, or raise theta."
        )
    return Factor(layout, values, scale, leak, np.empty(0, np.int64))


def cholesky(matrix: csr_array, analysis: Analysis) -> Factor:
    """Factor a symmetric positive definite matrix, stored whole or as one triangle.

    The analysis remembers where the entries go, so new values on one pattern cost no search.

    Raises
    ------
    NotPositiveDefiniteError
        If a pivot is not positive.
    """
    values = _allocate(analysis, 1, "Use a sparser pattern.")
    slots = analysis.slots(matrix)
    largest = np.abs(matrix.data).max(initial=0.0)
    if not np.isfinite(largest):
        raise InputError("The matrix holds NaN or infinity. Give finite entries.")
    values[0, slots] = matrix.data
    if (np.abs(values[0, slots] - matrix.data) > ASYMMETRY * largest).any():
        raise InputError("The matrix is not symmetric. Average it with its transpose.")
    layout = analysis.layout.read_only()
    failed = eliminate(layout, values, np.empty(0), analysis.triangle_flops, silent)
    if failed >= 0:
        raise NotPositiveDefiniteError(
            f"The matrix is not positive definite: the pivot of row {failed} is not positive. "
            "Add to its diagonal."
        )
    return Factor(layout, values, np.ones(1), np.empty(0), slots)


def _symmetrising_scale(balance: np.ndarray | None) -> np.ndarray | None:
    """Return the multiple of the balance that runs from its span to the square of its span.

    An entry of the symmetric factor is then no smaller than either of the two that it stands for,
    so it underflows only if both would.
    """
    if balance is None or len(balance) == 0 or balance.max() / WIDEST_BALANCE > balance.min():
        return None
    relative = np.asarray(balance, np.float64) / balance.min()
    return relative * relative.max()


def _allocate(analysis: Analysis, triangles: int, remedy: str) -> np.ndarray:
    require_memory(analysis.factorising_bytes(triangles), "The factorisation", remedy)
    return np.zeros((triangles, analysis.layout.panel_start[-1] + SLACK))


@kernel
def _scatter(
    indptr: np.ndarray,
    indices: np.ndarray,
    walk: np.ndarray,
    scale: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
) -> None:
    """Store -diag(scale) W. Of two mirrored entries take the larger in W: it underflows last."""
    last = len(scale) - 1
    for i in range(len(indptr) - 1):
        own = scale[min(i, last)]
        for p in range(indptr[i], indptr[i + 1]):
            if own <= scale[min(indices[p], last)]:
                values[slots[p]] = -own * walk[p]
