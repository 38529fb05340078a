"""Which nodes the labels can reach, and what to do where they reach only faintly."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from sparsesop.graph import Graph
from sparsesop.kernel import lean_kernel


@lean_kernel
def _join(indptr: np.ndarray, indices: np.ndarray, directed: bool, root: np.ndarray) -> None:
    for i in range(len(root)):
        for p in range(indptr[i], indptr[i + 1]):
            a, b = np.intp(i), np.intp(indices[p])
            if b > a and not directed:
                break
            while root[a] != root[b]:  # Rem's union by splicing: a root is its tree's least node
                if root[a] < root[b]:
                    a, b = b, a
                above, root[a] = root[a], root[b]
                a = np.intp(above)
    for i in range(len(root)):
        root[i] = root[root[i]]


def components(graph: Graph) -> np.ndarray:
    """Return each node's weak component, numbered from 0, without SciPy's transposed copy."""
    root = np.arange(graph.n_nodes, dtype=np.int32)
    _join(graph.indptr, graph.indices, graph.directed, root)
    return (np.cumsum(root == np.arange(len(root))) - 1)[root]


def reached(graph: Graph, labelled: np.ndarray, along: str) -> np.ndarray:
    """Return a mask of the nodes that are joined to a labelled one.

    They are joined `along` ``"edges"`` whatever their direction, by a path ``"forwards"`` to the
    labelled node, or by a path in ``"either"`` direction.
    """
    if along == "edges" or not graph.directed:
        component = components(graph)
        return np.bincount(component[labelled], minlength=graph.n_nodes)[component] > 0
    arcs = graph.pattern()
    searches = (arcs.T, arcs) if along == "either" else (arcs.T,)
    hops = [dijkstra(search, indices=labelled, min_only=True) for search in searches]
    return np.isfinite(np.min(hops, axis=0))


def nearest_heard(graph: Graph, faint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes of a mask that are joined to a node outside it, and the nearest such nodes.

    Scores decay exponentially with the distance from the labels, so on a road network they soon
    fall below any solver's error. Only the faint nodes' own edges are searched.
    """
    nodes = np.flatnonzero(faint)
    if len(nodes) == 0:
        return nodes, nodes
    edges = graph.to_undirected().costs[nodes].tocoo()
    ends, (tails, heads) = _renumbered(edges.col, nodes[edges.row])
    heard = np.flatnonzero(~faint[ends])
    if len(heard) == 0:
        return heard, heard
    inwards = csr_array((edges.data, (tails, heads)), shape=(len(ends),) * 2)
    sources = dijkstra(inwards, indices=heard, min_only=True, return_predecessors=True)[2]
    found = faint[ends] & (sources >= 0)
    return ends[found], ends[sources[found]]


def _renumbered(tails: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ends, numbers = np.unique(np.concatenate([tails, heads]), return_inverse=True)
    return ends, numbers.astype(np.int32).reshape(2, -1)
