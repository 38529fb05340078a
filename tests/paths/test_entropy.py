"""Finding theta from the entropy, near the ends of its range."""

import numpy as np
import pytest

import sparsesop as sop


def ring_with_a_remote_sink():
    ring, ladder = np.arange(200), np.arange(200, 240)
    sources = np.r_[ring, 0, ladder, ladder]
    targets = np.r_[(ring + 1) % 200, 200, ladder + 1, 0 * ladder]
    return sop.Graph.from_edges(sources, targets, np.r_[[1.0] * 241, [3.0] * 40], directed=True)


@pytest.mark.parametrize(
    ("graph", "theta"),
    [
        (ring_with_a_remote_sink(), 0.3),
        (sop.datasets.lattice(15), 1e-6),
        (sop.datasets.lattice(15), 40.0),
    ],
)
def test_a_models_own_entropy_is_reachable(graph, theta):
    target = sop.SumOverPaths(graph, theta, solver="iterative").entropy
    found = sop.SumOverPaths(graph, entropy=target, solver="iterative")
    assert found.entropy == pytest.approx(target, rel=2e-6)


def test_an_acyclic_graph_has_a_highest_entropy():
    graph = sop.Graph.from_edges([0, 1], [1, 2], directed=True)  # three paths, each of weight 1
    with pytest.raises(sop.InputError, match=f"between {np.log(2):.6g} .* and {np.log(3):.6g} "):
        sop.SumOverPaths(graph, entropy=5.0)


def test_an_entropy_beyond_float64_is_refused():
    with pytest.raises(sop.ConvergenceError, match="nearer to"):
        sop.SumOverPaths(sop.datasets.lattice(3), entropy=1e4)
