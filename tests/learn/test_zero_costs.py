"""Arcs that cost nothing, which become endless cycles once they lose their direction."""

import numpy as np
import pytest

import sparsesop as sop

# Beside the path 0 -> 1 -> 2 -> 3 and the isolated node 8: (source, target, cost).
FREE = {
    "dead end": [(4, 5, 0), (5, 6, 0), (6, 7, 0)],
    "cycle": [(4, 5, 0), (5, 6, 0), (6, 4, 0)],
    "free one way": [(4, 5, 0), (5, 4, 1), (5, 6, 0), (6, 7, 0)],
    "loops": [(4, 4, 0), (4, 5, 0), (6, 7, 0), (7, 7, 0)],
}
FINITE = ("dead end", "free one way")  # where the directed sum over paths converges
by_paths = pytest.mark.parametrize("settings", [{}, {"theta": 1.0}, {"theta": [1, 0.1]}], ids=str)


def graph_with(kind, directed=True):
    arcs = zip((0, 1, 1), (1, 2, 1), (2, 3, 1), *FREE[kind], strict=True)
    return sop.Graph.from_edges(*arcs, weights="cost", directed=directed, names=range(9))


@by_paths
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("kind", FREE)
def test_a_component_that_costs_nothing_is_labelled_like_any_other(kind, directed, settings):
    classifier = sop.NodeClassifier(graph_with(kind, directed), "sop", "?", reference="uniform")
    classifier.set_params(**settings)
    assert "".join(classifier.fit([0, 3], list("xy")).predict()) == "xxyy?????"
    wanted = "yyyx?" if kind == "cycle" else "yyxx?"
    assert "".join(classifier.fit([0, 3, 4, 7], list("xyyx")).predict()[4:]) == wanted


@by_paths
@pytest.mark.parametrize("affinities", [False, True])
def test_a_long_path_may_cost_nothing(affinities, settings):
    arcs = sop.Graph.from_edges(np.arange(299), np.arange(1, 300), directed=True).adjacency
    graph = sop.Graph(arcs if affinities else None, costs=0 * arcs)
    reference = "natural" if affinities else "uniform"
    fitted = sop.NodeClassifier(graph, reference=reference, **settings).fit([0, 299], [1, 2])
    assert fitted.predict([*range(12), *range(288, 300)]).tolist() == [1] * 12 + [2] * 12
    assert fitted.predict().min() == 1


@pytest.mark.parametrize("settings", [{}, {"kernel": "commute-time"}], ids=str)
def test_the_natural_walk_counts_the_users_own_free_arcs(settings):
    with pytest.raises(sop.InputError, match=r"4 to 5 costs 0 \(as do 2 more\).*'uniform'"):
        sop.NodeClassifier(graph_with("dead end"), **settings).fit([0, 3], [1, 2])


@pytest.mark.parametrize("kind", FREE)
def test_what_needs_the_directed_model_works_wherever_that_exists(kind):
    paper = sop.NodeClassifier(graph_with(kind), rule="sum", reference="uniform")
    if kind not in FINITE:
        with pytest.raises(sop.InputError, match="for ever at no cost"):
            paper.fit([0, 3], [1, 2])
        with pytest.raises(sop.InputError, match="for ever at no cost"):
            sop.embed(sop.SumOverPaths(paper.graph, reference="uniform"))
        return
    assert paper.fit([0, 3], [1, 2]).predict([0, 3, 5, 8]).tolist() == [1, 2, -1, -1]
    model = sop.SumOverPaths(paper.graph, reference="uniform")
    assert np.isfinite(sop.embed(model, method="kernel")).all()
    x = sop.embed(model)
    assert np.linalg.norm(x[5] - x[6]) < np.linalg.norm(x[5] - x[[0, 1, 2, 3, 8]], axis=1).min()
