"""The entries of Z = (L U)^-1 on the pattern of the factor (Takahashi, Fagan and Chin, 1973).

For a supernode with pivots J and other rows R, the block Z_RR lies in later supernodes, and

    Z_JR = -U_JJ^-1 U_JR Z_RR        Z_JJ = U_JJ^-1 (L_JJ^-1 - U_JR Z_RJ)

with Z_RJ' given by the first formula for the transposed matrix. Both are back substitutions, done
on strips of LANES columns. For an M-matrix every term is positive.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.kernel import inlined, kernel
from sparsesop.linalg.direct.elimination import FLOPS_PER_CALL
from sparsesop.linalg.direct.simd import flush_subnormals, restore_mode
from sparsesop.linalg.direct.substitution import Panel, backward, forward
from sparsesop.linalg.direct.supernodes import Supernodes, find_row, pivot_base
from sparsesop.linalg.lanes import LANES, empty_block, load, store
from sparsesop.memory import require_memory
from sparsesop.progress import Progress
from sparsesop.views import frozen


class _Work(NamedTuple):
    strips: np.ndarray  # for each triangle, Z[:, R] as strips of `size` rows; then one more
    cells: np.ndarray  # the same memory, flat
    places: np.ndarray  # per row of the supernode: its row in a later one
    counting: np.ndarray  # 0, 1, 2...


def selected_inverse(
    layout: Supernodes, values: np.ndarray, unit: float, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Return `unit` Z, flat in the layout of `values`, and its diagonal less `unit` / pivot."""
    sizes, count = np.diff(layout.row_start), len(layout.width)
    n_strips = len(values) * -((layout.width - sizes) // LANES) + 1
    room, longest = int((n_strips * sizes).max(initial=0)), sizes.max(initial=0)
    require_memory(
        values.nbytes + 8 * (LANES * room + len(layout.rank)),
        "Inverting the factorisation",
        "Ask for fewer nodes, or use solver='iterative'.",
    )
    strips = empty_block(room)
    counting = frozen(np.arange(longest), np.int32)
    work = _Work(strips, strips.ravel(), np.empty(longest, np.int64), counting)
    inverse, excess = np.empty(values.size), np.empty(len(layout.rank))
    left, flat = count, values.ravel()
    while left:
        progress("Inverting", count - left, count)
        left = _invert(layout, flat, len(values), float(unit), work, left, inverse, excess)
    progress("Inverting", count, count)
    return inverse, excess


@inlined
def _cell(size: int, row: int, column: int) -> int:
    """Return the flat position of an entry in a matrix of `size` rows that is stored as strips."""
    return (column & -LANES) * size + row * LANES + (column & (LANES - 1))


@inlined
def _gather(
    layout: Supernodes,
    inverse: np.ndarray,
    panel: Panel,
    lower: int,
    transposed: int,
    places: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Copy Z_RR into the strips, and its transpose into those at `transposed`."""
    _, row_start, panel_start, rows, owner, rank = layout
    _, top, width, size = panel
    later, start, stop = -1, 0, 0
    for i in range(width, size):
        if load(owner, load(rows, top + i)) != later:
            later = load(owner, load(rows, top + i))
            start, stop = row_start[later], row_start[later + 1]
            at = start + rank[rows[top + i]] - rank[rows[start]]
            for j in range(i, size):
                at = find_row(rows, rank, at, stop, load(rows, top + j))
                store(places, j, at - start)
                at += 1
        base = pivot_base(panel_start[later], stop - start, load(places, i))
        for j in range(i, size):
            across, down = _cell(size, i, j - width), _cell(size, j, i - width)
            above = load(inverse, base + load(places, j))
            below = load(inverse, base + load(places, j) + lower)
            store(cells, across, above)
            store(cells, down, below)
            if lower:
                store(cells, transposed + across, below)
                store(cells, transposed + down, above)


@kernel
def _invert(
    layout: Supernodes,
    values: np.ndarray,
    triangles: int,
    unit: float,
    work: _Work,
    s: int,
    inverse: np.ndarray,
    excess: np.ndarray,
) -> int:
    """Invert the supernodes before s, from the last, for a while. Return how many are left."""
    widths, row_start, panel_start, rows, _, _ = layout
    strips, cells, places, counting = work
    lower = len(values) // 2 * (triangles - 1)
    mode, flops = flush_subnormals(), 0
    while s > 0 and flops < FLOPS_PER_CALL:
        s -= 1
        offset, top, width = panel_start[s], row_start[s], widths[s]
        size = row_start[s + 1] - top
        flops += triangles * (width + 16) * size * size
        n_strips = (size - width + LANES - 1) // LANES
        transposed = (triangles - 1) * n_strips * size * LANES
        _gather(layout, inverse, (offset, top, width, size), lower, transposed, places, cells)

        # The strips of Z[:, R], those of Z'[:, R], then those of Z[:, J] one at a time.
        outer = triangles * n_strips
        for k in range(outer + (width + LANES - 1) // LANES):
            strip, corner = strips[min(k, outer) * size :], min(k, outer) * size * LANES
            side = np.int64(n_strips <= k < outer)
            own = offset + side * lower
            if k < outer:
                first = width + (k - side * n_strips) * LANES
                count = min(LANES, size - first)
                for t in range(width):
                    store(strip, t, 0.0)
            else:
                first = (k - outer) * LANES
                count = min(LANES, width - first)
                for j in range(size):
                    store(strip, j, 0.0)
                for lane in range(count):
                    store(cells, corner + (first + lane) * LANES + lane, unit)
                    base = pivot_base(offset + lower, size, first + lane)
                    for j in range(width, size):
                        store(cells, corner + j * LANES + lane, load(inverse, base + j))
                forward(values, counting, (offset + lower, 0, width, size), width, strip)
            backward(values, counting, (own, 0, width, size), strip)
            for t in range(width):
                base = pivot_base(own, size, t) + first
                for lane in range(max(t - first, 0), count):
                    store(inverse, base + lane, load(cells, corner + t * LANES + lane))
            if k >= outer:
                for lane in range(count):
                    t, returning = first + lane, 0.0
                    base = pivot_base(offset, size, t)
                    for j in range(t + 1, size):
                        returning -= load(values, base + j) * load(cells, corner + j * LANES + lane)
                    excess[rows[top + t]] = returning * values[base + t]
                    if lower:
                        for j in range(t, width):
                            store(inverse, base + lower + j, load(cells, corner + j * LANES + lane))
    restore_mode(mode)
    return s
