"""Small graphs that are hard for float64, checked against arbitrary precision.

Run ``python -m tests.paths.hard FIRST STOP`` to check a range of seeds.
"""

import logging
import sys

import numpy as np

import sparsesop as sop
from tests.paths import oracle
from tests.paths.dense import assert_all_lists, assert_covariance

SOLVERS = ("auto", "iterative", "direct", "multigrid")


def graph_of(n, arcs, directed):
    sources, targets, costs = zip(*arcs, strict=True)
    options = {"weights": "cost", "directed": directed, "names": range(n)}
    return sop.Graph.from_edges(sources, targets, costs, **options)


def hard_case(seed):
    """Return n, arcs, directed and theta, with sinks, loops, components and wild scales."""
    rng = np.random.default_rng(seed)
    n, directed = int(rng.integers(1, 10)), bool(rng.integers(2))
    pairs = rng.integers(n, size=(rng.integers(1, 3 * n + 1), 2))
    if rng.random() < 0.15:
        pairs[rng.random(len(pairs)) < 0.7, 1] = 0
    pairs = np.unique(pairs if directed else np.sort(pairs), axis=0)
    costs = 10 ** (rng.choice([0, 0.5, 3, 6]) * rng.uniform(-0.5, 0.5, len(pairs)))
    arcs = [(int(i), int(j), float(cost)) for (i, j), cost in zip(pairs, costs, strict=True)]
    return n, arcs, directed, float(10 ** rng.uniform(-6, 3))


def assert_matches(model, exact):
    """Check every node statistic against a mapping of exact values."""
    tol = model.settings.tol
    covariance, correlation = np.array(exact["covariance"]), np.array(exact["correlation"])
    variances = np.diag(covariance)
    for name in ("log_partition", "entropy"):
        assert abs(getattr(model, name) - exact[name]) <= tol * max(1, abs(exact[name]))
    assert abs(model.expected_cost - exact["expected_cost"]) <= tol * exact["expected_cost"]
    np.testing.assert_allclose(model.betweenness(), exact["betweenness"], rtol=tol, atol=1e-300)
    np.testing.assert_allclose(model.variance(), variances, rtol=tol, atol=1e-300)
    assert_covariance(model.covariance(), covariance, variances, variances, tol)
    np.testing.assert_allclose(model.correlation(), correlation, rtol=0, atol=tol)
    identity = np.eye(len(variances))
    assert_covariance(
        model.operator("covariance") @ identity, covariance, variances, variances, tol
    )
    np.testing.assert_allclose(model.operator() @ identity, correlation, rtol=0, atol=tol)
    assert_all_lists(model, correlation, 2, "correlation", floor=1e-13 * tol)
    assert_all_lists(model, covariance, 2, "covariance")


def check_seed(seed):
    n, arcs, directed, theta = hard_case(seed)
    exact = vars(oracle.reference(n, arcs, theta, directed=directed))
    options = {
        "tol": (1e-3, 1e-6, 1e-8)[seed % 3],
        "solver": SOLVERS[seed % 4],
        "local": seed % 5 > 0,
    }
    assert_matches(sop.SumOverPaths(graph_of(n, arcs, directed), theta, **options), exact)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            check_seed(seed)
        except sop.SparseSopError as error:
            logging.warning("seed %d was refused: %s", seed, error)
        except ArithmeticError as error:
            logging.warning("seed %d is beyond the oracle: %s", seed, error)
