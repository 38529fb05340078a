import networkx as nx
import numpy as np
import pytest

import sparsesop as sop
from sparsesop.cliques import topology


@pytest.mark.parametrize("hubs", [0, 100])
@pytest.mark.parametrize("degree", [2, 70])  # lists shorter than one window, and longer than two
def test_every_pair_finds_its_own_edge(monkeypatch, hubs, degree):
    monkeypatch.setattr(topology, "MOST_HUBS", hubs)
    source = nx.powerlaw_cluster_graph(299, degree, 0.5, seed=0)
    source.add_node(299)
    graph = sop.Graph(source)
    laid_out = topology.build_topology(graph.indptr, graph.indices)
    assert len(laid_out.hub_bits) == hubs
    expected = np.full((300, 300), -1)
    expected[laid_out.tails, laid_out.heads] = np.arange(graph.n_edges)
    found = topology.find_edges(laid_out, *np.indices((300, 300)).reshape(2, -1)).reshape(300, 300)
    np.testing.assert_array_equal(found, np.maximum(expected, expected.T))
    in_order = graph.adjacency[laid_out.nodes][:, laid_out.nodes]
    np.testing.assert_array_equal(found >= 0, in_order.toarray())
