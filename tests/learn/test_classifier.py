import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.linalg import aslinearoperator
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

import sparsesop as sop
from experiments import labelled_sets
from sparsesop.cliques.diffusion import DiffusionKernel
from sparsesop.learn import graph_kernel, trials
from sparsesop.learn.kernels import FAMILIES

PATH_AND_ISLAND = sop.Graph.from_edges([0, 1, 2, 4], [1, 2, 3, 5])
EVERY_WAY = [{"kernel": name} for name in FAMILIES] + [{"theta": 1.0}, {"rule": "sum"}]
every_way = pytest.mark.parametrize("settings", EVERY_WAY, ids=str)


@pytest.fixture(scope="module")
def groups():
    """Three planted groups of 40 named nodes."""
    rng = np.random.default_rng(0)
    labels = np.repeat(["a", "b", "c"], 40)
    upper = np.triu(rng.random((120, 120)) < np.where(labels[:, None] == labels, 0.25, 0.02), 1)
    names = [f"n{i}" for i in range(120)]
    return sop.Graph(upper | upper.T, names=names), names, labels


def fit_path(labels, **settings):
    return sop.NodeClassifier(PATH_AND_ISLAND, **settings).fit([0, 3], labels)


@pytest.mark.parametrize("settings", [s for s in EVERY_WAY if "diffusion" not in str(s)], ids=str)
def test_an_island_gets_no_class(settings):
    fitted = fit_path(["x", "y"], **settings)
    assert fitted.predict().tolist() == ["x", "x", "y", "y", "", ""]
    assert fitted.predict_proba([4]).tolist() == [[0.5, 0.5]]
    assert fitted.score([1, 4], ["x", "x"]) == 0.5


@every_way
def test_planted_groups_are_recovered(groups, settings):
    graph, names, labels = groups
    fitted = sop.NodeClassifier(graph, **settings).fit(names[::5], labels[::5])
    assert fitted.score(names, labels) > 0.9
    chances = fitted.predict_proba(names)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (fitted.classes_[chances.argmax(axis=1)] == fitted.predict()).all()
    assert (chances.argmax(axis=1) == fitted.decision_function(names).argmax(axis=1)).all()


@pytest.mark.parametrize(
    ("labels", "unknown", "wanted"),
    [
        (np.array([0, 200], np.uint8), None, [0, 200, -1]),
        ([-1, -2], None, [-1, -2, -3]),
        ([True, False], None, [1, 0, -1]),
        ([0.5, 2.0], None, [0.5, 2.0, -1]),
        (["", "a"], None, ["", "a", "?"]),
        (["a", "b"], "not known", ["a", "b", "not known"]),
        ([1, 2], "?", [1, 2, "?"]),
        (["1", 1], None, ["1", 1, -1]),
        ([2**63, 2**63 + 1], None, [2**63, 2**63 + 1, -1]),
        ([(0, 1), (1, 0)], None, [(0, 1), (1, 0), -1]),
        (pd.Series(["b", "a"], dtype="category"), None, ["b", "a", ""]),
    ],
)
def test_labels_and_unknown_come_back_unchanged(labels, unknown, wanted):
    assert fit_path(labels, unknown=unknown).predict([0, 3, 4]).tolist() == wanted


@pytest.mark.parametrize("settings", [{}, {"theta": 1.0}, {"kernel": "regularised-laplacian"}])
def test_nodes_beyond_the_solvers_accuracy_take_the_nearer_label(settings):
    n = 3000
    graph = sop.Graph.from_edges(np.arange(n - 1), np.arange(1, n))
    found = sop.NodeClassifier(graph, **settings).fit([0, n - 1], ["x", "y"]).predict()
    assert set(found[:1480]) == {"x"}
    assert set(found[1520:]) == {"y"}


def test_direction_limits_the_papers_rule_but_not_the_default():
    graph = sop.Graph.from_edges(list("abbxx"), list("ccdyz"), directed=True)
    known = {"a": 1, "x": 2}
    paper = sop.NodeClassifier(graph, rule="sum", theta=1).fit({"c": 1, "y": 2})
    assert paper.predict(["d", "z"]).tolist() == [-1, -1]
    assert sop.NodeClassifier(graph).fit(known).predict(list("bcdyz")).tolist() == [1, 1, 1, 2, 2]


def test_a_class_with_one_example_is_predicted(groups):
    graph, names, labels = groups
    shown = [*range(0, 80, 8), 100]
    fitted = sop.NodeClassifier(graph).fit([names[i] for i in shown], labels[shown])
    assert fitted.score(names[80:], labels[80:]) > 0.5


