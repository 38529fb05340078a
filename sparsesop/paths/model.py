"""The public model: it checks arguments, turns names into positions, and hands over."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from sparsesop.arguments import check_choice, is_number
from sparsesop.errors import InputError
from sparsesop.graph import Graph, as_graph
from sparsesop.linalg.choice import Choice
from sparsesop.linalg.entries import work_of, z_lines
from sparsesop.linalg.runner import DEFAULT_TIME_BUDGET, Runner
from sparsesop.memory import require_memory
from sparsesop.paths import arcs as arc_moments
from sparsesop.paths import flows, returns, saved
from sparsesop.paths.engine import Engine, Shared
from sparsesop.paths.neighbors import top_lists
from sparsesop.paths.pairs import pair_block
from sparsesop.paths.settings import MEASURES, Settings, check_reference, default_theta
from sparsesop.paths.temperature import find_theta
from sparsesop.paths.walk import Walk
from sparsesop.progress import Progress, silent

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

Names = Iterable[Any]


class SumOverPaths:
    """Statistics of the paths through a graph, weighted by ``P_ref * exp(-theta * cost)``.

    Two nodes are similar if the same short paths visit both. Every result is within `tol`, or the
    call raises. Set-up happens on first use, and many threads may query one model.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
    theta : float, optional
        How strongly cheap paths are favoured. By default 1 / the median positive cost.
    entropy : float, optional
        Instead of `theta`: find the theta at which the paths have this entropy.
    reference : {"natural", "uniform"}
        Whether the reference walk follows the affinities, or takes each outgoing arc alike.
    tol : float
        The accuracy of every result, down to 1e-12. Each method says what it is relative to.
    solver : {"auto", "iterative", "direct", "multigrid"}
        For global solves. `choice` shows what "auto" picked, and why.
    local : bool, optional
        Whether to try local pushes before global solves; by default, unless the graph is tiny.
        False spares a one-off query the time to compile or load them.
    n_jobs : int, optional
        Threads, counted as in joblib. It never changes a result.
    time_budget : float
        Work predicted to take one core more seconds than this is refused.
    progress : callable, optional
        Called as ``progress(task, done, total)``.

    Examples
    --------
    >>> from sparsesop import Graph
    >>> graph = Graph.from_edges(["a", "b", "c", "d"], ["b", "c", "d", "e"])
    >>> [(name, round(score, 3)) for name, score in SumOverPaths(graph).most_similar("a")]
    [('b', 0.345)]
    """

    def __init__(
        self,
        graph: Any,
        theta: float | None = None,
        *,
        entropy: float | None = None,
        reference: str = "natural",
        tol: float = 1e-6,
        solver: str = "auto",
        local: bool | None = None,
        n_jobs: int | None = None,
        time_budget: float = DEFAULT_TIME_BUDGET,
        progress: Progress | None = None,
    ) -> None:
        if theta is not None and entropy is not None:
            raise InputError("theta and entropy determine each other. Give only one of them.")
        graph, runner = as_graph(graph), Runner(n_jobs, time_budget, progress or silent)
        settings = Settings(
            default_theta(graph) if theta is None else theta, reference, tol, solver, local
        )
        check_reference(graph, reference)
        walk = Walk.of(graph, reference, settings.theta)
        if entropy is not None:
            settings = replace(settings, theta=find_theta(entropy, walk, settings, runner))
            walk = replace(walk, theta=settings.theta)
        self._engine = Engine(Shared.of(walk), settings, runner)

    @property
    def graph(self) -> Graph:
        """The graph. Arrays follow the order of its `names`."""
        return self._engine.walk.graph

    @property
    def settings(self) -> Settings:
        """theta, reference, tol, solver and local."""
        return self._engine.settings

    @property
    def runner(self) -> Runner:
        """n_jobs, time_budget and progress."""
        return self._engine.runner

    @property
    def theta(self) -> float:
        """The inverse temperature."""
        return self.settings.theta

    @property
    def choice(self) -> Choice | None:
        """The solver of the last global solve and the reason for it, or None before any."""
        return self._engine.inverse.last_choice

    @property
    def log_partition(self) -> float:
        """ln Zp, the logarithm of the weight of all paths; within tol * max(1, |value|)."""
        return self._engine.marginals.log_partition

    @property
    def expected_cost(self) -> float:
        """The mean cost of a path; within tol, relatively."""
        return flows.expected_cost(self._engine.marginals)

    @property
    def entropy(self) -> float:
        """J = ln Zp + theta * expected_cost; within tol * max(1, |value|)."""
        return self._engine.entropy

    def most_similar(
        self, node: Any, k: int = 10, *, measure: str = "correlation"
    ) -> list[tuple[Any, float]]:
        """Return up to k other nodes with a positive score, as (name, score), best first.

        The allowed error is tol for a correlation and tol times the top score for a covariance,
        capped at 1% of the top score. A node left out scores at most twice that error above the
        last entry, or at most that error if the list is short.
        """
        engine, graph = self._engine, self.graph
        order, rank = engine.walk.numbering
        source = np.array([rank[graph.index(node)]], np.intp)
        (count,), nodes, scores = top_lists(engine, source, k, measure)
        found = sorted(
            zip((-scores[0, :count]).tolist(), order[nodes[0, :count]].tolist(), strict=True)
        )
        names = graph.names_at([position for _, position in found])
        return [(name, -score) for name, (score, _) in zip(names, found, strict=True)]

    def neighbors(
        self, k: int = 10, nodes: Names | None = None, *, measure: str = "correlation"
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return `most_similar` for many nodes, as CSR arrays (indptr, positions, scores)."""
        counts, found, scores = top_lists(self._engine, self._positions(nodes), k, measure)
        used = np.arange(found.shape[1]) < counts[:, None]
        positions = self._engine.walk.numbering.order[found * used]
        order = np.lexsort((positions, np.where(used, -scores, np.inf)))
        positions, scores = (
            np.take_along_axis(a, order, axis=1)[used] for a in (positions, scores)
        )
        return np.concatenate([[0], np.cumsum(counts)]), positions, scores

    def kneighbors_graph(
        self,
        k: int = 10,
        *,
        nodes: Names | None = None,
        measure: str = "correlation",
        mode: str = "score",
    ) -> csr_array:
        """Return `most_similar` for many nodes, as a matrix with a row for each, best first.

        `mode` gives the "score", 1 for "connectivity", or the "distance" sqrt(2 - 2 corr) that
        scikit-learn takes with ``metric="precomputed"``.
        """
        check_choice("mode", mode, ("score", "connectivity", "distance"))
        if mode == "distance" and measure == "covariance":
            raise InputError("mode='distance' is sqrt(2 - 2 corr). Use measure='correlation'.")
        indptr, positions, values = self.neighbors(k, nodes, measure=measure)
        if mode != "score":
            values = np.sqrt(2 - 2 * values) if mode == "distance" else np.ones(len(values))
        if indptr[-1] <= np.iinfo(positions.dtype).max:  # scikit-learn needs 32-bit indices
            indptr = indptr.astype(positions.dtype)
        return csr_array((values, positions, indptr), shape=(len(indptr) - 1, self.graph.n_nodes))

    def z_rows(self, nodes: Names) -> np.ndarray:
        """Return rows of Z = (I - W)^-1, shaped (len(nodes), n); within tol of each one's peak."""
        return self._z_lines(nodes, rows=True)

    def z_columns(self, nodes: Names) -> np.ndarray:
        """Return columns of Z, shaped (n, len(nodes)); within tol of each one's peak."""
        return self._z_lines(nodes, rows=False).T

    def z_diagonal(self, nodes: Names | None = None) -> np.ndarray:
        """Return Z[k, k] for some nodes or all; within tol, relatively."""
        distinct, at = np.unique(self._positions(nodes), return_inverse=True)
        return returns.z_diagonal(self._engine, distinct)[at]

    def variance(self, nodes: Names | None = None) -> np.ndarray:
        """Return the variance of a path's arrivals at each node; within tol, relatively."""
        distinct, at = np.unique(self._positions(nodes), return_inverse=True)
        return returns.variance(self._engine, distinct)[at]

    def covariance(self, nodes: Names | None = None, others: Names | None = None) -> np.ndarray:
        """Return the block `nodes` by `others`, where None is every node.

        Each entry is within tol * sqrt(var_k var_l).
        """
        return self._pairs(nodes, others, "covariance")

    def correlation(self, nodes: Names | None = None, others: Names | None = None) -> np.ndarray:
        """Return the block `nodes` by `others`, where None is every node; within tol.

        A node whose count never varies has 1 with itself and 0 with the rest.
        """
        return self._pairs(nodes, others, "correlation")

    def betweenness(self) -> np.ndarray:
        """Return a path's expected arrivals at each node; within tol, relatively."""
        return self._engine.marginals.betweenness[self._engine.walk.numbering.rank]

    def arc_flow(self) -> csr_array:
        """Return a path's expected uses of each arc; within tol, relatively.

        An undirected edge is two arcs, each with a flow of its own.
        """
        graph, values = self.graph, flows.arc_flows(self._engine.marginals)
        return csr_array((values, graph.indices.copy(), graph.indptr.copy()), (graph.n_nodes,) * 2)

    def arc_covariance(self, arcs: Names, others: Names | None = None) -> np.ndarray:
        """Return the covariance of the uses of arcs, given as (source, target) pairs of names.

        `others` are `arcs` unless given. Each entry is within tol * sqrt(var_a var_b).
        """
        rows = arc_moments.find_arcs(self.graph, arcs)
        columns = rows if others is None else arc_moments.find_arcs(self.graph, others)
        _require_dense(len(rows), len(columns), "Ask for fewer arcs.")
        return arc_moments.arc_covariance(self._engine, rows, columns)

    def operator(self, measure: str = "correlation") -> "LinearOperator":
        """Return "z", the "covariance" or the "correlation" as a SciPy linear operator.

        The correlation needs every variance, which it computes here, once.
        """
        from sparsesop.paths.operators import as_operator

        check_choice("measure", measure, ("z", *MEASURES))
        return as_operator(self._engine, measure)

    def choose_solver(self, n_rows: int) -> Choice:
        """Return the solver that `z_rows` would use for that many rows, and the reason."""
        if not (is_number(n_rows) and n_rows >= 1):
            raise InputError(f"n_rows is {n_rows!r}. Give a number of rows, 1 or more.")
        return self._engine.inverse.choose(work_of(n_rows, self.settings.tol))

    def prepare(self) -> "SumOverPaths":
        """Do the set-up that queries share now, and return the model."""
        self._engine.prepare()
        return self

    def with_options(
        self,
        *,
        tol: float | None = None,
        solver: str | None = None,
        local: bool | None = None,
        n_jobs: int | None = None,
        time_budget: float | None = None,
        progress: Progress | None = None,
    ) -> "SumOverPaths":
        """Return the model with some options changed. The two share their set-up."""
        engine, view = self._engine, copy.copy(self)
        settings = _changed(engine.settings, tol=tol, solver=solver, local=local)
        runner = _changed(engine.runner, n_jobs=n_jobs, time_budget=time_budget, progress=progress)
        view._engine = Engine(engine.shared, settings, runner)
        return view

    def save(self, path: str | PathLike[str]) -> None:
        """Write the prepared model to a folder, which `sparsesop.load` maps into memory."""
        from sparsesop import store

        store.save(path, "model", *self.to_arrays())

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the prepared model as plain arrays and JSON values."""
        arrays, graph_facts = self.graph.to_arrays()
        prepared, prepared_facts = saved.engine_arrays(self._engine)
        arrays = {f"graph_{name}": array for name, array in arrays.items()}
        arrays |= {f"prepared_{name}": array for name, array in prepared.items()}
        facts = {"settings": asdict(self.settings), "graph": graph_facts}
        return arrays, facts | {"prepared": prepared_facts}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]
    ) -> "SumOverPaths":
        """Undo `to_arrays`. The arrays are trusted, and not copied."""
        graph = Graph.from_arrays(saved.with_prefix("graph_", arrays), facts["graph"])
        prepared = saved.with_prefix("prepared_", arrays), facts["prepared"]
        model = cls.__new__(cls)
        model.__setstate__((graph, Settings(**facts["settings"]), Runner(), prepared))
        return model

    def __copy__(self) -> "SumOverPaths":
        twin = type(self).__new__(type(self))
        twin._engine = self._engine
        return twin

    def __getstate__(self) -> tuple[Any, ...]:
        engine = self._engine
        prepared = saved.engine_arrays(engine) if engine.is_prepared else ({}, {})
        return self.graph, self.settings, engine.runner, prepared

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        graph, settings, runner, prepared = state
        self._engine = Engine(saved.restore(graph, settings, *prepared), settings, runner)

    def __repr__(self) -> str:
        graph, (theta, reference, tol, solver, _) = self.graph, asdict(self.settings).values()
        return (
            f"<SumOverPaths: {graph.n_nodes:,} nodes, theta={theta:.6g}, reference={reference!r}, "
            f"tol={tol:g}, solver={solver!r}>"
        )

    def _positions(self, nodes: Names | None) -> np.ndarray:
        """Return nodes as the engine numbers them."""
        rank = self._engine.walk.numbering.rank
        return (rank if nodes is None else rank[self.graph.indices_of(nodes)]).astype(np.intp)

    def _z_lines(self, nodes: Names, *, rows: bool) -> np.ndarray:
        engine, sources = self._engine, self._positions(nodes)
        _require_dense(len(sources), self.graph.n_nodes, "Ask for fewer nodes at a time.")
        rank = engine.walk.numbering.rank
        return z_lines(engine.inverse, sources, rank, rows=rows, tol=engine.tol)

    def _pairs(self, nodes: Names | None, others: Names | None, measure: str) -> np.ndarray:
        rows, columns = self._positions(nodes), self._positions(others)
        remedy = "Choose nodes= and others=, or use most_similar, kneighbors_graph or operator."
        _require_dense(len(rows), len(columns), remedy)
        return pair_block(self._engine, rows, columns, measure)


def as_model(model: Any) -> SumOverPaths:
    """Return a model as it is, and the default model of any graph."""
    return model if isinstance(model, SumOverPaths) else SumOverPaths(model)


def _require_dense(rows: int, columns: int, remedy: str) -> None:
    require_memory(8.0 * rows * columns, f"A dense {rows:,} x {columns:,} result", remedy)


def _changed(options: Any, **changes: Any) -> Any:
    return replace(options, **{name: value for name, value in changes.items() if value is not None})
