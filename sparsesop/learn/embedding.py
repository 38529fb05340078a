"""`embed`: coordinates for the nodes of a sum-over-paths model."""

from typing import Any

import numpy as np

from sparsesop.arguments import check_choice, whole_number
from sparsesop.errors import ConvergenceError
from sparsesop.learn.affinities import Affinities, reciprocal
from sparsesop.learn.attraction import Steps, settle
from sparsesop.learn.spectrum import principal_axes, signed, smooth_coordinates
from sparsesop.linalg.lanes import LANES
from sparsesop.memory import require_memory
from sparsesop.paths import SumOverPaths, as_model

METHODS = ("paths", "kernel")
MOST_DIMENSIONS = 1024
START_SCALE = 6.0  # in units of the distance at which attraction is strongest


def embed(model: Any, dimensions: int = 2, *, method: str = "paths", seed: int = 0) -> np.ndarray:
    """Return coordinates in which nodes that lie on the same paths are close.

    Parameters
    ----------
    model : SumOverPaths, or a graph for the default model
    dimensions : int
        The number of axes, the widest first.
    method : {"paths", "kernel"}
        ``"paths"`` draws the ends of sampled paths together and pushes random pairs apart; it
        ignores the direction of arcs. ``"kernel"`` is kernel PCA of the correlation, which needs
        every node's variance and tends to spend its axes on small groups.
    seed : int
        The same seed gives the same coordinates.

    Returns
    -------
    ndarray of shape (n, dimensions)
        A row for each node, in the order of ``graph.names``.

    Examples
    --------
    >>> import sparsesop as sop
    >>> model = sop.SumOverPaths(sop.datasets.lattice(5, 6))
    >>> embed(model).shape
    (30, 2)
    """
    check_choice("method", method, METHODS)
    seed = whole_number("seed", seed, 0)
    dimensions = whole_number("dimensions", dimensions, 1, MOST_DIMENSIONS)
    model = as_model(model)
    size = 8.0 * model.graph.n_nodes * (6 * max(dimensions, LANES) + 4 * LANES)
    require_memory(size, "This embedding", "Ask for fewer dimensions.")
    return (_by_paths if method == "paths" else _by_kernel)(model, dimensions, seed)


def _by_paths(model: SumOverPaths, dimensions: int, seed: int) -> np.ndarray:
    graph, settings, runner = model.graph.to_undirected(), model.settings, model.runner
    affinities = Affinities(graph, settings.reference)
    rank = affinities.numbering.rank
    rng = np.random.default_rng(seed)
    start = smooth_coordinates(affinities, dimensions, settings.solver, runner, rng)

    # As in the correlation, an arrival counts for less at a node that many paths visit.
    arcs = affinities.matrix
    chances = arcs.data * np.sqrt(reciprocal(affinities.degree))[arcs.indices]
    with np.errstate(over="ignore"):
        survival = np.exp(-model.theta * affinities.on_arcs(graph.arc_costs))
    steps = Steps.of(arcs, chances, survival)
    return principal_axes(settle(steps, START_SCALE * start, seed, runner.progress))[rank]


def _by_kernel(model: SumOverPaths, dimensions: int, seed: int) -> np.ndarray:
    from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

    n, correlation = model.graph.n_nodes, model.operator("correlation")

    def centred_product(x: np.ndarray) -> np.ndarray:
        image = correlation @ (x - x.mean(axis=0))
        return image - image.mean(axis=0)

    if n <= 4 * dimensions + 100:
        values, vectors = np.linalg.eigh(centred_product(np.eye(n)))
    else:
        kernel = LinearOperator((n, n), centred_product, dtype=float)
        start = np.random.default_rng(seed).standard_normal(n)
        try:
            values, vectors = eigsh(kernel, dimensions, which="LA", v0=start, tol=1e-5, maxiter=300)
        except ArpackNoConvergence as error:
            raise ConvergenceError(
                "The leading eigenvalues of the correlation are too close to tell apart. Lower "
                "theta, or use method='paths'."
            ) from error
    axes = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :dimensions]
    return signed(np.pad(axes, ((0, 0), (0, dimensions - axes.shape[1]))))
