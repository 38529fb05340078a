"""What the labels say about each node at several distances, as centred shares of each class.

The graph is undirected here, and arrays follow the numbering of its `Affinities`. Each view takes
a set number of products in float32, uncertified: more accuracy changes hardly any label.
"""

from math import ceil, log, sqrt
from typing import NamedTuple

import numpy as np

from sparsesop.learn.affinities import Affinities, reciprocal
from sparsesop.learn.rows import Lanes, Mixer, guess, impose, mix, standardise
from sparsesop.learn.shares import HUB_DISCOUNT
from sparsesop.learn.trials import Trials
from sparsesop.linalg.lanes import LANES, empty_block

N_VIEWS = 5
FAR = 20  # the far view's theta is this many times smaller
LOOSEST, TIGHTEST = 0.04, 3e-3  # of the sums over paths: few labels need the long paths more
STEEPEST = 30.0  # of theta times a cost; float32 would lose an arc that keeps much less
MOST_KEPT = 0.99  # very cheap edges trap walks, and would ask for steps without end
VOTES = 3
WEIGHT_RANGE = 1e12  # of a node's weight about the median, so that float32 holds every sum


class Seen(NamedTuple):
    """A batch's views, which the next batch overwrites."""

    rows: np.ndarray  # (views, n, trials, classes), with room for more of the last two
    scales: np.ndarray  # (views, trials): the factors that give a typical row the length 1
    heard: np.ndarray  # (n, trials): whether a long path brings any label


class Views:
    """Short paths, long paths, one step, two steps, and the neighbours' vote."""

    def __init__(self, affinities: Affinities, theta: float, n_classes: int) -> None:
        graph, degree = affinities.graph, affinities.degree
        indptr, indices = affinities.pattern
        per_arc = reciprocal(np.diff(indptr)).astype(np.float32)
        # The steps ignore the weights, which lets the blend decide how much weights matter.
        self.step = self.vote = Mixer(indptr, indices, per_arc, np.empty(0, np.float32))
        if affinities.weighted:
            chances = affinities.steps.data.astype(np.float32)
            self.vote = Mixer(indptr, indices, np.ones_like(per_arc), chances)
        costs = affinities.on_arcs(graph.arc_costs) if graph.weighted else None
        self.near, self.far = (_damped(self.vote, costs, t) for t in (theta, theta / FAR))
        light = reciprocal(degree / np.median(degree[degree > 0]))
        self.voting = np.sqrt(np.clip(light, 1 / WEIGHT_RANGE, WEIGHT_RANGE), dtype=np.float32)
        self.lanes = Lanes.of(n_classes)
        self.per_batch = self.lanes.used.size // self.lanes.stride
        rows = graph.n_nodes * len(self.lanes.used)
        self.blocks = empty_block((N_VIEWS + 1) * rows, np.float32).reshape(-1, rows, LANES)

    def of(self, trials: Trials) -> Seen:
        """Return the views of up to `per_batch` trials."""
        near, far, one, two, vote, work = self.blocks
        lanes, positions = self.lanes, trials.positions
        firsts = slice(0, len(trials.shown) * lanes.stride, lanes.stride)
        labels, unseen = self._laid_out(trials)
        error = min(max(0.3 * len(positions) / trials.n, TIGHTEST), LOOSEST)

        def paths(walk: Mixer, kept: float, ends: np.ndarray, out: np.ndarray) -> None:
            """Set out = W z, where z = Y + W z is iterated with momentum until `error` is left."""
            weight = 2 / (1 + sqrt(1 - kept**2))
            steps = ceil(2 * log(error) / log(max(weight - 1, 1e-300)))
            z, older = (work, out) if steps % 2 else (out, work)
            z.fill(0)
            impose(z, positions, labels, weight * ends, None)
            if steps > 1:
                older.fill(0)
            for _ in range(steps - 1):
                mix(walk, z, older, weight)
                impose(older, positions, labels, weight * ends, None)
                z, older = older, z
            mix(walk, z, out, 1.0)

        def standardised(x: np.ndarray) -> np.ndarray:
            standardise(lanes, x, work)
            return lanes.means[-1, firsts] ** -0.5

        ending = self.voting[positions] ** (2 * HUB_DISCOUNT)
        paths(*self.near, ending, near)
        paths(*self.far, ending, far)
        paths(self.step, 0.0, np.sqrt(self.step.scale[positions]), one)
        mix(self.step, one, two, 1.0)
        scales = [standardised(near), standardised(far)]
        heard = work[: trials.n, firsts] > 0.5
        scales += [standardised(one), standardised(two)]
        for done in range(VOTES):
            guess(lanes, far, vote if done else far, self.voting, work)
            impose(work, positions, labels, self.voting[positions], unseen)
            mix(self.vote, work, vote, 1.0)
            scale = standardised(vote)
        rows = self.blocks[:N_VIEWS].reshape(N_VIEWS, trials.n, -1, lanes.stride)
        return Seen(rows, np.array([*scales, scale], np.float32), heard)

    def _laid_out(self, trials: Trials) -> tuple[np.ndarray, np.ndarray]:
        """Return the labelled nodes' rows of Y, and 0 in the lanes of trials that see them."""
        shape, (trial, node) = (len(trials.codes), self.per_batch), np.nonzero(trials.shown)
        labels = np.zeros((*shape, self.lanes.stride), np.float32)
        unseen = np.ones((*shape, LANES // self.per_batch), np.float32)
        labels[node, trial, trials.codes[node]], unseen[node, trial] = 1.0, 0.0
        return labels.reshape(-1, LANES), unseen.reshape(-1, LANES)


def _damped(walk: Mixer, costs: np.ndarray | None, theta: float) -> tuple[Mixer, float]:
    """Return W, and the share of the walks that a typical step keeps. No `costs` are all 1."""
    if costs is None:
        kept = float(np.exp(-min(theta, STEEPEST)))
        return walk._replace(scale=walk.scale * kept), min(kept, MOST_KEPT)
    with np.errstate(over="ignore"):
        values = np.exp(np.maximum(-theta * costs, -STEEPEST).astype(np.float32))
    kept = float(values.mean())
    if len(walk.values):
        values *= walk.values
        kept = float(values.sum() / walk.values.sum())
    return walk._replace(values=values), min(kept, MOST_KEPT)
