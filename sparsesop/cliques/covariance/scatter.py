"""The sample correlation matrix, held as a root, which is small when samples are few."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf
from scipy.sparse import csr_array

from sparsesop.cliques.covariance.tables import listed
from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.linalg.lanes import LANES, empty_block
from sparsesop.memory import require_memory

ALWAYS_DENSE = 128  # up to this many variables, a full root is cheaper than a separate ridge
ROUNDING = 1e-5  # how far a given correlation matrix, perhaps float32, may be from a valid one
WIDEST_SCALE = 1e140  # variances and their inverses must stay inside float64


class Moments(NamedTuple):
    """Means, standard deviations, and rows whose Gram matrix is the correlation matrix."""

    location: np.ndarray
    scales: np.ndarray
    rows: np.ndarray
    n_samples: int


class Scatter(NamedTuple):
    """S = weight * R R' + ridge * I, with R held as blocks of shape (variables, LANES)."""

    blocks: np.ndarray
    weight: float
    ridge: float


def moments_of_samples(samples: np.ndarray, names: NodeNames, centered: bool) -> Moments:
    """Standardise finite samples, and refuse constant columns."""
    require_memory(2 * samples.nbytes, "Standardising the samples", "Use fewer of them.")
    highest, lowest = samples.max(axis=0), samples.min(axis=0)
    largest = np.maximum(highest, -lowest)
    _check_range(np.where(largest > 0, largest, 1.0), names)
    spread = largest if centered else highest - lowest
    _refuse_constant(spread <= 4 * np.finfo(float).eps * largest, names)
    location = np.zeros(len(names)) if centered else samples.mean(axis=0)
    rows = samples - location
    rows /= spread
    norms = np.sqrt(np.einsum("ij,ij->j", rows, rows))
    rows /= norms
    scales = spread * norms / np.sqrt(len(rows))
    _check_range(scales, names)
    if len(rows) > len(names):
        rows = _root(rows.T @ rows)
    return Moments(location, scales, rows, len(samples))


def moments_of_covariance(covariance: np.ndarray, names: NodeNames, n_samples: int) -> Moments:
    """Standardise a finite square matrix, and refuse one that no samples could have given."""
    require_memory(4 * covariance.nbytes, "A root of the covariance", "Pass the samples to fit.")
    variances = covariance.diagonal()
    if (variances < 0).any():
        negative = listed(names.at(np.flatnonzero(variances < 0)))
        raise InputError(f"The variance is negative at {negative}. Give a covariance matrix.")
    _refuse_constant(variances == 0, names)
    scales = np.sqrt(variances)
    _check_range(scales, names)
    with np.errstate(over="ignore"):  # beyond 1 it is refused below, however far beyond
        correlation = np.clip(covariance / scales / scales[:, None], -2.0, 2.0)
    if pair := _worst_pair(correlation - correlation.T, names):
        raise InputError(f"The covariance is not symmetric at {pair}. Give both triangles.")
    correlation = (correlation + correlation.T) / 2
    rows = _root(correlation)
    if pair := _worst_pair(correlation - rows.T @ rows, names):
        # Elimination magnifies the rounding in a singular matrix; eigenvalues do not.
        eigenvalues, vectors = np.linalg.eigh(correlation)
        if eigenvalues[0] < -ROUNDING * eigenvalues[-1]:
            raise InputError(
                f"The covariance is not positive semidefinite: as correlations, it has the "
                f"eigenvalue {eigenvalues[0]:.3g}, and it first fails at {pair}. Give the whole "
                "sample covariance, not one that is masked, rounded or computed pair by pair."
            )
        kept = eigenvalues > max(-eigenvalues[0], 0.0)
        rows = (vectors[:, kept] * np.sqrt(eigenvalues[kept])).T
    return Moments(np.zeros(len(names)), scales, rows, n_samples)


def automatic_shrinkage(moments: Moments, pattern: csr_array) -> float:
    """Return the share by which to shrink the correlations: the larger of two estimates.

    One is the edges' sampling variance over their sum of squares, which minimises their squared
    error. It is blind to a graph that was chosen for its large sample correlations, and to the
    likelihood's spikes when samples are few. The other adds 2 ln n uncorrelated samples, since the
    largest of n chance correlations has a square near 2 ln n / N, and fades as N outgrows n.
    """
    n, count = pattern.shape[0], moments.n_samples
    pairs = pattern.tocoo()
    these, those = (ends[pairs.row != pairs.col] for ends in (pairs.row, pairs.col))
    if not len(these):
        return 0.0
    squares = sum(row[these] * row[those] for row in moments.rows) ** 2
    noise = float(np.sum((1 - squares) ** 2)) / max(count - 1, 1)
    added = 2 * np.log(n)
    floor = added / (added + count) * n / (n + count)
    return float(max(noise / max(np.sum(squares), noise), floor))


def shrunk_scatter(rows: np.ndarray, shrinkage: float) -> Scatter:
    """Return (1 - shrinkage) rows' rows + shrinkage I."""
    n = rows.shape[1]
    if not shrinkage or n > max(len(rows), ALWAYS_DENSE):
        return Scatter(_as_blocks(rows), 1.0 - shrinkage, shrinkage)
    shrunk = (1.0 - shrinkage) * (rows.T @ rows) + shrinkage * np.eye(n)
    return Scatter(_as_blocks(_root(shrunk)), 1.0, 0.0)


def _as_blocks(rows: np.ndarray) -> np.ndarray:
    count, n = -(-len(rows) // LANES), rows.shape[1]
    blocks = empty_block(count * n).reshape(count, n, LANES)
    blocks[-1] = 0.0
    for block, start in zip(blocks, range(0, len(rows), LANES), strict=True):
        part = rows[start : start + LANES]
        block[:, : len(part)] = part.T
    return blocks


def _root(gram: np.ndarray) -> np.ndarray:
    """Return as few rows as have this Gram matrix, by Cholesky factorisation with pivoting."""
    triangle, pivots, rank, _ = dpstrf(gram)
    return np.triu(triangle[:rank]).take(np.argsort(pivots), axis=1)


def _worst_pair(differences: np.ndarray, names: NodeNames) -> str:
    """Name the largest entry if rounding cannot explain it."""
    worst = np.unravel_index(np.abs(differences).argmax(), differences.shape)
    return "" if abs(differences[worst]) <= ROUNDING else f"({listed(names.at(worst))})"


def _refuse_constant(constant: np.ndarray, names: NodeNames) -> None:
    if constant.any():
        raise InputError(
            f"These columns are constant: {listed(names.at(np.flatnonzero(constant)))}. A positive "
            "definite covariance has no zero variance, so drop them and their nodes."
        )


def _check_range(scales: np.ndarray, names: NodeNames) -> None:
    extreme = np.flatnonzero((scales > WIDEST_SCALE) | (scales < 1 / WIDEST_SCALE))
    if len(extreme):
        raise InputError(
            f"The values at {listed(names.at(extreme))} are of a size beyond {WIDEST_SCALE:.0e} or "
            f"below {1 / WIDEST_SCALE:.0e}, too far out to square. Rescale those columns."
        )
