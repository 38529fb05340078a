"""Z, the covariance and the correlation as SciPy linear operators.

The covariance is diag(b) + diag(b) K diag(b), and the correlation is diag(1 / v) + diag(t) K
diag(t). A product with K costs one block solve with I - W and one with its transpose. Solves aim at
tol times the 2-norm of a column, which is stricter than the 1-norm that is promised.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator

from sparsesop.errors import InputError
from sparsesop.linalg.entries import longest_walk, work_of
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.products import scale
from sparsesop.linalg.system import Scratch
from sparsesop.paths.association import TINY, choose_solver
from sparsesop.paths.engine import Engine
from sparsesop.paths.marginals import Marginals
from sparsesop.paths.pairs import pair_block, require_margin
from sparsesop.paths.returns import Spreads

Product = Callable[[np.ndarray], np.ndarray]
LARGEST = 1e250  # leaves room for sums over all paths


def as_operator(engine: Engine, measure: str) -> LinearOperator:
    """Return the operator, on vectors in the order of the graph's nodes."""
    if measure == "z":
        forwards, backwards = (_z_product(engine, transpose) for transpose in (False, True))
    else:
        forwards = backwards = engine.certified(lambda m: _moment_product(engine, m, measure))
    order, rank = engine.walk.numbering

    def in_graph_order(product: Product) -> Product:
        def multiply(x: np.ndarray) -> np.ndarray:
            x = np.asarray(x.toarray() if hasattr(x, "toarray") else x)
            if np.iscomplexobj(x):
                return multiply(x.real) + 1j * multiply(x.imag)
            columns = x.reshape(len(order), -1).take(order, axis=0).astype(float, copy=False)
            if columns.size == 0:
                return np.zeros(x.shape)
            if not max(columns.max(), -columns.min()) < LARGEST:
                raise InputError(
                    f"The vector holds NaN, infinity or a number beyond {LARGEST:g}. Scale it down."
                )
            return product(columns).take(rank, axis=0).reshape(x.shape)

        return multiply

    times, transposed = in_graph_order(forwards), in_graph_order(backwards)
    products = {"matvec": times, "matmat": times, "rmatvec": transposed, "rmatmat": transposed}
    return LinearOperator((len(order), len(order)), dtype=np.float64, **products)


def _z_product(engine: Engine, transpose: bool) -> Product:
    inverse = engine.inverse

    def product(x: np.ndarray) -> np.ndarray:
        choice = inverse.choose(work_of(x.shape[1], engine.tol))
        inverse.runner.require_time(choice.seconds, "This product", "Give fewer columns.")
        reach, sizes = longest_walk(inverse, choice, x.shape[1]), _lengths(x)
        out = np.empty(x.shape)

        def solve_block(lanes: slice, scratch: Scratch) -> None:
            allowed = scratch.per_lane(np.maximum(0.9 * engine.tol * sizes[lanes] / reach, TINY))
            solved = inverse.solve_dense(
                x[:, lanes],
                lambda norms, _: (norms.row_total if transpose else norms.peak) / allowed,
                choice,
                scratch,
                transpose=transpose,
            )
            out[:, lanes] = solved.reshape(len(x), -1)[:, : lanes.stop - lanes.start]

        inverse.in_blocks(x.shape[1], solve_block, "Multiplying")
        return out

    return product


def _moment_product(engine: Engine, marginals: Marginals, measure: str) -> Product:
    everyone, dominant = np.arange(engine.walk.matrix.n), engine.dominant.node
    spreads = Spreads(engine, marginals, everyone)
    spreads.sizes.log_mean[spreads.fixed] = spreads.sizes.log_root[spreads.fixed] = -np.inf
    require_margin(spreads, everyone, None, measure)
    if measure == "correlation":
        spreads.narrow(np.flatnonzero(spreads.sizes.log_root > -np.inf), 0.9 * engine.tol)
    spread = spreads.bounds().mean(axis=0) if measure == "correlation" else spreads.bounds()[0]
    t = np.exp(spreads.sizes.log_root) / np.sqrt(spread)
    if measure == "correlation":
        weight, diagonal, deviation = t, 1 / spread, np.ones(len(t))
    else:
        weight = diagonal = np.exp(spreads.sizes.log_mean)
        deviation = np.sqrt(weight * spread)
    if dominant >= 0:  # its variance would cancel, so its row is computed apart
        own_row = pair_block(engine, np.array([dominant]), everyone, measure)[0]
        deviation[dominant] = 0.0

    def product(x: np.ndarray) -> np.ndarray:
        allowed = engine.tol / 6 * _lengths(deviation[:, None] * x) / max(t.max(), 1e-100)
        out = _associate(engine.inverse, marginals, weight[:, None] * x, allowed)
        out *= weight[:, None]
        out += diagonal[:, None] * x
        if dominant >= 0:
            out += np.multiply.outer(own_row, x[dominant])
            out[dominant] = own_row @ x
        return out

    return product


def _associate(
    inverse: Inverse, marginals: Marginals, z: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """Return K z = Zp (H z / r + H' (z / r)) - sum(z), each half within `allowed`."""
    walk, partition = marginals.walk, marginals.partition
    r, per_arrival, balance = marginals.sums.leaving, marginals.per_arrival, walk.matrix.balance
    per_start = 1 / r if balance is None else 1 / (r * balance)
    choice = choose_solver(inverse, marginals, allowed / (_lengths(z) + allowed + TINY))
    out = np.empty(z.shape)

    def solve_block(lanes: slice, scratch: Scratch) -> None:
        own, count = z[:, lanes], lanes.stop - lanes.start
        limit = scratch.per_lane(np.maximum(allowed[lanes], TINY))
        h = inverse.solve(
            lambda: walk.depart(scratch.scaled("sum", own, per_arrival), scratch.empty("rhs")),
            lambda norms, _: partition * norms.peak / limit,
            choice,
            scratch,
        ).x
        total = scale(h, scratch.empty("sum"), by_row=partition / r)
        y = inverse.solve(
            lambda: scratch.scaled("rhs", own, per_start),
            lambda norms, _: 2 * partition * norms.row_peak / limit,
            choice,
            scratch,
            transpose=True,
        ).x
        arrived = walk.arrive_from(y, scratch.empty("rhs"))
        scale(arrived, total, by_row=per_arrival, by_lane=partition, add=True)
        np.subtract(total.reshape(len(r), -1)[:, :count], own.sum(axis=0), out=out[:, lanes])

    inverse.in_blocks(z.shape[1], solve_block, "Multiplying")
    return out


def _lengths(x: np.ndarray) -> np.ndarray:
    """Return each column's 2-norm, without overflow or underflow."""
    largest = np.maximum(np.maximum(x.max(axis=0), -x.min(axis=0)), TINY)
    scaled = x / largest
    return largest * np.sqrt(np.einsum("ij,ij->j", scaled, scaled))
