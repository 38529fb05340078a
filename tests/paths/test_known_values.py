"""Tiny graphs whose values are known exactly, at theta = ln 2."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import sparsesop as sop

HALF = np.log(2)
SOLVERS = ["iterative", "direct", "multigrid"]


def model_of(sources, targets, values=None, *, theta=HALF, solver="auto", **options):
    graph = sop.Graph.from_edges(list(sources), list(targets), values, **options)
    return sop.SumOverPaths(graph, theta, tol=1e-10, solver=solver)


def ring(n):
    return sop.Graph.from_edges(np.arange(n), (np.arange(n) + 1) % n)


def test_pair():
    model = model_of("a", "b")
    assert_allclose(model.betweenness(), [1, 1])
    assert_allclose(model.covariance(), np.array([[2, 1], [1, 2]]) / 3)
    assert np.exp(model_of("a", "b", theta=40).log_partition) == pytest.approx(8.4967e-18, 1e-4, 0)


def test_isolated_nodes_do_not_loosen_the_stopping_rule():
    model = model_of([0], [1], names=range(200_002))
    assert_allclose(model.covariance([0, 1], [0, 1]), np.array([[2, 1], [1, 2]]) / 3)
    assert model.most_similar(0) == [(1, pytest.approx(0.5, abs=1e-10))]
    assert model.most_similar(7) == []


@pytest.mark.parametrize("solver", SOLVERS)
def test_chain_and_cycle(solver):
    chain = model_of("ab", "bc", directed=True, solver=solver)
    assert_allclose(chain.z_rows(["a", "c"]), [[1, 1 / 2, 1 / 4], [0, 0, 1]], atol=1e-10)
    assert_allclose(chain.z_columns(["a"])[:, 0], [1, 0, 0], atol=1e-10)
    assert_allclose(chain.covariance(), np.array([[0, 0, 0], [0, 6, -4], [0, -4, 6]]) / 25)
    assert_array_equal(chain.correlation(["a"]), [[1, 0, 0]])
    cycle = model_of("abc", "bca", directed=True, solver=solver)
    assert_allclose(cycle.z_rows(["a"])[0], np.array([8, 4, 2]) / 7)
    assert_allclose(cycle.covariance(["a"])[0], np.array([26, 8, 8]) / 63)


def test_components_are_anticorrelated():
    assert_allclose(model_of("ac", "bd").covariance(["a"])[0], np.array([7, 5, -3, -3]) / 12)


def test_affinities_and_costs_agree_and_inputs_are_untouched():
    arrays = np.array([0.5, 1, 1, 0.5]), np.array([2, 1, 0, 0]), np.array([0, 2, 3, 4])
    for array in arrays:
        array.flags.writeable = False
    by_matrix = sop.SumOverPaths(csr_array(arrays), HALF)
    for model in (by_matrix, model_of("aa", "bc", [1, 2], weights="cost")):
        assert_allclose(model.betweenness(), [51 / 52, 511 / 780, 49 / 390])
        assert_allclose(model.covariance()[0, 1:], [6691 / 40560, 133 / 20280])
    assert_array_equal(arrays[1], [2, 1, 0, 0])


def test_integer_names_are_not_positions():
    model = model_of([2, 0], [0, 1], names=[2, 1, 0])
    assert model.graph.names[model.betweenness().argmax()] == 0
    assert model.most_similar(2)[0][0] == 0


def test_variance_of_an_arc_that_nearly_every_path_uses():
    # a > b is used unless the path is b > c alone, which has weight e^-100.
    model = model_of("ab", "bc", [1, 101], theta=1.0, weights="cost", directed=True)
    variances = np.diag(model.arc_covariance([("a", "b"), ("b", "c")]))
    assert_allclose(variances, np.exp(-100) * np.array([1, 1 + np.exp(-1)]), rtol=1e-10)
    assert_array_equal(model_of("a", "b", directed=True).arc_covariance([("a", "b")]), [[0]])


def test_a_local_query_allocates_nothing_of_size_n():
    model = sop.SumOverPaths(ring(200_000))
    assert {name for name, _ in model.most_similar(0, 2)} == {1, 199_999}
    tracemalloc.start()
    model.most_similar(70_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000
    with pytest.raises(sop.BudgetError, match="320 GB"):
        model.correlation()


def test_results_do_not_depend_on_threads_history_or_pickling():
    graph, nodes = sop.datasets.social(400, directed=True), list(range(40))

    def results(model):
        return [model.correlation(nodes), *model.neighbors(5, nodes), model.z_rows(nodes)]

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    expected = results(sop.SumOverPaths(graph, 0.5))
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    used = sop.SumOverPaths(graph, 0.5, n_jobs=2)
    used.with_options(solver="direct", tol=1e-9).variance()
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(results, [used] * 3))
    for run in (*runs, results(pickle.loads(pickle.dumps(used)))):
        for found, wanted in zip(run, expected, strict=True):
            assert_array_equal(found, wanted)


@pytest.mark.parametrize("solver", ["iterative", "direct"])
def test_arrays_restore_the_same_model_whatever_their_layout(solver):
    model = sop.SumOverPaths(sop.datasets.road(300), solver=solver)
    arrays, facts = model.to_arrays()
    for prepared in (facts["prepared"], {"layout": -1}):
        restored = sop.SumOverPaths.from_arrays(arrays, facts | {"prepared": prepared})
        assert restored.most_similar(20) == model.most_similar(20)
        assert_array_equal(restored.correlation([5]), model.correlation([5]))


def test_neighbour_graph_modes():
    model = sop.SumOverPaths(sop.datasets.example())
    names = model.graph.names_at([4, 2])
    scores = model.kneighbors_graph(3, nodes=names)
    listed = list(zip(model.graph.names_at(scores.indices[:3]), scores.data[:3], strict=True))
    assert listed == [
        (name, pytest.approx(x, abs=2e-6)) for name, x in model.most_similar(names[0], 3)
    ]
    assert_allclose(
        model.kneighbors_graph(3, nodes=names, mode="distance").data ** 2, 2 - 2 * scores.data
    )
    assert model.kneighbors_graph(3, nodes=names, mode="connectivity").sum() == 6


def test_no_nodes_give_empty_results():
    model = model_of("ab", "bc")
    assert model.z_rows([]).shape == model.correlation([]).shape == (0, 3)
    assert model.kneighbors_graph(nodes=[]).shape == (0, 3)
    assert model.variance([]).shape == model.z_diagonal([]).shape == (0,)
    assert model.arc_covariance([]).shape == (0, 0)
