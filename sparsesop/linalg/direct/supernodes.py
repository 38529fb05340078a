"""The layout of a factor: runs of pivots that share one list of rows.

A supernode of `width` pivots has `size` rows, its own pivots first, in elimination order. Its panel
is a packed trapezoid: pivot t holds its entries for rows t to size - 1, one after another.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.errors import InputError
from sparsesop.kernel import inlined, kernel
from sparsesop.linalg.direct.adjacency import Adjacency, inverse_permutation
from sparsesop.linalg.direct.tree import Tree
from sparsesop.views import frozen

MAX_WIDTH = 64  # wider runs are split, so that a strip of a panel stays in the first cache
PADDING = 0.05  # the share of a panel that may be zeros, stored to make it wider


class Supernodes(NamedTuple):
    """The structure of a factor. Nodes keep the matrix's own numbers, so solves permute nothing.

    Attributes
    ----------
    width, row_start, panel_start
        Per supernode: its number of pivots, and its offsets into `rows` and into the values.
    rows
        The rows of each supernode in turn.
    owner, rank
        Per node: the supernode in which it is a pivot, and its position in the elimination order.
    """

    width: np.ndarray
    row_start: np.ndarray
    panel_start: np.ndarray
    rows: np.ndarray
    owner: np.ndarray
    rank: np.ndarray

    def read_only(self) -> "Supernodes":
        """Return the same arrays in the one form that kernels are compiled for."""
        return Supernodes(*map(frozen, self))


@inlined
def pivot_base(panel: int, size: int, t: int) -> int:
    """Return the offset at which pivot t's entry for row j is found by adding j."""
    return panel + t * size - (t * (t + 1) >> 1)


@inlined
def find_row(rows: np.ndarray, rank: np.ndarray, low: int, high: int, node: int) -> int:
    """Return the first position from `low` whose row does not precede `node`, or high - 1."""
    if rows[low] == node:
        return low
    wanted, length = rank[node], high - low
    while length > 1:
        half = length >> 1
        low += half * (rank[rows[low + half - 1]] < wanted)
        length -= half
    return low


def partition(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Return the width and the size of each supernode."""
    width = np.empty(len(tree.order), np.int8)
    width = width[: _partition(tree.parent, tree.counts, width)].copy()
    wide = width.astype(np.int64)
    return width, tree.counts[np.cumsum(wide) - 1] + wide - 1


def lay_out(graph: Adjacency, tree: Tree, width: np.ndarray, size: np.ndarray) -> Supernodes:
    """List the rows of each supernode."""
    count, wide = len(width), width.astype(np.int64)
    row_start, panel_start = np.zeros((2, count + 1), np.int64)
    np.cumsum(size, out=row_start[1:])
    np.cumsum(wide * size - wide * (wide - 1) // 2, out=panel_start[1:])
    rank = inverse_permutation(tree.order, graph.n)
    by_column = np.repeat(np.arange(count + 1, dtype=np.int32), np.append(wide, 1))
    above, owner = by_column[tree.parent[np.cumsum(wide) - 1]], by_column[rank]
    rows, seen = np.empty(row_start[-1], np.int32), np.full(count, -1, np.int32)
    _list_rows(*graph, tree.order, owner, above, row_start[:-1].copy(), seen, rows)
    return Supernodes(width, row_start, panel_start, rows, owner, rank).read_only()


def locate(layout: Supernodes, pattern: Adjacency, lower_offset: int) -> np.ndarray:
    """Return where each entry lies in the values; the lower triangle starts at `lower_offset`."""
    slots = np.empty(len(pattern.indices), np.int64)
    if pattern.n != len(layout.rank) or not _locate(layout, *pattern, lower_offset, slots):
        raise InputError(
            "The matrix does not have the pattern that was analysed. Analyse its own pattern."
        )
    return slots


@kernel
def _partition(parent: np.ndarray, counts: np.ndarray, widths: np.ndarray) -> int:
    """Join each column to its last child's supernode, if that stores few zeros."""
    found = width = zeros = 0
    for k in range(len(parent)):
        joins = 0 < width < MAX_WIDTH and parent[k - 1] == k
        if joins:
            added = width * (counts[k] + 1 - counts[k - 1])
            zeros += added
            joins = added == 0 or zeros <= PADDING * (width + 1) * (counts[k] + width / 2)
        if not joins:
            found += 1
            width = zeros = 0
        width += 1
        widths[found - 1] = width
    return found


@kernel
def _list_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    owner: np.ndarray,
    above: np.ndarray,
    end: np.ndarray,
    seen: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Append each node to the supernodes on the paths from its earlier neighbours up to its own."""
    for i in order:
        own = owner[i]
        rows[end[own]] = i
        end[own] += 1
        for p in range(indptr[i], indptr[i + 1]):
            s = owner[indices[p]]
            while s < own and seen[s] != i:
                rows[end[s]], seen[s] = i, i
                end[s] += 1
                s = above[s]


@kernel
def _locate(
    layout: Supernodes,
    indptr: np.ndarray,
    indices: np.ndarray,
    lower_offset: int,
    slots: np.ndarray,
) -> bool:
    _, row_start, panel_start, rows, owner, rank = layout
    for i in range(len(rank)):
        for p in range(indptr[i], indptr[i + 1]):
            j = indices[p]
            pivot, other, offset = (i, j, 0) if rank[i] <= rank[j] else (j, i, lower_offset)
            s = owner[pivot]
            start, stop = row_start[s], row_start[s + 1]
            t = rank[pivot] - rank[rows[start]]
            at = find_row(rows, rank, start + t, stop, other)
            if rows[at] != other:
                return False
            slots[p] = offset + pivot_base(panel_start[s], stop - start, t) + at - start
    return True
