import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import sparsesop as sop
from sparsesop.cliques import maximal_cliques
from tests.cliques.shapes import graphs


def assert_same_as_networkx(graph):
    expected = sorted(map(sorted, nx.find_cliques(graph)))
    assert sorted(map(sorted, maximal_cliques(graph))) == expected


@given(graphs(20))
def test_small_graphs_match_networkx(adjacency):
    assert_same_as_networkx(nx.Graph(adjacency))


def test_hubs_and_loops_match_networkx():
    graph = nx.powerlaw_cluster_graph(2000, 3, 0.8, seed=0)
    graph.add_edges_from((x, x) for x in range(0, 2010, 3))
    assert_same_as_networkx(graph)


@pytest.mark.parametrize("n", [65, 66, 140])
def test_candidates_may_fill_several_words(n):
    graph = nx.complete_graph(n)
    graph.remove_edges_from(np.random.default_rng(n).integers(n, size=(8, 2)).tolist())
    assert_same_as_networkx(graph)


def test_more_cliques_than_one_call_holds_match_networkx():
    assert_same_as_networkx(nx.gnp_random_graph(230, 0.3, seed=0))


def test_exponentially_many_are_refused():
    with pytest.raises(sop.BudgetError, match="more than 1,000 maximal cliques"):
        maximal_cliques(nx.complete_multipartite_graph(*[3] * 30), limit=1000)
