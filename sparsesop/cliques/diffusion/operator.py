"""DiffusionKernel: rows of, and products with, a kernel that is never formed."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from scipy.sparse.linalg import LinearOperator

from sparsesop.arguments import is_number, whole_number
from sparsesop.cliques.diffusion.entropy import learn_weights
from sparsesop.cliques.diffusion.exponential import Exponential
from sparsesop.cliques.diffusion.probes import Probes
from sparsesop.cliques.structure import as_cliques
from sparsesop.errors import InputError
from sparsesop.graph.assembly import counted
from sparsesop.lazy import lazy
from sparsesop.linalg.lanes import LANES
from sparsesop.memory import require_memory
from sparsesop.progress import Progress, silent

EXACT_NODES = 1024  # up to here the default is a probe for each node
TRACE_PROBES, TRACE_REPEATS = 32, 4
DISTANCE_PROBES = 128


class DiffusionKernel(LinearOperator):
    """K = exp(-sum_c a_c V_c) / trace, where tr(K V_c) is the mean squared distance in clique c.

    It is a symmetric SciPy `LinearOperator`, so ``kernel @ x`` takes a vector or an (n, k) array in
    the order of `names`. On the incidence matrix it is the usual exp(-a L) / trace.

    Parameters
    ----------
    graph : CliqueMatrix, Graph, or anything that `Graph` takes
        A graph is covered by `clique_cover`. Its weights are ignored.
    weights : float, or one for each clique
        The a_c, none negative. A clique's weight is divided evenly among its pairs.
    normalize : bool
        Whether to divide by the trace.
    probes : int, optional
        The vectors from which traces are estimated; one for each node makes them exact. The
        default is exact up to 1,024 nodes.
    seed : int
        For the probes.

    Attributes
    ----------
    cliques : CliqueMatrix
    names : NodeNames
    weights : ndarray
    distance_error : float or None
        From `maximum_entropy`: the root mean square error that probing left in the cliques'
        distances, over their bound.

    Examples
    --------
    >>> kernel = DiffusionKernel([[0, 1, 0], [1, 0, 1], [0, 1, 0]], weights=0.5)
    >>> kernel.rows([0]).round(3)
    array([[0.368, 0.142, 0.037]])
    >>> (kernel @ np.ones(3) * kernel.trace).round(9)
    array([1., 1., 1.])
    """

    distance_error: float | None = None

    def __init__(
        self,
        graph: Any,
        weights: Any = 1.0,
        *,
        normalize: bool = True,
        probes: int | None = None,
        seed: int = 0,
    ) -> None:
        self.cliques = as_cliques(graph)
        self.names, self.normalize = self.cliques.names, bool(normalize)
        self.weights = _checked_weights(weights, self.cliques.n_cliques)
        self.probes = None if probes is None else whole_number("probes", probes, 1)
        self.seed = whole_number("seed", seed, 0)
        self._exponential = Exponential(self.cliques.matrix, self.weights)
        super().__init__(np.float64, (len(self.names), len(self.names)))

    @classmethod
    def maximum_entropy(
        cls,
        graph: Any,
        bound: float = 0.1,
        *,
        tol: float | None = None,
        max_iter: int = 1000,
        normalize: bool = True,
        probes: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
    ) -> Self:
        """Learn the weights of the kernel of most von Neumann entropy that keeps cliques close.

        Parameters
        ----------
        bound : float from 0 to 1
            The largest mean squared distance within a clique, as a share of 2 / n, the distance
            between any two nodes before diffusion. A smaller bound diffuses further.
        tol : float, optional
            How far, relatively, any distance may miss the bound, apart from `distance_error`. The
            default is 0.001 where traces are exact, and 0.01 where they are probed.
        max_iter : int
            The steps after which a ConvergenceError is raised.
        """
        for name, value in (("bound", bound), ("tol", 1 if tol is None else tol)):
            if not is_number(value) or not 0 < value <= 1:
                raise InputError(f"{name} is {value!r}. Give a number above 0 and at most 1.")
        max_iter = whole_number("max_iter", max_iter, 1)
        start = cls(graph, 0.0, probes=probes, seed=seed)
        cliques, probing = start.cliques, start._probing(DISTANCE_PROBES)
        tol = float(tol or (1e-3 if probing.exact else 1e-2))
        gamma = 2 * float(bound) / cliques.n_nodes

        def distances(weights: np.ndarray, draw: int = 0) -> np.ndarray:
            return probing.traces(weights, (start.seed, draw))[1]

        weights = learn_weights(distances, cliques.sizes, gamma, tol, max_iter, progress)
        kernel = cls(cliques, weights, normalize=normalize, probes=probes, seed=seed)
        kernel.distance_error = 0.0
        if not probing.exact and weights.any():
            gaps = (distances(weights, 1) - distances(weights))[cliques.sizes > 1] / gamma
            kernel.distance_error = float(np.sqrt(np.mean(gaps**2) / 2))
        return kernel

    @property
    def trace(self) -> float:
        """The trace of the exponential, before it is normalised."""
        return float(self._traces.mean())

    @property
    def trace_error(self) -> float:
        """The relative standard error of `trace`, which scales all of K alike; 0 if it is exact."""
        return float(self._traces.std() / self.trace / max(len(self._traces) - 1, 1) ** 0.5)

    def distances(self, progress: Progress = silent) -> np.ndarray:
        """Return each clique's tr(K V_c) for the normalised K, from probes unused in learning."""
        return self._probing(DISTANCE_PROBES).traces(self.weights, (self.seed, 1), progress)[1]

    def rows(self, nodes: Iterable[Any], progress: Progress = silent) -> np.ndarray:
        """Return the rows of the named nodes, of shape (len(nodes), n)."""
        positions = self.names.indices_of(nodes)
        require_memory(8.0 * len(positions) * self.shape[0], "These rows", "Ask for fewer at once.")
        rows = np.empty((len(positions), self.shape[0]))
        for part, columns in self._columns(positions, progress):
            rows[part] = columns.T
        return rows

    def diagonal(self, nodes: Iterable[Any] | None = None, progress: Progress = silent) -> Any:
        """Return K_ii for the named nodes, or for all. Each costs as much as its row."""
        positions = np.arange(self.shape[0]) if nodes is None else self.names.indices_of(nodes)
        diagonal = np.empty(len(positions))
        for part, columns in self._columns(positions, progress):
            diagonal[part] = columns[positions[part]].diagonal()
        return diagonal

    def dot(self, x: Any) -> Any:
        """Return K x, as ``kernel @ x`` does."""
        if isinstance(x, np.ndarray | list) and np.shape(x)[:1] != self.shape[:1]:
            raise InputError(
                f"The kernel multiplies arrays with a row for each of its {self.shape[0]:,} nodes, "
                f"and this one has shape {np.shape(x)}."
            )
        return super().dot(x)

    def __repr__(self) -> str:
        nodes, cliques = counted(self.shape[0], "node"), counted(len(self.weights), "clique")
        return f"<DiffusionKernel: {nodes}, {cliques}, {np.count_nonzero(self.weights):,} weighted>"

    def _columns(
        self, positions: np.ndarray, progress: Progress
    ) -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(positions), LANES):
            progress("Diffusing", start, len(positions))
            part = slice(start, start + LANES)
            units = np.zeros((self.shape[0], len(positions[part])))
            units[positions[part], np.arange(units.shape[1])] = 1.0
            yield part, np.maximum(self._matmat(units), 0.0)  # only rounding is ever negative
        progress("Diffusing", len(positions), len(positions))

    def _matmat(self, x: Any) -> np.ndarray:
        x = np.asarray(x)
        if x.dtype.kind not in "biuf" or not np.isfinite(x).all():
            raise InputError("The kernel multiplies dense arrays of finite real numbers only.")
        product, scale = np.empty(x.shape), 1 / self.trace if self.normalize else 1.0
        for start in range(0, x.shape[1], LANES):
            part = x[:, start : start + LANES]
            width = part.shape[1]
            block = part[:, 0] if width == 1 else np.pad(part, ((0, 0), (0, LANES - width)))
            diffused = self._exponential(block.astype(np.float64, copy=False)).reshape(len(x), -1)
            np.multiply(diffused[:, :width], scale, out=product[:, start : start + width])
        return product

    def _adjoint(self) -> Self:
        return self

    _transpose = _adjoint

    def _probing(self, usual: int) -> Probes:
        n = self.shape[0]
        return Probes(self.cliques.matrix, self.probes or (n if n <= EXACT_NODES else usual))

    @lazy
    def _traces(self) -> np.ndarray:
        probing = self._probing(TRACE_PROBES)
        draws = range(1 if probing.exact else TRACE_REPEATS)
        return np.array([probing.traces(self.weights, (self.seed, draw))[0] for draw in draws])


def _checked_weights(weights: Any, n_cliques: int) -> np.ndarray:
    advice = f"Give one number, or one for each of the {n_cliques:,} cliques, none negative."
    try:
        values = np.array(np.broadcast_to(weights, n_cliques)).astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"The weights are not numbers of the right shape. {advice}") from error
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        raise InputError(f"The weight of clique {bad[0]} is {values[bad[0]]}. {advice}")
    values.flags.writeable = False
    return values
