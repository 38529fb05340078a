"""The residual's rounding bound, against exact fractions."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array

import sparsesop as sop
from sparsesop.linalg.correction import Corrector
from sparsesop.linalg.residual import diagonal_of
from sparsesop.linalg.system import Scratch
from sparsesop.paths.walk import Walk

fractions = np.vectorize(Fraction, otypes=[object])


def row_sums(matrix, x):
    products = fractions(matrix.data) * x[matrix.indices]
    return np.array([row.sum() for row in np.split(products, matrix.indptr[1:-1])], object)


@cache
def cancelling(decades, transpose):
    """Return a hub's matrix, a correction, its rounded image, and what that rounding added."""
    rng, leaves = np.random.default_rng(2), np.arange(1, 5000)
    ends = np.r_[leaves, 0 * leaves], np.r_[0 * leaves, leaves]
    pull = csr_array((10 ** rng.uniform(-decades, 0, 2 * len(leaves)), ends))
    graph = sop.Graph(pull, costs=pull.sign(), directed=True)
    matrix, step = Walk.of(graph, "natural", 1e-7).matrix, rng.uniform(0.9, 1, 5000)
    diagonal = fractions(matrix.leak) + row_sums(matrix.walk, np.ones(5000, object))
    image = diagonal * fractions(step) - row_sums(matrix.arcs(transpose), fractions(step))
    return matrix, step, image.astype(float), (fractions(image.astype(float)) - image).astype(float)


@pytest.mark.parametrize("decades", [0, 30])
@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("quick", [False, True])
def test_a_residual_that_cancels_keeps_its_digits(decades, transpose, wide, quick):
    matrix, step, image, exact = cancelling(decades, transpose)
    scratch = Scratch(matrix.n, wide=wide)
    out = scratch.zeros("x"), scratch.scaled("rhs", image[:, None], None)
    correction, unit = scratch.scaled("step", step[:, None], None), scratch.per_lane(np.ones(1))
    corrector = Corrector(matrix, diagonal_of(matrix), transpose)
    lost = np.ravel(corrector.add(correction, unit, out, lambda _: quick)[1][0])[0]
    error = np.abs(out[1].reshape(matrix.n, -1)[:, 0] - exact).max()
    assert error <= lost < (1e-4 if quick else 1e-10) * np.abs(exact).max()


def test_a_weak_node_beside_long_rows_is_not_refused():
    affinities = 1 - np.eye(2000)
    affinities[0] *= 2e-16
    affinities[:, 0] *= 2e-16
    assert sop.SumOverPaths(affinities).most_similar(0) == []
