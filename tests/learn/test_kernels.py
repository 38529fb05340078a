import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

import sparsesop as sop
from sparsesop.learn import graph_kernel
from sparsesop.learn.reach import components
from tests.learn import dense_kernels as dense

NODES, CODES = [0, 2, 3, 5, 8, 9, 13], [0, 1, 2, 0, 0, 1, 0]
both_ways = pytest.mark.parametrize("directed", [False, True])


@both_ways
@pytest.mark.parametrize("name", dense.KERNELS)
@pytest.mark.parametrize("seed", range(3))
def test_kernel_equals_its_definition(name, directed, seed):
    a = dense.random_affinities(seed, directed=directed)
    definition, settings = dense.KERNELS[name]
    wanted = definition(a, **settings)
    kernel = graph_kernel(a, name, tol=1e-9, **settings)
    assert kernel @ np.eye(len(a)) == pytest.approx(wanted, abs=1e-6 * abs(wanted).max())
    assert kernel @ np.ones(len(a)) == pytest.approx(wanted.sum(1), abs=1e-5 * abs(wanted).max())


@both_ways
@pytest.mark.parametrize("rule", ["sum", "mean"])
@pytest.mark.parametrize("name", dense.KERNELS)
def test_scores_are_the_kernel_times_the_indicators(name, rule, directed):
    a = dense.random_affinities(4, directed=directed)
    definition, settings = dense.KERNELS[name]
    y = np.eye(3)[CODES]
    wanted = definition(a, **settings)[:, NODES] @ (y / y.sum(axis=0) if rule == "mean" else y)
    fitted = sop.NodeClassifier(a, name, rule=rule, tol=1e-9, **settings).fit(NODES, CODES)
    found, scores = fitted.predict(), fitted.decision_function()
    assert found[-3:].tolist() == [-1] * 3
    assert not scores[-3:].any()
    known = found >= 0
    assert known.sum() > 15
    assert scores[known] == pytest.approx(wanted[known], abs=1e-6 * abs(wanted).max())
    assert (found[known] == scores[known].argmax(axis=1)).all()


def test_a_labelled_source_correlates_with_itself_alone():
    a = dense.random_affinities(4, directed=True)
    a[:, NODES[0]] = 0
    scores = sop.NodeClassifier(a, rule="sum", theta=1).fit(NODES, CODES).class_scores(NODES)
    wanted = dense.correlation(a, 1)[np.ix_(NODES, NODES)] @ np.eye(3)[CODES]
    assert scores == pytest.approx(wanted, abs=1e-5)
    assert scores[0].tolist() == [1, 0, 0]


@both_ways
def test_netkit_equals_its_definition(directed):
    a = dense.random_affinities(5, directed=directed)
    fitted = sop.NodeClassifier(a, "netkit").fit(NODES, CODES)
    assert fitted.predict_proba() == pytest.approx(dense.netkit(a, NODES, CODES), abs=1e-12)


def test_shares_equal_their_definition():
    a = dense.random_affinities(6, directed=False, density=0.3)[:-3, :-3]
    w, y = dense.damped(a, 0.5), np.zeros((len(a), 3))
    y[NODES, CODES] = a.sum(axis=1)[NODES] ** -0.75
    mass = np.linalg.solve(np.eye(len(a)) - w, w @ y)
    shares = mass / mass.sum(axis=1, keepdims=True)
    others = np.setdiff1d(np.arange(len(a)), NODES)
    scores = sop.NodeClassifier(a, theta=0.5).fit(NODES, CODES).class_scores(others)
    assert scores == pytest.approx((shares - shares.mean(axis=0))[others], abs=1e-5)


def test_the_uniform_reference_ignores_the_weights_of_a_rival():
    a = dense.random_affinities(7, directed=False)
    kernel = graph_kernel(a, "commute-time", reference="uniform")
    assert kernel @ np.eye(len(a)) == pytest.approx(dense.commute_time(1.0 * (a > 0)), abs=1e-4)


@given(st.integers(0, 10**6), st.booleans())
def test_components_are_scipys(seed, directed):
    a = dense.random_affinities(seed, directed=directed, n=40, density=0.02)
    assert (components(sop.Graph(a)) == connected_components(a, directed=False)[1]).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"kernel": "netkit"}, "Choose one of"), ({"theta": [1, 2]}, "one number")],
)
def test_what_is_not_one_kernel_is_refused(settings, message):
    with pytest.raises(sop.InputError, match=message):
        graph_kernel([[0, 1], [1, 0]], **settings)
