import numpy as np
import pytest

import sparsesop as sop
from sparsesop.paths.twins import first_twins
from tests.paths.dense import Dense, assert_all_lists, assert_covariance, assert_top_list
from tests.paths.gallery import GRAPHS, case, hubs_with_leaves, reweighted

TOL = 1e-6
SOME = [3, 150, 3, 77, 0]
every_case = pytest.mark.parametrize(
    ("name", "theta"), [(name, theta) for name in GRAPHS for theta in (2.0, 0.02)]
)


@every_case
@pytest.mark.parametrize("solver", ["iterative", "direct", "multigrid"])
def test_rows_and_columns_of_z(name, theta, solver):
    graph, dense = case(name, theta)
    model, nodes = sop.SumOverPaths(graph, theta, solver=solver), list(range(5, 22))
    for found, exact in (
        (model.z_rows(nodes), dense.z[nodes]),
        (model.z_columns(nodes).T, dense.z.T[nodes]),
    ):
        assert (np.abs(found - exact).max(axis=1) <= TOL * exact.max(axis=1)).all()
    assert model.choice.solver == solver


@every_case
@pytest.mark.parametrize(
    "options", [{"solver": "iterative"}, {"local": False}, {"solver": "direct"}]
)
def test_diagonals(name, theta, options):
    graph, dense = case(name, theta)
    model = sop.SumOverPaths(graph, theta, **options)
    np.testing.assert_allclose(model.z_diagonal(), np.diag(dense.z), rtol=TOL)
    np.testing.assert_allclose(model.variance(), dense.variance, rtol=TOL)
    np.testing.assert_allclose(model.variance(SOME), dense.variance[SOME], rtol=TOL)


@every_case
def test_tables_bracket_the_diagonal(name, theta):
    graph, dense = case(name, theta)
    engine = sop.SumOverPaths(graph, theta)._engine
    low, high = engine.bounds.returns[:, engine.walk.numbering.rank]
    returns = np.diag(dense.z) - 1
    assert (low <= returns + 1e-14).all()
    assert (returns <= high + 1e-14).all()


@every_case
def test_blocks(name, theta):
    graph, dense = case(name, theta)
    model, variance = sop.SumOverPaths(graph, theta, solver="iterative"), dense.variance
    others = list(range(0, 200, 3))
    assert np.abs(model.correlation(SOME) - dense.correlation[SOME]).max() <= TOL
    block = np.ix_(others, SOME)
    assert np.abs(model.correlation(others, SOME) - dense.correlation[block]).max() <= TOL
    found = model.covariance(others, SOME)
    assert_covariance(found, dense.covariance[block], variance[others], variance[SOME], TOL)


@every_case
def test_path_statistics(name, theta):
    graph, dense = case(name, theta)
    model = sop.SumOverPaths(graph, theta)
    np.testing.assert_allclose(model.betweenness(), dense.betweenness, rtol=TOL)
    np.testing.assert_allclose(model.arc_flow().toarray(), dense.flow, rtol=TOL)
    assert model.log_partition == pytest.approx(np.log(dense.partition), rel=TOL, abs=TOL)
    assert model.expected_cost == pytest.approx(dense.expected_cost, rel=TOL)
    assert model.entropy == pytest.approx(dense.entropy, rel=TOL, abs=TOL)


@every_case
def test_arc_covariance(name, theta):
    graph, dense = case(name, theta)
    tails, heads = (ends[::9] for ends in np.nonzero(dense.arcs))
    arcs, exact = list(zip(tails, heads, strict=True)), dense.arc_covariance(tails, heads)
    found = sop.SumOverPaths(graph, theta).arc_covariance(arcs, arcs[:19])
    assert_covariance(found, exact[:, :19], np.diag(exact), np.diag(exact)[:19], TOL)


@every_case
def test_operators(name, theta):
    graph, dense = case(name, theta)
    model, deviation = sop.SumOverPaths(graph, theta, solver="iterative"), np.sqrt(dense.variance)
    x = np.random.default_rng(0).normal(size=(graph.n_nodes, 3)) * [1, 1e-30, 0]
    size = np.abs(x).sum(axis=0)
    assert (np.abs(model.operator("z") @ x - dense.z @ x) <= TOL * size).all()
    assert (np.abs(model.operator("z").T @ x - dense.z.T @ x) <= TOL * size).all()
    assert (np.abs(model.operator() @ x - dense.correlation @ x) <= TOL * size).all()
    error = np.abs(model.operator("covariance") @ x[:, 0] - dense.covariance @ x[:, 0])
    assert (error <= TOL * deviation * (deviation @ np.abs(x[:, 0]))).all()


@every_case
@pytest.mark.parametrize("measure", ["correlation", "covariance"])
@pytest.mark.parametrize(("local", "tol"), [(True, 1e-3), (True, 1e-7), (False, 1e-5)])
def test_every_top_list(name, theta, measure, local, tol):
    graph, dense = case(name, theta)
    model = sop.SumOverPaths(graph, theta, tol=tol, solver="iterative", local=local)
    assert_all_lists(model, getattr(dense, measure), 6, measure)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("measure", ["correlation", "covariance"])
