"""The sparse mean-field sweep against a dense transcription of its equations."""

import numpy as np
import pytest
from scipy.special import expit, gammaln, log_expit, xlogy

import sparsesop as sop
from sparsesop.cliques.decomposition.fit import Fit
from sparsesop.cliques.decomposition.links import LearnedLink, SigmoidLink
from sparsesop.cliques.decomposition.model import COLUMN, ENTRY
from sparsesop.cliques.topology import build_topology
from tests.cliques.shapes import random_graph

A, B, C_MAX, FLOOR = 1, 10, 40, 0.05


def floored(log_odds):
    return expit(log_odds) * (expit(log_odds) >= FLOOR)


def barber_update(linked, beta, t, m, c, order):
    """Update column c of t for the nodes in `order`, and then m[c]."""

    def L(x):
        return log_expit(beta * np.where(linked, x - 0.5, 0.5 - x))

    w = np.delete(m * t, c, axis=1)
    M, N = w @ w.T, m.sum() - m[c]
    for k in order:
        t[k, c] = floored(2 * (L(M + m[c] * t[:, c]) - L(M))[k].sum())
    evidence = np.tril(L(M + np.outer(t[:, c], t[:, c])) - L(M)).sum()
    m[c] = floored(evidence + np.log((A + N) / (B + C_MAX - 1 - N)))


def learned_update(confidence, background, density, t, m, c, order):
    """The same under the learned link, where every column has the mean density."""

    linked = confidence > 0
    absence = np.where(linked, linked.sum() / (linked.size - len(t)), 1) * (1 - confidence).clip(0)

    def L(rate):
        return confidence * np.log(-np.expm1(-rate)) - absence * rate

    n, rate, w = len(t), -np.log1p(-density), np.delete(m * t, c, axis=1)
    M, N, z = background + rate * w @ w.T, m.sum() - m[c], t[:, c]
    gains = (L(M + rate) - L(M)) * (1 - np.eye(n))
    for k in order:
        others = z.sum() - z[k]
        z[k] = floored(m[c] * gains[k] @ z - np.log((n + others) / max(others - 1, 1)))
    naming = gammaln(n + z.sum()) - gammaln(n) - gammaln(max(z.sum() - 1, 1)) - np.log(2)
    entropy = -(xlogy(z, z) + xlogy(1 - z, 1 - z)).sum()
    prior = np.log((C_MAX - N) * (A + N) / (B + C_MAX - 1 - N))
    m[c] = floored(z @ gains @ z / 2 + entropy - naming + prior)


def laid_out(adjacency):
    graph = sop.Graph(adjacency)
    topology = build_topology(graph.indptr, graph.indices)
    return topology, adjacency[topology.nodes][:, topology.nodes]


def loaded_fit(topology, link, t, m):
    fit, members = Fit(topology, link, C_MAX, (0,)), np.nonzero(t.T)
    columns, entries = np.zeros(len(m), COLUMN), np.zeros(len(members[0]), ENTRY)
    columns["length"], columns["in_use"], columns["density"] = (t > 0).sum(axis=0), m, 0.7
    entries["node"], entries["t"] = members[1], t.T[members]
    fit.facts["head_start"] = 0
    fit.load(columns, entries)
    return fit


def compare_sweeps(topology, adjacency, link, dense_update, share):
    """Start from blurred neighbourhoods, and compare the two after each column of two sweeps."""
    random, n = np.random.default_rng(0), len(adjacency)
    t = (adjacency + np.eye(n))[:, random.choice(n, 8, replace=False)]
    t *= random.uniform(0.3, 1, t.shape) * (random.random(t.shape) < 0.7)
    m = random.uniform(0.5, 1, 8)
    fit, soft = loaded_fit(topology, link, t, m), 0
    for c in [*range(8), *range(8)]:
        if not t[:, c].any():
            continue
        likely = t[:, c] > 0.5
        may_join = adjacency @ likely >= max(2, int(share * likely.sum()) + 1)
        fit.model.columns["visited"] = 0
        fit.sweep(np.array([c]))
        order = fit.model.near[: fit.facts["n_near"]]
        assert sorted(order) == np.flatnonzero(may_join | (t[:, c] > 0)).tolist()
        dense_update(t, m, c, order)
        t[:, m == 0] = 0
        m[~t.any(axis=0)] = 0
        sets, w = fit.memberships()
        np.testing.assert_allclose(sets.as_matrix(n, w).toarray(), (m * t)[:, m > 0], atol=1e-4)
        soft += (abs(m[c] * t[:, c] - 0.5) < 0.4).sum()
    assert soft  # so more than zeros and ones was compared


@pytest.mark.parametrize("beta", [1, 3, 10])
@pytest.mark.parametrize(("n", "density"), [(15, 0.6), (30, 0.4), (75, 0.6)])
def test_the_sigmoid_sweep_is_barbers(beta, n, density):
    topology, adjacency = laid_out(random_graph(n, density, n))
    linked = adjacency + np.eye(n) > 0

    def update(*state):
        barber_update(linked, beta, *state)

    compare_sweeps(topology, adjacency, SigmoidLink(topology, beta, False), update, 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_the_learned_sweep_follows_its_equations(seed):
    graph = sop.datasets.planted(60, 6, sizes=(8, 12), noise=1, seed=seed)[0]
    topology, adjacency = laid_out(graph.adjacency.toarray())
    weights = np.random.default_rng(seed).integers(5, 9, topology.n_edges) / 8
    confidence = np.zeros((60, 60))
    link = LearnedLink(topology, weights, False)
    confidence[topology.tails, topology.heads] = link.confidences
    confidence += confidence.T
    d = confidence.sum(axis=0)
    background = 0.01 * 60**2 * np.outer(d, d) / d.sum() ** 2 + 1e-30

    def update(*state):
        learned_update(confidence, background, 0.7, *state)

    compare_sweeps(topology, adjacency, link, update, 0.25 * 0.7)


def test_a_column_never_reads_through_its_hub():
    star = np.zeros((1001, 1001), int)
    star[0, 1:] = star[1:, 0] = star[1, 2] = star[2, 1] = 1
    topology, t = laid_out(star)[0], np.zeros((1001, 1))
    t[:2] = 1
    fit = loaded_fit(topology, SigmoidLink(topology, 10, False), t, np.ones(1))
    fit.sweep()
    assert sorted(fit.memberships()[0].members) == [0, 1, 2]
    assert fit.facts["work"] < 500
