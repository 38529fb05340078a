import json
from pathlib import Path

import pytest

import sparsesop as sop
from tests.paths.hard import SOLVERS, assert_matches, check_seed, graph_of

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["name"])
def test_golden_case(case, solver):
    graph = graph_of(case["n"], case["arcs"], case["directed"])
    assert_matches(sop.SumOverPaths(graph, case["theta"], tol=1e-8, solver=solver), case)


@pytest.mark.parametrize("seed", range(60))
def test_random_hard_graph(seed):
    check_seed(seed)
