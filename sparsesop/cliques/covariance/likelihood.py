"""The function that a fit minimises, f(C) = tr(C^-1 S) + ln det C, and its gradient.

With K = C^-1 the gradient is K - K S K, and it is needed on the pattern alone. There K comes from
selected inversion, and K S K from solves with the columns of a root of S.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsesop.cliques.covariance.scatter import Scatter
from sparsesop.errors import BudgetError
from sparsesop.kernel import lean_kernel
from sparsesop.linalg.direct import Analysis, analyse, cholesky
from sparsesop.linalg.direct.simd import total
from sparsesop.linalg.direct.substitution import substitute
from sparsesop.linalg.lanes import empty_block, load
from sparsesop.views import frozen

MOST_FLOPS = 1e12  # for one factorisation; a fit takes hundreds
NUDGE = 1e-7  # times the root of the ridge, this step balances rounding against truncation


class Value(NamedTuple):
    """f at one C, and the two terms of its gradient on the pattern."""

    loss: float
    inverse: np.ndarray
    sandwich: np.ndarray


def analysed(pattern: csr_array) -> Analysis:
    """Order a covariance's pattern for factorisation, or refuse one that would fill too much."""
    analysis = analyse(pattern, symmetric=True, max_flops=MOST_FLOPS)
    if analysis is None:
        raise BudgetError(
            f"One factorisation of a covariance on these {pattern.shape[0]:,} variables would take "
            f"more than {MOST_FLOPS:.0e} operations, because the graph has no small separators. "
            "Drop its weakest edges, or fit its communities separately."
        )
    return analysis


class Likelihood:
    """Evaluates f for covariances on one pattern: an upper triangle with the whole diagonal."""

    def __init__(self, pattern: csr_array, analysis: Analysis, scatter: Scatter) -> None:
        self._scatter = scatter
        self._matrix = pattern.copy()
        self._diagonal = pattern.indptr[:-1]
        self._analysis = analysis
        self._solved = empty_block(pattern.shape[0])

    def evaluate(self, covariance: np.ndarray) -> Value:
        """Return f and its gradient, or raise a ConvergenceError if C is not positive definite."""
        matrix, solved, scatter = self._matrix, self._solved, self._scatter
        matrix.data[:] = covariance
        factor = cholesky(matrix, self._analysis)
        inverse, sandwich, trace = factor.selected_inverse(), np.zeros(len(covariance)), 0.0
        # Factor.solve would check its arguments for each block, which outlasts a small solve.
        layout, root = factor.layout.read_only(), frozen(factor.values)[0]
        scale = frozen(factor.scale)
        for block in scatter.blocks:
            solved[:] = block
            substitute(layout, root, root, scale, solved)
            trace += _add_products(matrix.indptr, matrix.indices, block, solved, sandwich)
        loss = factor.log_determinant() + scatter.weight * trace
        sandwich *= scatter.weight
        if scatter.ridge:
            # K K is minus the derivative of (C + t I)^-1, so it needs no solves.
            loss += scatter.ridge * inverse[self._diagonal].sum()
            step = np.ldexp(1.0, np.frexp(NUDGE * scatter.ridge**0.5)[1])  # adds exactly
            matrix.data[self._diagonal] += step
            nudged = cholesky(matrix, self._analysis).selected_inverse()
            sandwich += (inverse - nudged) * (scatter.ridge / step)
        return Value(float(loss), inverse, sandwich)


@lean_kernel
def _add_products(
    indptr: np.ndarray, indices: np.ndarray, root: np.ndarray, solved: np.ndarray, out: np.ndarray
) -> float:
    """Add Y Y' on the pattern to `out`, where Y is `solved`, and return tr(R' Y)."""
    trace = 0.0
    for i in range(len(solved)):
        own = load(solved, i)
        trace += total(own * load(root, i))
        for p in range(indptr[i], indptr[i + 1]):
            out[p] += total(own * load(solved, load(indices, p)))
    return trace