@pytest.mark.parametrize("local", [True, False])
def test_top_lists_when_weights_span_six_decades(directed, measure, local):
    graph = reweighted(sop.datasets.social(300, mean_degree=3, directed=directed), 6)
    model = sop.SumOverPaths(graph, 0.2 * sop.SumOverPaths(graph).theta, local=local)
    dense = Dense(graph, model.theta)
    best = (dense.correlation - np.eye(300)).max(axis=1)
    assert ((best > 0) & (best < TOL)).sum() >= 5
    assert_all_lists(model, getattr(dense, measure), 10, measure)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("measure", ["correlation", "covariance"])
def test_twins_share_one_list(directed, measure):
    graph = hubs_with_leaves(directed)
    model = sop.SumOverPaths(graph, 0.2)
    first = first_twins(model._engine.walk, np.arange(graph.n_nodes))
    assert 20 < len(np.unique(first)) < 160
    assert_all_lists(model, getattr(Dense(graph, 0.2), measure), 30, measure)


@pytest.mark.parametrize("name", ["directed", "road"])
def test_shortlists_gathered_over_many_tiles(name, monkeypatch):
    monkeypatch.setattr("sparsesop.paths.ranking.TILE", 1)
    graph = sop.datasets.road(1200) if name == "road" else sop.datasets.social(1200, directed=True)
    model = sop.SumOverPaths(graph, 0.01, local=False)
    assert_all_lists(model, Dense(graph, 0.01).correlation, 3, "correlation")


def test_all_leaves_of_a_large_star_take_one_query():
    star = sop.Graph.from_edges(np.zeros(30_000, int), np.arange(1, 30_001))
    lists = sop.SumOverPaths(star, 0.2, time_budget=2).kneighbors_graph(3)
    assert (np.diff(lists.indptr) == 3).all()
    assert not lists.diagonal().any()


def test_local_queries_solve_nothing_globally():
    graph, dense = case("road", 2.0)
    model = sop.SumOverPaths(graph, 2.0).prepare().with_options()
    for node in range(graph.n_nodes):
        found = model.most_similar(node, 400)
        positions, scores = [name for name, _ in found], [score for _, score in found]
        assert_top_list(positions, scores, dense.correlation[node], node, 400, "correlation", TOL)
    assert model.choice is None


def test_uniform_walk_with_zero_costs():
    edges = sop.datasets.lattice(5).edge_list()
    costs = np.arange(len(edges.sources)) % 4
    graph = sop.Graph.from_edges(edges.sources, edges.targets, costs, weights="cost")
    model, dense = sop.SumOverPaths(graph, reference="uniform"), Dense(graph, 0.5, "uniform")
    assert model.theta == 0.5
    assert np.abs(model.correlation() - dense.correlation).max() <= TOL
    assert model.entropy == pytest.approx(dense.entropy, rel=TOL)


def test_dense_reference_against_path_enumeration():
    graph = sop.Graph(costs=[[1, 2, np.inf], [np.inf, np.inf, 1], [3, 1, np.inf]])
    dense, arcs = (
        Dense(graph, 2.0),
        np.argwhere(np.isfinite([[1, 2, np.inf], [np.inf, np.inf, 1], [3, 1, np.inf]])),
    )
    paths, frontier = [], [(dense.w[i, j], (a,)) for a, (i, j) in enumerate(arcs)]
    for _ in range(13):
        paths += frontier
        frontier = [
            (weight * dense.w[i, j], (*path, a))
            for weight, path in frontier
            for a, (i, j) in enumerate(arcs)
            if i == arcs[path[-1], 1]
        ]
    weights = [weight for weight, _ in paths]
    uses = np.array([np.bincount(path, minlength=len(arcs)) for _, path in paths])
    arrivals = uses @ np.eye(3)[arcs[:, 1]]
    for counts, exact in ((arrivals, dense.covariance), (uses, dense.arc_covariance(*arcs.T))):
        np.testing.assert_allclose(np.cov(counts.T, aweights=weights, ddof=0), exact, atol=1e-9)


@pytest.mark.parametrize("local", [False, True])
def test_wide_indices_give_the_same_lists(local, monkeypatch):
    narrow = sop.datasets.social(200, mean_degree=4, directed=True)
    monkeypatch.setattr("sparsesop.graph.sorting.NARROW_INDEX", np.int8)  # as past 2^31 arcs
    wide = sop.datasets.social(200, mean_degree=4, directed=True)
    assert (narrow.indptr.dtype, wide.indptr.dtype) == (np.int32, np.int64)
    models = [sop.SumOverPaths(graph, solver="iterative", local=local) for graph in (narrow, wide)]
    assert models[0].most_similar(7) == models[1].most_similar(7)
    np.testing.assert_array_equal(models[0].arc_flow().data, models[1].arc_flow().data)


@pytest.mark.parametrize("tol", [1e-3, 1e-7, 1e-12])
@every_case
def test_single_lines_with_a_head_start(name, theta, tol, monkeypatch):
    monkeypatch.setattr("sparsesop.linalg.entries.WORTH_PUSHING", 0)
    monkeypatch.setattr("sparsesop.linalg.head_start.SHARE", 1.0 if tol == 1e-7 else 100.0)
    graph, dense = case(name, theta)
    model = sop.SumOverPaths(graph, theta, tol=tol, solver="iterative")
    for node in SOME:
        lines = model.z_rows([node])[0], model.z_columns([node])[:, 0]
        for found, exact in zip(lines, (dense.z[node], dense.z[:, node]), strict=True):
            assert np.abs(found - exact).max() <= (tol + 1e-13) * exact.max()
