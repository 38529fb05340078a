"""Left-looking supernodal elimination, A = L U, with the root of each pivot on both diagonals.

`upper` holds the rows of U and `lower` the columns of L, in the same layout; for a symmetric matrix
they are one array. A finished diagonal entry holds its reciprocal.

For an M-matrix every entry off the diagonal is negative and only grows in size, and a pivot is
taken as the row's leak plus the size of its other entries (Grassmann, Taksar and Heyman, 1985).
So no two numbers of opposite sign are ever added.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.kernel import inlined, kernel
from sparsesop.linalg.direct.simd import between, flush_subnormals, read, restore_mode, total, write
from sparsesop.linalg.direct.supernodes import Supernodes, pivot_base
from sparsesop.linalg.lanes import LANES, load, store
from sparsesop.progress import Progress

FLOPS_PER_CALL = 2e9
SMALLEST_PIVOT = 1e-300
SLACK = 2 * LANES  # vectors may overhang the last panel


class _Work(NamedTuple):
    waiting: np.ndarray  # per supernode: the first of the earlier ones that update it, or -1
    following: np.ndarray  # per supernode: the next that waits for the same one
    cursor: np.ndarray  # per supernode: its first row whose update is still to be made
    position: np.ndarray  # per node: its row in the current supernode
    places: np.ndarray  # per row of the source of an update: its row in the current supernode
    leaks: np.ndarray  # per row of the current supernode
    tile: np.ndarray
    flops: np.ndarray  # done so far


def eliminate(
    layout: Supernodes, values: np.ndarray, leak: np.ndarray, flops: float, progress: Progress
) -> int:
    """Factor in place, and return -1 or the first node whose pivot is not positive.

    `values` has a row for each triangle. With an empty `leak`, pivots come from the diagonal.
    Otherwise the diagonal starts as that of -W, and `leak` ends as the chance, over the pivot,
    that a walk returns to each node through earlier ones.
    """
    count, longest = len(layout.width), np.diff(layout.row_start).max(initial=0) + SLACK
    work = _Work(
        np.full(count, -1, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(len(layout.rank), np.int32),
        np.zeros(longest, np.int32),
        np.zeros(longest),
        np.zeros(4 * LANES),
        np.zeros(1),
    )
    done, whole = 0, max(1, int(flops))
    while done < count:
        progress("Factorising", min(int(work.flops[0]), whole - 1), whole)
        done, failed = _eliminate(layout, values.ravel(), len(values), leak, work, done)
        if failed >= 0:
            return failed
    progress("Factorising", whole, whole)
    return -1


@inlined
def _multiply(values: np.ndarray, left: int, right: int, size: int, depth: int) -> tuple:
    """Return a 4 x LANES tile: over `depth` pivots, entries from `left` times those at `right`."""
    run = read(values, right)
    a, b = run * load(values, left), run * load(values, left + 1)
    c, d = run * load(values, left + 2), run * load(values, left + 3)
    for t in range(1, depth):
        left += size - t
        right += size - t
        run = read(values, right)
        a += run * load(values, left)
        b += run * load(values, left + 1)
        c += run * load(values, left + 2)
        d += run * load(values, left + 3)
    return a, b, c, d


@inlined
def _update_by_one(
    values: np.ndarray,
    places: np.ndarray,
    source: tuple[int, int, int, int],
    span: tuple[int, int],
    target: tuple[int, int],
) -> None:
    """Do as `_update` for a source of one pivot, which tiles would not repay."""
    left, right, size, _ = source
    for i in range(span[0], span[1]):
        base, factor = pivot_base(target[0], target[1], load(places, i)), load(values, left + i)
        for j in range(i, size):
            at = base + load(places, j)
            store(values, at, load(values, at) - factor * load(values, right + j))


@inlined
def _update(
    values: np.ndarray,
    places: np.ndarray,
    tile: np.ndarray,
    source: tuple[int, int, int, int],
    span: tuple[int, int],
    target: tuple[int, int],
) -> None:
    """Subtract a finished panel's outer products from the pivots that are its rows in `span`."""
    left, right, size, depth = source
    start, stop = span
    panel, target_size = target
    for j in range(start, size, LANES):
        count, first = min(LANES, size - j), load(places, j)
        unbroken = load(places, j + count - 1) - first == count - 1
        last = min(stop, j + count)
        for i in range(start, last, 4):
            a, b, c, d = _multiply(values, left + i, right + j, size, depth)
            write(tile, 0, a)
            write(tile, LANES, b)
            write(tile, 2 * LANES, c)
            write(tile, 3 * LANES, d)
            for row in range(min(4, last - i)):
                base, skip = pivot_base(panel, target_size, load(places, i + row)), i + row - j
                if unbroken:
                    change = between(read(tile, row * LANES), skip, count)
                    write(values, base + first, read(values, base + first) - change)
                else:
                    for lane in range(max(skip, 0), count):
                        at = base + load(places, j + lane)
                        store(values, at, load(values, at) - load(tile, row * LANES + lane))


