import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from joblib import parallel_config
from scipy.sparse import block_diag

import sparsesop as sop
from sparsesop import clique_decomposition
from sparsesop.cliques import best_match_f1
from sparsesop.cliques.decomposition import exact, runs
from sparsesop.cliques.decomposition.links import confidences_of
from tests.cliques.shapes import assert_exact, graphs, random_graph


@pytest.fixture(scope="module")
def books(data):
    return sop.read_graph(data / "papers/polbooks.gml")


def test_best_match_f1_averages_both_directions():
    found, known = [[1, 2, 3], [7, 8, 9], [1, 2]], [[1, 2, 3, 4, 5]]
    assert best_match_f1(found, known) == pytest.approx(((0.75 + 0) / 2 + 0.75) / 2)
    assert best_match_f1(found, found, smallest=1) == 1
    assert best_match_f1([], known) == 0


@pytest.mark.parametrize(("density", "least"), [(0.8, 0.98), (0.6, 0.9)])
@pytest.mark.parametrize("seed", [11, 12])
def test_planted_clusters_are_found_without_their_number(density, least, seed):
    graph, planted = sop.datasets.planted(density=density, seed=seed)
    found = clique_decomposition(graph)
    assert best_match_f1(found, planted) >= least
    assert found.converged
    assert found.link["density"] == pytest.approx(density, abs=0.06)


