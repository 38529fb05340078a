"""Dense blocks of the covariance and the correlation."""

import numpy as np

from sparsesop.linalg.blocks import unpack
from sparsesop.linalg.system import Scratch
from sparsesop.paths.association import (
    associate,
    bounded_exp,
    choose_solver,
    largest_other,
    outer_of_logs,
)
from sparsesop.paths.engine import Engine
from sparsesop.paths.marginals import Marginals, TooCoarseError
from sparsesop.paths.returns import Spreads

TILE = 256  # rows scaled or mirrored at a time, so that no temporary is as large as the result


def pair_block(engine: Engine, nodes: np.ndarray, others: np.ndarray, measure: str) -> np.ndarray:
    """Return the measure between each of `nodes` and each of `others`."""
    if len(others) < len(nodes):
        return pair_block(engine, others, nodes, measure).T
    out = np.empty((len(nodes), len(others)))
    if out.size:
        engine.certified(lambda marginals: _fill(engine, marginals, nodes, others, measure, out))
    if np.array_equal(nodes, others):
        _mirror(out)
    return out


def require_margin(
    spreads: Spreads, rows: np.ndarray, columns: np.ndarray | None, measure: str
) -> None:
    """Check that the marginals' error, times t_k t_l, leaves most of tol for the rest.

    Without `columns`, the pairs are those of `rows`, each node with itself included.
    """
    engine, marginals = spreads.engine, spreads.marginals
    spreads.narrow(np.flatnonzero(spreads.log_scales() > np.log(5)), 1.0)
    logs = spreads.log_scales()
    partners = logs[rows] if columns is None else largest_other(logs, rows, columns)
    product = bounded_exp(logs[rows] + partners).max()
    error = marginals.error * (6 + 3 * product)
    if measure == "correlation":
        error += engine.dominant.rounding * min(1.0, product * (1 + 2 * marginals.partition))
    if error > engine.tol / 6:
        raise TooCoarseError(f"The {measure}", engine.tol)


def _fill(
    engine: Engine,
    marginals: Marginals,
    nodes: np.ndarray,
    others: np.ndarray,
    measure: str,
    out: np.ndarray,
) -> None:
    """Solves take a third of tol, the marginals a sixth, and the variances the rest."""
    inverse, tol = engine.inverse, engine.tol
    distinct, rows, columns = _distinct(nodes, others, inverse.matrix.n)
    spreads = Spreads(engine, marginals, distinct)
    require_margin(spreads, rows, columns, measure)
    logs, assumed = spreads.log_scales(), spreads.bounds()[0]
    allowed = tol / 3 * bounded_exp(-logs[rows] - largest_other(logs, rows, columns))
    choice = choose_solver(inverse, marginals, allowed)
    sizes = spreads.sizes.log_mean if measure == "covariance" else logs
    column_sizes, returns = sizes[columns], np.empty((2, len(nodes)))

    def solve_block(lanes: slice, scratch: Scratch) -> None:
        found = associate(inverse, marginals, nodes[lanes], allowed[lanes], choice, scratch)
        unpack(found.values, others, out[lanes])
        out[lanes] *= outer_of_logs(sizes[rows[lanes]], column_sizes)
        returns[:, lanes] = found.returns

    inverse.in_blocks(len(nodes), solve_block, f"Rows of the {measure}")
    own, first = np.unique(rows, return_index=True)
    spreads.returns.record(own, *returns[:, first])
    diagonal = _coinciding(rows, columns, len(distinct))
    if measure == "covariance":
        items, at = np.unique(rows[diagonal[0]], return_inverse=True)
        out[diagonal] = spreads.variances(items)[at]
    else:
        out[diagonal] = 0.0
        _standardise(spreads, assumed, rows, columns, out)
        out[diagonal] = 1.0


def _standardise(
    spreads: Spreads, assumed: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """Replace the `assumed` v that scaled `out`. It matters as far as correlations are large."""
    largest, tol = np.zeros(len(assumed)), spreads.engine.tol
    for axis, items in ((1, rows), (0, columns)):
        np.maximum.at(largest, items, np.maximum(out.max(axis=axis), -out.min(axis=axis)))
    spreads.narrow(np.arange(len(assumed)), 0.9 * tol / np.minimum(largest + tol / 2, 1.0))
    factors = np.sqrt(assumed / spreads.bounds().mean(axis=0))
    out *= factors[rows, None]
    out *= factors[columns]
    np.clip(out, -1.0, 1.0, out=out)


def _distinct(nodes: np.ndarray, others: np.ndarray, n: int) -> tuple[np.ndarray, ...]:
    """Return the nodes that occur, and where each of `nodes` and `others` is among them."""
    if len(others) > n // 4:
        return np.arange(n), nodes, others
    distinct, at = np.unique(np.concatenate([nodes, others]), return_inverse=True)
    return distinct, at[: len(nodes)], at[len(nodes) :]


def _coinciding(rows: np.ndarray, columns: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells whose row and column are one item."""
    is_row = np.zeros(n, bool)
    is_row[rows] = True
    shared = np.flatnonzero(is_row[columns])
    cells = [
        np.argwhere(rows[i : i + TILE, None] == columns[shared]) + np.array([i, 0])
        for i in range(0, len(rows), TILE)
    ]
    row, column = np.concatenate(cells).T
    return row, shared[column]


def _mirror(out: np.ndarray) -> None:
    """Make a square block exactly symmetric. Each of two mirrored entries is within tol."""
    for start in range(0, len(out), TILE):
        tile = slice(start, start + TILE)
        mean = (out[tile, start:] + out[start:, tile].T) / 2
        out[tile, start:], out[start:, tile] = mean, mean.T
