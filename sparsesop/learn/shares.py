"""The rule "share": each class's share of the paths from a node that end at a label."""

from dataclasses import dataclass

import numpy as np

from sparsesop.graph import Graph
from sparsesop.kernel import kernel
from sparsesop.lazy import lazy
from sparsesop.learn.affinities import Affinities, reciprocal
from sparsesop.learn.rivals import Solving
from sparsesop.learn.trials import Trials
from sparsesop.linalg.inverse import Inverse
from sparsesop.paths import values
from sparsesop.paths.walk import Walk

HUB_DISCOUNT = 0.75  # a label counts degree^-0.75: a hub ends many paths but says little of each


@dataclass(frozen=True, eq=False)
class PathShares:
    """The rows of Z W Y on an undirected graph, as centred shares of their totals."""

    affinities: Affinities
    theta: float
    solving: Solving

    @lazy
    def _inverse(self) -> Inverse:
        affinities, (_, solver, runner) = self.affinities, self.solving
        graph = _without_free_components(affinities, 1 / self.theta)
        walk = Walk(graph, affinities.reference, self.theta, affinities.numbering)
        return Inverse(walk.matrix, solver, runner)

    def score(self, trials: Trials) -> np.ndarray:
        """Return the centred shares, by one block solve."""
        rank = self.affinities.numbering.rank
        trials = trials.renumbered(rank)
        weights = reciprocal(self.affinities.degree[trials.positions]) ** HUB_DISCOUNT
        last_arcs = trials.gathered(self._inverse.matrix.walk, weights)
        mass = self._inverse.apply(last_arcs, tol=self.solving.tol)
        _centre(mass, self.solving.tol)
        return mass.take(rank, axis=0)


@kernel
def _centre(mass: np.ndarray, tol: float) -> None:
    """Turn each row into shares of its total, less their mean over the nodes.

    Subtracting the mean stops a large class from winning everywhere by its mass alone. A trace of
    it stays, to break ties. A row whose total is far below `tol` times the largest is solver
    noise, and becomes zero.
    """
    n, n_trials, n_classes = mass.shape
    totals, peak = np.zeros((n, n_trials)), np.zeros(n_trials)
    for i in range(n):
        for t in range(n_trials):
            total = 0.0
            for c in range(n_classes):
                mass[i, t, c] = max(mass[i, t, c], 0.0)
                total += mass[i, t, c]
            totals[i, t], peak[t] = total, max(peak[t], total)
    mean, heard = np.zeros((n_trials, n_classes)), np.zeros(n_trials)
    for i in range(n):
        for t in range(n_trials):
            if totals[i, t] <= max(tol / 100 * peak[t], 1e-300):
                totals[i, t] = 0.0
            scale = 1 / totals[i, t] if totals[i, t] else 0.0
            heard[t] += totals[i, t] > 0
            for c in range(n_classes):
                mass[i, t, c] *= scale
                mean[t, c] += mass[i, t, c]
    for i in range(n):
        for t in range(n_trials):
            if totals[i, t]:
                scale = (1 - tol) / heard[t]
                for c in range(n_classes):
                    mass[i, t, c] -= scale * mean[t, c]


def _without_free_components(affinities: Affinities, cost: float) -> Graph:
    """Give `cost` to the edges of each component that costs nothing, where paths never end."""
    graph = affinities.graph
    if values.costs(graph).smallest > 0:
        return graph
    component = affinities.component[affinities.numbering.rank[graph.indices]]
    costs = graph.costs.copy()
    costs.data[np.bincount(component, costs.data)[component] == 0] = cost
    pull = graph.adjacency if affinities.weighted else graph.pattern()
    return Graph(pull, costs=costs, directed=False)
