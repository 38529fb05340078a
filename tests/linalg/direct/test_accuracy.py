"""Every entry has a small relative error, however small it is or near singular the matrix."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sparsesop.linalg.matrix import MMatrix
from tests.linalg.direct.gallery import SHAPES, factor_of, mesh, path, scattered, solved, walk_on


def exact_inverse(matrix):
    """Return Z and diag(Z) - 1, rounded from 1,000 digits."""
    with mpmath.workdps(1000):
        system = -mpmath.matrix(matrix.walk.toarray().tolist())
        for i in range(matrix.n):
            system[i, i] = 0
            system[i, i] = mpmath.mpf(matrix.leak[i]) - mpmath.fsum(system[i, :])
        inverse = system**-1
        returns = (mpmath.matrix(matrix.walk.toarray().tolist()) * inverse).tolist()
        return np.array(inverse.tolist(), float), np.array(returns, float).diagonal()


def assert_relatively_exact(matrix):
    factor, (inverse, returns) = factor_of(matrix), exact_inverse(matrix)
    close = {"rtol": 1e-13, "atol": 1e-303}
    units = np.eye(matrix.n, 16)
    assert_allclose(solved(factor, units), inverse @ units, **close)
    assert_allclose(solved(factor, units, transpose=True), inverse.T @ units, **close)
    assert_allclose(factor.inverse_diagonal(), inverse.diagonal(), **close)
    assert_allclose(factor.returns(), returns, **close)
    return factor


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("theta", [1e-100, 1e-12, 1.0, 150.0])
@pytest.mark.parametrize("decades", [1, 40])
def test_extreme_walks(symmetric, theta, decades):
    for pattern in (mesh(2, 8), scattered(16, 50, decades)):
        assert_relatively_exact(walk_on(pattern, symmetric=symmetric, theta=theta, decades=decades))


@pytest.mark.parametrize(("span", "triangles"), [(1e45, 1), (1e-45, 1), (1e200, 2)])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_one_direction_may_underflow_while_the_other_does_not(span, triangles, unit):
    balance = np.array([1, span, 1, span, span, 1])
    pattern = (path(6) + path(6).T + sparse.eye_array(6, k=5) + sparse.eye_array(6, k=-5)).tocoo()
    strength = np.where(abs(pattern.row - pattern.col) == 1, 1e-58, 1e-289)
    ratio = np.minimum(1, balance[pattern.col] / balance[pattern.row])
    walk = sparse.csr_array((strength * ratio, (pattern.row, pattern.col)))
    factor = assert_relatively_exact(MMatrix(walk, np.ones(6), balance * unit))
    assert len(factor.values) == triangles


def test_an_entry_is_kept_when_its_mirror_is_an_explicit_zero():
    walk = sparse.csr_array(([1e-289, 0.0], [1, 0], [0, 1, 2]))
    assert_relatively_exact(MMatrix(walk, np.ones(2), np.array([1.0, 1e45])))


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("shape", ["cube", "random", "complete", "three hubs"])
def test_every_walk_ends_in_wide_supernodes_too(shape, symmetric):
    matrix = walk_on(SHAPES[shape], symmetric=symmetric, theta=1e-14, decades=12)
    factor = factor_of(matrix)
    assert_allclose(solved(factor, matrix.leak), 1.0, rtol=1e-13)
    columns = solved(factor, np.eye(matrix.n, 16))
    assert_allclose(factor.returns()[:16], (matrix.walk @ columns).diagonal(), rtol=1e-13)
