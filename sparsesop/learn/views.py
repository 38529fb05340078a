"""What the labels say about each node at several distances, as centred shares of each class.

The graph is undirected here, and arrays follow the numbering of its `Affinities`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sparsesop.graph import Graph
from sparsesop.lazy import lazy
from sparsesop.learn.affinities import Affinities, product, reciprocal, scaled
from sparsesop.learn.rivals import Solving
from sparsesop.learn.shares import centre_shares, lengths, softmax_rows
from sparsesop.learn.trials import Trials, flat
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.system import Scratch
from sparsesop.paths import values
from sparsesop.paths.walk import Walk

HUB_DISCOUNT = 0.75  # a label counts degree^-0.75: a hub ends many paths but says little of each
FAR = 20  # the far view's theta is this many times smaller
LEAST_LEAK = 1e-3  # very cheap edges would trap the blend's walks, and stall its solves
VOTES = 3
CERTAINTY = 6.0  # of a guessed label: the logit that a unit of evidence gives


@dataclass(frozen=True, eq=False)
class PathShares:
    """Each class's share of the weight of the paths from a node to labelled nodes: Z W Y.

    Rows of W are scaled down, where need be, so that each step loses at least `least_leak`.
    """

    affinities: Affinities
    theta: float
    solving: Solving
    least_leak: float = 0.0

    @lazy
    def _inverse(self) -> Inverse:
        affinities, (_, solver, runner) = self.affinities, self.solving
        graph = _without_free_components(affinities, 1 / self.theta)
        walk = Walk(graph, affinities.reference, self.theta, affinities.numbering)
        matrix = walk.matrix
        if matrix.leak.min() < self.least_leak:
            leak = np.maximum(matrix.leak, self.least_leak)
            kept = (1 - self.least_leak) / (1 - np.minimum(matrix.leak, self.least_leak))
            balance = None if matrix.balance is None else matrix.balance / kept
            matrix = MMatrix(scaled(matrix.walk, kept), leak, balance)
        return Inverse(matrix, solver, runner)

    def view(self, trials: Trials) -> np.ndarray:
        """Return the centred shares, by one block solve."""
        weights = reciprocal(self.affinities.degree[trials.positions]) ** HUB_DISCOUNT
        last_arcs = trials.gathered(self._inverse.matrix.walk, weights)
        mass = self._inverse.apply(last_arcs, tol=self.solving.tol)
        centre_shares(mass, self.solving.tol / 100)
        return mass

    def score(self, trials: Trials) -> np.ndarray:
        """Return the centred shares in the graph's own order."""
        rank = self.affinities.numbering.rank
        return self.view(trials.renumbered(rank)).take(rank, axis=0)


class Views:
    """Short paths, long paths, one step, two steps, and the neighbours' vote."""

    def __init__(self, affinities: Affinities, theta: float, solving: Solving) -> None:
        self.paths = [PathShares(affinities, t, solving, LEAST_LEAK) for t in (theta, theta / FAR)]
        arcs = affinities.matrix
        # The steps ignore the weights, which lets the blend decide how much weights matter.
        pattern = csr_array((np.ones(arcs.nnz), arcs.indices, arcs.indptr), shape=arcs.shape)
        self.step = _normalised(pattern, np.diff(arcs.indptr).astype(float))
        self.vote = _normalised(arcs, affinities.degree) if affinities.weighted else self.step

    def of(self, trials: Trials) -> list[np.ndarray]:
        """Return the five views, each on a scale on which a typical row has length 1."""
        near, far = (paths.view(trials) for paths in self.paths)
        one, scratch = trials.gathered(self.step), Scratch(trials.n, wide=True)
        views = [near, far, one, product(self.step, flat(one), scratch).reshape(one.shape)]
        for steps in views[2:]:
            centre_shares(steps, 0.0)
        views.append(self._voted(far, trials, scratch))
        unlabelled = trials.unlabelled()
        for view in views:
            # Halfway to unit length: a strong signal counts for more, but not in proportion.
            length = lengths(view)
            typical = (length * unlabelled).sum(axis=0) / np.maximum(unlabelled.sum(axis=0), 1)
            view *= np.sqrt(reciprocal(length * typical))[..., None]
        return views

    def _voted(self, far: np.ndarray, trials: Trials, scratch: Scratch) -> np.ndarray:
        """Guess every node's class, let the neighbours vote with their guesses, and repeat."""
        anchor = far * (CERTAINTY / 2 * reciprocal(lengths(far)))[..., None]
        vote = anchor.copy()
        for _ in range(VOTES):
            vote *= (CERTAINTY / 2 * reciprocal(lengths(vote)))[..., None]
            vote += anchor
            softmax_rows(vote.reshape(-1, trials.n_classes))
            trials.clamp(vote)
            vote = product(self.vote, flat(vote), scratch).reshape(far.shape)
            centre_shares(vote, 0.0)
        return vote


def _normalised(matrix: csr_array, degree: np.ndarray) -> csr_array:
    """Return D^-1/2 A D^-1/2."""
    scale = np.sqrt(reciprocal(degree))
    result = scaled(matrix, scale)
    result.data *= scale[matrix.indices]
    return result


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
