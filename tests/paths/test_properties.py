import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsesop as sop
from tests.paths.hard import graph_of

nodes = st.integers(0, 6)
arc_lists = st.lists(st.tuples(nodes, nodes, st.floats(0.1, 10)), min_size=1, max_size=16)
thetas = st.floats(0.01, 3)


@given(arc_lists, st.booleans(), thetas)
def test_covariance_is_symmetric_and_positive_semi_definite(arcs, directed, theta):
    model = sop.SumOverPaths(graph_of(7, arcs, directed), theta, tol=1e-9)
    correlation = model.correlation()
    assert (correlation == correlation.T).all()
    assert np.linalg.eigvalsh(correlation).min() > -1e-8
    deviation = np.sqrt(model.variance())
    scaled = correlation * np.outer(deviation, deviation)
    np.testing.assert_allclose(model.covariance(), scaled, atol=1e-8 * deviation.max() ** 2)


@given(arc_lists, st.booleans(), thetas, st.permutations(range(7)))
def test_renaming_nodes_permutes_the_result(arcs, directed, theta, new):
    renamed = [(new[i], new[j], cost) for i, j, cost in arcs]
    before = sop.SumOverPaths(graph_of(7, arcs, directed), theta).correlation()
    after = sop.SumOverPaths(graph_of(7, renamed, directed), theta).correlation(new, new)
    np.testing.assert_allclose(after, before, atol=2e-6)


@given(arc_lists, st.booleans(), st.floats(-100, 100))
def test_the_unit_of_cost_does_not_matter(arcs, directed, decades):
    model = sop.SumOverPaths(graph_of(7, arcs, directed))
    scaled = [(i, j, cost * 10**decades) for i, j, cost in arcs]
    other = sop.SumOverPaths(graph_of(7, scaled, directed))
    assert other.theta * 10**decades == pytest.approx(model.theta)
    np.testing.assert_allclose(other.correlation(), model.correlation(), atol=2e-6)


@given(arc_lists, st.booleans(), thetas)
def test_flows_into_a_node_add_up_to_its_betweenness(arcs, directed, theta):
    model = sop.SumOverPaths(graph_of(7, arcs, directed), theta)
    np.testing.assert_allclose(model.arc_flow().sum(axis=0), model.betweenness(), rtol=2e-6)


@given(arc_lists, st.booleans(), thetas)
def test_entropy_finds_a_theta_that_has_it(arcs, directed, theta):
    graph = graph_of(7, arcs, directed)
    target = sop.SumOverPaths(graph, theta, tol=1e-10).entropy
    found = sop.SumOverPaths(graph, entropy=target).with_options(tol=1e-10)
    assert found.entropy == pytest.approx(target, rel=1e-6, abs=1e-6)
