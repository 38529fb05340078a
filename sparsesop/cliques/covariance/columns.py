"""The pattern of U in C = U U', and the maps between the entries of U and those of C.

A clique (a, b, c) gives the nested columns (a, b, c), (b, c) and (c): a triangular block, whose
product with its transpose can be any positive semidefinite matrix on the clique. A symmetric or
triangular matrix on a clique is packed by rows of its upper triangle.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from sparsesop.cliques.covariance.chordal import perfect_cliques
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.cliques.maximal import list_maximal
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.structure import as_cliques
from sparsesop.graph import Graph
from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.memory import require_memory
from sparsesop.spans import spans

MOST_GROWTH = 4  # all the maximal cliques are used if they hold at most this many covers' pairs
BYTES_PER_PAIR = 320  # mostly the optimiser's memory of earlier steps


class _Blocks(NamedTuple):
    sizes: np.ndarray  # per clique: its members
    widths: np.ndarray  # per clique: how many of its suffixes are columns, longest first
    slots: np.ndarray  # per pair in each clique: its entry in the upper triangle of C


class NestedColumns:
    """The columns of U for a graph or a clique matrix. U itself is a flat array of entries.

    Attributes
    ----------
    chordal : bool
        Whether U is a Cholesky factor, so that every covariance with these zeros is in reach.
    pattern : csr_array
        The upper triangle of C. Other matrices are passed as their values on it.
    diagonal : ndarray
        Where the diagonal lies among those values.
    """

    def __init__(self, structure: Graph | CliqueMatrix) -> None:
        n = structure.n_nodes
        edges = structure.adjacency() if isinstance(structure, CliqueMatrix) else structure
        perfect = perfect_cliques(edges.indptr, edges.indices)
        self.chordal = perfect is not None
        if perfect is None:
            cliques = _rarest_first(_covering_cliques(structure), np.diff(edges.indptr))
            perfect = cliques, cliques.sizes
        cliques, widths = perfect
        require_memory(
            BYTES_PER_PAIR * _pairs(cliques), "Fitting these cliques", "Use a sparser graph."
        )
        suffixes = _suffixes(cliques)
        leaders = cliques.members[suffixes.labels].astype(np.int64)
        keys = np.minimum(leaders, suffixes.members) * n + np.maximum(leaders, suffixes.members)
        keys, slots = np.unique(keys, return_inverse=True)
        rows, columns = np.divmod(keys, n)
        self.pattern = csr_array((np.ones(len(keys)), (rows, columns)), shape=(n, n))
        self.diagonal = self.pattern.indptr[:-1]
        self._blocks = _Blocks(cliques.sizes, widths, slots)
        depth = np.arange(len(cliques.members)) - cliques.indptr[cliques.labels]
        self._columns = suffixes.select(depth < widths[cliques.labels])

    def identity(self) -> np.ndarray:
        """Return a U with U U' = I, each variance shared among the columns that its node leads."""
        heads = self._columns.indptr[:-1]
        leaders, entries = self._columns.members[heads], np.zeros(len(self._columns.members))
        entries[heads] = np.bincount(leaders)[leaders] ** -0.5
        return entries

    def factor(self, entries: np.ndarray) -> csc_array:
        """Return U as a matrix."""
        return self._columns.as_matrix(self.pattern.shape[0], entries)

    def covariance(self, entries: np.ndarray) -> np.ndarray:
        """Return U U' on the pattern."""
        values = np.zeros(self.pattern.nnz)
        _square(self._blocks, entries, values)
        return values

    def multiply(self, symmetric: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """Return G U at the entries of U, for a symmetric G on the pattern."""
        product = np.zeros(len(entries))
        _multiply(self._blocks, symmetric, entries, product)
        return product

    def block_roots(self, definite: np.ndarray) -> np.ndarray:
        """Factor each clique's block of a positive definite M on the pattern, for `divide`."""
        roots = definite[self._blocks.slots]
        _factor_blocks(self._blocks.sizes, roots)
        return roots

    def divide(self, roots: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """Return M[s, s]^-1 u for each column u of U, where s is that column's members."""
        quotient = entries.copy()
        _solve_blocks(self._blocks, roots, quotient)
        return quotient


def _covering_cliques(structure: Graph | CliqueMatrix) -> NodeSets:
    """Return cliques that hold every edge and node: the more and larger, the more is in reach."""
    matrix = as_cliques(structure, maximal=True).matrix
    alone = np.flatnonzero(np.bincount(matrix.indices, minlength=structure.n_nodes) == 0)
    cover = NodeSets.joined([NodeSets(matrix.indptr, matrix.indices), NodeSets.singles(alone)])
    if isinstance(structure, Graph):
        every = list_maximal(structure.indptr, structure.indices, 2 * MOST_GROWTH * cover.n_sets)
        if every is not None and _pairs(every) <= MOST_GROWTH * _pairs(cover):
            return every
    return cover


def _rarest_first(cliques: NodeSets, degrees: np.ndarray) -> NodeSets:
    """Sort each clique by degree, so that a column is led by the node that few others share."""
    order = np.lexsort((cliques.members, degrees[cliques.members], cliques.labels))
    return NodeSets(cliques.indptr, cliques.members[order])


def _pairs(cliques: NodeSets) -> int:
    return int((cliques.sizes * (cliques.sizes + 1) // 2).sum())


def _suffixes(cliques: NodeSets) -> NodeSets:
    """Return, for each member of each clique, that member and those after it."""
    starts = np.arange(len(cliques.members))
    sizes = cliques.indptr[1:][cliques.labels] - starts
    return NodeSets.of_sizes(sizes, cliques.members[spans(starts, sizes)])


@lean_step
def _row(block: int, size: int, a: int) -> int:
    """Return the offset at which a packed block's entry (a, b) is found by adding b."""
    return block + a * size - (a * (a + 1) >> 1)


@lean_kernel
def _square(blocks: _Blocks, entries: np.ndarray, values: np.ndarray) -> None:
    block = first = 0
    for c, size in enumerate(blocks.sizes):
        for t in range(blocks.widths[c]):
            column = _row(first, size, t)
            for a in range(t, size):
                row, own = _row(block, size, a), entries[column + a]
                for b in range(a, size):
                    values[blocks.slots[row + b]] += own * entries[column + b]
        first = _row(first, size, blocks.widths[c]) + blocks.widths[c]
        block += size * (size + 1) >> 1


@lean_kernel
def _multiply(blocks: _Blocks, values: np.ndarray, entries: np.ndarray, out: np.ndarray) -> None:
    block = first = 0
    for c, size in enumerate(blocks.sizes):
        for t in range(blocks.widths[c]):
            column = _row(first, size, t)
            for a in range(t, size):
                row, own = _row(block, size, a), entries[column + a]
                total = values[blocks.slots[row + a]] * own
                for b in range(a + 1, size):
                    value = values[blocks.slots[row + b]]
                    total += value * entries[column + b]
                    out[column + b] += value * own
                out[column + a] += total
        first = _row(first, size, blocks.widths[c]) + blocks.widths[c]
        block += size * (size + 1) >> 1


@lean_kernel
def _factor_blocks(sizes: np.ndarray, roots: np.ndarray) -> None:
    """Overwrite each block M by the upper triangular R with R R' = M, its diagonal inverted.

    A trailing part of R then factors the same part of M, so one R serves all the nested columns.
    """
    block = 0
    for size in sizes:
        for a in range(size - 1, -1, -1):
            row = _row(block, size, a)
            for b in range(size - 1, a - 1, -1):
                other, rest = _row(block, size, b), roots[row + b]
                for k in range(b + 1, size):
                    rest -= roots[row + k] * roots[other + k]
                if b > a:
                    roots[row + b] = rest * roots[other + b]
                else:  # rounding must not make a pivot negative
                    roots[row + a] = 1.0 / np.sqrt(max(rest, 1e-14 * abs(roots[row + a])))
        block += size * (size + 1) >> 1


@lean_kernel
def _solve_blocks(blocks: _Blocks, roots: np.ndarray, x: np.ndarray) -> None:
    block = first = 0
    for c, size in enumerate(blocks.sizes):
        for t in range(blocks.widths[c]):
            column = _row(first, size, t)
            for a in range(size - 1, t - 1, -1):
                row, rest = _row(block, size, a), x[column + a]
                for b in range(a + 1, size):
                    rest -= roots[row + b] * x[column + b]
                x[column + a] = rest * roots[row + a]
            for a in range(t, size):
                row = _row(block, size, a)
                own = x[column + a] = x[column + a] * roots[row + a]
                for b in range(a + 1, size):
                    x[column + b] -= roots[row + b] * own
        first = _row(first, size, blocks.widths[c]) + blocks.widths[c]
        block += size * (size + 1) >> 1
