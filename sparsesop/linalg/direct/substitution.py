"""Triangular solves, for one vector or a block of LANES columns.

Takahashi's recurrence inlines `forward` and `backward`, and Numba's cache does not notice that:
delete the ``__pycache__`` folders after an edit here.
"""

import numpy as np

from sparsesop.kernel import inlined, kernel
from sparsesop.linalg.direct.simd import any_nonzero, flush_subnormals, read, restore_mode, write
from sparsesop.linalg.direct.supernodes import Supernodes, pivot_base
from sparsesop.linalg.lanes import LANES, like, load, prefetch, store

ENTRIES_PER_CALL = 100_000_000
_AHEAD = 8  # supernodes between a prefetch and its use

Panel = tuple[int, int, int, int]
"""A supernode's offset into the values, its offset into the rows, its width and its size."""


@inlined
def forward(values: np.ndarray, rows: np.ndarray, panel: Panel, stop: int, x: np.ndarray) -> None:
    """Solve for a supernode's pivots, and subtract their share from its rows before `stop`."""
    offset, top, width, size = panel
    blocked = width & -4
    for t in range(width):
        base, node = pivot_base(offset, size, t), load(rows, top + t)
        solved = load(x, node) * load(values, base + t)
        store(x, node, solved)
        for j in range(t + 1, (t | 3) + 1 if t < blocked else stop):
            node = load(rows, top + j)
            store(x, node, load(x, node) - solved * load(values, base + j))
        if t & 3 == 3:  # four pivots share each pass over the rows below them
            third = base - (size - t)
            second = third - (size - t + 1)
            first = second - (size - t + 2)
            a, b = load(x, load(rows, top + t - 3)), load(x, load(rows, top + t - 2))
            c = load(x, load(rows, top + t - 1))
            for j in range(t + 1, stop):
                node = load(rows, top + j)
                value = load(x, node) - a * load(values, first + j) - b * load(values, second + j)
                store(
                    x, node, value - c * load(values, third + j) - solved * load(values, base + j)
                )


@inlined
def backward(values: np.ndarray, rows: np.ndarray, panel: Panel, x: np.ndarray) -> None:
    """Solve for a supernode's pivots, given the solution in its other rows."""
    offset, top, width, size = panel
    t = width - 1
    while t >= 3:  # four pivots share each pass over the rows below them
        fourth = pivot_base(offset, size, t)
        third = fourth - (size - t)
        second = third - (size - t + 1)
        first = second - (size - t + 2)
        a = b = c = d = like(x, 0.0)
        for j in range(t + 1, size):
            known = load(x, load(rows, top + j))
            a += known * load(values, first + j)
            b += known * load(values, second + j)
            c += known * load(values, third + j)
            d += known * load(values, fourth + j)
        d = _settle(x, load(rows, top + t), d, load(values, fourth + t))
        c += d * load(values, third + t)
        c = _settle(x, load(rows, top + t - 1), c, load(values, third + t - 1))
        b += d * load(values, second + t) + c * load(values, second + t - 1)
        b = _settle(x, load(rows, top + t - 2), b, load(values, second + t - 2))
        a += d * load(values, first + t) + c * load(values, first + t - 1)
        a += b * load(values, first + t - 2)
        _settle(x, load(rows, top + t - 3), a, load(values, first + t - 3))
        t -= 4
    while t >= 0:
        base, a = pivot_base(offset, size, t), like(x, 0.0)
        for j in range(size - 1, t, -1):  # the nearest rows were solved last
            a += load(x, load(rows, top + j)) * load(values, base + j)
        _settle(x, load(rows, top + t), a, load(values, base + t))
        t -= 1


@inlined
def _settle(x: np.ndarray, node: int, known: float, inverse: float) -> float:
    solved = (load(x, node) - known) * inverse
    store(x, node, solved)
    return solved


def substitute(
    layout: Supernodes, lower: np.ndarray, upper: np.ndarray, scale: np.ndarray, x: np.ndarray
) -> None:
    """Replace x by U^-1 L^-1 diag(scale) x. A scale of length 1 serves every row."""
    count = len(layout.width)
    reached = np.zeros(count, np.bool_)
    _scale_and_mark(layout.owner, scale, x.reshape(-1), reached)
    steps = np.arange(0, layout.panel_start[-1], ENTRIES_PER_CALL)
    cuts = [*np.searchsorted(layout.panel_start, steps).tolist(), count]
    for at in range(len(cuts) - 1):
        _sweep_forward(layout, lower, reached, cuts[at], cuts[at + 1], x)
    for at in reversed(range(len(cuts) - 1)):
        _sweep_backward(layout, upper, reached, cuts[at], cuts[at + 1], x)


@kernel
def _scale_and_mark(
    owner: np.ndarray, scale: np.ndarray, x: np.ndarray, reached: np.ndarray
) -> None:
    """Scale the rows that are not all zero, and mark their supernodes."""
    lanes = len(x) // max(len(owner), 1)
    for i in range(len(owner)):
        if any_nonzero(read(x, i * LANES)) if lanes == LANES else x[i] != 0.0:
            reached[owner[i]] = True
            factor = scale[min(i, len(scale) - 1)]
            if lanes == LANES:
                write(x, i * LANES, read(x, i * LANES) * factor)
            else:
                x[i] *= factor


@kernel
def _sweep_forward(
    layout: Supernodes, lower: np.ndarray, reached: np.ndarray, start: int, stop: int, x: np.ndarray
) -> None:
    """Solve with L. Only the paths from marked supernodes to the roots hold anything but zeros."""
    widths, row_start, panel_start, rows, owner, _ = layout
    mode = flush_subnormals()
    for s in range(start, stop):
        if reached[s]:
            prefetch(x, rows[row_start[min(s + _AHEAD, stop - 1)]])
            top, width = row_start[s], widths[s]
            size = row_start[s + 1] - top
            forward(lower, rows, (panel_start[s], top, width, size), size, x)
            if width < size:
                reached[owner[rows[top + width]]] = True
    restore_mode(mode)


@kernel
def _sweep_backward(
    layout: Supernodes, upper: np.ndarray, reached: np.ndarray, start: int, stop: int, x: np.ndarray
) -> None:
    """Solve with U, in the trees that the forward sweep reached."""
    widths, row_start, panel_start, rows, owner, _ = layout
    mode = flush_subnormals()
    for s in range(stop - 1, start - 1, -1):
        top, width = row_start[s], widths[s]
        size = row_start[s + 1] - top
        if reached[s] or (width < size and reached[owner[rows[top + width]]]):
            reached[s] = True
            ahead = max(s - _AHEAD, 0)
            for j in range(row_start[ahead], row_start[ahead] + widths[ahead]):
                prefetch(x, load(rows, j))
            backward(upper, rows, (panel_start[s], top, width, size), x)
    restore_mode(mode)
