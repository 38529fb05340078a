"""An incomplete factor as preconditioner, at the price of one product (Eisenstat, 1981).

Divided by the factor's pivots, I - W is (I - L) + (I - U) - K for a diagonal K. The operator
(I - L)^-1 (2 I - L - U - K) (I - U)^-1 maps p to t + s, where t = (I - U)^-1 p and
s = (I - L)^-1 (p - K t): one sweep over each triangle.

If L and U are adjoint, (p, t + s) = (t, 2 p - K t). So conjugate gradients know their step length
between the two sweeps, and update their vectors within them.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsesop.kernel import lean_kernel, lean_part, lean_step
from sparsesop.linalg.lanes import like, load, store, two_sum
from sparsesop.linalg.prefetching import entries_ahead, gather_ahead, rows_ahead
from sparsesop.linalg.products import Entries, entries_of
from sparsesop.linalg.system import lane_scalars

BIAS = 1e-30  # added in each sweep, so that a decaying solution never turns slow and subnormal
LONG_ROW, RUN = 2048, 64  # in entries


class Triangle(NamedTuple):
    """Rows in the order of their sweep, so that memory is read forwards.

    A row is one or more pairs of entries, which makes short rows alike and their loop predictable.
    It is filled up with zeros in the column of the sweep's first row.
    """

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray


class Sweeps(NamedTuple):
    """The preconditioned operator of one matrix."""

    lower: Triangle
    upper: Triangle
    per_pivot: np.ndarray
    overlap: np.ndarray  # K
    weight: np.ndarray

    def start(self, rhs: np.ndarray, unit: np.ndarray, r: np.ndarray) -> np.ndarray:
        """Set r to the preconditioned rhs / unit, and return the inner products (r, r), (1, r)."""
        scalars = lane_scalars(rhs, 1 / unit, 0.0)
        _enter(self, rhs, r, scalars)
        return scalars

    def apply(self, p: np.ndarray, t: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Fill t and s. With q = t + s, return the inner products (p, q), (q, q) and (1, q)."""
        sums = lane_scalars(p, 0.0, 0.0, 0.0)
        _sweep(self, p, t, s, sums)
        return sums

    def turn(self, vectors: tuple[np.ndarray, ...], last: np.ndarray, beta: Any) -> np.ndarray:
        """Given (x, r, p, t), set p = r + beta * last, fill t, and return (p, t + s)."""
        scalars = lane_scalars(last, beta)
        _turn(self, vectors, last, scalars)
        return scalars[0]

    def advance(self, vectors: tuple[np.ndarray, ...], length: np.ndarray) -> np.ndarray:
        """Move x by length * t and r to match, and return (r, r). It uses up t."""
        scalars = lane_scalars(vectors[0], length)
        _advance(self, vectors, scalars)
        return scalars[0]


@lean_kernel
def _measure_rows(indptr: np.ndarray, indices: np.ndarray, lengths: np.ndarray) -> None:
    n = len(indptr) - 1
    for i in range(n):
        below = above = 0
        entries_ahead(indices, indices, indptr[i])
        for p in range(indptr[i], indptr[i + 1]):
            below += load(indices, p) < i
            above += load(indices, p) > i
        lengths[i] = max(2, below + (below & 1))
        lengths[2 * n - 1 - i] = max(2, above + (above & 1))


@lean_kernel
def _fill_sides(arcs: Entries, per_pivot: np.ndarray, both: Triangle) -> None:
    """Fill the rows of the lower triangle, and after them those of the upper one."""
    indptr, indices, values = arcs
    n, spare = len(per_pivot), len(both.indices) - 1
    for i in range(n):
        for row, column in ((i, 0), (2 * n - 1 - i, n - 1)):
            for p in (both.indptr[row + 1] - 2, both.indptr[row + 1] - 1):
                store(both.indices, p, column)
                store(both.values, p, 0.0)
        scale = per_pivot[i]
        below, above = np.intp(both.indptr[i]), np.intp(both.indptr[2 * n - 1 - i])
        for p in range(indptr[i], indptr[i + 1]):
            entries_ahead(indices, values, p)
            j, value = load(indices, p), load(values, p) * scale
            at = spare + (j < i) * (below - spare) + (j > i) * (above - spare)  # no branch
            store(both.indices, at, j)
            store(both.values, at, value if value > BIAS else 0.0)
            below, above = below + (j < i), above + (j > i)


def split(
    walk: csr_array, per_pivot: np.ndarray, overlap: np.ndarray, weight: np.ndarray
) -> Sweeps:
    """Return the sweeps of a matrix with off-diagonal -walk, in the precision of `per_pivot`."""
    n, dtype = len(per_pivot), per_pivot.dtype
    fits = walk.nnz + 4 * n < np.iinfo(walk.indptr.dtype).max
    indptr = np.zeros(2 * n + 1, walk.indptr.dtype if fits else np.int64)
    _measure_rows(walk.indptr, walk.indices, indptr[1:])
    middle, end = np.cumsum(indptr, out=indptr)[[n, -1]]
    indices, values = np.empty(end + 1, walk.indices.dtype), np.empty(end + 1, dtype)
    _fill_sides(entries_of(walk), per_pivot, Triangle(indptr, indices, values))
    lower = Triangle(indptr[: n + 1].copy(), indices[:middle], values[:middle])
    upper = Triangle(indptr[n:] - middle, indices[middle:end], values[middle:end])
    return Sweeps(lower, upper, per_pivot, overlap, weight)


