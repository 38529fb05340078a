import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sparsesop.errors import InputError
from sparsesop.linalg.direct import NotPositiveDefiniteError, analyse, cholesky
from tests.linalg.direct.gallery import SHAPES, factor_of, mesh, solved, walk_on


def definite(pattern, seed):
    """Return a matrix with entries of both signs, whose least eigenvalue is 0.1."""
    matrix = sparse.csr_array(pattern, dtype=float, copy=True)
    matrix.data = np.random.default_rng(seed).normal(size=matrix.nnz)
    matrix = matrix + matrix.T
    shift = 0.1 - np.linalg.eigvalsh(matrix.toarray())[0]
    return sparse.csr_array(matrix + shift * sparse.eye_array(matrix.shape[0]))


@pytest.mark.parametrize("shape", SHAPES)
def test_one_analysis_serves_new_values_and_either_storage(shape):
    analysis = analyse(SHAPES[shape], symmetric=True)
    for seed, keep in enumerate((sparse.csr_array, sparse.csr_array, sparse.tril)):
        whole = definite(SHAPES[shape], seed)
        matrix, inverse = sparse.csr_array(keep(whole)), np.linalg.inv(whole.toarray())
        factor, at = cholesky(matrix, analysis), matrix.tocoo().coords
        assert_allclose(factor.selected_inverse(), inverse[at], atol=1e-10)
        assert_allclose(factor.inverse_diagonal(), inverse.diagonal())
        assert_allclose(factor.log_determinant(), -np.linalg.slogdet(inverse)[1])
        assert_allclose(solved(factor, np.ones(len(inverse))), inverse.sum(axis=1), atol=1e-9)


def test_an_indefinite_matrix_is_signalled_and_the_analysis_survives():
    matrix = definite(SHAPES["cube"], 0)
    analysis, identity = analyse(matrix, symmetric=True), sparse.eye_array(matrix.shape[0])
    with pytest.raises(NotPositiveDefiniteError):
        cholesky(matrix - 0.101 * identity, analysis)
    assert np.isfinite(cholesky(matrix - 0.099 * identity, analysis).log_determinant())


@pytest.mark.parametrize(
    ("matrix", "complaint"),
    [
        (sparse.csr_array([[1.0, np.nan], [np.nan, 1.0]]), "NaN"),
        (sparse.csr_array([[1.0, 0.1], [0.2, 1.0]]), "not symmetric"),
        (sparse.csr_array(([1.0, 1.0, 1.0], [0, 0, 1], [0, 2, 3])), "repeats"),
        (sparse.csr_array(np.ones((2, 3))), "square"),
    ],
)
def test_bad_matrices_are_refused(matrix, complaint):
    with pytest.raises(InputError, match=complaint):
        cholesky(matrix, analyse(mesh(2), symmetric=True))


def test_each_kind_of_factor_refuses_the_other_kind_of_question():
    with pytest.raises(InputError, match="cholesky"):
        factor_of(walk_on(mesh(3), symmetric=True)).selected_inverse()
    with pytest.raises(InputError, match="inverse_diagonal"):
        cholesky(definite(mesh(3), 0), analyse(mesh(3), symmetric=True)).returns()
