"""Symmetric Gauss-Seidel preconditioning at the price of one product (Eisenstat, 1981).

Scale I - W to a unit diagonal, I - L - U. The operator (I - L)^-1 (I - L - U) (I - U)^-1 maps p to
t + s, where t = (I - U)^-1 p and s = (I - L)^-1 (p - t): one sweep over each triangle.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.linalg.lanes import like, load, prefetch, store
from sparsesop.linalg.products import AHEAD
from sparsesop.linalg.system import lane_scalars

BIAS = 1e-30  # added in each sweep, so that a decaying solution never turns slow and subnormal


class Triangle(NamedTuple):
    """Rows in the order of their sweep, so that memory is read forwards."""

    indptr: np.ndarray
    indices: np.ndarray  # padded, so that a prefetch may look past the end
    values: np.ndarray


class Sweeps(NamedTuple):
    """The preconditioned operator of one matrix."""

    lower: Triangle
    upper: Triangle
    pivot: np.ndarray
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


@lean_kernel
def _count_sides(
    indptr: np.ndarray, indices: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> None:
    n = len(indptr) - 1
    for i in range(n):
        below = above = 0
        for p in range(indptr[i], indptr[i + 1]):
            below += load(indices, p) < i
            above += load(indices, p) > i
        lower[i + 1], upper[n - i] = below, above


@lean_kernel
def _fill_side(arcs: Triangle, pivot: np.ndarray, side: Triangle, forwards: bool) -> None:
    n, top = len(pivot), 0
    for position in range(n):
        i = position if forwards else n - 1 - position
        scale = 1.0 / pivot[i]
        for p in range(arcs.indptr[i], arcs.indptr[i + 1]):
            j, value = load(arcs.indices, p), load(arcs.values, p) * scale
            store(side.indices, top, j)  # overwritten unless it is kept: no branch to mispredict
            store(side.values, top, value if value > BIAS else 0.0)
            top += j < i if forwards else j > i


def split(walk: csr_array, pivot: np.ndarray, weight: np.ndarray, dtype: type) -> Sweeps:
    """Return the sweeps of a matrix with off-diagonal -walk and diagonal `pivot`."""
    arcs = Triangle(walk.indptr, walk.indices, walk.data)
    pointers = np.zeros_like(walk.indptr), np.zeros_like(walk.indptr)
    _count_sides(walk.indptr, walk.indices, *pointers)
    sides = []
    for indptr, forwards in zip(pointers, (True, False), strict=True):
        size = int(np.cumsum(indptr, out=indptr)[-1]) + AHEAD
        sides.append(Triangle(indptr, np.zeros(size, walk.indices.dtype), np.zeros(size, dtype)))
        _fill_side(arcs, pivot, sides[-1], forwards)
    return Sweeps(sides[0], sides[1], pivot, weight)


@lean_step
def _substitute(side: Triangle, position: int, x: np.ndarray, start: Any) -> Any:
    """Return `start` plus one row of a triangle times x."""
    total = start + like(x, BIAS)
    for p in range(load(side.indptr, position), load(side.indptr, position + 1)):
        prefetch(x, load(side.indices, p + AHEAD))
        total += load(side.values, p) * load(x, load(side.indices, p))
    return total


@lean_kernel
def _enter(sweeps: Sweeps, rhs: np.ndarray, r: np.ndarray, scalars: np.ndarray) -> None:
    per_unit = load(scalars, 0)
    square = shadow = like(scalars, 0.0)
    for i in range(len(r)):
        scaled = load(rhs, i) * per_unit * (1.0 / load(sweeps.pivot, i))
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
    for position in range(n):
        i = n - 1 - position
        store(t, i, _substitute(sweeps.upper, position, t, load(p, i)))
    along = across = shadow = like(sums, 0.0)
    for i in range(n):
        value = _substitute(sweeps.lower, i, s, load(p, i) - load(t, i))
        store(s, i, value)
        image = like(sums, value + load(t, i))
        weighted = load(sweeps.weight, i) * image
        along += weighted * load(p, i)
        across += weighted * image
        shadow += weighted
    store(sums, 0, along)
    store(sums, 1, across)
    store(sums, 2, shadow)
