"""A graph's affinities in a numbering that suits the cache, and the matrices made from them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sparsesop.graph import Graph
from sparsesop.lazy import lazy
from sparsesop.learn.reach import components
from sparsesop.linalg.lanes import LANES
from sparsesop.linalg.matrix import MMatrix, usable_balance
from sparsesop.linalg.ordering import Numbering, local_numbering
from sparsesop.linalg.products import multiply
from sparsesop.linalg.system import Scratch
from sparsesop.paths.settings import check_reference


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
        return local_numbering(self.graph.indptr, self.graph.indices)

    @lazy
    def matrix(self) -> csr_array:
        """A, whose rows are not sorted."""
        graph, (order, rank) = self.graph, self.numbering
        if self.weighted:
            rows = graph.adjacency[order]
            values = rows.data
        else:
            rows = graph.pattern()[order]
            values = np.ones(rows.nnz)
        return csr_array((values, rank[rows.indices], rows.indptr), shape=rows.shape)

    @lazy
    def degree(self) -> np.ndarray:
        """The row sums of A."""
        graph = self.graph
        sums = graph.adjacency.sum(axis=1) if self.weighted else np.diff(graph.indptr)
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
