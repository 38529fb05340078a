"""Nodes with the same arcs, such as the leaves of a hub.

Swapping two twins maps the graph onto itself, so one's list of neighbours gives the other's. That
list costs a pass over the hub's arcs, which for every leaf in turn would be quadratic.
"""

import numpy as np
from scipy.sparse import csr_array

from sparsesop.paths.walk import Walk

MOST_ARCS = 3  # each way; busier nodes seldom have a twin
HUB = 32  # beside a node of fewer arcs, lists are cheap


def first_twins(walk: Walk, nodes: np.ndarray) -> np.ndarray:
    """Return for each of `nodes` the position of its first twin among them, or else its own."""
    matrix, first = walk.matrix, np.arange(len(nodes))
    if len(walk.faint.nodes):  # arcs that underflowed would look alike
        return first
    sides = [matrix.walk] if matrix.balance is not None else [matrix.walk, matrix.transposed]
    (rows,) = np.all([_degrees(side, nodes) <= MOST_ARCS for side in sides], axis=0).nonzero()
    arcs = [_padded_rows(side, nodes[rows]) for side in sides]
    busiest = [_degrees(side, ends).max(axis=0) for side in sides for ends, _ in arcs]
    by_hub = np.max(busiest, axis=0) >= HUB
    rows, own = rows[by_hub], nodes[rows[by_hub]]
    facts = [matrix.leak[own]] + ([] if matrix.balance is None else [matrix.balance[own]])
    keys = np.vstack([*facts, *(part[:, by_hub] for pair in arcs for part in pair)])
    order = np.lexsort(keys)
    starts = np.diff(keys[:, order], prepend=-1.0).any(axis=0)
    first[rows[order]] = rows[order[starts]][np.cumsum(starts) - 1]
    return first


def _degrees(side: csr_array, nodes: np.ndarray) -> np.ndarray:
    return np.where(nodes < 0, 0, side.indptr[nodes + 1] - side.indptr[nodes])


def _padded_rows(side: csr_array, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's columns and values as a column of MOST_ARCS, filled up with -1."""
    places = np.arange(MOST_ARCS)[:, None]
    entries, used = side.indptr[nodes] + places, places < _degrees(side, nodes)
    columns, values = (part.take(entries, mode="clip") for part in (side.indices, side.data))
    return np.where(used, columns, -1), np.where(used, values, -1.0)
