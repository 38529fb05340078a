"""Random covariances, draws, solves and densities."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import sparsesop as sop
from sparsesop.cliques.covariance import random_covariance

KARATE = nx.karate_club_graph()


@pytest.fixture(scope="module")
def gaussian():
    return random_covariance(KARATE, noise=0.3)


def test_a_random_covariance_has_exactly_the_graphs_zeros(gaussian):
    covariance = gaussian.covariance.toarray()
    assert np.array_equal(covariance != 0, nx.to_numpy_array(KARATE) + np.eye(34) != 0)
    assert np.array_equal(covariance, covariance.T)
    assert np.linalg.eigvalsh(covariance)[0] >= 0.3 - 1e-12


def test_draws_have_that_covariance(gaussian):
    count, covariance = 40_000, gaussian.covariance.toarray()
    scales = np.sqrt(covariance.diagonal())
    errors = (np.cov(gaussian.sample(count).T) - covariance) / np.outer(scales, scales)
    assert np.abs(errors).max() < 6 / np.sqrt(count)


def test_seeds_repeat_and_generators_advance(gaussian):
    assert np.array_equal(gaussian.sample(3, 1), gaussian.sample(5, 1)[:3])
    random = np.random.default_rng(0)
    assert not np.array_equal(gaussian.sample(1, random), gaussian.sample(1, random))
    assert gaussian.sample(0).shape == (0, 34)
    assert (random_covariance(KARATE, noise=0.3, seed=1).factor != gaussian.factor).nnz


def test_one_huge_clique_is_sampled_without_its_pairs():
    cliques = sop.CliqueMatrix(np.ones((300_000, 1)))
    huge = random_covariance(cliques)
    assert huge.sample(2).shape == (2, 300_000)
    with pytest.raises(sop.BudgetError, match="factor"):
        _ = huge.covariance


@pytest.mark.parametrize("shape", [(34,), (34, 0), (34, 1), (34, 3), (34, 37)])
def test_solves_match_dense_ones(gaussian, shape):
    rhs = np.random.default_rng(0).normal(size=shape)
    kept, expected = rhs.copy(), np.linalg.solve(gaussian.covariance.toarray(), rhs)
    np.testing.assert_allclose(gaussian.solve(rhs), expected, atol=1e-11)
    assert np.array_equal(rhs, kept)


def test_pandas_right_hand_sides_keep_their_labels(gaussian):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(34, 2)), columns=["x", "y"])
    shuffled = frame.sample(frac=1, random_state=0)
    expected = pd.DataFrame(gaussian.solve(frame.to_numpy()), columns=["x", "y"]).loc[
        shuffled.index
    ]
    pd.testing.assert_frame_equal(gaussian.solve(shuffled), expected)
    pd.testing.assert_series_equal(gaussian.solve(shuffled["x"]), expected["x"])


def test_densities_match_scipy(gaussian):
    samples = gaussian.sample(20)
    expected = multivariate_normal(cov=gaussian.covariance.toarray()).logpdf(samples)
    np.testing.assert_allclose(gaussian.log_density(samples), expected)


@pytest.mark.parametrize(
    "options", [{"noise": 0}, {"noise": np.nan}, {"noise": True}, {"seed": -1}, {"seed": "x"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(sop.InputError, match=next(iter(options))):
        random_covariance(KARATE, **options)


@pytest.mark.parametrize("rhs", [np.ones(33), np.ones((2, 34)), 1.0, np.full(34, np.nan)])
def test_bad_right_hand_sides_are_refused(gaussian, rhs):
    with pytest.raises(sop.InputError, match="right-hand side"):
        gaussian.solve(rhs)


def test_only_the_estimator_needs_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None\n"
        "import sparsesop.cliques.covariance as covariance, sparsesop.cliques.diffusion\n"
        "covariance.CliqueCovariance"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "MissingPackageError: CliqueCovariance needs" in done.stderr
