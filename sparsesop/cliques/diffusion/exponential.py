"""Products with exp(-L), where L = sum_c a_c V_c and V_c = (m diag(z) - z z') / (m (m - 1) / 2).

With L's eigenvalues in [0, 2h] and X = I - L / h, exp(-L) = exp(-h) exp(h X). Its Chebyshev series
has scaled Bessel functions for coefficients, which are positive and sum to one, so the omitted
ones bound the error. It takes about 8 sqrt(h) products, where a Taylor series takes several h.
"""

import numpy as np
from scipy.sparse import csc_array, csr_array, diags_array, hstack
from scipy.special import ive

from sparsesop.errors import BudgetError
from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import empty_block, like, load, store
from sparsesop.linalg.prefetching import entries_ahead, gather_ahead, rows_ahead
from sparsesop.linalg.products import multiply

LARGEST_SPELLED = 5  # cliques up to this size are cheaper as edges; larger ones act through Z
WIDEST_SPECTRUM = 2e6  # rounding grows in proportion, and here reaches 1e-10


class Exponential:
    """exp(-L) for a clique matrix Z and a weight for each column. Threads may share one."""

    def __init__(self, cliques: csc_array, weights: np.ndarray, tol: float = 1e-14) -> None:
        sizes = np.diff(cliques.indptr).astype(float)
        per_pair = np.where(sizes > 1, weights / np.maximum(sizes * (sizes - 1) / 2, 1), 0.0)
        # L = diag(totals) - Z diag(per_pair) Z', so no eigenvalue exceeds the largest total.
        with np.errstate(over="ignore"):
            totals = cliques @ (per_pair * sizes)
        if not totals.max() <= WIDEST_SPECTRUM:
            raise BudgetError(
                f"The weights at one node add up to {totals.max() / 2:.3g}, and the limit is "
                f"{WIDEST_SPECTRUM / 2:.0e}. Use smaller weights, or learn with a larger bound."
            )
        half = max(totals.max() / 2, 1e-100)
        small = np.flatnonzero((per_pair > 0) & (sizes <= LARGEST_SPELLED))
        large = np.flatnonzero((per_pair > 0) & (sizes > LARGEST_SPELLED))
        spread = csc_array(cliques * (per_pair * (2 / half)))
        near = spread[:, small] @ cliques[:, small].T + diags_array(2 - totals * (2 / half))
        # 2 X x = step @ [x; sums @ x]
        self._step = csr_array(hstack([near.tocsr(), spread[:, large].tocsr()], format="csr"))
        self._sums = csr_array(cliques[:, large].T, dtype=np.float64)
        terms = 2 * ive(np.arange(int(10 * half**0.5) + 30), half)
        terms[0] /= 2
        self._terms = terms[np.cumsum(terms[::-1])[::-1] > tol]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return exp(-L) x for a vector or an (n, LANES) block."""
        step, (n, stacked) = self._step, self._step.shape
        allocate = np.empty if x.ndim == 1 else empty_block
        current, previous, result = allocate(stacked), allocate(stacked), allocate(n)
        current[:n], previous[:n] = x, 0.0
        np.multiply(x, self._terms[0], out=result)
        for order, term in enumerate(self._terms[1:]):
            if stacked > n:
                multiply(self._sums, current[:n], current[n:])
            share = 1.0 if order else 0.5  # T_1 = X, and then T_k+1 = 2 X T_k - T_k-1
            _advance(step.indptr, step.indices, step.data, share, term, current, previous, result)
            current, previous = previous, current
        return result


@lean_kernel
def _advance(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    share: float,
    term: float,
    current: np.ndarray,
    previous: np.ndarray,
    result: np.ndarray,
) -> None:
    """Overwrite `previous` by the next Chebyshev vector, and add its term to the result."""
    for i in range(len(result)):
        rows_ahead(i, 1, previous, result)
        total = like(result, 0.0)
        for p in range(indptr[i], indptr[i + 1]):
            entries_ahead(indices, values, p)
            gather_ahead(indices, p, current)
            total += load(values, p) * load(current, load(indices, p))
        following = share * total - load(previous, i)
        store(previous, i, following)
        store(result, i, load(result, i) + term * following)
