"""Diffusion kernels against dense matrix exponentials."""

import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.optimize import minimize

import sparsesop as sop
from sparsesop.cliques.diffusion import DiffusionKernel

KARATE = nx.karate_club_graph()


def dense_kernel(cliques, weights):
    """Return K, the trace that normalised it, and each tr(K V_c)."""
    z = cliques.matrix.toarray().astype(float)
    sizes = z.sum(axis=0)
    pairs = np.maximum(sizes * (sizes - 1) / 2, 1)
    exponential = expm((z * (weights / pairs)) @ z.T - np.diag(z @ (weights * sizes / pairs)))
    kernel = exponential / exponential.trace()
    distances = (sizes * (kernel.diagonal() @ z) - (z * (kernel @ z)).sum(axis=0)) / pairs
    return kernel, exponential.trace(), distances


@given(st.integers(1, 40), st.integers(0, 12), st.sampled_from([0, 1e-9, 0.3, 10, 1e4]))
def test_rows_products_and_distances_match_dense_ones(n, n_cliques, scale):
    random = np.random.default_rng([n, n_cliques])
    cliques = sop.CliqueMatrix(random.random((n, n_cliques)) < random.random(n_cliques) ** 2)
    weights = scale * random.random(n_cliques)
    kernel, x = DiffusionKernel(cliques, weights), random.normal(size=(n, 19))
    expected, trace, distances = dense_kernel(cliques, weights)
    np.testing.assert_allclose(kernel.rows(range(n)), expected, atol=1e-10)
    np.testing.assert_allclose(kernel.diagonal(), expected.diagonal(), atol=1e-10)
    np.testing.assert_allclose(kernel @ x, expected @ x, atol=1e-9)
    np.testing.assert_allclose(kernel.T @ x[:, 0], expected @ x[:, 0], atol=1e-9)
    np.testing.assert_allclose(kernel.distances(), distances, atol=1e-10)
    assert (kernel.trace, kernel.trace_error) == (pytest.approx(trace, rel=1e-9), 0)


def test_the_incidence_matrix_gives_the_usual_kernel():
    kernel = DiffusionKernel(sop.CliqueMatrix.from_incidence(KARATE), 0.7, normalize=False)
    expected = expm(-0.7 * nx.laplacian_matrix(KARATE, weight=None).toarray())
    np.testing.assert_allclose(kernel @ np.eye(34, dtype=int), expected, atol=1e-13)


def test_rows_are_addressed_by_name_and_survive_pickling():
    kernel = DiffusionKernel(sop.Graph.from_edges(list("ab"), list("bc")), [1, 2])
    rows = kernel.rows(["c", "a"])
    np.testing.assert_allclose(rows, (kernel @ np.eye(3))[[2, 0]])
    assert np.array_equal(pickle.loads(pickle.dumps(kernel)).rows(["c", "a"]), rows)
    with pytest.raises(sop.UnknownNodeError):
        kernel.rows(["z"])


def test_a_huge_clique_is_never_spelled_out():
    n = 200_000
    kernel = DiffusionKernel(sop.CliqueMatrix(np.ones((n, 1))), (n - 1) / 2, normalize=False)
    rest = (1 - np.exp(-1)) / n
    assert kernel.rows([0])[0, :2] == pytest.approx([np.exp(-1) + rest, rest])


@pytest.mark.parametrize("bound", [0.5, 0.1, 0.01])
@pytest.mark.parametrize("make", [sop.clique_cover, sop.CliqueMatrix.from_incidence])
def test_learned_weights_minimise_the_dense_dual(make, bound):
    cliques, gamma = make(KARATE), 2 * bound / 34

    def dual(weights):
        _, trace, distances = dense_kernel(cliques, weights)
        return np.log(trace) + gamma * weights.sum(), gamma - distances

    kernel = DiffusionKernel.maximum_entropy(cliques, bound, tol=1e-6)
    start, options = np.ones(len(cliques)), {"ftol": 1e-15, "gtol": 1e-9}
    best = minimize(dual, start, jac=True, bounds=[(0, None)] * len(start), options=options)
    value, gradient = dual(kernel.weights)
    assert value == pytest.approx(best.fun, abs=1e-8)
    assert gradient.min() >= -1.1e-6 * gamma
    assert np.abs(gradient[kernel.weights > 0]).max() <= 1.1e-6 * gamma
    assert kernel.distance_error == 0


@pytest.mark.parametrize(
    "graph", [sop.datasets.lattice(18), sop.datasets.social(300, mean_degree=6)]
)
@pytest.mark.parametrize("bound", [0.3, 0.01])
def test_probed_results_are_as_good_as_they_say(graph, bound):
    kernel = DiffusionKernel.maximum_entropy(graph, bound, tol=1e-3, probes=64)
    _, trace, distances = dense_kernel(kernel.cliques, kernel.weights)
    misses = distances[kernel.weights > 0] * graph.n_nodes / (2 * bound) - 1
    assert 0 < kernel.distance_error < 0.25
    assert np.sqrt(np.mean(misses**2)) < 2 * kernel.distance_error + 1e-3
    assert abs(kernel.trace / trace - 1) < 5 * kernel.trace_error < 0.2


def test_a_bound_that_already_holds_needs_no_weights():
    assert not DiffusionKernel.maximum_entropy(KARATE, 1).weights.any()
    assert not DiffusionKernel.maximum_entropy(sop.CliqueMatrix(np.eye(3))).weights.any()


def test_learning_that_does_not_converge_raises():
    with pytest.raises(sop.ConvergenceError, match="After 2 steps"):
        DiffusionKernel.maximum_entropy(KARATE, max_iter=2)


@pytest.mark.parametrize("weights", [-1, np.nan, np.inf, [1, 2], "1", None, 1j, 1e9, 1e308])
def test_bad_weights_are_refused(weights):
    with pytest.raises(sop.InputError, match="weight"):
        DiffusionKernel(KARATE, weights)


@pytest.mark.parametrize(
    "options",
    [{"bound": 0}, {"bound": 2}, {"bound": True}, {"tol": "x"}, {"tol": True}, {"probes": 0}],
)
def test_bad_options_are_named(options):
    with pytest.raises(sop.InputError, match=next(iter(options))):
        DiffusionKernel.maximum_entropy(KARATE, **options)


@pytest.mark.parametrize("x", [np.full(34, np.nan), np.ones(34) * 1j, np.ones(33), np.ones((3, 2))])
def test_bad_vectors_are_refused(x):
    with pytest.raises(sop.InputError, match="multiplies"):
        DiffusionKernel(KARATE) @ x
