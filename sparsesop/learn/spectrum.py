"""The smoothest functions on a graph, evened out so that none sits on a few nodes."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from sparsesop.learn.affinities import Affinities, centred, reciprocal
from sparsesop.linalg.choice import Work
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.lanes import LANES
from sparsesop.linalg.runner import Runner

ROUNDS = 6
ROUGHLY = 0.03  # the solves' tolerance: the descent corrects what is left
LEAK = 0.01  # of a walk at a node of average degree, at most
ISLANDS = 3.0  # the distance of other components from the largest, in standard deviations


def smooth_coordinates(
    affinities: Affinities, dimensions: int, solver: str, runner: Runner, rng: np.random.Generator
) -> np.ndarray:
    """Return coordinates for an undirected graph, whose first axis has a variance near 1.

    They come from subspace iteration with Z - I, for long walks. Z itself has the same
    eigenvectors, but on a dense graph its eigenvalues are all near 1. The leading ones peak on
    small, loosely attached groups, so long rows are shortened before the axes are chosen.
    """
    n, degree, component = affinities.graph.n_nodes, affinities.degree, affinities.component
    leak = min(LEAK, 4 / _typical_hops(affinities) ** 2)  # walks must be long enough to cross
    matrix, pivot = affinities.grounded(np.full(n, leak * degree.mean()))
    inverse, weight = Inverse(matrix, solver, runner), pivot / pivot.max()
    x = rng.standard_normal((n, max(LANES, dimensions)))
    choice = inverse.choose(Work(x.shape[1], -np.log10(ROUGHLY), ROUNDS))
    for done in range(ROUNDS):
        runner.progress("Starting the embedding", done, ROUNDS)
        x = centred(x, component, weight)
        squares, axes = np.linalg.eigh(x.T @ (x * weight[:, None]))
        axes *= np.sqrt(reciprocal(squares * (squares > 1e-13 * squares[-1])))
        x = x @ axes
        x = inverse.apply(x, tol=ROUGHLY, choice=choice) - x
    runner.progress("Starting the embedding", ROUNDS, ROUNDS)
    x = centred(x, component, weight)
    lengths = np.einsum("ij,ij->i", x, x)
    if (joined := np.bincount(component)[component] > 1).any():
        x *= np.sqrt(reciprocal(lengths + np.median(lengths[joined])))[:, None]
    x = principal_axes(x)[:, :dimensions]
    x /= x[:, 0].std() or 1.0
    return x + _offsets(np.where(joined, component + 1, 0), np.maximum(x.std(axis=0), 0.1), rng)


def _typical_hops(affinities: Affinities) -> float:
    """Return the median number of edges from one node of the largest component to the rest."""
    component = affinities.component
    root = np.argmax(component == np.bincount(component).argmax())
    hops = dijkstra(affinities.matrix, indices=root, unweighted=True)
    return max(float(np.median(hops[np.isfinite(hops)])), 1.0)


def principal_axes(x: np.ndarray) -> np.ndarray:
    """Return x centred and rotated so that its axes are uncorrelated, the widest first."""
    x = x - x.mean(axis=0)
    return signed(x @ np.linalg.eigh(x.T @ x)[1][:, ::-1])


def signed(x: np.ndarray) -> np.ndarray:
    """Return x with each axis turned so that its longer tail is positive."""
    return x * np.where(x.max(axis=0) < -x.min(axis=0), -1.0, 1.0)


def _offsets(group: np.ndarray, spread: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move the groups out around the largest, and part coincident nodes.

    Group 0 is the isolated nodes, which nothing tells apart, so they share one point.
    """
    sizes = np.bincount(group)
    shifts = rng.standard_normal((len(sizes), len(spread)))
    radius = ISLANDS * np.sqrt(len(spread) / 2) * rng.uniform(1, 1.3, len(sizes))
    shifts *= (radius / np.linalg.norm(shifts, axis=1))[:, None]
    sizes[0] = 0
    shifts[sizes.argmax()] = 0
    jitter = np.where(group == 0, 0.0, 1e-3)[:, None]
    return spread * (shifts[group] + jitter * rng.standard_normal((len(group), len(spread))))
