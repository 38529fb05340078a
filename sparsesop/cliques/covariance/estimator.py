"""CliqueCovariance, the scikit-learn estimator."""

import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from sparsesop import store
from sparsesop.arguments import whole_number
from sparsesop.cliques.covariance.fitting import Fit, Settings, fit_moments
from sparsesop.cliques.covariance.gaussian import CliqueGaussian
from sparsesop.cliques.covariance.scatter import moments_of_covariance, moments_of_samples
from sparsesop.cliques.covariance.tables import node_columns, node_square
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.cliques.structure import as_structure
from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.graph.assembly import counted
from sparsesop.progress import Progress, silent

_FACTOR_ARRAYS = ("data", "indices", "indptr")


class UnfittedError(InputError, NotFittedError):
    """An estimator was asked for a result before it was fitted."""


class CliqueCovariance(BaseEstimator):
    """The likeliest Gaussian whose covariance is zero wherever a graph has no edge.

    C = U U', where U has a column for each suffix of each clique. On a chordal graph every valid
    covariance has that form; on others, those that are sums of covariances on the cliques.

    Parameters
    ----------
    graph : CliqueMatrix, Graph, or anything that `Graph` takes
        Undirected, with a node for each variable. Weights and loops are ignored.
    shrinkage : "auto" or float from 0 to 1
        The sample correlations are multiplied by 1 - shrinkage before the fit. 0 is plain maximum
        likelihood, which needs more samples than the largest component has nodes.
    assume_centered : bool
        Whether the mean is known to be zero.
    tol : float
        The fit ends when a step promises less log-likelihood than this, per sample and variable.
    max_iter : int
        The steps after which a ConvergenceError is raised.

    Attributes
    ----------
    covariance_ : csr_array
        C, positive definite.
    factor_ : csc_array
        U.
    location_ : ndarray
        The mean.
    names_ : NodeNames
        The nodes. Every array follows their order, whatever the order of a data frame's columns.
    shrinkage_ : float
        The shrinkage used.
    chordal_ : bool
        Whether the graph is chordal, so that no covariance with its zeros was out of reach.
    n_iter_, n_features_in_ : int
        The steps taken, and the number of nodes.

    Examples
    --------
    >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    >>> sample_covariance = [[1.0, 0.5, 0.1], [0.5, 1.0, 0.4], [0.1, 0.4, 1.0]]
    >>> model = CliqueCovariance(path, shrinkage=0).fit_covariance(sample_covariance, 100)
    >>> model.covariance_.toarray().round(3)
    array([[1.   , 0.465, 0.   ],
           [0.465, 0.967, 0.354],
           [0.   , 0.354, 1.   ]])
    """

    def __init__(
        self,
        graph: Any,
        *,
        shrinkage: float | str = "auto",
        assume_centered: bool = False,
        tol: float = 1e-10,
        max_iter: int = 5000,
    ) -> None:
        self.graph = graph
        self.shrinkage = shrinkage
        self.assume_centered = assume_centered
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any = None, *, progress: Progress = silent) -> Self:
        """Fit samples, one a row. A data frame's columns are matched to the nodes by name.

        `y` is ignored. `progress` is called as ``progress(task, done, total)``.
        """
        settings, structure = self._settings(), as_structure(self.graph)
        samples = node_columns(X, structure.names, "the samples")
        if len(samples) < (least := 2 - settings.assume_centered):
            raise InputError(
                f"A variance cannot be estimated from {counted(len(samples), 'sample')}. Give at "
                f"least {least}, one a row."
            )
        moments = moments_of_samples(samples, structure.names, settings.assume_centered)
        return self._adopt(structure, fit_moments(structure, moments, settings, progress))

    def fit_covariance(
        self, covariance: Any, n_samples: int, *, progress: Progress = silent
    ) -> Self:
        """Fit the whole covariance, or correlation matrix, of `n_samples` samples.

        With ``np.cov(X.T, bias=True)`` this gives the C of ``fit(X)``, and a mean of zero.
        """
        settings, structure = self._settings(), as_structure(self.graph)
        n_samples = whole_number("n_samples", n_samples, 2 - settings.assume_centered)
        square = node_square(covariance, structure.names)
        moments = moments_of_covariance(square, structure.names, n_samples)
        return self._adopt(structure, fit_moments(structure, moments, settings, progress))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-likelihood of the samples, as scikit-learn's covariances do."""
        scores = self.score_samples(X)
        if not len(scores):
            raise InputError("There are no samples to score. Give at least one row.")
        return float(scores.mean())

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the log-likelihood of each sample."""
        return self._gaussian().log_density(X)

    def mahalanobis(self, X: Any) -> np.ndarray:
        """Return each sample's squared Mahalanobis distance from the mean."""
        return self._gaussian().mahalanobis(X)

    def sample(self, n_samples: int = 1, seed: Any = 0) -> np.ndarray:
        """Return draws as rows. `seed` is an integer, a NumPy generator, or None for new draws."""
        return self._gaussian().sample(n_samples, seed)

    def solve(self, rhs: Any) -> Any:
        """Return C^-1 rhs, for a vector or a matrix with a row for each node.

        A pandas object is matched to the nodes by its index, and the result has the same labels.
        """
        return self._gaussian().solve(rhs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted estimator to a folder, which `sparsesop.load` opens."""
        store.save(path, "covariance", *self.to_arrays())

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the fitted estimator as plain arrays and JSON-able facts."""
        gaussian = self._gaussian()
        arrays, structure = self._structure.to_arrays()
        arrays = arrays | {f"factor_{key}": getattr(gaussian.factor, key) for key in _FACTOR_ARRAYS}
        return arrays | {"location": gaussian.location}, {
            "structure": structure,
            "cliques": isinstance(self._structure, CliqueMatrix),
            "settings": self._settings()._asdict(),
            "fit": {key: getattr(self._fit, key) for key in Fit._fields[1:]},
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> Self:
        """Undo `to_arrays`."""
        kind: Any = CliqueMatrix if facts["cliques"] else Graph
        structure = kind.from_arrays(arrays, facts["structure"])
        data, indices, indptr = (arrays[f"factor_{key}"] for key in _FACTOR_ARRAYS)
        factor = csc_array((data, indices, indptr), shape=(structure.n_nodes, len(indptr) - 1))
        gaussian = CliqueGaussian(factor, structure.names, arrays["location"])
        given = {key: value for key, value in facts["settings"].items() if value is not None}
        return cls(structure, **given)._adopt(structure, Fit(gaussian, **facts["fit"]))

    def _settings(self) -> Settings:
        return Settings.checked(self.shrinkage, self.assume_centered, self.tol, self.max_iter)

    def _adopt(self, structure: Graph | CliqueMatrix, fit: Fit) -> Self:
        self.covariance_, self.factor_ = fit.gaussian.covariance, fit.gaussian.factor
        self.location_, self.names_ = fit.gaussian.location, structure.names
        self.shrinkage_, self.n_iter_, self.chordal_ = fit.shrinkage, fit.steps, fit.chordal
        self._structure, self._fit, self.n_features_in_ = structure, fit, structure.n_nodes
        return self

    def _gaussian(self) -> CliqueGaussian:
        if not hasattr(self, "_fit"):
            raise UnfittedError("This CliqueCovariance is not fitted. Call fit or fit_covariance.")
        return self._fit.gaussian
