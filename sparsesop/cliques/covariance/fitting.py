"""From checked moments to a fitted Gaussian, or to an error that says why there is none."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from sparsesop.arguments import is_number, whole_number
from sparsesop.cliques.covariance.columns import NestedColumns
from sparsesop.cliques.covariance.descent import Descent, descend
from sparsesop.cliques.covariance.gaussian import CliqueGaussian
from sparsesop.cliques.covariance.likelihood import Likelihood, analysed
from sparsesop.cliques.covariance.scatter import Moments, automatic_shrinkage, shrunk_scatter
from sparsesop.cliques.covariance.tables import listed
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.errors import ConvergenceError, InputError
from sparsesop.graph import Graph, NodeNames
from sparsesop.graph.assembly import counted
from sparsesop.progress import Progress

COLLINEAR = 1e6  # a variance this many times the one left given the other variables


class Settings(NamedTuple):
    """The estimator's parameters. A shrinkage of None is chosen from the data."""

    shrinkage: float | None
    assume_centered: bool
    tol: float
    max_iter: int

    @classmethod
    def checked(cls, shrinkage: Any, assume_centered: Any, tol: Any, max_iter: Any) -> "Settings":
        """Refuse values that no fit could use."""
        automatic = isinstance(shrinkage, str) and shrinkage == "auto"
        if not automatic and not (is_number(shrinkage) and 0 <= shrinkage <= 1):
            raise InputError(f"shrinkage is {shrinkage!r}. Give 'auto' or a number from 0 to 1.")
        if not isinstance(assume_centered, bool | np.bool_):
            raise InputError(f"assume_centered is {assume_centered!r}. Give True or False.")
        if not is_number(tol) or not 0 < tol < 1:
            raise InputError(f"tol is {tol!r}. Give a number between 0 and 1, such as 1e-10.")
        steps = whole_number("max_iter", max_iter, 1)
        return cls(
            None if automatic else float(shrinkage), bool(assume_centered), float(tol), steps
        )


class Fit(NamedTuple):
    """A fitted distribution and how it was reached."""

    gaussian: CliqueGaussian
    shrinkage: float
    steps: int
    chordal: bool


def fit_moments(
    structure: Graph | CliqueMatrix, moments: Moments, settings: Settings, progress: Progress
) -> Fit:
    """Fit the correlations, so that units change nothing, and then restore the scales."""
    columns = NestedColumns(structure)
    shrinkage = settings.shrinkage
    if shrinkage is None:
        shrinkage = automatic_shrinkage(moments, columns.pattern)
    elif shrinkage == 0:
        _require_samples(columns.pattern, moments.n_samples, settings.assume_centered)
    analysis = analysed(columns.pattern)
    likelihood = Likelihood(columns.pattern, analysis, shrunk_scatter(moments.rows, shrinkage))
    end = descend(columns, likelihood, settings.tol, settings.max_iter, progress)
    if not end.gain <= settings.tol:
        raise _unconverged(end, settings, shrinkage, structure.names)
    factor = columns.factor(end.entries)
    factor.data *= moments.scales[factor.indices]
    gaussian = CliqueGaussian(factor, structure.names, moments.location)
    return Fit(gaussian, shrinkage, end.steps, columns.chordal)


def _require_samples(pattern: csr_array, n_samples: int, centered: bool) -> None:
    largest = int(np.bincount(connected_components(pattern, directed=False)[1]).max())
    needed = largest + (not centered)
    if n_samples < needed:
        raise InputError(
            f"With shrinkage=0, {counted(n_samples, 'sample')} are too few: the largest connected "
            f"part of the graph has {counted(largest, 'node')}, and with fewer than {needed:,} "
            "samples the likelihood may have no maximum. Use shrinkage='auto'."
        )


def _unconverged(
    end: Descent, settings: Settings, shrinkage: float, names: NodeNames
) -> ConvergenceError:
    stopped = (
        f"The fit stopped after {counted(end.steps, 'step')} with a gain of {end.gain:.1e} still "
        f"in sight; tol is {settings.tol:.0e}."
    )
    more_shrinkage = f"raise shrinkage above {shrinkage:.3g}"
    if len(collinear := np.flatnonzero(end.precisions > COLLINEAR)):
        return ConvergenceError(
            f"{stopped} The columns {listed(names.at(collinear))} are collinear, or nearly, so the "
            f"likelihood may have no maximum. Drop one of them, or {more_shrinkage}."
        )
    limit = "max_iter or tol" if end.steps == settings.max_iter else "tol"
    return ConvergenceError(f"{stopped} Raise {limit}, or {more_shrinkage}.")
