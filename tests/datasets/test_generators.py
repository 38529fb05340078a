from itertools import combinations

import numpy as np
import pytest

import sparsesop as sop
from sparsesop.datasets import example, example_labels, lattice, planted, road, social

MAKERS = [
    lambda seed: social(500, seed=seed),
    lambda seed: social(500, directed=True, seed=seed),
    lambda seed: road(500, seed=seed),
    lambda seed: lattice(9, spread=1, seed=seed),
    lambda seed: planted(200, seed=seed)[0],
]


@pytest.mark.parametrize("make", MAKERS)
def test_the_seed_alone_decides(make):
    assert make(1).fingerprint() == make(1).fingerprint() != make(2).fingerprint()


@pytest.mark.parametrize("directed", [False, True])
def test_social_graphs_have_hubs_and_about_their_mean_degree(directed):
    graph = social(20_000, directed=directed)
    degrees = np.diff(graph.indptr)
    assert graph.directed == directed
    assert 14 < degrees.mean() <= 16
    assert degrees.max() > 30 * degrees.mean()
    assert not graph.adjacency.diagonal().any()


def test_roads_keep_65_percent_of_a_lattice():
    kept, whole = road(10_000).adjacency != 0, lattice(100).adjacency
    assert whole.nnz == 2 * 2 * 100 * 99
    assert kept.multiply(whole).nnz == kept.nnz == pytest.approx(0.65 * whole.nnz, rel=0.02)


def test_full_noiseless_clusters_are_exactly_the_edges():
    graph, clusters = planted(100, density=1, noise=0)
    pairs = {pair for members in clusters for pair in combinations(members, 2)}
    edges = graph.edge_list()
    assert set(zip(edges.sources.tolist(), edges.targets.tolist(), strict=True)) == pairs


@pytest.mark.parametrize(
    "call",
    [
        lambda: social(1),
        lambda: social(10, mean_degree=0),
        lambda: social(10**12),
        lambda: road(2.5),
        lambda: lattice(1, 1),
        lambda: planted(10),
    ],
)
def test_bad_sizes(call):
    with pytest.raises(sop.InputError):
        call()


def test_the_examples_labels_are_of_its_nodes():
    assert set(example_labels()) < set(example().names)
