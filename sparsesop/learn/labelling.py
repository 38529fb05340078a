"""From settings and labelled nodes to every node's scores: the classifier without scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from sparsesop.arguments import check_choice
from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.learn import kernels
from sparsesop.learn.affinities import Affinities
from sparsesop.learn.blend import Blend
from sparsesop.learn.kernels import FAMILIES, Alignment, NetKit
from sparsesop.learn.reach import nearest_heard, reached
from sparsesop.learn.rivals import Product, Solving
from sparsesop.learn.shares import PathShares
from sparsesop.learn.trials import Scorer, Trials, held_out_accuracy
from sparsesop.linalg.lanes import LANES
from sparsesop.memory import require_memory
from sparsesop.paths import SumOverPaths
from sparsesop.paths.settings import check_reference

RULES = ("auto", "blend", "share", "mean", "sum")


class Request(NamedTuple):
    """The classifier's settings. `parameters` holds theta, alpha and steps."""

    graph: Graph
    kernel: Any
    rule: str
    parameters: dict[str, Any]
    reference: str
    solving: Solving
    folds: int
    seed: int


class Candidate(NamedTuple):
    """A scorer, and the model that scales its scores to correlations if they need that."""

    scorer: Scorer
    model: SumOverPaths | None = None


@dataclass
class Labelling:
    """Every node's scores, where they mean anything, and what was chosen."""

    scores: np.ndarray
    known: np.ndarray
    settings: dict[str, Any]
    model: SumOverPaths | None = None
    accuracies: dict[Any, float] = field(default_factory=dict)


def label(request: Request, trials: Trials) -> Labelling:
    """Choose among the candidates by cross-validation, and score all nodes with the best."""
    rule = _rule_of(request)
    require_memory(
        48.0 * trials.n * max(trials.n_classes, LANES),
        f"Scoring {trials.n:,} nodes for {trials.n_classes:,} classes",
        "Check that the labels are classes and not names or measurements, or merge rare ones.",
    )
    name, values, build, along = _family(request, rule, trials)
    folds, progress = trials.folds(request.folds, request.seed), request.solving.runner.progress
    value, best, accuracies = values[0], None, {}
    if len(values) > 1 and len(folds.shown):
        for done, tried in enumerate(values):
            progress("Tuning", done, len(values))
            candidate = build(tried)
            accuracies[tried] = held_out_accuracy(candidate.scorer, folds)
            if best is None or accuracies[tried] > accuracies[value]:
                value, best = tried, candidate
        progress("Tuning", len(values), len(values))
    scorer, model = best or build(value)
    scores = scorer.score(trials)[:, 0]
    if not np.isfinite(scores).all():
        raise InputError("The kernel gave scores that are not finite. Check it for NaN and inf.")
    settings = {"rule": rule} | ({name: value} if name else {})
    if isinstance(scorer, Blend):
        settings["weights"] = scorer.weights
    if rule in ("blend", "share"):
        _let_labels_win(scores, trials)
    known = reached(request.graph, trials.positions, along)
    known &= _lend_scores(request, scores, known, exact=rule in ("mean", "sum"))
    mute = ~known[trials.positions]  # some kernels give an isolated node a row of zeros
    scores[trials.positions[mute]] = 0.0
    scores[trials.positions[mute], trials.codes[mute]], known[trials.positions] = 1e-200, True
    return Labelling(scores, known, settings, model, accuracies)


def _rule_of(request: Request) -> str:
    check_choice("rule", request.rule, RULES)
    named = isinstance(request.kernel, str)
    if named:
        check_choice("kernel", request.kernel, tuple(FAMILIES))
    if named and request.kernel == "sop":
        automatic = "blend" if request.parameters["theta"] is None else "share"
        return automatic if request.rule == "auto" else request.rule
    if request.rule in ("blend", "share"):
        raise InputError(f"rule={request.rule!r} needs kernel='sop'. Use 'mean' or 'sum'.")
    if named and request.kernel == "netkit":
        if request.rule != "auto":
            raise InputError("NetKit's method is its own rule, not a kernel. Leave out rule.")
        return "vote"
    return "mean" if request.rule == "auto" else request.rule