@pytest.mark.parametrize(
    "settings", [s for s in EVERY_WAY if s != {"kernel": "diffusion-map"}], ids=str
)
def test_an_isolated_node_keeps_its_label(settings):
    graph = sop.Graph.from_edges([2], [3], names=range(4))
    fitted = sop.NodeClassifier(graph, **settings).fit([0, 1], ["x", "y"])
    assert fitted.predict().tolist() == ["x", "y", "", ""]


@pytest.mark.parametrize("holder", [dict, pd.Series])
def test_labels_may_come_by_node(holder):
    fitted = sop.NodeClassifier(PATH_AND_ISLAND).fit(holder({3: "y", 0: "x"}))
    assert fitted.score(holder({1: "x", 2: "x"})) == 0.5


@pytest.mark.parametrize("decades", [9, 100])
def test_weights_over_many_decades_leave_the_groups_standing(groups, decades):
    graph, _, labels = groups
    weights = np.triu(10 ** np.random.default_rng(1).uniform(-decades, decades, (120, 120)))
    classifier = sop.NodeClassifier(graph.adjacency.toarray() * (weights + weights.T))
    assert classifier.fit(np.arange(0, 120, 2), labels[::2]).score(np.arange(120), labels) > 0.9


@pytest.mark.parametrize("labels", ["xxy", "yyx", "xyxy"])
def test_a_star_on_which_all_shares_are_equal_keeps_its_labels(labels):
    star, leaves = sop.Graph.from_edges([0] * 6, range(1, 7)), range(1, len(labels) + 1)
    blend, share = (sop.NodeClassifier(star, theta=t).fit(leaves, [*labels]) for t in (None, 1))
    assert "".join(blend.predict(leaves)) == "".join(share.predict(leaves)) == labels
    assert "" not in {*blend.predict(), *share.predict()}
    assert len(labels) == 4 or set(share.predict([0, 5, 6])) == {labels[0]}


def test_labelled_nodes_keep_their_labels(groups):
    graph, names, labels = groups
    wrong = np.where(np.arange(120) == 7, "c", labels)
    assert (sop.NodeClassifier(graph).fit(names, wrong).predict() == wrong).all()


def test_the_blend_learns_that_classes_alternate():
    data = labelled_sets.load("two-sided")
    train, test = data.split(0.5, 0)
    fitted = sop.NodeClassifier(data.graph).fit(train, data.labels[train])
    accuracy = fitted.score(test, data.labels[test])
    assert accuracy > 0.7
    assert fitted.predict_proba(test).max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


def test_the_default_beats_the_papers_rule_on_cora(data):
    graph, nodes, labels = cora = labelled_sets.load("cora")
    train, test = cora.split(0.1, 0)
    fits = sop.NodeClassifier(graph), sop.NodeClassifier(graph.to_undirected(), rule="sum", theta=1)
    ours, paper = (
        c.fit(nodes[train], labels[train]).score(nodes[test], labels[test]) for c in fits
    )
    assert ours > max(0.74, paper)


@pytest.mark.parametrize("scale", [1e-150, 1e-6, 1e150])
def test_the_unit_of_the_weights_changes_nothing(groups, scale):
    graph, _, labels = groups
    weights = np.random.default_rng(0).lognormal(size=(120, 120))
    a, shown = graph.adjacency.toarray() * (weights + weights.T), np.arange(0, 120, 5)
    one, other = (sop.NodeClassifier(a * s).fit(shown, labels[shown]) for s in (1, scale))
    assert other.predict_proba() == pytest.approx(one.predict_proba(), abs=1e-3)


def test_neither_order_repeats_nor_batching_matter(groups, monkeypatch):
    graph, names, labels = groups
    wanted = sop.NodeClassifier(graph).fit(names[::4], labels[::4]).predict_proba()
    again = sop.NodeClassifier(graph, n_jobs=2).fit(names[::4][::-1] * 2, [*labels[::4][::-1]] * 2)
    assert (again.predict_proba() == wanted).all()
    tuned = sop.NodeClassifier(graph, theta=[0.1, 5])
    accuracies = tuned.fit(names[::4], labels[::4]).accuracies_
    monkeypatch.setattr(trials, "VALUES_AT_ONCE", 1)
    assert tuned.fit(names[::4], labels[::4]).accuracies_ == accuracies


def test_scikit_learns_tools_work(groups):
    graph, names, labels = groups
    classifier, folds = sop.NodeClassifier(graph), StratifiedKFold(3, shuffle=True, random_state=0)
    assert clone(classifier).graph is graph
    assert cross_val_score(classifier, graph.names, labels, cv=folds).min() > 0.9
    column = pd.DataFrame({"node": names})
    assert cross_val_score(classifier, column, labels == "a", scoring="roc_auc").min() > 0.9
    search = GridSearchCV(classifier, {"theta": [0.2, 1.0]}, scoring="neg_log_loss", cv=folds)
    assert search.fit(names, labels).best_estimator_.settings_["rule"] == "share"


