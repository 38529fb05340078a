"""The kernels by name, their parameters, and the rules that turn a kernel into class scores."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator

from sparsesop.arguments import check_choice, is_number, whole_number
from sparsesop.errors import InputError
from sparsesop.graph import Graph, as_graph
from sparsesop.learn import rivals
from sparsesop.learn.affinities import Affinities, product, reciprocal
from sparsesop.learn.rivals import Product, Solving
from sparsesop.learn.trials import Trials, flat
from sparsesop.linalg.runner import Runner
from sparsesop.linalg.system import Scratch
from sparsesop.paths import SumOverPaths
from sparsesop.paths.settings import Settings, default_theta

MOST_STEPS = 10_000
NETKIT_SWEEPS, NETKIT_DECAY = 99, 0.99


class Family(NamedTuple):
    """A kernel's parameter, the values to try, and along what labels travel (see `reached`)."""

    parameter: str | None
    grid: tuple[Any, ...]
    reach: str
    build: Callable[[Affinities, Any, Solving], Product] | None = None


_LENGTHS = (1, 2, 3, 5, 10)
FAMILIES = {
    "sop": Family("theta", (1, 0.3, 3, 0.1, 0.03, 0.01), "either"),
    "normalised-commute-time": Family(
        "alpha", (0.5, 0.3, 0.7, 0.1, 0.9, 0.99), "edges", rivals.normalised_commute_time
    ),
    "commute-time": Family(None, (None,), "edges", rivals.commute_time),
    "diffusion-map": Family("steps", _LENGTHS, "edges", rivals.diffusion_map),
    "uncentred-diffusion-map": Family("steps", _LENGTHS, "edges", rivals.uncentred_diffusion_map),
    "regularised-laplacian": Family(
        "alpha", (1, 0.1, 10, 0.01, 100), "forwards", rivals.regularised_laplacian
    ),
    "netkit": Family(None, (None,), "forwards"),
}


def graph_kernel(
    graph: Any,
    kernel: str = "sop",
    *,
    theta: float | None = None,
    alpha: float | None = None,
    steps: int | None = None,
    reference: str = "natural",
    tol: float = 1e-6,
    solver: str = "auto",
    n_jobs: int | None = None,
) -> LinearOperator:
    """Return a kernel as an operator, in the order of ``graph.names``, without forming its matrix.

    The arguments are those of `NodeClassifier`. A parameter that is left out takes the first of
    the values that the classifier would try.

    >>> kernel = graph_kernel([[0, 1], [1, 0]], "regularised-laplacian", alpha=1)
    >>> (kernel @ np.array([3.0, 0.0])).round(4)
    array([2., 1.])
    """
    check_choice("kernel", kernel, tuple(name for name in FAMILIES if name != "netkit"))
    Settings(1.0, reference, tol, solver)
    graph, given = as_graph(graph), {"theta": theta, "alpha": alpha, "steps": steps}
    if any(isinstance(value, Iterable) for value in given.values()):
        raise InputError("graph_kernel makes one kernel. Give one number for its parameter.")
    affinities = affinities_for(kernel, graph, reference)
    value = candidates(kernel, affinities, given)[0]
    if kernel == "sop":
        options: dict[str, Any] = {"tol": tol, "solver": solver, "n_jobs": n_jobs}
        return SumOverPaths(graph, value, reference=reference, **options).operator("correlation")
    apply = rival_product(kernel, affinities, value, Solving(tol, solver, Runner(n_jobs)))

    def times(x: np.ndarray) -> np.ndarray:
        return apply(flat(np.asarray(x, float)))

    adjoint = None if graph.directed and FAMILIES[kernel].reach == "forwards" else times
    return LinearOperator((graph.n_nodes,) * 2, times, adjoint, times, float, adjoint)


def affinities_for(kernel: str, graph: Graph, reference: str) -> Affinities:
    """Return A. Commute times are infinite on most directed graphs, so theirs lose direction."""
    return Affinities(graph.to_undirected() if kernel == "commute-time" else graph, reference)


