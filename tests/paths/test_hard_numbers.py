import json
from pathlib import Path

import pytest

import sparsesop as sop
from tests.paths.hard import SOLVERS, assert_matches, check_seed, graph_of

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["name"])
def test_golden_case(case, solver, monkeypatch):
    if solver == "direct":  # "auto" inverts densely, so let this one use the sparse factor
        monkeypatch.setattr("sparsesop.linalg.matrix.SMALL", 0)
    graph = graph_of(case["n"], case["arcs"], case["directed"])
    model = sop.SumOverPaths(graph, case["theta"], tol=1e-8, solver=solver, local=solver != "auto")
    assert_matches(model, case)


@pytest.mark.parametrize("seed", range(60))
def test_random_hard_graph(seed):
    check_seed(seed)
