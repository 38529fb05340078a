"""Sparse factorisation of I - W, and of symmetric positive definite matrices.

`predict` guesses the cost, `analyse` orders the pattern, and `factorise` or `cholesky` gives a
`Factor`, which solves and computes selected entries of the inverse.
"""

from sparsesop.linalg.direct.analysis import Analysis, analyse
from sparsesop.linalg.direct.cost import Cost, predict
from sparsesop.linalg.direct.factor import Factor
from sparsesop.linalg.direct.numeric import NotPositiveDefiniteError, cholesky, factorise

__all__ = [
    "Analysis",
    "Cost",
    "Factor",
    "NotPositiveDefiniteError",
    "analyse",
    "cholesky",
    "factorise",
    "predict",
]
