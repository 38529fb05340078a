"""CliqueMatrix: which named nodes belong to which cliques."""

import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array, triu

from sparsesop import store
from sparsesop.cliques.checks import undirected
from sparsesop.cliques.sets import NodeSets
from sparsesop.errors import InputError
from sparsesop.graph import Graph, NodeNames
from sparsesop.graph.assembly import counted
from sparsesop.graph.names import plain_values
from sparsesop.graph.numbering import number_nodes
from sparsesop.memory import require_memory

_FACTS = ("lower_bound", "converged", "interrupted", "link")
_COLUMNS_PER_BATCH = 4096


class CliqueMatrix:
    """A sparse nodes-by-cliques matrix Z of zeros and ones, which describes the graph H(Z Z').

    Iterating yields each column as a list of names.

    Parameters
    ----------
    matrix : sparse or dense matrix of zeros and ones
        A row for each node and a column for each clique.
    names : sequence, optional
        A distinct name for each row. By default, the positions.

    Attributes
    ----------
    matrix : csc_array
        Z, in int32, with sorted indices.
    lower_bound : int or None
        From `clique_cover`: no exact cover has fewer columns.
    converged : bool or None
        From `clique_decomposition`: whether the sweeps came to rest.
    link : dict or None
        From `clique_decomposition`: the link function's parameters, given or learned.
    interrupted : bool
        Whether Ctrl-C cut the search short.

    Examples
    --------
    >>> cliques = CliqueMatrix.from_sets([["a", "b", "c"], ["b", "c", "d"]])
    >>> cliques
    <CliqueMatrix: 4 nodes, 2 cliques, 6 non-zeros, largest 3>
    >>> cliques.memberships("b"), cliques[1]
    ([0, 1], ['b', 'c', 'd'])
    >>> cliques.covered_non_edges(Graph.from_edges(list("aabc"), list("bcdd")))
    [('b', 'c')]
    """

    lower_bound: int | None = None
    converged: bool | None = None
    link: dict[str, float] | None = None
    interrupted: bool = False
    _probabilities: csc_array | None = None

    def __init__(self, matrix: Any, names: Iterable[Any] | None = None) -> None:
        self.matrix = _zeros_and_ones(matrix)
        self.names = NodeNames(range(self.n_nodes) if names is None else names)
        if len(self.names) != self.n_nodes:
            raise InputError(
                f"The matrix has {counted(self.n_nodes, 'row')} but there are "
                f"{counted(len(self.names), 'name')}. Rows are nodes and columns are cliques."
            )

    @classmethod
    def from_sets(
        cls, sets: Iterable[Iterable[Any]], names: Iterable[Any] | None = None
    ) -> "CliqueMatrix":
        """Make a column of each set. The nodes are `names`, or else all that occur, sorted."""
        lists = [plain_values(members, "Each set") for members in plain_values(sets, "sets")]
        flat = [name for members in lists for name in members]
        if names is None:
            names, (rows,) = number_nodes([flat])
        else:
            names = NodeNames(names)
            rows = names.indices_of(flat)
        sizes = np.fromiter(map(len, lists), np.int64, len(lists))
        return cls.from_positions(NodeSets.of_sizes(sizes, rows), names)

    @classmethod
    def from_incidence(cls, graph: Any) -> "CliqueMatrix":
        """Return the incidence matrix: a column for each edge, then one for each isolated node."""
        graph = undirected(graph)
        edges = graph.edge_list()
        ends = np.column_stack([edges.sources, edges.targets])[edges.sources != edges.targets]
        pairs = NodeSets.of_sizes(np.full(len(ends), 2), ends.ravel())
        alone = np.flatnonzero(np.bincount(pairs.members, minlength=graph.n_nodes) == 0)
        return cls.from_positions(NodeSets.joined([pairs, NodeSets.singles(alone)]), graph.names)

    @classmethod
    def from_positions(cls, sets: NodeSets, names: NodeNames) -> "CliqueMatrix":
        """Make a column of each set of positions among `names`."""
        return cls(sets.as_matrix(len(names), np.ones(len(sets.members), np.bool_)), names)

    @property
    def n_nodes(self) -> int:
        """The number of rows."""
        return self.matrix.shape[0]

    @property
    def n_cliques(self) -> int:
        """The number of columns."""
        return self.matrix.shape[1]

    @property
    def nnz(self) -> int:
        """The number of ones."""
        return self.matrix.nnz

    @property
    def sizes(self) -> np.ndarray:
        """The number of nodes in each column."""
        return np.diff(self.matrix.indptr).astype(np.int64)

    @property
    def optimal(self) -> bool:
        """Whether this is a cover that is proved to have the fewest columns possible."""
        return self.lower_bound == self.n_cliques

    @property
    def probabilities(self) -> csc_array:
        """The probability of each membership, near misses included; Z itself if none is known."""
        known = self._probabilities
        return self.matrix.astype(np.float64) if known is None else known

    @probabilities.setter
    def probabilities(self, values: csc_array) -> None:
        self._probabilities = values

    def size_histogram(self) -> dict[int, int]:
        """Return the number of columns of each size that occurs, smallest first."""
        sizes, counts = np.unique(self.sizes, return_counts=True)
        return dict(zip(sizes.tolist(), counts.tolist(), strict=True))

    def memberships(self, node: Any) -> list[int]:
        """Return the columns that hold a node."""
        row = self.names.index(node)
        return self._rows.indices[self._rows.indptr[row] : self._rows.indptr[row + 1]].tolist()

    def adjacency(self) -> csr_array:
        """Return H(Z Z'): 1 where two nodes share a column, and on the diagonal of every member."""
        return self._shared().astype(np.int32)

    def to_graph(self) -> Graph:
        """Return the graph, without loops, that joins the nodes which share a column."""
        pairs = triu(self._shared(), 1, format="csr")
        return Graph(pairs, directed=False, names=self.names)

    def differences(self, graph: Any) -> tuple[coo_array, coo_array]:
        """Return the edges that no column holds, and the non-edges that some column does.

        Each is an upper triangle, with rows in the order of the graph's names.
        """
        graph = undirected(graph)
        places = graph.indices_of(self.names)
        sets = NodeSets(self.matrix.indptr, self.matrix.indices).renamed(places)
        covered = CliqueMatrix.from_positions(sets, graph.names)._shared()
        edges = graph.pattern()
        return triu(edges > covered, 1), triu(covered > edges, 1)

    def missed_edges(self, graph: Any) -> list[tuple[Any, Any]]:
        """Return the edges of `graph` that lie in no column."""
        return self._named_difference(undirected(graph), 0)

    def covered_non_edges(self, graph: Any) -> list[tuple[Any, Any]]:
        """Return the pairs that share a column but are not edges of `graph`."""
        return self._named_difference(undirected(graph), 1)

    def is_exact(self, graph: Any) -> bool:
        """Say whether H(Z Z') is the adjacency of `graph`, with ones on the diagonal."""
        graph = undirected(graph)
        every_node = len(np.unique(self.matrix.indices)) == graph.n_nodes
        return every_node and not any(pairs.nnz for pairs in self.differences(graph))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a folder that `sparsesop.load` opens. An earlier save there is replaced."""
        store.save(path, "cliques", *self.to_arrays())

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return everything as plain arrays and JSON-able facts."""
        arrays, names = self.names.to_arrays()
        arrays |= {"indptr": self.matrix.indptr, "indices": self.matrix.indices}
        if (soft := self._probabilities) is not None:
            arrays |= {"soft_data": soft.data, "soft_rows": soft.indices, "soft_ptr": soft.indptr}
        return arrays, {"names": names} | {key: getattr(self, key) for key in _FACTS}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]
    ) -> "CliqueMatrix":
        """Undo `to_arrays`."""
        names = NodeNames.from_arrays(arrays, facts["names"])
        cliques = cls.from_positions(NodeSets(arrays["indptr"], arrays["indices"]), names)
        vars(cliques).update({key: facts[key] for key in _FACTS})
        if "soft_data" in arrays:
            soft = arrays["soft_data"], arrays["soft_rows"], arrays["soft_ptr"]
            cliques.probabilities = csc_array(soft, shape=cliques.matrix.shape, copy=True)
        return cliques

    def __len__(self) -> int:
        return self.n_cliques

    def __getitem__(self, column: int | slice) -> list[Any]:
        """Return the names in one column, or a list of such lists for a slice."""
        if isinstance(column, slice):
            return [self[c] for c in range(len(self))[column]]
        c = range(len(self))[operator.index(column)]
        return self.names.at(self.matrix.indices[self.matrix.indptr[c] : self.matrix.indptr[c + 1]])

    def __iter__(self) -> Iterator[list[Any]]:
        for first in range(0, len(self), _COLUMNS_PER_BATCH):
            cuts = self.matrix.indptr[first : first + _COLUMNS_PER_BATCH + 1]
            names = self.names.at(self.matrix.indices[cuts[0] : cuts[-1]])
            yield from (names[a:b] for a, b in pairwise((cuts - cuts[0]).tolist()))

    def __repr__(self) -> str:
        parts = [
            f"{counted(self.n_nodes, 'node')}, {counted(self.n_cliques, 'clique')}, "
            f"{counted(self.nnz, 'non-zero')}, largest {self.sizes.max(initial=0):,}"
        ]
        if self.lower_bound is not None:
            parts.append("optimal" if self.optimal else f"lower bound {self.lower_bound:,}")
        if self.converged is not None:
            parts.append("converged" if self.converged else "not converged")
        return f"<CliqueMatrix: {'; '.join(parts + ['interrupted'] * self.interrupted)}>"

    @cached_property
    def _rows(self) -> csr_array:
        return self.matrix.tocsr()

    def _shared(self) -> csr_array:
        rows = self._rows.astype(np.bool_)
        most = np.minimum(self._rows @ self.sizes, self.n_nodes).sum()
        require_memory(12.0 * most, "H(Z Z')", "Work with the columns themselves instead.")
        shared = csr_array(rows @ rows.T)
        shared.sort_indices()
        return shared

    def _named_difference(self, graph: Graph, kind: int) -> list[tuple[Any, Any]]:
        pairs = self.differences(graph)[kind]
        return list(zip(graph.names_at(pairs.row), graph.names_at(pairs.col), strict=True))


def _zeros_and_ones(matrix: Any) -> csc_array:
    advice = "For lists of names, use CliqueMatrix.from_sets."
    try:
        columns = csc_array(matrix, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"A clique matrix must be two-dimensional numbers. {advice}") from error
    columns.sum_duplicates()
    columns.eliminate_zeros()
    if len(odd := columns.data[columns.data != 1]):
        raise InputError(f"A clique matrix holds only 0 and 1, but this one has {odd[0]}. {advice}")
    ones = np.ones(columns.nnz, np.int32)
    return csc_array((ones, columns.indices, columns.indptr), shape=columns.shape)
