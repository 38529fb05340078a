"""Small graphs, and dense facts about them, for the clique tests."""

import numpy as np
from hypothesis import strategies as st


def random_graph(n, density, seed):
    upper = np.triu(np.random.default_rng(seed).random((n, n)) < density, 1)
    return (upper | upper.T).astype(int)


def graphs(most_nodes):
    """Adjacency matrices from nearly empty to complete, each with at least one edge."""
    drawn = st.tuples(st.integers(2, most_nodes), st.floats(0.05, 1), st.integers(0, 1000))
    return drawn.map(lambda given: random_graph(*given)).filter(np.any)


def assert_exact(cliques, adjacency):
    Z = cliques.matrix.toarray()
    np.testing.assert_array_equal(Z @ Z.T > 0, adjacency + np.eye(len(adjacency)) > 0)
