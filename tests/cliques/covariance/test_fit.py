"""Fits against dense references and published values."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import triu

import sparsesop as sop
from sparsesop.cliques.covariance import CliqueCovariance, random_covariance
from tests.cliques.covariance.dense import conditional_fitting, log_likelihood

SUN = nx.Graph([(0, 1), (1, 2), (0, 2), (3, 0), (3, 1), (4, 1), (4, 2), (5, 0), (5, 2)])
CHORDAL = {
    "3-sun": SUN,
    "complete": nx.complete_graph(7),
    "path": nx.path_graph(12),
    "star": nx.star_graph(15),
    "band": nx.power(nx.path_graph(30), 4),
    "forest": nx.disjoint_union_all([SUN, nx.empty_graph(2), nx.balanced_tree(2, 3)]),
    "no edges": nx.empty_graph(3),
    "one node": nx.empty_graph(1),
    "filled": nx.complete_to_chordal_graph(nx.gnm_random_graph(20, 30, seed=1))[0],
}


def mixed_samples(n, count, seed=0):
    """Draw samples whose own covariance has no zeros, in assorted units."""
    random = np.random.default_rng(seed)
    mixing = np.eye(n) + random.normal(size=(n, n)) / np.sqrt(n)
    return (random.normal(size=(count, n)) @ mixing + 3) * random.lognormal(size=n)


def scatter_of(samples):
    return np.atleast_2d(np.cov(samples.T, bias=True))


def test_stress_data_of_cox_and_wermuth():
    correlation = np.array(
        [[1, -0.2, 0.46, 0.01], [-0.2, 1, 0, 0.47], [0.46, 0, 1, -0.15], [0.01, 0.47, -0.15, 1]]
    )
    graph = sop.Graph.from_edges([0, 0, 1, 2], [1, 2, 3, 3])
    model = CliqueCovariance(graph, shrinkage=0).fit_covariance(correlation, 72)
    fitted = model.covariance_.toarray()
    lost = log_likelihood(correlation, correlation) - log_likelihood(fitted, correlation)
    assert 2 * 72 * lost == pytest.approx(0.00767567, abs=1e-7)
    expected = [-0.2038, 0.4611, 0.4718, -0.1537]
    assert fitted[[0, 0, 1, 2], [1, 2, 3, 3]] == pytest.approx(expected, abs=1e-4)
    assert fitted[0, 3] == fitted[1, 2] == 0
    assert not model.chordal_


@pytest.mark.parametrize("name", CHORDAL)
def test_chordal_graphs_reach_the_maximum(name):
    graph = CHORDAL[name]
    adjacency, samples = nx.to_numpy_array(graph), mixed_samples(len(graph), 200)
    model = CliqueCovariance(adjacency + np.eye(len(graph)), shrinkage=0).fit(samples)
    best = conditional_fitting(adjacency, scatter_of(samples))
    assert model.chordal_
    assert model.score(samples) == pytest.approx(
        log_likelihood(best, scatter_of(samples)), abs=1e-9
    )
    assert np.array_equal(model.covariance_.toarray() != 0, adjacency + np.eye(len(graph)) != 0)
    assert model.factor_.shape == adjacency.shape


def test_a_cover_of_the_sun_is_completed_by_its_middle_triangle():
    cover, truth = sop.clique_cover(SUN), np.eye(6)
    truth[:3, :3] += 9
    truth[nx.to_numpy_array(SUN) > 0] += 0.1
    assert cover.n_cliques == 3
    model = CliqueCovariance(cover, shrinkage=0).fit_covariance(truth, 50)
    np.testing.assert_allclose(model.covariance_.toarray(), truth, atol=1e-6)


@pytest.mark.parametrize("cover", [False, True])
def test_other_graphs_recover_a_covariance_in_reach(cover):
    graph = nx.karate_club_graph()
    truth = random_covariance(graph).covariance.toarray()
    model = CliqueCovariance(sop.clique_cover(graph) if cover else graph, shrinkage=0)
    fitted = model.fit_covariance(truth, 100).covariance_.toarray()
    assert log_likelihood(fitted, truth) == pytest.approx(log_likelihood(truth, truth), abs=1e-6)
    assert np.array_equal(fitted != 0, truth != 0)
    np.testing.assert_allclose((model.factor_ @ model.factor_.T).toarray(), fitted)


def test_a_frustrated_cycle_is_out_of_reach():
    truth = np.eye(4) + 0.6 * nx.to_numpy_array(nx.cycle_graph(4))
    truth[0, 3] = truth[3, 0] = -0.6
    model = CliqueCovariance(nx.cycle_graph(4), shrinkage=0).fit_covariance(truth, 100)
    lost = log_likelihood(truth, truth) - log_likelihood(model.covariance_.toarray(), truth)
    assert 2 * lost == pytest.approx(0.27, abs=0.01)


def test_nearly_collinear_variables_converge():
    graph = nx.complete_graph(10)
    samples = random_covariance(graph, noise=1e-7).sample(30)
    model = CliqueCovariance(graph, shrinkage=0).fit(samples)
    scatter = scatter_of(samples)
    assert model.score(samples) == pytest.approx(log_likelihood(scatter, scatter), abs=1e-5)


@pytest.mark.parametrize(("n", "count"), [(20, 8), (20, 100), (150, 20)])
def test_shrinkage_fits_the_shrunk_sample_covariance(n, count):
    graph, samples = nx.path_graph(n), mixed_samples(n, count)
    scatter = scatter_of(samples)
    shrunk = 0.7 * scatter + 0.3 * np.diag(scatter.diagonal())
    best = log_likelihood(conditional_fitting(nx.to_numpy_array(graph), shrunk), shrunk)
    fitted = CliqueCovariance(graph, shrinkage=0.3).fit(samples).covariance_.toarray()
    assert log_likelihood(fitted, shrunk) == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize(("count", "dtype"), [(10, float), (300, float), (10, np.float32)])
def test_samples_and_their_covariance_give_one_fit(count, dtype):
    graph = sop.datasets.lattice(12)
    samples = random_covariance(graph).sample(count)
    direct = CliqueCovariance(graph).fit(samples)
    summary = CliqueCovariance(graph).fit_covariance(scatter_of(samples).astype(dtype), count)
    assert summary.shrinkage_ == pytest.approx(direct.shrinkage_, rel=1e-4)
    assert abs(summary.covariance_ - direct.covariance_).max() < 1e-2


def test_units_and_offsets_change_nothing_else():
    samples, units = mixed_samples(6, 40), 10.0 ** np.array([-100, -9, 0, 3, 9, 100])
    plain, scaled = CliqueCovariance(SUN).fit(samples), CliqueCovariance(SUN)
    scaled.fit((samples + 1e4) * units)
    restored = scaled.covariance_.toarray() / np.outer(units, units)
    np.testing.assert_allclose(restored, plain.covariance_.toarray(), rtol=1e-5)
    expected = plain.score(samples) - np.log(units).sum()
    assert scaled.score((samples + 1e4) * units) == pytest.approx(expected)


def test_a_known_mean_is_not_estimated():
    samples = mixed_samples(4, 4)
    model = CliqueCovariance(nx.complete_graph(4), shrinkage=0, assume_centered=True).fit(samples)
    np.testing.assert_allclose(model.covariance_.toarray(), samples.T @ samples / 4, rtol=1e-5)
    assert not model.location_.any()


@pytest.mark.parametrize("count", [2, 5, 20])
def test_the_default_works_with_very_few_samples(count):
    graph = sop.datasets.lattice(15)
    model = CliqueCovariance(graph).fit(random_covariance(graph).sample(count))
    assert np.linalg.eigvalsh(model.covariance_.toarray())[0] > 0
    assert 0 < model.shrinkage_ <= 1


def test_a_large_mesh_beats_masking_and_stays_sparse():
    graph = sop.datasets.lattice(60)
    truth = random_covariance(graph)
    samples = truth.sample(48)
    CliqueCovariance(nx.cycle_graph(4)).fit(samples[:, :4])  # compiling is not to be traced
    tracemalloc.start()
    model = CliqueCovariance(graph).fit(samples)
    model.score(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * graph.n_nodes**2 / 4
    pairs, centred = triu(truth.covariance), samples - samples.mean(axis=0)
    masked = (centred[:, pairs.row] * centred[:, pairs.col]).mean(axis=0)
    fitted = model.covariance_[pairs.row, pairs.col]
    assert np.linalg.norm(fitted - pairs.data) < np.linalg.norm(masked - pairs.data)


def test_a_clique_matrix_may_leave_nodes_out_and_repeat_columns():
    sets = [["a", "b"], ["b", "c"], ["c", "d"], ["d", "a"], ["a", "b"], []]
    cliques = sop.CliqueMatrix.from_sets(sets, names=list("abcde"))
    samples = mixed_samples(5, 100)
    fitted = CliqueCovariance(cliques).fit(samples).covariance_.toarray()
    expected = CliqueCovariance(cliques.to_graph()).fit(samples).covariance_.toarray()
    np.testing.assert_allclose(fitted, expected, rtol=1e-3)
    assert fitted[4, 4] == pytest.approx(samples[:, 4].var())
