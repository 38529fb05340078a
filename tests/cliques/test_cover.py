from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import LinearConstraint, milp

import sparsesop as sop
from sparsesop.cliques import topology
from sparsesop.cliques.cover.bound import count_triangles
from sparsesop.progress import silent
from tests.cliques.shapes import assert_exact, graphs, random_graph

DENSE = random_graph(60, 0.5, 0)  # far from any proof, so a search never ends by itself


def fewest_cliques(adjacency):
    """Solve the cover as an integer programme over the maximal cliques."""
    graph = nx.Graph(adjacency)
    cliques = [set(clique) for clique in nx.find_cliques(graph)]
    needs = [*graph.edges, *((node,) for node in graph)]
    holds = [[clique.issuperset(need) for clique in cliques] for need in needs]
    ones = np.ones(len(cliques))
    return round(milp(ones, constraints=LinearConstraint(holds, lb=1), integrality=ones).fun)


@given(graphs(13))
def test_the_bound_and_the_search_enclose_the_optimum(adjacency):
    fast, searched = sop.clique_cover(adjacency), sop.clique_cover(adjacency, steps=20_000)
    assert_exact(fast, adjacency)
    assert_exact(searched, adjacency)
    assert fast.lower_bound <= fewest_cliques(adjacency) == len(searched) <= len(fast)
    assert searched.optimal == (searched.lower_bound == len(searched))


@given(graphs(30))
def test_every_member_is_needed(adjacency):
    Z = sop.clique_cover(adjacency, steps=300).matrix.toarray()
    covered_once = (Z @ Z.T == 1) & (adjacency > 0)
    assert ((covered_once @ Z > 0) | (Z.sum(axis=0) == 1))[Z > 0].all()


@settings(max_examples=20)
@given(graphs(25))
def test_maximal_cliques_cannot_grow(adjacency):
    cover = sop.clique_cover(adjacency, maximal=True)
    assert_exact(cover, adjacency)
    assert (adjacency @ cover.matrix.toarray() < cover.sizes).all()
    assert len(cover) <= len(sop.clique_cover(adjacency))


@pytest.mark.parametrize("hubs", [70, 130, 200])
def test_bits_and_lists_find_the_same_neighbours(monkeypatch, hubs):
    adjacency = random_graph(200, 0.08, 0)
    monkeypatch.setattr(topology, "MOST_HUBS", 0)
    by_lists = sop.clique_cover(adjacency, maximal=True, steps=500)
    monkeypatch.setattr(topology, "MOST_HUBS", hubs)
    by_bits = sop.clique_cover(adjacency, maximal=True, steps=500)
    assert (list(by_bits), by_bits.lower_bound) == (list(by_lists), by_lists.lower_bound)
    graph = sop.Graph(adjacency)
    laid = topology.build_topology(graph.indptr, graph.indices)
    counts = count_triangles(laid, np.arange(laid.n_edges, dtype=np.int32), silent)
    paths = (adjacency @ adjacency)[laid.nodes[laid.tails], laid.nodes[laid.heads]]
    np.testing.assert_array_equal(counts, paths)


def test_search_improves_a_sparse_graphs_cover():
    graph = sop.datasets.planted(2000)[0]
    fast, searched = sop.clique_cover(graph), sop.clique_cover(graph, steps=50_000)
    assert searched.is_exact(graph)
    assert searched.lower_bound <= len(searched) < len(fast)


@pytest.mark.parametrize(
    ("graph", "sizes"),
    [
        (nx.complete_graph(300), {300: 1}),
        (nx.star_graph(20_000), {2: 20_000}),
        (nx.complete_bipartite_graph(50, 50), {2: 2500}),
        (nx.Graph([(0, 0), (1, 1)]), {1: 2}),
        (nx.Graph([(0, 0), (1, 1), (1, 2)]), {1: 1, 2: 1}),
    ],
)
def test_plain_shapes_are_proved_optimal_without_waiting(graph, sizes):
    cover = sop.clique_cover(graph, time_limit=np.inf)
    assert (cover.size_histogram(), cover.optimal) == (sizes, True)


def test_the_seed_decides_the_cover():
    first, again, other = (list(sop.clique_cover(DENSE, steps=999, seed=s)) for s in (1, 1, 2))
    assert first == again != other


def test_a_timed_search_finishes_every_task_that_it_reports():
    tasks = {}
    cover = sop.clique_cover(
        DENSE, time_limit=0.02, progress=lambda task, *counts: tasks.update({task: counts})
    )
    assert_exact(cover, DENSE)
    assert tasks["Searching"] == (20, 20)
    assert all(done == total for done, total in tasks.values())


def test_an_interrupt_returns_the_best_cover_so_far():
    looks = []

    def interrupt(task, done, total):
        looks.append(task)
        if looks.count("Searching") == 5:
            raise KeyboardInterrupt

    cover = sop.clique_cover(DENSE, time_limit=np.inf, progress=interrupt)
    assert_exact(cover, DENSE)
    assert cover.interrupted
    assert len(cover) < len(sop.clique_cover(DENSE))


@pytest.mark.parametrize(
    "options",
    [*({"time_limit": limit} for limit in (-1, np.nan, True)), {"seed": 0.5}, {"steps": -1}],
)
def test_bad_options_are_named(options):
    with pytest.raises(sop.InputError, match=f"^{next(iter(options))} is"):
        sop.clique_cover(DENSE, **options)


@pytest.mark.parametrize(
    ("file", "optimum"), [("papers/polbooks.gml", 139), ("formats/CA-GrQc.txt.gz", 3738)]
)
def test_known_optima_are_reached_and_proved(data, file, optimum):
    graph = sop.read_graph(data / file)  # one author in ca-GrQc has only a loop
    cover = sop.clique_cover(graph)
    assert (len(cover), cover.optimal, cover.is_exact(graph)) == (optimum, True, True)


def test_the_search_finds_the_clique_hidden_in_brock200_2(data):
    graph = sop.read_graph(data / "papers/brock200_2.clq")
    cover = sop.clique_cover(graph, steps=200_000)
    assert (len(cover) <= 680, len(cover[0])) == (True, 12)
    assert all(graph.adjacency[i, j] for i, j in combinations(graph.indices_of(cover[0]), 2))
