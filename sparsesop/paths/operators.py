"""Z, the covariance and the correlation as SciPy linear operators.

The covariance is diag(b) + diag(b) K diag(b), and the correlation is diag(1 / v) + diag(t) K
diag(t). A product with K costs one block solve with I - W and one with its transpose. Solves aim at
tol times the 2-norm of a column, which is stricter than the 1-norm that is promised.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator

from sparsesop.errors import InputError
from sparsesop.linalg.blocks import scale
from sparsesop.linalg.choice import Choice
from sparsesop.linalg.entries import longest_walk, work_of
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.residual import Norms, norms_of
from sparsesop.linalg.system import Scratch
from sparsesop.paths.association import TINY, choose_solver
from sparsesop.paths.engine import Engine
from sparsesop.paths.marginals import Marginals
from sparsesop.paths.pairs import pair_block, require_margin
from sparsesop.paths.returns import Spreads

LARGEST = 1e250  # leaves room for sums over all paths
TILE = 4096  # rows moved between a user's array and a block at one time, in the cache


class Product(NamedTuple):
    """How to pick a solver for so many columns, and how to multiply a block, in scratch arrays."""

    choose: Callable[[int], Choice]
    times: Callable[[np.ndarray, int, Choice, Scratch], np.ndarray]


def as_operator(engine: Engine, measure: str) -> LinearOperator:
    """Return the operator, on vectors in the order of the graph's nodes."""
    if measure == "z":
        forwards, backwards = (_z_product(engine, transpose) for transpose in (False, True))
    else:
        forwards = backwards = engine.certified(lambda m: _moment_product(engine, m, measure))
    times, transposed = (partial(_multiply, engine, way) for way in (forwards, backwards))
    products = {"matvec": times, "matmat": times, "rmatvec": transposed, "rmatmat": transposed}
    return LinearOperator((engine.walk.matrix.n,) * 2, dtype=np.float64, **products)


def _multiply(engine: Engine, product: Product, x: Any) -> np.ndarray:
    x = np.asarray(x.toarray() if hasattr(x, "toarray") else x)
    if np.iscomplexobj(x):
        return _multiply(engine, product, x.real) + 1j * _multiply(engine, product, x.imag)
    if x.size == 0:
        return np.zeros(x.shape)
    (order, rank), n = engine.walk.numbering, engine.walk.matrix.n
    columns = x.reshape(n, -1).astype(float, copy=False)
    if not max(columns.max(), -columns.min()) < LARGEST:
        raise InputError(
            f"The vector holds NaN, infinity or a number beyond {LARGEST:g}. Scale it down."
        )
    out, choice = np.empty(columns.shape), product.choose(columns.shape[1])
    tiles = [slice(start, start + TILE) for start in range(0, n, TILE)]

    def solve_block(lanes: slice, scratch: Scratch) -> None:
        block, count = scratch.zeros("given"), lanes.stop - lanes.start
        for tile in tiles:
            block.reshape(n, -1)[tile, :count] = columns[order[tile], lanes]
        result = product.times(block, columns.shape[1], choice, scratch).reshape(n, -1)
        for tile in tiles:
            out[tile, lanes] = result.take(rank[tile], axis=0)[:, :count]

    engine.inverse.in_blocks(columns.shape[1], solve_block, "Multiplying")
    return out.reshape(x.shape)


def _z_product(engine: Engine, transpose: bool) -> Product:
    inverse = engine.inverse

    def choose(width: int) -> Choice:
        choice = inverse.choose(work_of(width, engine.tol))
        inverse.runner.require_time(choice.seconds, "This product", "Give fewer columns.")
        return choice

    def times(x: np.ndarray, width: int, choice: Choice, scratch: Scratch) -> np.ndarray:
        sizes, reach = _lengths(inverse, x, None, scratch), longest_walk(inverse, choice, width)
        allowed = np.maximum(0.9 * engine.tol * sizes / reach, TINY)
        return inverse.solve_dense(
            x.reshape(len(x), -1),
            lambda norms, _: (norms.row_total if transpose else norms.peak) / allowed,
            choice,
            scratch,
            transpose=transpose,
        )

    return Product(choose, times)


def _moment_product(engine: Engine, marginals: Marginals, measure: str) -> Product:
    inverse, dominant = engine.inverse, engine.dominant.node
    everyone = np.arange(inverse.matrix.n)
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

    share = engine.tol / 6 / max(t.max(), 1e-100)

    def choose(width: int) -> Choice:
        allowed = share * deviation.max()  # as for a unit vector at the busiest node
        relative = allowed / (weight.max() + allowed + TINY)
        return choose_solver(inverse, marginals, np.full(width, relative))

    def times(x: np.ndarray, width: int, choice: Choice, scratch: Scratch) -> np.ndarray:
        allowed = np.maximum(share * _lengths(inverse, x, deviation, scratch), TINY)
        out = _associate(inverse, marginals, (x, weight), allowed, choice, scratch)
        scale(out, out, by_row=weight)
        scale(x, out, by_row=diagonal, add=True)
        if dominant >= 0:
            out += np.multiply.outer(own_row, x[dominant])
            out[dominant] = own_row @ x
        return out

    return Product(choose, times)


def _associate(
    inverse: Inverse,
    marginals: Marginals,
    factors: tuple[np.ndarray, np.ndarray],
    allowed: np.ndarray,
    choice: Choice,
    scratch: Scratch,
) -> np.ndarray:
    """Return K z = Zp (H z / r + H' (z / r)) - sum(z), each half within `allowed`.

    `factors` are a block and the weights of its rows, whose product is z.
    """
    (x, weight), walk, partition = factors, marginals.walk, marginals.partition
    r, per_arrival, balance = marginals.sums.leaving, marginals.per_arrival, walk.matrix.balance

    def weighted(name: str, by_row: np.ndarray) -> np.ndarray:
        z = scale(x, scratch.empty(name), by_row=weight)
        return scale(z, z, by_row=by_row)

    h = inverse.solve(
        lambda: walk.depart(weighted("sum", per_arrival), scratch.empty("rhs")),
        lambda norms, _: partition * norms.peak / allowed,
        choice,
        scratch,
    ).x
    total = scale(h, scratch.empty("sum"), by_row=partition / r)
    y = inverse.solve(
        lambda: weighted("rhs", 1 / r if balance is None else 1 / (r * balance)),
        lambda norms, _: 2 * partition * norms.row_peak / allowed,
        choice,
        scratch,
        transpose=True,
    ).x
    arrived, shift = walk.arrive_from(y, scratch.empty("rhs")), -np.einsum("i,i...", weight, x)
    return scale(arrived, total, by_row=per_arrival, by_lane=partition, shift=shift, add=True)


def _lengths(
    inverse: Inverse, x: np.ndarray, weight: np.ndarray | None, scratch: Scratch
) -> np.ndarray:
    """Return each lane's 2-norm, with rows weighted, and without overflow or underflow."""
    scaled = scale(x, scratch.empty("rhs"), by_row=weight)
    largest = np.maximum(Norms(*norms_of(inverse.diagonal, scaled)).peak, TINY)
    scale(scaled, scaled, by_lane=1 / largest)
    return largest * np.sqrt(np.einsum("i...,i...->...", scaled, scaled))
