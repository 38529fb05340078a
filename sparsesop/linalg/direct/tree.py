"""The elimination tree of an ordered graph, and the number of entries in each column of its factor.

Columns are numbered by their position in the order. A root's parent is n.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.kernel import kernel
from sparsesop.linalg.direct.adjacency import Adjacency, inverse_permutation


class Tree(NamedTuple):
    """An order, with each column's parent and its count of entries, the diagonal included."""

    order: np.ndarray
    parent: np.ndarray
    counts: np.ndarray


def elimination_tree(graph: Adjacency, order: np.ndarray) -> Tree:
    """Return the tree in a postorder, which has the same fill, with each longest child last."""
    n = graph.n
    parent = np.full(n, n, np.int32)
    _link(*graph, order, inverse_permutation(order, n), parent, parent.copy())
    tree = _postordered(Tree(order, parent, np.zeros(n, np.int32)))
    counts, scratch = np.zeros(n + 1, np.int32), np.full((3, n + 1), -1, np.int32)
    _count(*graph, tree.order, inverse_permutation(tree.order, n), tree.parent, counts, scratch)
    return _postordered(tree._replace(counts=counts[:n]))


def _postordered(tree: Tree) -> Tree:
    n = len(tree.order)
    result = Tree(*np.empty((3, n), np.int32))
    _renumber(*tree, *result, np.zeros((3, n + 1), np.int32))
    return result


@kernel
def _link(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    rank: np.ndarray,
    parent: np.ndarray,
    ancestor: np.ndarray,
) -> None:
    """Make each column the parent of the subtrees that hold its earlier neighbours (Liu, 1986)."""
    for k in range(len(order)):
        for p in range(indptr[order[k]], indptr[order[k] + 1]):
            j = rank[indices[p]]
            while j < k:
                above, ancestor[j] = ancestor[j], k
                if above > k:
                    parent[j] = k
                j = above


@kernel
def _renumber(
    order: np.ndarray,
    parent: np.ndarray,
    counts: np.ndarray,
    new_order: np.ndarray,
    new_parent: np.ndarray,
    new_counts: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Give each subtree a range of numbers that ends with its root."""
    n = len(order)
    below, favourite, number = scratch[0], scratch[1], scratch[2]  # favourites count from 1
    for k in range(n):
        up = parent[k]
        below[up] += below[k] + 1
        if favourite[up] == 0 or counts[k] >= counts[favourite[up] - 1]:
            favourite[up] = k + 1
    number[n] = n
    for k in range(n, -1, -1):  # once k has its number, below[k] is the end of its unused range
        if k < n:
            up = parent[k]
            if favourite[up] == k + 1:
                number[k] = number[up] - 1
            else:
                number[k] = below[up] - 1
                below[up] -= below[k] + 1
            at = number[k]
            new_order[at], new_parent[at], new_counts[at] = order[k], number[up], counts[k]
        if favourite[k]:
            below[k] = number[k] - below[favourite[k] - 1] - 1


@kernel
def _count(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    rank: np.ndarray,
    parent: np.ndarray,
    counts: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Count entries in nearly linear time (Gilbert, Ng and Peyton, 1994), given a postorder.

    Row i of the factor is a subtree with root i. Put +1 on each of its leaves, and -1 where
    consecutive leaves meet and above i: a column's subtree then sums to 1 if it is in the row.
    """
    n = len(order)
    first, last_leaf, merged = scratch[0], scratch[1], scratch[2]
    for k in range(n):
        up = parent[k]
        if first[k] < 0:
            first[k] = k
            counts[k] += 1
        if first[up] < 0:
            first[up] = first[k]
        for p in range(indptr[order[k]], indptr[order[k] + 1]):
            i = rank[indices[p]]
            if i > k and last_leaf[i] < first[k]:
                counts[k] += 1
                j = meeting = last_leaf[i]
                last_leaf[i] = k
                if j >= 0:
                    while meeting < k:
                        meeting = merged[meeting]
                    while j < k:
                        above, merged[j] = merged[j], meeting
                        j = above
                    counts[meeting] -= 1
        merged[k] = up
        counts[up] += counts[k] - 1