def test_a_random_graph_has_no_clusters():
    found = clique_decomposition(random_graph(500, 0.03, 0))
    assert (list(found), found.probabilities.shape) == ([], (500, 0))
    assert found.link["background"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("beta", [None, 10])
@pytest.mark.parametrize("n", [3, 4, 12, 200])
def test_a_complete_graph_is_one_cluster(n, beta):
    assert list(clique_decomposition(np.ones((n, n)), beta=beta)) == [list(range(n))]


def test_dense_blocks_stand_out_from_a_dense_background():
    found = clique_decomposition(nx.planted_partition_graph(4, 25, 0.8, 0.2, seed=0))
    assert list(found) == np.arange(100).reshape(4, 25).tolist()


def test_confidences_reveal_clusters_that_the_edges_hide():
    sure = np.kron(np.eye(4), np.ones((10, 10)))
    scores = np.maximum(sure, 0.05)
    found = clique_decomposition(scores)
    assert list(found) == np.arange(40).reshape(4, 10).tolist()
    assert list(clique_decomposition(1000 * scores)) == list(found)
    assert len(clique_decomposition(scores, weighted=False)) == 1


@pytest.mark.parametrize("kind", ["counts", "scores"])
def test_telling_weights_help_on_small_graphs(kind):
    f1 = []
    for seed in range(6):
        graph, planted = sop.datasets.planted(100, 12, sizes=(4, 10), noise=0.5, seed=seed)
        edges, random = graph.edge_list(), np.random.default_rng(seed)
        shared = sop.CliqueMatrix.from_sets(planted, graph.names).adjacency().toarray()
        inside = shared[edges.sources, edges.targets]
        counts = 4 + random.lognormal(0.5 + 1.3 * inside) // 1
        weights = counts if kind == "counts" else random.beta(2 + 2 * inside, 4 - 2 * inside)
        weighted = sop.Graph.from_edges(edges.sources, edges.targets, weights, directed=False)
        f1.append([best_match_f1(clique_decomposition(g), planted) for g in (weighted, graph)])
    with_weights, without = np.mean(f1, axis=0)
    assert with_weights > without > 0.8


def test_weights_leave_game_of_thrones_its_clusters(data):
    graph = sop.read_graph(data / "formats/got-network.graphml")
    assert len(clique_decomposition(graph)) >= 8


@pytest.mark.parametrize("decades", [1, 3, 80])
def test_weights_over_many_decades_do_not_hide_the_clusters(decades):
    graph, planted = sop.datasets.planted(500)
    edges = graph.edge_list()
    weights = 10 ** np.random.default_rng(0).normal(0, decades / 2, graph.n_edges)
    weighted = sop.Graph.from_edges(edges.sources, edges.targets, weights, directed=False)
    assert best_match_f1(clique_decomposition(weighted, restarts=1), planted) > 0.95


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([7, 7], [1, 1]),
        ([1, 2], [2 / 3, 8 / 9]),
        ([200, 800, np.inf], [0.25, 1, 1]),
        (
            np.repeat([995, 996, 997, 998, 999], 600),
            np.repeat([7 / 15, 11 / 15, 0.998, 0.999, 1], 600),
        ),
        ([4] * 10 + [8] * 9 + [400], [2 / 3] * 10 + [8 / 9] * 9 + [1]),
        ([np.inf, np.inf], [1, 1]),
    ],
)
def test_weights_become_confidences(weights, expected):
    assert confidences_of(np.array(weights, float)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("beta", [None, 0.5, 10, 1e6])
@settings(max_examples=15)
@given(graphs(25))
def test_the_matrix_is_the_rounded_probabilities(beta, adjacency):
    found = clique_decomposition(adjacency, beta=beta, max_cliques=4, restarts=1)
    np.testing.assert_array_equal(found.probabilities.toarray() > 0.5, found.matrix.toarray())
    assert ((found.probabilities.data > 0) & (found.probabilities.data <= 1)).all()
    alone = np.flatnonzero(adjacency.sum(axis=0) == 0)
    assert [column for column in found if len(column) == 1] == alone[:, None].tolist()
    assert len(set(map(tuple, found))) == len(found) <= 4 + len(alone)


@pytest.mark.parametrize(("beta", "steps"), [(None, 0), (1, 0), (10, 0), (10, None)])
@settings(max_examples=15)
@given(graphs(25))
def test_exact_means_exact(beta, steps, adjacency):
    assert_exact(clique_decomposition(adjacency, beta=beta, exact=True, steps=steps), adjacency)


@pytest.mark.parametrize("options", [{}, {"beta": 10}, {"exact": True}])
def test_loops_alone_leave_single_nodes(options):
    assert list(clique_decomposition(np.eye(2), **options)) == [[0], [1]]


def test_too_few_columns_for_an_exact_result_are_refused():
    with pytest.raises(sop.InputError, match=r"max_cliques is 4, .* at least 5 cliques"):
        clique_decomposition(nx.cycle_graph(5), beta=10, exact=True, max_cliques=4)
    assert len(clique_decomposition(nx.cycle_graph(5), beta=10, exact=True, max_cliques=5)) == 5
    with pytest.raises(sop.InputError, match="smallest exact result found"):
        clique_decomposition(random_graph(60, 0.5, 0), exact=True, max_cliques=80, steps=0)


def test_the_default_search_is_bounded_by_its_work(monkeypatch):
    monkeypatch.setattr(exact, "MOST_WORK", 1)
    adjacency, tasks = random_graph(60, 0.9, 0), []
    found = clique_decomposition(adjacency, exact=True, progress=lambda t, *_: tasks.append(t))
    assert_exact(found, adjacency)
    assert tasks.count("Searching") == 2  # its start and its end


@pytest.mark.parametrize("beta", [None, 5])
def test_components_give_one_result_on_any_workers(monkeypatch, beta):
    monkeypatch.setattr(runs, "PART_EDGES", 300)
    parts = [sop.datasets.planted(100, 8, seed=seed)[0].adjacency for seed in range(3)]
    graph = sop.Graph(block_diag([*parts, np.ones((5, 5))]))
    alone = clique_decomposition(graph, beta=beta, seed=3)
    with parallel_config(backend="loky"):
        together = clique_decomposition(graph, beta=beta, seed=3, n_jobs=3)
    assert list(alone) == list(together)
    assert (alone.probabilities != together.probabilities).nnz == 0
    assert {column[0] // 100 for column in alone} == {0, 1, 2, 3}
    assert len(alone.missed_edges(graph)) < 0.25 * graph.n_edges


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_progress_rises_to_its_total_and_can_stop_the_work(n_jobs):
    graph, seen = sop.datasets.planted(300)[0], []
    clique_decomposition(graph, n_jobs=n_jobs, progress=lambda _, *counts: seen.append(counts))
    assert (seen[0], seen[-1], seen) == ((0, 100), (100, 100), sorted(seen))
    with pytest.raises(ZeroDivisionError):
        clique_decomposition(graph, n_jobs=n_jobs, progress=lambda *_: 1 / 0)


@pytest.mark.parametrize(
    "options",
    [
        *({"beta": beta} for beta in (0, -1, np.nan, np.inf, "10", True)),
        *({name: 0} for name in ("max_cliques", "restarts", "max_sweeps", "n_jobs")),
        {"seed": -1},
        {"steps": 1.5},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(sop.InputError, match=f"^{next(iter(options))} is"):
        clique_decomposition(np.ones((3, 3)), **options)


@pytest.mark.parametrize("function", [clique_decomposition, sop.clique_cover])
def test_a_directed_graph_is_refused_with_the_remedy(function):
    with pytest.raises(sop.InputError, match=r"to_undirected\(\)"):
        function([[0, 1], [0, 0]])


def test_a_smaller_beta_gives_larger_looser_clusters(books):
    loose, middle, tight = (clique_decomposition(books, beta=beta) for beta in (1, 3, 10))
    assert loose.sizes.mean() > middle.sizes.mean() > tight.sizes.mean()
    assert len(loose.covered_non_edges(books)) > len(tight.covered_non_edges(books))
    assert tight.converged
    assert not clique_decomposition(books, beta=1, max_sweeps=1).converged


@pytest.mark.parametrize("steps", [0, None])
@pytest.mark.parametrize("seed", range(5))
def test_the_political_books_need_fewer_non_zeros_than_in_the_paper(books, seed, steps):
    found = clique_decomposition(books, beta=10, exact=True, seed=seed, steps=steps)
    assert found.is_exact(books)
    assert found.nnz <= 460


def test_brock200_2_gives_up_its_hidden_clique(data):
    graph = sop.read_graph(data / "papers/brock200_2.clq")
    found = clique_decomposition(graph, beta=10, exact=True)
    assert (found.is_exact(graph), len(found[0])) == (True, 12)


@pytest.mark.parametrize("weighted", [False, True])
def test_protein_complexes_are_recovered(data, weighted):
    graph = sop.read_graph(data / "roads/krogan2006_core.txt")
    complexes = sop.read_sets(data / "roads/CYC2008_complexes.txt")
    known = [[name for name in members if name in graph.names] for members in complexes]
    assert best_match_f1(clique_decomposition(graph, weighted=weighted), known) > 0.55
