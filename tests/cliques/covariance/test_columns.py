"""Chordal graphs and nested columns, against NetworkX and dense algebra."""

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from sparsesop import Graph
from sparsesop.cliques.covariance.chordal import perfect_cliques
from sparsesop.cliques.covariance.columns import NestedColumns


@st.composite
def graphs(draw):
    n, seed = draw(st.integers(1, 12)), draw(st.integers(0, 1000))
    graph = nx.gnp_random_graph(n, draw(st.sampled_from([0.2, 0.4, 0.7])), seed=seed)
    return nx.complete_to_chordal_graph(graph)[0] if draw(st.booleans()) else graph


@given(graphs(), st.booleans())
def test_chordal_graphs_give_all_their_maximal_cliques(graph, loops):
    pattern = csr_array(nx.to_numpy_array(graph) + loops * np.eye(len(graph)))
    found = perfect_cliques(pattern.indptr, pattern.indices)
    assert (found is not None) == nx.is_chordal(graph)
    if found is not None:
        cliques = np.split(found[0].members, found[0].indptr[1:-1])
        assert sorted(map(sorted, cliques)) == sorted(map(sorted, nx.find_cliques(graph)))
        leaders = [
            x for clique, width in zip(cliques, found[1], strict=True) for x in clique[:width]
        ]
        assert sorted(leaders) == list(range(len(graph)))


@given(graphs())
def test_products_and_block_solves_match_dense_ones(graph):
    looped = nx.to_numpy_array(graph) + np.eye(len(graph))
    columns, random = NestedColumns(Graph(looped)), np.random.default_rng(0)
    entries = random.normal(size=len(columns.identity()))
    factor, pairs = columns.factor(entries).toarray(), columns.pattern.nonzero()
    np.testing.assert_allclose(columns.covariance(entries), (factor @ factor.T)[pairs], atol=1e-12)
    start = columns.factor(columns.identity()).toarray()
    np.testing.assert_allclose(start @ start.T, np.eye(len(graph)))

    matrix = np.atleast_2d(np.cov(random.normal(size=(len(graph), 40))))
    product = columns.factor(columns.multiply(matrix[pairs], entries)).toarray()
    np.testing.assert_allclose(product, (matrix @ factor) * (factor != 0), atol=1e-12)
    quotient = columns.divide(columns.block_roots(matrix[pairs]), entries)
    restored = (matrix @ columns.factor(quotient).toarray()) * (factor != 0)
    np.testing.assert_allclose(restored, factor, atol=1e-10)


def test_a_graph_with_exponentially_many_cliques_gets_a_cover():
    graph = Graph(nx.complete_multipartite_graph(*[3] * 12))  # 3^12 maximal cliques
    columns = NestedColumns(graph)
    assert columns.pattern.nnz == graph.n_edges + graph.n_nodes
    assert len(columns.identity()) < 10_000
