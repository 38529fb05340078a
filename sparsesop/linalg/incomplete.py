"""The pivots of an incomplete factor that keeps W's own entries, known as DILU.

Eliminating node j takes W_ij W_ji / pivot_j from each later pivot i, and all fill is dropped. That
is exact on a tree whose leaves come first, and it sees the tight pairs that stall Gauss-Seidel.
"""

import numpy as np

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import load
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.prefetching import entries_ahead, gather_ahead
from sparsesop.linalg.products import Entries, entries_of

LEAST_SHARE = 1e-10  # of the diagonal; a smaller pivot is mostly rounding
SLOW_LEAK = 0.1  # where nearly all nodes leak more, finding W_ji costs more than it saves


@lean_kernel
def _eliminate(
    arcs: Entries,
    balance: np.ndarray,
    per_weight: np.ndarray,
    pivot: np.ndarray,
) -> None:
    """Reduce `pivot`, where W_ij W_ji is an entry's square times balance_i / balance_j."""
    indptr, indices, values = arcs
    for i in range(len(pivot)):
        returning = 0.0
        for p in range(indptr[i], indptr[i + 1]):  # `per_weight` is still 0 from row i on
            entries_ahead(indices, values, p)
            gather_ahead(indices, p, per_weight)
            returning += load(values, p) ** 2 * load(per_weight, load(indices, p))
        pivot[i] = max(pivot[i] - balance[i] * returning, LEAST_SHARE * pivot[i])
        per_weight[i] = 1.0 / (balance[i] * pivot[i])


def incomplete_pivots(matrix: MMatrix, diagonal: np.ndarray) -> np.ndarray:
    """Return pivots that serve both I - W and its transpose, given their `diagonal`."""
    walk, balance = matrix.walk, matrix.balance
    if balance is None:
        if np.mean(matrix.leak < SLOW_LEAK) < 0.01:
            return diagonal
        walk, balance = matrix.mutual().sqrt(), np.ones(matrix.n)
    pivot = diagonal.copy()
    _eliminate(entries_of(walk), balance, np.zeros(matrix.n), pivot)
    return pivot
