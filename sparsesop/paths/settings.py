"""What determines a model's results besides its graph."""

from dataclasses import dataclass
from math import inf

import numpy as np

from sparsesop.arguments import check_choice, is_number
from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.linalg.choice import SOLVERS
from sparsesop.paths import values

REFERENCES = ("natural", "uniform")
MEASURES = ("correlation", "covariance")
SMALLEST_TOL = 1e-12  # exp(-theta c) itself is only good to about theta c rounding errors


@dataclass(frozen=True)
class Settings:
    """A model's parameters. `SumOverPaths` describes them."""

    theta: float
    reference: str
    tol: float
    solver: str
    local: bool | None = None

    def __post_init__(self) -> None:
        if not (is_number(self.theta) and 0 < self.theta < inf):
            raise InputError(
                f"theta is {self.theta!r}, and the sum over paths needs a positive, finite one. "
                "Leave it out for the default, 1 / the median cost."
            )
        if not (is_number(self.tol) and 0 < self.tol < 1):
            raise InputError(f"tol is {self.tol!r}. Give a number between 0 and 1, such as 1e-6.")
        if self.tol < SMALLEST_TOL:
            raise InputError(
                f"tol is {self.tol:g}, which float64 cannot reach. Give {SMALLEST_TOL:g} or more."
            )
        check_choice("reference", self.reference, REFERENCES)
        check_choice("solver", self.solver, SOLVERS)
        if not (self.local is None or isinstance(self.local, bool)):
            raise InputError(f"local is {self.local!r}. Give True, False or None.")
        object.__setattr__(self, "theta", float(self.theta))
        object.__setattr__(self, "tol", float(self.tol))


def check_reference(graph: Graph, reference: str) -> None:
    """Refuse a natural walk over an infinite affinity, which is what a zero cost gives."""
    if reference != "natural" or values.affinities(graph).largest < inf:
        return
    arcs = np.flatnonzero(np.isinf(graph.arc_affinities))
    tail = np.searchsorted(graph.indptr, arcs[0], side="right") - 1
    source, target = graph.names_at([tail, graph.indices[arcs[0]]])
    more = f" (as do {len(arcs) - 1:,} more)" if len(arcs) > 1 else ""
    raise InputError(
        f"The arc from {source!r} to {target!r} costs {graph.arc_costs[arcs[0]]:g}{more}, so the "
        "natural walk, which follows 1 / cost, is undefined. Use reference='uniform', or give "
        "every arc a positive cost."
    )


def default_theta(graph: Graph) -> float:
    """Return 1 / the median positive cost of an edge, so that units do not matter."""
    if not graph.weighted:
        return 1.0
    counted = slice(None) if graph.directed else graph.indices >= graph.arc_sources()
    costs = values.costs(graph).at(counted)
    costs = costs[costs > 0]
    return min(1 / float(np.median(costs, overwrite_input=True)), 1e308) if len(costs) else 1.0
