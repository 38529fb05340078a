import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import sparsesop as sop
from sparsesop.cliques import maximal_cliques
from sparsesop.cliques.topology import build_topology, find_edges
from tests.cliques.shapes import graphs


def assert_same_as_networkx(graph):
    expected = sorted(map(sorted, nx.find_cliques(graph)))
    assert sorted(map(sorted, maximal_cliques(graph))) == expected


@given(graphs(20))
def test_small_graphs_match_networkx(adjacency):
    assert_same_as_networkx(nx.Graph(adjacency))


def test_a_graph_larger_than_the_block_of_hubs_matches_networkx():
    assert_same_as_networkx(nx.powerlaw_cluster_graph(2000, 3, 0.8, seed=0))


def test_every_pair_finds_its_own_edge():
    graph = sop.Graph(nx.powerlaw_cluster_graph(600, 2, 0.5, seed=0))
    topology = build_topology(graph.indptr, graph.indices)
    assert len(topology.hub_bits) < 600
    expected = np.full((600, 600), -1)
    expected[topology.tails, topology.heads] = np.arange(graph.n_edges)
    found = find_edges(topology, *np.indices((600, 600)).reshape(2, -1)).reshape(600, 600)
    np.testing.assert_array_equal(found, np.maximum(expected, expected.T))
    in_order = graph.adjacency[topology.nodes][:, topology.nodes]
    np.testing.assert_array_equal(found >= 0, in_order.toarray())


def test_exponentially_many_are_refused():
    with pytest.raises(sop.BudgetError, match="more than 1,000 maximal cliques"):
        maximal_cliques(nx.complete_multipartite_graph(*[3] * 30), limit=1000)
