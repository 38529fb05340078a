import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sparsesop import memory
from sparsesop.errors import BudgetError, ConvergenceError, InputError
from sparsesop.linalg.direct import Factor, analyse, elimination, factorise, substitution
from sparsesop.linalg.matrix import MMatrix
from tests.linalg.direct.gallery import (
    SHAPES,
    factor_of,
    from_arcs,
    islands,
    mesh,
    scattered,
    solved,
    walk_on,
)

both_ways = pytest.mark.parametrize("symmetric", [True, False])


def assert_matches_dense(matrix):
    factor, walk = factor_of(matrix), matrix.walk.toarray()
    dense = np.eye(matrix.n) - walk
    inverse, rng = np.linalg.inv(dense), np.random.default_rng(0)
    full = rng.normal(size=(matrix.n, 16))
    units = np.eye(matrix.n)[:, rng.integers(matrix.n, size=16)]
    for rhs in (full, full[:, 0], units, units[:, 0]):
        assert_allclose(solved(factor, rhs), inverse @ rhs, atol=1e-10)
        assert_allclose(solved(factor, rhs, transpose=True), inverse.T @ rhs, atol=1e-10)
    assert_allclose(factor.inverse_diagonal(), inverse.diagonal(), rtol=1e-12)
    assert_allclose(factor.returns(), (walk @ inverse).diagonal(), atol=1e-12)
    assert_allclose(factor.log_determinant(), np.linalg.slogdet(dense)[1], atol=1e-10)
    assert len(factor.values) == (2 if matrix.balance is None else 1)


@both_ways
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_matches_the_dense_inverse(shape, symmetric):
    assert_matches_dense(walk_on(SHAPES[shape], symmetric=symmetric))


@given(st.integers(1, 130), st.floats(0, 8), st.integers(0, 999), st.booleans())
def test_random_graphs_match_the_dense_inverse(n, degree, seed, symmetric):
    assert_matches_dense(walk_on(scattered(n, int(n * degree), seed), symmetric=symmetric))


@both_ways
def test_unsorted_rows_are_read_and_left_alone(symmetric):
    matrix = walk_on(SHAPES["social"], symmetric=symmetric)
    walk = matrix.walk
    shuffle = np.lexsort((-walk.indices, np.repeat(np.arange(matrix.n), np.diff(walk.indptr))))
    walk = sparse.csr_array((walk.data[shuffle], walk.indices[shuffle], walk.indptr), walk.shape)
    before = walk.indices.copy()
    assert_matches_dense(MMatrix(walk, matrix.leak, matrix.balance))
    assert_array_equal(walk.indices, before)


def test_an_empty_matrix_has_an_empty_factor():
    factor = factor_of(MMatrix(from_arcs(0, [], []), np.empty(0), np.empty(0)))
    assert solved(factor, np.empty((0, 16))).shape == (0, 16)
    assert factor.returns().shape == (0,)


def test_a_closed_class_without_a_leak_is_singular():
    walk = sparse.csr_array([[0, 0.5, 0, 0], [0, 0, 0.3, 0.7], [0, 1, 0, 0], [0, 0.9, 0.1, 0]])
    with pytest.raises(ConvergenceError, match="closed class"):
        factor_of(MMatrix(walk, np.array([0.5, 0, 0, 0])))
    assert np.float64(1e-300) * 1e-10 > 0  # subnormals are back


def test_nan_in_a_right_hand_side_shows():
    factor = factor_of(walk_on(mesh(3, 3), symmetric=True))
    rhs = np.zeros((9, 16))
    rhs[4, 7] = np.nan
    assert_array_equal(np.isnan(solved(factor, rhs)).all(axis=0), np.arange(16) == 7)


@pytest.mark.parametrize(
    "rhs", [np.ones(8), np.ones((9, 4)), np.ones(9, np.float32), np.ones((16, 9)).T]
)
def test_a_right_hand_side_that_cannot_be_overwritten_is_refused(rhs):
    with pytest.raises(InputError, match="C-ordered float64"):
        factor_of(walk_on(mesh(3, 3), symmetric=True)).solve(rhs)


@pytest.mark.parametrize("other", [mesh(5), mesh(36)])
def test_another_pattern_is_refused(other):
    analysis = analyse(islands(mesh(3, 3), 4), symmetric=True)
    with pytest.raises(InputError, match="pattern"):
        factorise(walk_on(other, symmetric=True), analysis)


def test_a_factor_that_cannot_fit_is_refused(monkeypatch):
    matrix = walk_on(SHAPES["cube"], symmetric=True)
    analysis, factor = analyse(matrix.walk, symmetric=True), factor_of(matrix)
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "available_bytes", lambda: 4 * analysis.entries)
    with pytest.raises(BudgetError, match="iterative"):
        factorise(matrix, analysis)
    with pytest.raises(BudgetError, match="iterative"):
        factor.returns()


@both_ways
def test_copies_maps_and_threads_give_the_same_bits(symmetric, tmp_path):
    matrix = walk_on(SHAPES["cube"], symmetric=symmetric)
    factor, rhs = factor_of(matrix), np.random.default_rng(0).random((matrix.n, 16))
    maps = {}
    for name, array in factor.to_arrays().items():
        np.save(tmp_path / name, array)
        maps[name] = np.load(tmp_path / f"{name}.npy", mmap_mode="r")
    copies = [factor_of(matrix), pickle.loads(pickle.dumps(factor)), Factor.from_arrays(maps)]
    with ThreadPoolExecutor(4) as pool:
        for x, returns in pool.map(lambda f: (solved(f, rhs), f.returns()), copies * 4):
            assert_array_equal(x, solved(factor, rhs))
            assert_array_equal(returns, factor.returns())


def test_long_work_pauses_and_reports_progress(monkeypatch):
    matrix, reports = walk_on(scattered(3000, 20_000), symmetric=False), []
    analysis = analyse(matrix.walk, symmetric=False)
    assert analysis.flops > 1.2 * elimination.FLOPS_PER_CALL
    factor = factorise(matrix, analysis, progress=lambda *report: reports.append(report))
    returns = factor.returns(lambda *report: reports.append(report))
    for task in ("Factorising", "Inverting"):
        shares = [done / total for name, done, total in reports if name == task]
        assert shares[0] == 0 < shares[1] < shares[-1] == 1
    monkeypatch.setattr(substitution, "ENTRIES_PER_CALL", 1000)
    units = np.eye(3000, 16)
    x = solved(factor, units)
    assert_allclose(x - matrix.walk @ x, units, atol=1e-13)
    assert_allclose(returns[:16], (matrix.walk @ x).diagonal(), rtol=1e-12)
