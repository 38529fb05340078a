"""The first digits of one row or column of Z, by pushing its residual while that stays local.

A global iteration would spend its first sweeps on zeros. On a road map the push does it all.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import load, store
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.products import Entries, entries_of
from sparsesop.linalg.residual import EPS, Diagonal, norms_of

TOUCHED = 1e-300  # a residual that has been touched is never quite 0
SHARE = 0.03  # of the arcs, to push along before the iteration takes over


class HeadStart(NamedTuple):
    """The one row where a right-hand side is not 0, and the residual that would end the solve."""

    source: int
    enough: float  # as a share of the right-hand side


@lean_kernel
def _push(
    arcs: Entries,
    x: np.ndarray,
    residual: np.ndarray,
    lists: np.ndarray,
    start: HeadStart,
    budget: float,
) -> tuple[int, int]:
    """Push a unit residual, largest amounts first. Count the pushes, and the rows touched."""
    indptr, indices, values = arcs
    touched, queue, n = lists[0], lists[1], len(x)
    touched[0], residual[start.source] = start.source, 1.0
    count, pushes, settled, threshold = 1, 0, 0.0, 1.0
    while True:
        threshold /= 4
        head = tail = 0
        left = 0.0
        for k in range(count):
            amount = load(residual, touched[k])
            left += amount
            store(queue, tail, touched[k])
            tail += amount > threshold
        budget -= 0.5 * count
        if left < start.enough or threshold < 1e-30:
            return pushes, count
        while head < tail:
            i = load(queue, head % n)
            head += 1
            amount, degree = load(residual, i), load(indptr, i + 1) - load(indptr, i)
            if 16 * amount < threshold * degree:  # a hub waits until it holds more
                continue
            budget -= degree + 4
            if budget < 0 or 8 * EPS * pushes * settled > start.enough:
                return pushes, count
            pushes, settled = pushes + 1, settled + amount
            store(x, i, load(x, i) + amount)
            store(residual, i, TOUCHED)
            for p in range(load(indptr, i), load(indptr, i + 1)):
                j = load(indices, p)
                before = load(residual, j)
                after = before + amount * load(values, p) + TOUCHED
                store(residual, j, after)
                store(touched, count, j)
                count += before == 0
                if before <= threshold < after:
                    store(queue, tail % n, j)
                    tail += 1


def take_head_start(
    matrix: MMatrix,
    diagonal: Diagonal,
    start: HeadStart,
    transpose: bool,
    x: np.ndarray,
    residual: np.ndarray,
) -> np.ndarray:
    """Move residual into a zero x. Return norms that bound the residual's rounding error."""
    balance, size = matrix.balance, residual[start.source]
    walk = matrix.arcs(balance is None and not transpose)
    lists = np.empty((2, matrix.n + 1), walk.indices.dtype)
    budget = SHARE * (walk.nnz + 8 * matrix.n)
    pushes, count = _push(entries_of(walk), x, residual, lists, start, budget)
    rows = lists[0, :count] if count < matrix.n / 16 else slice(None)
    scale = size if balance is None else size * balance[start.source] / balance[rows]
    x[rows] *= scale
    residual[rows] *= scale
    touched = Diagonal(*(by_row[rows] for by_row in diagonal))
    # All terms are positive, each entry is a sum of at most `pushes` of them, and W x <= x + rho.
    return 3 * (pushes + 16) * EPS * norms_of(touched, x[rows] + residual[rows])
