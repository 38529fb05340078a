"""A Gaussian whose covariance is U U' for a sparse U, and random ones with a graph's zeros."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, eye_array, hstack, triu

from sparsesop.arguments import is_number, whole_number
from sparsesop.cliques.covariance.likelihood import analysed
from sparsesop.cliques.covariance.tables import label_order, node_columns
from sparsesop.cliques.structure import as_cliques
from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.lazy import lazy
from sparsesop.linalg.direct import Factor, cholesky
from sparsesop.linalg.lanes import LANES, empty_block
from sparsesop.memory import require_memory

NUMBERS_PER_BATCH = 1 << 20


class CliqueGaussian:
    """A normal distribution with covariance C = U U'. `random_covariance` and fits make them.

    Attributes
    ----------
    factor : csc_array
        U, with a row for each node.
    names : NodeNames
        The nodes, in the order of every array.
    location : ndarray
        The mean.
    """

    def __init__(self, factor: csc_array, names: NodeNames, location: np.ndarray) -> None:
        self.factor, self.names, self.location = factor, names, location

    @lazy
    def covariance(self) -> csr_array:
        """C, which stores nothing where two nodes share no column of U."""
        sizes, n = np.diff(self.factor.indptr).astype(float), len(self.names)
        require_memory(16 * min(sizes @ sizes, n * n), "The covariance", "Work with its factor.")
        return csr_array(self.factor @ self.factor.T).sorted_indices()

    @lazy
    def log_determinant(self) -> float:
        """ln det C."""
        return self._cholesky.log_determinant()

    def sample(self, n_samples: int = 1, seed: Any = 0) -> np.ndarray:
        """Return draws as rows, each in time linear in the non-zeros of U.

        `seed` is an integer, a NumPy generator, or None for new draws at every call.
        """
        n_samples, random = whole_number("n_samples", n_samples, 0), _generator(seed, stream=1)
        n, width = self.factor.shape
        require_memory(8.0 * n * n_samples, "The samples", "Draw fewer at a time.")
        samples, batch = np.empty((n_samples, n)), max(NUMBERS_PER_BATCH // width, 1)
        for start in range(0, n_samples, batch):
            part = samples[start : start + batch]
            part[:] = (self.factor @ random.standard_normal((len(part), width)).T).T + self.location
        return samples

    def solve(self, rhs: Any) -> Any:
        """Return C^-1 rhs, for a vector or a matrix with a row for each node.

        A pandas object is matched to the nodes by its index, and the result has the same labels.
        """
        if hasattr(rhs, "iloc"):
            order = label_order(rhs.index, self.names, "row")
            solved = self.solve(rhs.to_numpy()[order])[np.argsort(order)]
            labelled = rhs.astype(np.float64).copy()
            labelled.iloc[:] = solved
            return labelled
        shape = np.shape(rhs)
        if shape[:1] != (len(self.names),) or len(shape) > 2:
            raise InputError(
                f"The right-hand side has shape {shape}. Give a vector or a matrix with a row for "
                f"each of the {len(self.names):,} nodes."
            )
        rows = np.transpose(rhs) if len(shape) == 2 else np.reshape(rhs, (1, -1))
        solved = self._solve_rows(node_columns(rows, self.names, "the right-hand side"))
        return solved.T.reshape(shape)

    def mahalanobis(self, samples: Any) -> np.ndarray:
        """Return (x - mean)' C^-1 (x - mean) for each row x."""
        deviations = node_columns(samples, self.names, "the samples") - self.location
        return np.einsum("ij,ij->i", deviations, self._solve_rows(deviations))

    def log_density(self, samples: Any) -> np.ndarray:
        """Return the logarithm of the density at each row."""
        distances = self.mahalanobis(samples)
        return -(distances + self.log_determinant + len(self.names) * np.log(2 * np.pi)) / 2

    def __repr__(self) -> str:
        n, width = self.factor.shape
        return f"<CliqueGaussian: U is {n:,} x {width:,} with {self.factor.nnz:,} non-zeros>"

    @lazy
    def _cholesky(self) -> Factor:
        upper = triu(self.covariance, format="csr")
        return cholesky(upper, analysed(upper))

    def _solve_rows(self, rows: np.ndarray) -> np.ndarray:
        solved = np.array(rows, order="C")
        if len(solved) == 1:
            self._cholesky.solve(solved[0])
            return solved
        block = empty_block(len(self.names))
        for start in range(0, len(solved), LANES):
            part = solved[start : start + LANES]
            block[:, : len(part)], block[:, len(part) :] = part.T, 0.0
            self._cholesky.solve(block)
            part[:] = block[:, : len(part)].T
        return solved


def random_covariance(graph: Any, *, noise: float = 0.1, seed: Any = 0) -> CliqueGaussian:
    """Draw a positive definite covariance that is zero wherever the graph has no edge.

    U has a standard normal entry for each one of the clique matrix, and a further column for each
    node alone, so C = V V' + noise I. Time and memory are linear in the clique matrix's non-zeros.

    Parameters
    ----------
    graph : CliqueMatrix, Graph, or anything that `Graph` takes
        A graph is covered by `clique_cover`. Its weights are ignored.
    noise : float
        Each node's own variance, and so a bound below the eigenvalues of C.
    seed : int, Generator or None

    Examples
    --------
    >>> gaussian = random_covariance([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> gaussian.covariance.toarray() != 0
    array([[ True,  True, False],
           [ True,  True,  True],
           [False,  True,  True]])
    >>> gaussian.sample(1000).shape
    (1000, 3)
    """
    if not is_number(noise) or not 0 < noise < np.inf:
        raise InputError(f"noise is {noise!r}. Give a positive variance, such as 0.1.")
    random, cliques = _generator(seed, stream=0), as_cliques(graph)
    loadings = cliques.matrix.astype(np.float64)
    loadings.data = random.standard_normal(loadings.nnz)
    own = eye_array(cliques.n_nodes, format="csc") * float(noise) ** 0.5
    factor = hstack([loadings, own], format="csc")
    return CliqueGaussian(factor, cliques.names, np.zeros(cliques.n_nodes))


def _generator(seed: Any, stream: int) -> np.random.Generator:
    """Keep streams apart, or with equal seeds a first sample would reuse the entries of U."""
    if seed is None or isinstance(seed, np.random.Generator | np.random.RandomState):
        return np.random.default_rng(seed)  # type: ignore[arg-type]
    return np.random.default_rng([whole_number("seed", seed, 0), stream])
