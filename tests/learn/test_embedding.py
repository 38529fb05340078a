import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist

import sparsesop as sop
from experiments import labelled_sets
from sparsesop.learn.attraction import Steps
from tests.learn import dense_kernels as dense


def nearest_agrees(x, labels):
    distances = cdist(x, x)
    np.fill_diagonal(distances, np.inf)
    return np.mean(labels[distances.argmin(axis=1)] == labels)


@pytest.mark.parametrize(("dimensions", "directed"), [(2, False), (16, False), (3, True)])
def test_planted_groups_are_kept_together(dimensions, directed):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(6), 30)
    arcs = rng.random((180, 180)) < np.where(labels[:, None] == labels, 0.15, 0.005)
    x = sop.embed(sop.SumOverPaths(arcs if directed else arcs | arcs.T), dimensions)
    assert x.shape == (180, dimensions)
    assert nearest_agrees(x, labels) > 0.95
    assert (np.diff(x.var(axis=0)) <= 0).all()


def test_weak_groups_in_a_dense_graph_are_found():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(5), 60)
    counts = np.triu(rng.poisson(np.where(labels[:, None] == labels, 0.6, 0.3)), 1)
    assert nearest_agrees(sop.embed(counts + counts.T, 8), labels) > 0.8


def test_a_lattice_unfolds():
    x = sop.embed(sop.datasets.lattice(40, 50))
    grid = np.column_stack(np.divmod(np.arange(2000), 50))
    assert np.corrcoef(pdist(x[::7]), pdist(grid[::7]))[0, 1] > 0.85


def test_a_long_path_is_not_tangled():
    x = sop.embed(sop.Graph.from_edges(np.arange(2999), np.arange(1, 3000)))
    assert abs(np.corrcoef(x[:, 0], np.arange(3000))[0, 1]) > 0.9


def test_no_axis_sits_on_a_few_nodes():
    x = sop.embed(sop.datasets.social(2000, mean_degree=4), 8)
    assert ((x**2).sum(axis=0) ** 2 / (x**4).sum(axis=0)).min() > 200


def test_email_departments_are_kept_together(data):
    graph, _, labels = labelled_sets.load("email-eu")
    assert nearest_agrees(sop.embed(graph), labels) > 0.55


@pytest.mark.parametrize("spread", [0, 1, 30])
def test_the_alias_table_gives_each_arc_its_share(spread):
    arcs = csr_array(dense.random_affinities(0, directed=True, n=60, density=0.3))
    arcs.data **= spread
    steps = Steps.of(arcs, arcs.data.copy(), np.ones(arcs.nnz))
    tails, kept = arcs.tocoo().row, np.minimum(steps.kept, 1)
    draws = kept + np.bincount(steps.alias, 1 - kept, arcs.nnz)
    wanted = arcs.data / arcs.sum(axis=1)[tails]
    assert draws / np.diff(arcs.indptr)[tails] == pytest.approx(wanted, abs=1e-6)
    assert (tails[steps.alias] == tails).all()


def test_the_seed_alone_decides():
    graph = sop.datasets.example()
    assert (sop.embed(graph) == sop.embed(graph)).all()
    assert (sop.embed(graph) != sop.embed(graph, seed=1)).any()


@pytest.mark.parametrize("method", ["paths", "kernel"])
@pytest.mark.parametrize(
    "graph",
    [
        [[1]],
        [[0, 1], [1, 0]],
        [[0, 1, 0], [0, 0, 1], [0, 0, 0]],
        [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]],
        [[0, 1e-3, 0], [1e-3, 0, 1e3], [0, 1e3, 0]],
    ],
)
def test_tiny_graphs_get_finite_coordinates(graph, method):
    x = sop.embed(graph, 5, method=method)
    assert x.shape == (len(graph), 5)
    assert np.isfinite(x).all()


def test_zero_costs_embed_under_the_uniform_walk():
    graph = sop.Graph.from_edges([0, 1, 2, 3], [1, 2, 3, 4], [1, 0, 1, 1], weights="cost")
    x = sop.embed(sop.SumOverPaths(graph, reference="uniform"), 1)[:, 0]
    assert abs(x[0] - x[1]) < abs(x[0] - x[4])


@pytest.mark.parametrize("n", [30, 150])
def test_kernel_pca_equals_the_dense_one(n):
    a = dense.random_affinities(0, directed=False, n=n, density=3 / n)
    centring = np.eye(n) - 1 / n
    values, vectors = np.linalg.eigh(centring @ dense.correlation(a, 0.2) @ centring)
    x = sop.embed(sop.SumOverPaths(a, 0.2), 3, method="kernel")
    assert x @ x.T == pytest.approx((vectors * values)[:, -3:] @ vectors[:, -3:].T, abs=1e-3)


@pytest.mark.parametrize(
    "settings",
    [{"dimensions": 0}, {"dimensions": 2.5}, {"dimensions": 10**9}, {"method": "x"}, {"seed": -1}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(sop.InputError, match=f"{next(iter(settings))} is"):
        sop.embed([[0, 1], [1, 0]], **settings)
