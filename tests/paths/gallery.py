"""Graphs of a few hundred nodes: past the dense inverse, within reach of the dense reference."""

from functools import cache

import numpy as np

import sparsesop as sop
from tests.paths.dense import Dense


def reweighted(graph, decades, seed=0):
    edges = graph.edge_list()
    values = 10 ** np.random.default_rng(seed).uniform(-decades / 2, decades / 2, graph.n_edges)
    options = {"directed": graph.directed, "names": range(graph.n_nodes)}
    return sop.Graph.from_edges(edges.sources, edges.targets, values, **options)


def ragged():
    """Directed, with sinks, sources, loops, isolated nodes and many components."""
    sources, targets = np.random.default_rng(1).integers(220, size=(2, 300))
    targets[:20] = sources[:20]
    return sop.Graph.from_edges(sources, targets, directed=True, names=range(240))


def star():
    return sop.Graph.from_edges(np.zeros(199, int), np.arange(1, 200))


def hubs_with_leaves(directed):
    """Leaves of three hubs, in few kinds, so that there are twins and nodes that nearly are."""
    rng = np.random.default_rng(4)
    leaves, hubs = np.nonzero(rng.random((220, 3)) < [0.7, 0.3, 0.2])
    sources, targets = np.r_[leaves + 3, 0, 1, 9], np.r_[hubs, 1, 2, 9]
    if directed:
        back = rng.random(len(leaves)) < 0.6
        sources, targets = np.r_[sources, hubs[back]], np.r_[targets, leaves[back] + 3]
    values = rng.choice([1.0, 1.5], len(sources))
    return sop.Graph.from_edges(sources, targets, values, directed=directed, names=range(223))


GRAPHS = {
    "social": lambda: sop.datasets.social(260, mean_degree=6),
    "directed": lambda: reweighted(sop.datasets.social(200, mean_degree=4, directed=True), 1),
    "road": lambda: sop.datasets.road(225),
    "ragged": ragged,
    "star": star,
}


@cache
def case(name, theta):
    graph = GRAPHS[name]()
    return graph, Dense(graph, theta)
