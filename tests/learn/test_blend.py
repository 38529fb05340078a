"""The blend's views and regression, against their dense definitions."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import sparsesop as sop
from sparsesop.learn import regression, views
from sparsesop.learn.affinities import Affinities
from sparsesop.learn.trials import Trials
from tests.learn import dense_kernels as dense


def unit(x, power=1.0):
    return x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-12) ** power


def centred_shares(mass):
    heard = mass.sum(axis=1) > 0
    shares = dense.walk(mass)
    return (shares - shares[heard].mean(axis=0)) * heard[:, None]


def dense_views(a, costs, theta, y):
    light, step = 1 / np.maximum(a.sum(axis=1, keepdims=True), 1e-9), dense.walk(a > 0)
    walks = (dense.walk(a) * np.exp(-t * costs) for t in (theta, theta / 20))
    masses = [np.linalg.solve(np.eye(len(a)) - w, w @ (light**0.75 * y)) for w in walks]
    one = step @ (np.sqrt(step.max(axis=1, keepdims=True)) * y)
    found = [centred_shares(mass * (mass > 1e-12)) for mass in (*masses, one, step @ one)]
    vote = far = found[1]
    for _ in range(3):
        guesses = np.where(y.any(axis=1)[:, None], y, softmax(3 * (unit(far) + unit(vote)), axis=1))
        vote = centred_shares(a @ (np.sqrt(light) * guesses))
    return [unit(x, 0.5) / np.linalg.norm(x, axis=1).mean() ** 0.5 for x in (*found, vote)]


@pytest.mark.parametrize("n_classes", [2, 5, 16, 19])
@pytest.mark.parametrize("kind", ["unweighted", "natural", "uniform"])
def test_the_views_equal_the_dense_ones(kind, n_classes, monkeypatch):
    monkeypatch.setattr(views, "LOOSEST", 1e-20)
    a = dense.random_affinities(n_classes, directed=False, n=60, density=0.04)
    a = np.sign(a) if kind == "unweighted" else a
    affinities = Affinities(sop.Graph(a), "uniform" if kind == "uniform" else "natural")
    rank, seeing = affinities.numbering.rank, views.Views(affinities, 0.8, n_classes)
    nodes = np.random.default_rng(0).permutation(57)[:40]
    trials = Trials.of(60, nodes, np.arange(40) % n_classes).folds(8, 0)
    costs, a = 1 / np.where(a > 0, a, 1), np.sign(a) if kind == "uniform" else a
    for batch in trials.batches(seeing.per_batch):
        seen = seeing.of(batch.renumbered(rank))
        for t, y in enumerate(batch.indicator().swapaxes(0, 1)):
            rows = seen.rows[:, rank, t, :n_classes]
            wanted = np.array(dense_views(a, costs, 0.8, y))
            assert rows * seen.scales[:, t, None, None] == pytest.approx(wanted, abs=2e-3)
            assert (seen.heard[rank, t] == wanted[1].any(axis=1)).all()


def test_the_regression_finds_the_most_probable_model():
    rng = np.random.default_rng(0)
    codes, log_degree = rng.integers(3, size=300), rng.normal(size=300)
    rows = rng.normal(size=(5, 3, 300)) + 0.4 * (np.arange(3)[:, None] == codes)
    log_prior, usual = np.log([0.2, 0.3, 0.5]), np.array(list(regression.USUAL_WEIGHTS.values()))
    traits = np.vstack([np.ones(300), log_degree, rows[0]])

    def logs(weights, table):
        weighed = np.tensordot(weights[:5], rows, 1) + weights[5] * log_prior[:, None]
        return log_softmax(weighed + table.T @ traits, axis=0)

    def logs_at(x):
        table = np.array([0.55] + [0.35] * 4)[:, None] * x[7:].reshape(5, 3)
        return logs(usual + 0.45 * (x[:6] + x[6] * np.append(usual[:5], 0)), table)

    best = minimize(lambda x: x @ x / 2 - logs_at(x)[codes, range(300)].sum() * 6 / 7, np.zeros(22))
    found = logs(*regression.regress(rows, log_degree, codes, log_prior))
    assert np.exp(found) == pytest.approx(np.exp(logs_at(best.x)), abs=0.02)


@pytest.mark.parametrize("n_classes", [9, 20, 70])
def test_many_classes_are_told_apart(n_classes):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(n_classes), 12)
    chances = np.where(labels[:, None] == labels, 0.7, 1 / len(labels))
    upper, nodes = np.triu(rng.random(chances.shape) < chances, 1), np.arange(len(labels))
    fitted = sop.NodeClassifier(upper | upper.T).fit(nodes[::3], labels[::3])
    assert fitted.score(nodes, labels) > 0.97