def candidates(kernel: str, affinities: Affinities, given: dict[str, Any]) -> list[Any]:
    """Return the checked values of a kernel's parameter: those given, or else its grid."""
    family = FAMILIES[kernel]
    refuse_parameters(f"The kernel {kernel!r}", given, family.parameter)
    if family.parameter is None or (values := given[family.parameter]) is None:
        if kernel == "sop":
            return (default_theta(affinities.graph) * np.array(family.grid)).tolist()
        if kernel == "regularised-laplacian":
            return (np.array(family.grid) / affinities.degree.mean()).tolist()
        return list(family.grid)
    several = isinstance(values, Iterable) and not isinstance(values, str)
    listed = list(values) if several else [values]
    top = 1 if kernel == "normalised-commute-time" else inf
    for value in listed or [values]:
        if family.parameter == "steps":
            whole_number("steps", value, 1, MOST_STEPS)
        elif not (is_number(value) and 0 < value < top):
            wanted = "a number between 0 and 1" if top == 1 else "a positive, finite number"
            raise InputError(f"{family.parameter} is {value!r}. Give {wanted}, or a list to try.")
    return listed


def refuse_parameters(subject: str, given: dict[str, Any], own: str | None = None) -> None:
    """Refuse a parameter that would have no effect."""
    for name, value in given.items():
        if value is not None and name != own:
            remedy = f"Its parameter is {own}." if own else "Leave it out."
            raise InputError(f"{subject} has no {name}. {remedy}")


def rival_product(kernel: str, affinities: Affinities, value: Any, solving: Solving) -> Product:
    """Return ``x -> K x`` in the graph's own order."""
    build, (order, rank) = FAMILIES[kernel].build, affinities.numbering
    assert build is not None
    apply = build(affinities, value, solving)
    return lambda x: apply(x[order])[rank]


@dataclass(frozen=True)
class Alignment:
    """The scores K Y: each class's sum of a node's kernel values, or their mean."""

    apply: Product
    mean: bool
    weights: np.ndarray | float = 1.0

    def score(self, trials: Trials) -> np.ndarray:
        """Multiply by the indicators of all classes and trials at once."""
        y = trials.indicator(self.weights)
        if self.mean:
            y /= np.maximum(trials.counts, 1)
        return np.asarray(self.apply(flat(y)), float).reshape(y.shape)


def correlation_alignment(model: SumOverPaths, trials: Trials, mean: bool) -> Alignment:
    """Return the scores of the correlation, but for each scored node's own `correlation_scale`.

    That factor changes no node's best class, so only the labelled nodes need their variance.
    """
    covariance, rows = model.operator("covariance"), np.sqrt(reciprocal(model.betweenness()))
    weights = np.sqrt(reciprocal(model.variance(model.graph.names[trials.positions])))
    fixed = trials.positions[weights == 0]  # these correlate with themselves alone

    def apply(x: np.ndarray) -> np.ndarray:
        own, x[fixed] = x[fixed], 0.0
        scores = covariance @ x
        scores *= rows[:, None]
        scores[fixed] = own
        return scores

    return Alignment(apply, mean, np.where(weights > 0, weights, 1.0))


def correlation_scale(model: SumOverPaths, positions: np.ndarray) -> np.ndarray:
    """Return the factors that turn the rows of `correlation_alignment` into correlations."""
    variance = model.variance(model.graph.names[positions])
    return np.sqrt(model.betweenness()[positions] * reciprocal(variance))


@dataclass(frozen=True)
class NetKit:
    """NetKit's default: relaxation labelling with the weighted vote of a node's neighbours."""

    affinities: Affinities

    def score(self, trials: Trials) -> np.ndarray:
        """Start from the class priors, and give each sweep's vote a growing share."""
        steps, rank = self.affinities.steps, self.affinities.numbering.rank
        trials, counts = trials.renumbered(rank), trials.counts
        beliefs = np.tile(counts / counts.sum(axis=1, keepdims=True), (trials.n, 1, 1))
        trials.clamp(beliefs)
        votes = (self.affinities.degree > 0)[:, None, None]  # a sink keeps its priors
        scratch = Scratch(trials.n, wide=True)
        for sweep in range(NETKIT_SWEEPS):
            share = 1 - NETKIT_DECAY**sweep if sweep else 1.0
            vote = product(steps, flat(beliefs), scratch).reshape(beliefs.shape)
            beliefs += share * votes * (vote - beliefs)
            trials.clamp(beliefs)
        return beliefs[rank]