def _family(
    request: Request, rule: str, trials: Trials
) -> tuple[str | None, list[Any], Callable[[Any], Candidate], str]:
    """Return the parameter's name and values, what builds a candidate, and how labels travel."""
    graph, kernel, solving, mean = request.graph, request.kernel, request.solving, rule == "mean"
    if not isinstance(kernel, str):
        kernels.refuse_parameters("A kernel that is given as an operator", request.parameters)
        several = isinstance(kernel, list | tuple) and all(np.ndim(k) != 1 for k in kernel[:1])
        products = [_product_of(k, graph) for k in (kernel if several and kernel else [kernel])]
        numbers = list(range(len(products)))
        name = "kernel" if several else None
        return name, numbers, lambda i: Candidate(Alignment(products[i], mean)), "edges"

    check_reference(graph, request.reference)  # while the arcs are still the user's own
    by_paths = rule in ("blend", "share")
    graph = graph.to_undirected() if by_paths else graph
    affinities = kernels.affinities_for(kernel, graph, request.reference)
    values = kernels.candidates(kernel, affinities, request.parameters)
    if rule == "blend" and len(values) > 1 and request.parameters["theta"] is not None:
        raise InputError("rule='blend' combines thetas of its own. Give one theta, or none.")

    def build(value: Any) -> Candidate:
        if kernel == "sop":
            return _sum_over_paths(affinities, value, rule, request, trials)
        if kernel == "netkit":
            return Candidate(NetKit(affinities))
        return Candidate(Alignment(kernels.rival_product(kernel, affinities, value, solving), mean))

    family = FAMILIES[kernel]
    values = values[:1] if rule == "blend" else values
    return family.parameter, values, build, "edges" if by_paths else family.reach


def _sum_over_paths(
    affinities: Affinities, theta: float, rule: str, request: Request, trials: Trials
) -> Candidate:
    tol, solver, runner = solving = request.solving
    if rule == "blend":
        return Candidate(Blend(affinities, theta, runner.progress, request.seed))
    if rule == "share":
        return Candidate(PathShares(affinities, theta, solving))
    options = {"reference": request.reference, "tol": tol, "solver": solver, **vars(runner)}
    model = SumOverPaths(affinities.graph, theta, **options)
    return Candidate(kernels.correlation_alignment(model, trials, rule == "mean"), model)


def _product_of(kernel: Any, graph: Graph) -> Product:
    """Return the product with a user's kernel. One with `names` may list the nodes otherwise."""
    try:
        operator = aslinearoperator(kernel if hasattr(kernel, "shape") else np.array(kernel, float))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"kernel is a {type(kernel).__name__}. Give one of {', '.join(map(repr, FAMILIES))}, "
            "a matrix or a SciPy LinearOperator, or a list of those two kinds to choose from."
        ) from error
    if operator.shape != (graph.n_nodes,) * 2:
        raise InputError(
            f"The kernel has the shape {operator.shape}, and the graph has {graph.n_nodes:,} "
            "nodes. It needs a row and a column for each."
        )
    if (names := getattr(kernel, "names", graph.names)) == graph.names:
        return operator.matmat
    order = graph.indices_of(names)
    return lambda x: operator.matmat(x[order])[np.argsort(order)]


def _let_labels_win(scores: np.ndarray, trials: Trials) -> None:
    """Raise each labelled node's own class to the top of its row, where it is not there already."""
    rows, own = scores[trials.positions], (np.arange(len(trials.codes)), trials.codes)
    given, rows[own] = rows[own], -np.inf
    rival = rows.max(axis=1)
    scores[trials.positions, trials.codes] = np.where(given > rival, given, rival + 1)


def _lend_scores(
    request: Request, scores: np.ndarray, known: np.ndarray, exact: bool
) -> np.ndarray:
    """Give nodes whose scores are noise those of the nearest node that has some; say who has.

    Where scores are `exact` products with a kernel, the loan is shrunk to within the tolerance.
    """
    if exact:
        size = np.sqrt(np.einsum("ic,ic->i", scores, scores))
        floor = request.solving.tol * size.max() / 100
    else:
        size, floor = np.einsum("ic,ic->i", scores, scores), 0.0
    heard = known & (size > floor)
    if (heard == known).all():
        return heard
    borrowers, lenders = nearest_heard(request.graph, ~heard)
    shrink = (floor / size[lenders])[:, None] if exact else 1.0
    scores[borrowers], heard[borrowers] = scores[lenders] * shrink, True
    return heard