@lean_step
def _pair(side: Triangle, p: int, x: np.ndarray) -> Any:
    _, indices, values = side
    entries_ahead(indices, values, p)
    gather_ahead(indices, p, x)
    gather_ahead(indices, p + 1, x)
    first = load(values, p) * load(x, load(indices, p))
    return first + load(values, p + 1) * load(x, load(indices, p + 1))


@lean_part
def _long_sum(side: Triangle, start: int, stop: int, x: np.ndarray) -> Any:
    """Sum a hub's row in short runs, since a plain sum would lose the digits of a whole round."""
    total = run = like(x, 0.0)
    for first in range(start, stop, RUN):
        for p in range(first, min(first + RUN, stop), 2):
            run += _pair(side, p, x)
        total, run = two_sum(total, run)
    return total


@lean_step
def _substitute(side: Triangle, position: int, x: np.ndarray, start: Any) -> Any:
    """Return `start` plus one row of a triangle times x, which is finite in the first row."""
    total = start + like(x, BIAS)
    p, stop = np.intp(load(side.indptr, position)), np.intp(load(side.indptr, position + 1))
    if stop - p > LONG_ROW:
        return total + _long_sum(side, p, stop, x)
    while True:
        total += _pair(side, p, x)
        p += 2
        if p >= stop:
            return total


@lean_kernel
def _enter(sweeps: Sweeps, rhs: np.ndarray, r: np.ndarray, scalars: np.ndarray) -> None:
    per_unit = load(scalars, 0)
    square = shadow = like(scalars, 0.0)
    store(r, 0, 0.0)
    for i in range(len(r)):
        rows_ahead(i, 1, r)
        rows_ahead(i, 1, rhs)
        scaled = load(rhs, i) * per_unit * load(sweeps.per_pivot, i)
        value = _substitute(sweeps.lower, i, r, like(r, scaled))
        store(r, i, value)
        weighted = load(sweeps.weight, i) * like(scalars, value)
        square += weighted * value
        shadow += weighted
    store(scalars, 0, square)
    store(scalars, 1, shadow)


@lean_kernel
def _sweep(sweeps: Sweeps, p: np.ndarray, t: np.ndarray, s: np.ndarray, sums: np.ndarray) -> None:
    n = len(p)
    store(t, n - 1, 0.0)
    store(s, 0, 0.0)
    for position in range(n):
        i = n - 1 - position
        rows_ahead(i, -1, p, t)
        store(t, i, _substitute(sweeps.upper, position, t, load(p, i)))
    along = across = shadow = like(sums, 0.0)
    for i in range(n):
        rows_ahead(i, 1, p, t, s)
        value = _substitute(sweeps.lower, i, s, load(p, i) - load(sweeps.overlap, i) * load(t, i))
        store(s, i, value)
        image = like(sums, value + load(t, i))
        weighted = load(sweeps.weight, i) * image
        along += weighted * load(p, i)
        across += weighted * image
        shadow += weighted
    store(sums, 0, along)
    store(sums, 1, across)
    store(sums, 2, shadow)


@lean_kernel
def _turn(sweeps: Sweeps, vectors: Any, last: np.ndarray, scalars: np.ndarray) -> None:
    _, r, p, t = vectors
    n, beta, curvature = len(p), like(p, load(scalars, 0)), like(scalars, 0.0)
    store(t, n - 1, 0.0)
    for position in range(n):
        i = n - 1 - position
        rows_ahead(i, -1, r, p, t)
        rows_ahead(i, -1, sweeps.weight, sweeps.overlap)
        direction = load(r, i) + beta * load(last, i)
        step = _substitute(sweeps.upper, position, t, direction)
        store(p, i, direction)
        store(t, i, step)
        image = direction + direction - load(sweeps.overlap, i) * step
        curvature += load(sweeps.weight, i) * like(scalars, step) * image
    store(scalars, 0, curvature)


@lean_kernel
def _advance(sweeps: Sweeps, vectors: Any, scalars: np.ndarray) -> None:
    x, r, p, t = vectors
    length, square = like(x, load(scalars, 0)), like(scalars, 0.0)
    for i in range(len(x)):
        rows_ahead(i, 1, x, r, p, t)
        step = load(t, i)
        start = load(p, i) - load(sweeps.overlap, i) * step
        s = _substitute(sweeps.lower, i, t, start)  # earlier rows of t hold s by now
        left = load(r, i) - length * (step + s)
        store(t, i, s)
        store(x, i, load(x, i) + length * step)
        store(r, i, left)
        square += load(sweeps.weight, i) * like(scalars, left) * left
    store(scalars, 0, square)
