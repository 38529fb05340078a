"""One suite over all three solvers."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

from sparsesop import Graph, datasets
from sparsesop.linalg.choice import Work
from sparsesop.linalg.entries import z_lines
from sparsesop.linalg.incomplete import incomplete_pivots
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.ordering import local_numbering
from sparsesop.linalg.sweeps import Sweeps
from sparsesop.linalg.system import Scratch
from sparsesop.paths.walk import Walk
from tests.paths.gallery import ragged, reweighted

GRAPHS = {
    "mesh": lambda: datasets.lattice(18, spread=1),
    "hubs": lambda: datasets.social(300, mean_degree=5),
    "directed": lambda: datasets.social(300, mean_degree=3, directed=True),
}
every_solver = pytest.mark.parametrize("solver", ["iterative", "direct", "multigrid"])


def matrix_of(graph, theta):
    return Walk.of(graph, "natural", theta).matrix


@every_solver
@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("theta", [3.0, 1e-6])
@pytest.mark.parametrize("transpose", [False, True])
def test_products_are_within_their_bound(solver, name, theta, transpose):
    matrix = matrix_of(GRAPHS[name](), theta)
    z = np.linalg.inv(np.eye(matrix.n) - matrix.walk.toarray())
    z = z.T if transpose else z
    x = np.random.default_rng(0).uniform(-1, 1, (matrix.n, 17))
    x[:, 3] = 0
    found = Inverse(matrix, solver).apply(x, tol=1e-7, transpose=transpose)
    assert (np.abs(found - z @ x) <= 1e-7 * np.outer(z.sum(axis=1), np.abs(x).max(axis=0))).all()


@every_solver
def test_the_certified_residual_is_the_exact_one(solver):
    matrix = matrix_of(GRAPHS["directed"](), 1e-3)
    inverse, scratch = Inverse(matrix, solver), Scratch(matrix.n, wide=False)
    x, residual, norms = inverse.solve(
        lambda: scratch.units(np.array([7])),
        lambda norms, _: norms.peak / 1e-4,
        inverse.choose(Work(1, 4)),
        scratch,
    )
    exact, walk = [Fraction(value) for value in x], matrix.walk
    for i in range(matrix.n):
        row = slice(walk.indptr[i], walk.indptr[i + 1])
        arcs = zip(walk.indices[row], walk.data[row], strict=True)
        flow = sum(Fraction(weight) * (exact[i] - exact[j]) for j, weight in arcs)
        true = (i == 7) - Fraction(matrix.leak[i]) * exact[i] - flow
        assert abs(float(true) - residual[i]) <= 4e-16 * x.max()  # x itself is rounded
    assert np.abs(residual).max() <= norms.peak <= 1e-4


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("theta", [1.0, 1e-6])
def test_idle_lanes_add_no_steps(directed, theta, monkeypatch):
    name = "apply" if directed else "turn"
    steps, step = [], getattr(Sweeps, name)
    monkeypatch.setattr(Sweeps, name, lambda *given: steps.append(1) or step(*given))
    matrix = matrix_of(datasets.social(5000, directed=directed), theta)
    x = np.zeros((matrix.n, 16))
    x[np.arange(16), np.arange(16)] = 1
    counts = []
    for columns in (16, 5):
        steps.clear()
        Inverse(matrix, "iterative").apply(x[:, :columns], tol=1e-3)
        counts.append(len(steps))
    assert 0 < counts[1] <= counts[0] < 60


@pytest.mark.parametrize("directed", [False, True])
def test_the_incomplete_factor_has_the_matrix_s_diagonal(directed):
    matrix = matrix_of(reweighted(datasets.social(300, mean_degree=4, directed=directed), 4), 0.1)
    full = np.eye(matrix.n) - matrix.walk.toarray()
    pivots = np.diag(incomplete_pivots(matrix, np.diag(full)))
    product = (pivots + np.tril(full, -1)) @ np.linalg.inv(pivots) @ (pivots + np.triu(full, 1))
    np.testing.assert_allclose(np.diag(product), np.diag(full), rtol=1e-12)


@pytest.mark.parametrize("directed", [False, True])
def test_a_hub_costs_no_digits_when_the_matrix_is_nearly_singular(directed):
    leaves = np.arange(1, 5000)
    ends = np.r_[leaves, 0 * leaves], np.r_[0 * leaves, leaves]
    matrix = matrix_of(Graph.from_edges(*ends, directed=directed), 1e-8)
    hub, rank = np.diff(matrix.walk.indptr).argmax(keepdims=True), np.arange(matrix.n)
    row = z_lines(Inverse(matrix, "iterative"), hub, rank, rows=True, tol=1e-12)[0]
    assert row[hub] == pytest.approx(-1 / np.expm1(-2e-8), rel=1e-12)


def test_walks_there_and_back(monkeypatch):
    monkeypatch.setattr("sparsesop.linalg.products.WORTH_PAIRING", 0)
    matrix = matrix_of(ragged(), 1.0)
    walk = matrix.walk.toarray()
    assert (matrix.mutual().toarray() == walk * walk.T).all()


def steps_of(matrix):
    rhs, one = np.random.default_rng(0).random(matrix.n), np.array(1.0)
    scratch = Scratch(matrix.n, wide=False)
    return Inverse(matrix).iterative.iterate(rhs, one, 1e-4 * one, False, scratch)[1]


def test_a_path_takes_one_step():
    order = np.random.default_rng(0).permutation(6000)
    assert steps_of(matrix_of(Graph.from_edges(order[:-1], order[1:]), 0.01)) == 1


def test_uneven_weights_take_fewer_steps_when_weak_nodes_come_first():
    graph = reweighted(datasets.social(6000, mean_degree=8), 6)
    by_degree = Walk(graph, "natural", 1.0, local_numbering(graph.indptr, graph.indices))
    assert steps_of(matrix_of(graph, 1.0)) < 0.8 * steps_of(by_degree.matrix)


def test_auto_notices_walks_trapped_among_hubs():
    adjacency = datasets.social(2000, mean_degree=6, directed=True).adjacency.copy()
    adjacency.data = 10 ** np.random.default_rng(0).uniform(0, 8, adjacency.nnz)
    adjacency = adjacency + 0.5 * adjacency.T
    assert Inverse(matrix_of(Graph(adjacency), 1.0)).choose(Work(16, 7)).solver == "direct"


@pytest.mark.parametrize(
    ("graph", "theta", "columns", "solver"),
    [
        (lambda: datasets.lattice(150), 1.0, 1, "iterative"),
        (lambda: datasets.lattice(150), 1.0, 1000, "direct"),
        (lambda: datasets.lattice(150), 1e-5, 1, "direct"),
        (lambda: datasets.social(30_000), 1e-4, 1000, "iterative"),
    ],
)
def test_auto_weighs_graph_theta_and_work(graph, theta, columns, solver):
    assert Inverse(matrix_of(graph(), theta)).choose(Work(columns, 7)).solver == solver


def test_a_small_world_without_hubs_is_no_mesh():
    ends = np.random.default_rng(0).integers(0, 20_000, (2, 60_000))
    assert not Inverse(matrix_of(Graph.from_edges(*ends, directed=False), 1e-5)).planner.is_mesh
    assert Inverse(matrix_of(datasets.lattice(100), 1e-5)).planner.is_mesh


@pytest.mark.parametrize("graph", [datasets.road(5000), datasets.social(5000, directed=True)])
def test_a_numbering_is_a_permutation(graph):
    order, rank = local_numbering(graph.indptr, graph.indices)
    assert (order[rank] == np.arange(graph.n_nodes)).all()


def test_a_mesh_is_numbered_in_a_narrow_band():
    shuffle = np.random.default_rng(0).permutation(70 * 70)
    pattern = csr_array(datasets.lattice(70).adjacency[shuffle][:, shuffle])
    rank = local_numbering(pattern.indptr, pattern.indices).rank
    tails, heads = pattern.nonzero()
    assert np.abs(rank[tails] - rank[heads]).max() < 300