@inlined
def _subtract(
    target: np.ndarray, to: int, factor: float, values: np.ndarray, at: int, count: int
) -> None:
    """Subtract `factor` times `count` values from `target`."""
    for j in range(0, count, LANES):
        change = between(read(values, at + j), 0, count - j) * factor
        write(target, to + j, read(target, to + j) - change)


@inlined
def _sum(values: np.ndarray, at: int, count: int) -> float:
    sums = between(read(values, at), 0, count)
    for j in range(LANES, count, LANES):
        sums += between(read(values, at + j), 0, count - j)
    return total(sums)


@kernel
def _eliminate(
    layout: Supernodes, values: np.ndarray, triangles: int, leak: np.ndarray, work: _Work, s: int
) -> tuple[int, int]:
    """Factor supernodes from s on, for a while. Return the next, and a failed node or -1."""
    widths, row_start, panel_start, rows, owner, _ = layout
    waiting, following, cursor, position, places, leaks, tile, flops = work
    lower = len(values) // 2 * (triangles - 1)  # the offset of L; that of U is 0
    mode, failed, pause = flush_subnormals(), -1, flops[0] + FLOPS_PER_CALL
    while s < len(widths) and failed < 0 and flops[0] < pause:
        top, panel, width = row_start[s], panel_start[s], widths[s]
        size = row_start[s + 1] - top
        for j in range(size):
            store(position, load(rows, top + j), j)
        if len(leak):
            for j in range(size):
                store(leaks, j, load(leak, load(rows, top + j)))

        # Sources are the supernodes that wait for this one, then its own finished pivots,
        # which update the next four.
        done = 0
        while done < width and failed < 0:
            d = waiting[s]
            if d >= 0:
                waiting[s] = following[d]
                first, depth, start = row_start[d], widths[d], cursor[d]
                length, stop = row_start[d + 1] - first, start
                for j in range(start, length):
                    place = load(position, load(rows, first + j))
                    store(places, j, place)
                    stop += place < width
                if stop < length:
                    later = owner[rows[first + stop]]
                    cursor[d], following[d], waiting[later] = stop, waiting[later], d
            else:
                d, depth, length, start, stop = s, done, size, done, min(done + 4, width)
                if done == 4:
                    for j in range(size):
                        store(places, j, j)
            if depth:
                for side in range(triangles):
                    own, other = side * lower, lower - side * lower
                    source = (panel_start[d] + other, panel_start[d] + own, length, depth)
                    span, target = (start, stop), (panel + own, size)
                    if depth == 1:
                        _update_by_one(values, places, source, span, target)
                    else:
                        _update(values, places, tile, source, span, target)
                flops[0] += triangles * depth * (stop - start) * (2 * length - start - stop)
            if d != s:
                continue

            for t in range(start, stop):
                at, node, rest = pivot_base(panel, size, t) + t, rows[top + t], size - t - 1
                pivot = values[at]
                if len(leak):
                    pivot = leaks[t] - _sum(values, at + 1, rest)
                    leak[node] = abs(values[at]) / pivot
                if not SMALLEST_PIVOT <= pivot < np.inf:
                    failed = node
                    break
                inverse = 1.0 / np.sqrt(pivot)
                for side in range(triangles):
                    own = at + side * lower
                    store(values, own, inverse)
                    for j in range(own + 1, own + 1 + rest):
                        store(values, j, load(values, j) * inverse)
                if len(leak):
                    _subtract(leaks, t + 1, leaks[t] * inverse, values, at + lower + 1, rest)
                for side in range(triangles):
                    own, other = side * lower, lower - side * lower
                    for i in range(t + 1, stop):
                        to, factor = pivot_base(panel, size, i) + i, values[at + other + i - t]
                        _subtract(values, to + own, factor, values, at + own + i - t, size - i)
            done = stop

        if len(leak):
            for j in range(width, size):
                store(leak, load(rows, top + j), load(leaks, j))
        if width < size:
            later = owner[rows[top + width]]
            cursor[s], following[s], waiting[later] = width, waiting[later], s
        s += 1
    restore_mode(mode)
    return s, failed