@pytest.mark.parametrize("settings", [{}, {"rule": "sum", "theta": 1.0}])
def test_a_fitted_classifier_pickles(settings):
    fitted = fit_path(["x", "y"], **settings)
    copy = pickle.loads(pickle.dumps(fitted))
    assert (copy.decision_function() == fitted.decision_function()).all()
    assert fitted.decision_function([1, 2]).round(9).tolist() < [0, 0]


def test_cross_validation_picks_the_useful_kernel(groups):
    graph, names, labels = groups
    useful = graph_kernel(graph, "normalised-commute-time")
    noise = np.random.default_rng(0).random((120, 120))
    fitted = sop.NodeClassifier(graph, [noise, useful]).fit(names[::2], labels[::2])
    assert fitted.settings_ == {"rule": "mean", "kernel": 1}
    assert fitted.accuracies_[0] < 0.6 < 0.9 < fitted.accuracies_[1]


def test_a_kernel_may_list_the_nodes_in_its_own_order(groups):
    graph, names, labels = groups
    matrix = DiffusionKernel(graph) @ np.eye(120)
    order = np.random.default_rng(0).permutation(120)
    shuffled = aslinearoperator(matrix[np.ix_(order, order)])
    shuffled.names = [names[i] for i in order]
    fits = [sop.NodeClassifier(graph, k) for k in (DiffusionKernel(graph), shuffled)]
    one, other = (fit.fit(names[::5], labels[::5]).class_scores() for fit in fits)
    assert one == pytest.approx(other, abs=1e-9 * abs(one).max())
    assert fits[0].score(names, labels) > 0.8


@pytest.mark.parametrize(
    ("nodes", "labels", "message"),
    [
        ([0, 9], ["x", "y"], "no node 9"),
        ([0, 3, 0], ["x", "y", "y"], "0 is labelled both 'x' and 'y'"),
        ([0, 3], ["x", "x"], "at least two classes"),
        ([], [], "no labels"),
        ([0, 3], ["x"], "2 nodes but 1 labels"),
        ([0, 3], [1.0, np.nan], "A label is nan"),
        ([0, 3], ["x", None], "A label is None"),
        ([0, 3], pd.array(["x", None], "string"), "A label is <NA>"),
        ([0, 3], [[1], [2]], "one value"),
        ([0, 3], None, "two lists"),
        ({0, 3}, ["x", "y"], "no order"),
        (np.eye(2), ["x", "y"], "flat list"),
    ],
)
def test_bad_labels_are_refused(nodes, labels, message):
    with pytest.raises(sop.InputError, match=message):
        sop.NodeClassifier(PATH_AND_ISLAND).fit(nodes, labels)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "rbf"}, "Choose one of 'sop'"),
        ({"kernel": None}, "LinearOperator|shape"),
        ({"kernel": np.eye(3)}, "a row and a column for each"),
        ({"kernel": np.full((6, 6), np.nan)}, "not finite"),
        ({"kernel": np.eye(6), "theta": 1}, "has no theta"),
        ({"rule": "best"}, "rule is 'best'"),
        ({"kernel": "commute-time", "rule": "blend"}, "needs kernel='sop'"),
        ({"kernel": "netkit", "rule": "sum"}, "its own rule"),
        ({"rule": "blend", "theta": [1, 2]}, "one theta"),
        ({"theta": 0}, "theta is 0"),
        ({"theta": []}, "theta is"),
        ({"alpha": 0.5}, "Its parameter is theta"),
        ({"kernel": "normalised-commute-time", "alpha": 1}, "between 0 and 1"),
        ({"kernel": "diffusion-map", "steps": 1.5}, "whole number"),
        ({"unknown": "x"}, "also a class"),
        ({"folds": 1}, "folds is 1"),
        ({"seed": -1}, "seed is -1"),
        ({"tol": 2}, "tol is 2"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(sop.InputError, match=message):
        fit_path(["x", "y"], **settings)


def test_predicting_before_fitting_is_refused():
    with pytest.raises(NotFittedError, match="Call fit"):
        sop.NodeClassifier(PATH_AND_ISLAND).predict([0])


def test_a_label_for_every_node_of_a_large_graph_is_refused_before_allocating():
    nodes = np.arange(400_000)
    with pytest.raises(sop.BudgetError, match="400,000 classes"):
        sop.NodeClassifier(sop.datasets.lattice(400, 1000)).fit(nodes, nodes)


def test_missing_packages_say_what_to_install():
    code = """
import sys
sys.modules["sklearn"] = sys.modules["matplotlib"] = None
import sparsesop as sop
sop.embed
for name in ("NodeClassifier", "plot"):
    try:
        getattr(sop, name)
    except sop.MissingPackageError as error:
        print(error)
"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert '".[learn]"' in said
    assert '".[plot]"' in said
