"""A graph's affinities in a numbering that suits the cache, and the matrices made from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sparsesop.graph import Graph
from sparsesop.kernel import lean_kernel
from sparsesop.lazy import lazy
from sparsesop.learn.reach import components
from sparsesop.linalg.lanes import LANES, load, prefetch, store
from sparsesop.linalg.matrix import MMatrix, usable_balance
from sparsesop.linalg.ordering import Numbering, local_numbering
from sparsesop.linalg.products import multiply
from sparsesop.linalg.system import Scratch
from sparsesop.paths.settings import check_reference


@lean_kernel
def _gather_rows(
    indptr: np.ndarray, values: np.ndarray, order: np.ndarray, rank: Any, out: np.ndarray
) -> None:
    """Copy the rows in `order`. If `rank` is given, the values are nodes, which it renumbers."""
    last, top = len(order) - 1, 0
    for i, old in enumerate(order):
        prefetch(indptr, order[min(i + 16, last)])
        prefetch(values, indptr[order[min(i + 8, last)]])
        for p in range(indptr[old], indptr[old + 1]):
            store(out, top, load(values, p) if rank is None else load(rank, load(values, p)))
            top += 1


@dataclass(frozen=True, eq=False)
class Affinities:
    """The matrix A, which has a 1 for each arc if the reference walk is uniform."""

    graph: Graph
    reference: str = "natural"

    def __post_init__(self) -> None:
        check_reference(self.graph, self.reference)

    @property
    def weighted(self) -> bool:
        """Whether A holds anything but ones."""
        return self.graph.weighted and self.reference == "natural"

    @lazy
    def numbering(self) -> Numbering:
        """The numbering of every array here."""
        graph = self.graph
        return local_numbering(graph.indptr, graph.indices, symmetric=not graph.directed)

    @lazy
    def pattern(self) -> tuple[np.ndarray, np.ndarray]:
        """The index pointers and the indices of A, whose rows are not sorted."""
        graph, (order, rank) = self.graph, self.numbering
        indptr, indices = np.zeros_like(graph.indptr), np.empty_like(graph.indices)
        np.cumsum(np.diff(graph.indptr)[order], out=indptr[1:])
        _gather_rows(graph.indptr, graph.indices, order, rank, indices)
        return indptr, indices

    @lazy
    def matrix(self) -> csr_array:
        """A."""
        indptr, indices = self.pattern
        values = self.on_arcs(self.graph.arc_affinities) if self.weighted else np.ones(len(indices))
        return csr_array((values, indices, indptr), shape=(self.graph.n_nodes,) * 2)

    def on_arcs(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each of the graph's arcs in the order of `pattern`."""
        out, order = np.empty(len(values)), self.numbering.order
        _gather_rows(self.graph.indptr, np.ascontiguousarray(values), order, None, out)
        return out

    @lazy
    def degree(self) -> np.ndarray:
        """The row sums of A."""
        graph = self.graph
        sums = graph.adjacency @ np.ones(graph.n_nodes) if self.weighted else np.diff(graph.indptr)
        return sums[self.numbering.order].astype(float)

    @lazy
    def steps(self) -> csr_array:
        """P = D^-1 A, with a row of zeros for a sink."""
        return scaled(self.matrix, reciprocal(self.degree))

    @lazy
    def component(self) -> np.ndarray:
        """Each node's weak component."""
        return components(self.graph)[self.numbering.order]

    def grounded(self, ground: np.ndarray) -> tuple[MMatrix, np.ndarray]:
        """Return I - W and the diagonal p such that D - A + diag(ground) = diag(p) (I - W)."""
        pivot = self.degree + ground
        balance = None if self.graph.directed else usable_balance(pivot)
        return MMatrix(scaled(self.matrix, 1 / pivot), ground / pivot, balance), pivot


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Return 1 / values, with 0 where that is undefined or would overflow."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values > 1e-300)


def scaled(matrix: csr_array, by_row: np.ndarray) -> csr_array:
    """Return diag(by_row) @ matrix, on the same pattern."""
    values = np.repeat(by_row, np.diff(matrix.indptr))
    values *= matrix.data
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def product(matrix: csr_array, x: np.ndarray, scratch: Scratch) -> np.ndarray:
    """Return matrix @ x for a square matrix and any number of columns, a block at a time."""
    out, block, image = np.empty(x.shape), scratch.empty("block"), scratch.empty("image")
    for start in range(0, x.shape[1], LANES):
        width = min(LANES, x.shape[1] - start)
        block[:, :width], block[:, width:] = x[:, start : start + width], 0.0
        out[:, start : start + width] = multiply(matrix, block, image)[:, :width]
    return out


def centred(x: np.ndarray, group: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the rows of x less the weighted mean of their group."""
    n = len(group)
    share = weight * reciprocal(np.bincount(group, weight))[group]
    means = csr_array((share, (group, np.arange(n)))) @ x
    return x - means[group]
