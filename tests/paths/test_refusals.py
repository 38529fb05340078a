import numpy as np
import pytest

import sparsesop as sop

PATH = sop.Graph.from_edges(["ash", "beech"], ["beech", "cedar"])


def with_costs(sources, targets, costs):
    return sop.Graph.from_edges(list(sources), list(targets), costs, weights="cost", directed=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"theta": theta}, "theta is") for theta in (0, -1, np.nan, np.inf, "1", True)],
        ({"theta": 1, "entropy": 1}, "only one"),
        ({"entropy": np.nan}, "finite"),
        ({"tol": 0}, "between 0 and 1"),
        ({"tol": 1e-17}, "float64 cannot reach"),
        ({"reference": "lazy"}, "'natural', 'uniform'"),
        ({"solver": "lu"}, "'direct'"),
        ({"local": "yes"}, "local is"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"time_budget": 0}, "time_budget"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(sop.InputError, match=message):
        sop.SumOverPaths(PATH, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.most_similar("beach"), "beech"),
        (lambda model: model.most_similar("ash", 0), "k is 0"),
        (lambda model: model.most_similar("ash", 2.5), "k is 2.5"),
        (lambda model: model.most_similar("ash", measure="z"), "measure"),
        (lambda model: model.correlation(["oak"]), "oak"),
        (lambda model: model.z_rows("ash"), "list"),
        (lambda model: model.kneighbors_graph(mode="near"), "mode"),
        (lambda model: model.kneighbors_graph(mode="distance", measure="covariance"), "corr"),
        (lambda model: model.arc_covariance([("ash", "cedar")]), "No arc leads"),
        (lambda model: model.arc_covariance(("ash", "beech")), "pairs"),
        (lambda model: model.operator("laplacian"), "measure"),
        (lambda model: model.operator() @ np.array([1, np.nan, 0]), "NaN"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(sop.InputError, match=message):
        call(sop.SumOverPaths(PATH))


def test_zero_cost_names_the_arc_and_the_uniform_walk():
    with pytest.raises(sop.InputError, match=r"from 'b' to 'c' costs 0.*reference='uniform'"):
        sop.SumOverPaths(with_costs("ab", "bc", [1, 0]))


def test_closed_class_that_costs_nothing():
    with pytest.raises(sop.InputError, match=r"'b', 'c'.*diverges"):
        sop.SumOverPaths(with_costs("abc", "bcb", [1, 0, 0]), reference="uniform")


@pytest.mark.parametrize("entropy", [-0.1, 1.2])
def test_entropy_out_of_reach_quotes_the_interval(entropy):
    # The cheapest arc has chance 1, and three paths of chance 1 remain as theta falls to 0.
    with pytest.raises(sop.InputError, match=r"between 0 .* and 1\.09861"):
        sop.SumOverPaths(with_costs("ab", "bc", [1, 2]), entropy=entropy)


def test_entropy_with_zero_costs_has_their_paths_as_its_limit():
    with pytest.raises(sop.InputError, match=r"between 1\.09861 .* and inf"):
        sop.SumOverPaths(with_costs("abc", "bca", [0, 0, 1]), entropy=1, reference="uniform")


def test_long_work_is_refused_with_the_cheaper_ways():
    model = sop.SumOverPaths(sop.datasets.social(3000), 0.1, solver="iterative").prepare()
    with pytest.raises(sop.BudgetError, match=r"others=.*covariance.*tol.*time_budget"):
        model.with_options(time_budget=0.03).correlation([0])


def test_factor_that_would_not_fit(monkeypatch):
    monkeypatch.setattr("sparsesop.linalg.choice.available_bytes", lambda: 100_000)
    model = sop.SumOverPaths(sop.datasets.social(3000), 0.001, solver="direct")
    with pytest.raises(sop.BudgetError, match="solver='iterative'"):
        model.z_rows([0])
    automatic = model.with_options(solver="auto")
    assert automatic.choose_solver(3000).solver == "iterative"


@pytest.mark.parametrize(("solver", "remedy"), [("iterative", "'direct'"), ("auto", "smallest")])
def test_a_stalled_solve_names_a_remedy(solver, remedy):
    with pytest.raises(sop.ConvergenceError, match=f"stalled.*{remedy}"):
        sop.SumOverPaths(sop.datasets.lattice(14, spread=2), 1e-30, solver=solver).betweenness()


def test_a_residual_that_grows_at_first_is_no_stall():
    graph = sop.datasets.road(4000)
    iterated, factored = (sop.SumOverPaths(graph, 1e-6, solver=s) for s in ("iterative", "direct"))
    np.testing.assert_allclose(iterated.betweenness(), factored.betweenness(), rtol=2e-6)


def test_an_error_in_the_progress_callback_stops_the_work():
    def stop(task, done, total):
        if task == "Rows of Z" and done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sop.SumOverPaths(sop.datasets.road(200), progress=stop).z_rows(range(200))
