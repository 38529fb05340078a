"""CliqueCovariance as scikit-learn and pandas users meet it, bad input included."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import sparsesop as sop
from sparsesop.cliques.covariance import CliqueCovariance, likelihood, random_covariance

GRAPH = sop.Graph.from_edges(list("abcda"), list("bcdae"))


@pytest.fixture
def frame():
    return pd.DataFrame(random_covariance(GRAPH).sample(60) + 2, columns=list("abcde"))


def fitted(samples, graph=GRAPH, **options):
    return CliqueCovariance(graph, **options).fit(samples).covariance_.toarray()


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, pd.DataFrame.convert_dtypes])
def test_columns_are_matched_by_name(frame, convert):
    shuffled = convert(frame[list("daecb")])
    model = CliqueCovariance(GRAPH).fit(shuffled)
    np.testing.assert_allclose(model.covariance_.toarray(), fitted(frame.to_numpy()), rtol=1e-6)
    assert model.score(shuffled) == pytest.approx(model.score(frame.to_numpy()))
    np.testing.assert_allclose(model.location_, frame.mean())


def test_a_covariance_frame_is_matched_on_both_axes(frame):
    covariance = frame.cov(ddof=0).loc[list("ebadc"), list("daecb")]
    model = CliqueCovariance(GRAPH).fit_covariance(covariance, 60)
    np.testing.assert_allclose(model.covariance_.toarray(), fitted(frame), rtol=1e-4)


def test_a_header_of_digits_names_integer_nodes(frame):
    path = nx.path_graph(5)
    text = frame.set_axis(list("01234"), axis=1)[list("30412")]
    np.testing.assert_allclose(fitted(text, path), fitted(frame.to_numpy(), path), rtol=1e-6)


def test_grid_search_and_the_callers_array(frame):
    samples = frame.to_numpy()
    kept = samples.copy()
    search = GridSearchCV(CliqueCovariance(GRAPH), {"shrinkage": [0.05, 1.0]}, cv=3).fit(samples)
    assert search.best_params_ == {"shrinkage": 0.05}
    assert np.array_equal(samples, kept)


@pytest.mark.parametrize("cover", [False, True])
def test_saved_and_pickled_estimators_answer_alike(frame, tmp_path, cover):
    model = CliqueCovariance(sop.clique_cover(GRAPH) if cover else GRAPH, max_iter=300).fit(frame)
    score = model.score(frame)
    model.save(tmp_path / "model")
    for copy in (sop.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.shrinkage, copy.max_iter, copy.shrinkage_) == ("auto", 300, model.shrinkage_)
        assert np.array_equal(copy.sample(2), model.sample(2))
        assert copy.score(frame) == score
        assert copy.fit(frame).score(frame) == score


def test_draws_solves_and_distances_agree(frame):
    model = CliqueCovariance(GRAPH).fit(frame)
    draws = model.sample(5000)
    assert draws.mean(axis=0) == pytest.approx(model.location_, abs=0.15)
    deviation = draws[0] - model.location_
    assert model.mahalanobis(draws)[0] == pytest.approx(deviation @ model.solve(deviation))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.assign(c=f.c.where(f.index != 3))[list("edbac")], "1 cell .* at 'c'"),
        (lambda f: f.assign(b=np.inf, d=np.nan), "at 'b', 'd'"),
        (lambda f: f.assign(c=f.c.where(f.index != 3)).convert_dtypes(), "at 'c'"),
        (lambda f: np.ma.masked_equal(f.to_numpy(), f.e[0]), "at 'e'"),
        (lambda f: f.assign(d=0.1), "constant: 'd'"),
        (lambda f: f.assign(d=[0.3, 0.1 + 0.2] * 30), "constant: 'd'"),
        (lambda f: f.assign(d="high"), "not numbers, at 'd'"),
        (lambda f: f.assign(a=f.a * 1e200), "at 'a'.*Rescale"),
        (lambda f: f.rename(columns={"a": "A"}), "graph: 'A'. Nodes without a column: 'a'"),
        (lambda f: f.assign(time=1), "Not in the graph: 'time'"),
        (lambda f: f[list("abcdea")], "Repeated: 'a'"),
        (lambda f: pd.DataFrame(f.to_numpy()), "Not in the graph: 0, 1"),
        (lambda f: f.to_numpy().T, r"\(5, 60\).*5 nodes.*transpose"),
        (lambda f: f.to_numpy() * 1j, "complex"),
        (lambda f: [[1, 2, 3, 4, 5], [1]], "differ in length"),
        (lambda f: f[:1], "from 1 sample"),
    ],
)
def test_bad_samples_are_named(frame, spoil, message):
    with pytest.raises(sop.InputError, match=message):
        CliqueCovariance(GRAPH).fit(spoil(frame))


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        (([0], [1]), 0.5, r"not symmetric at \('a', 'b'\)"),
        (([0, 1], [1, 0]), 1.5, "not positive semidefinite"),
        (([2], [2]), 0.0, "constant: 'c'"),
        (([2], [2]), -1.0, "negative at 'c'"),
        (([2], [2]), np.nan, "NaN"),
    ],
)
def test_bad_covariances_are_named(cells, value, message):
    covariance = np.eye(5)
    covariance[cells] = value
    with pytest.raises(sop.InputError, match=message):
        CliqueCovariance(GRAPH).fit_covariance(covariance, 60)


@pytest.mark.parametrize(
    "options",
    [{"shrinkage": value} for value in (-0.1, 2, np.nan, "lw", None, True)]
    + [{"tol": 0}, {"tol": True}, {"max_iter": 0}, {"assume_centered": "no"}],
)
def test_bad_parameters_are_named(frame, options):
    with pytest.raises(sop.InputError, match=next(iter(options))):
        fitted(frame, **options)


def test_plain_likelihood_needs_more_samples_than_the_largest_component(frame):
    with pytest.raises(sop.InputError, match=r"5 samples are too few.* 5 nodes"):
        fitted(frame[:5], shrinkage=0)
    with pytest.raises(sop.InputError, match="5 samples are too few"):
        CliqueCovariance(GRAPH, shrinkage=0).fit_covariance(frame.cov(), 5)
    pairs = sop.CliqueMatrix.from_sets([list("ab"), list("cd"), ["e"]])
    assert fitted(frame[:3], pairs, shrinkage=0)[0, 1] == pytest.approx(frame[:3].cov(ddof=0).a.b)


@pytest.mark.parametrize("graph", [GRAPH, sop.Graph.from_edges(list("abcd"), list("bcde"))])
def test_collinear_columns_raise_unless_shrunk(frame, graph):
    frame["b"] = 2 * frame.a
    with pytest.raises(sop.ConvergenceError, match="'a', 'b' are collinear"):
        fitted(frame, graph, shrinkage=0)
    assert np.linalg.eigvalsh(fitted(frame, graph))[0] > 0


def test_a_fit_that_does_not_converge_raises_and_leaves_no_result(frame):
    model = CliqueCovariance(GRAPH, max_iter=2)
    with pytest.raises(sop.ConvergenceError, match=r"after 2 steps.*max_iter"):
        model.fit(frame)
    with pytest.raises(NotFittedError, match="Call fit"):
        model.score(frame)


def test_a_tolerance_below_rounding_is_given_up_early(frame):
    with pytest.raises(sop.ConvergenceError, match=r"after \d{1,3} steps.*Raise tol"):
        fitted(frame, tol=1e-60)


def test_directed_and_intractable_graphs_are_refused(frame, monkeypatch):
    with pytest.raises(sop.InputError, match="undirected"):
        fitted(frame.to_numpy(), nx.path_graph(5, nx.DiGraph))
    monkeypatch.setattr(likelihood, "MOST_FLOPS", 10)
    with pytest.raises(sop.BudgetError, match="no small separators"):
        fitted(frame)


def test_progress_ends_at_its_total(frame):
    calls = []
    CliqueCovariance(GRAPH).fit(frame, progress=lambda *call: calls.append(call))
    assert calls[0][1] < calls[-1][1] == calls[-1][2]
