"""Checks of the arguments that the clique functions share."""

from typing import Any

from sparsesop.errors import BudgetError, InputError
from sparsesop.graph import Graph, as_graph

MOST_EDGES = 1_000_000_000  # kernels number edges and memberships in 32 bits


def undirected(graph: Any) -> Graph:
    """Return `graph` as a Graph, and refuse a directed one."""
    graph = as_graph(graph)
    if graph.directed:
        raise InputError(
            "Cliques need an undirected graph, and this one is directed. To join the nodes that "
            "have an arc either way, pass graph.to_undirected(), or read it with directed=False "
            "(--undirected on the command line)."
        )
    if graph.n_edges > MOST_EDGES:
        raise BudgetError(
            f"The graph has {graph.n_edges:,} edges, and cliques are limited to {MOST_EDGES:,}. "
            "Split it into its components, or drop its weakest edges."
        )
    return graph
