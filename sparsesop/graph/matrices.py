"""Edges from sparse and dense matrices."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from sparsesop.errors import InputError
from sparsesop.graph.edges import BYTES_PER_EDGE, EdgeList, as_weights, check_node_count
from sparsesop.graph.names import NodeNames
from sparsesop.memory import require_memory


class _Entries(NamedTuple):
    size: int
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def matrix_edges(affinities: Any, costs: Any, names: Any = None, origin: str = "") -> EdgeList:
    """Return the edges of a matrix of affinities, of one of costs, or of one of each."""
    kind = "cost" if affinities is None else "affinity"
    matrix = _square(costs if affinities is None else affinities, origin)
    entries = _entries(matrix, kind)
    names = NodeNames(range(entries.size) if names is None else names)
    if len(names) != entries.size:
        raise InputError(
            f"There are {len(names):,} names for {entries.size:,} nodes. Give one name a row."
        )
    edges = EdgeList(
        names, entries.rows, entries.columns, directed=True, is_matrix=True, origin=origin
    )
    if matrix.dtype == bool and costs is None and entries.values.all():
        return edges
    edges.set_values(entries.values, kind)
    if affinities is not None and costs is not None:
        matrix = _square(costs, origin)
        edges.costs = _costs_along(edges, matrix)
    if edges.costs is not None and not issparse(matrix) and not edges.costs.all():
        raise InputError(
            f"{edges.describe(int(np.argmax(edges.costs == 0)))} has cost 0 in a dense array, "
            "which may mean a free edge or none. Put inf where there is no edge, or pass a "
            "sparse matrix, whose stored entries are the edges."
        )
    return edges


def _square(matrix: Any, origin: str) -> Any:
    if not issparse(matrix):
        given = type(matrix).__name__
        try:
            matrix = matrix if np.ma.isMaskedArray(matrix) else np.asarray(matrix)
        except ValueError:
            raise InputError("The matrix's rows differ in length. It must be square.") from None
        if matrix.ndim == 0:
            raise InputError(
                f"A {given} is not a graph. Pass a SciPy or NumPy matrix, a networkx or igraph "
                "graph or a data frame of edges; read a file with read_graph."
            )
        if matrix.dtype.kind in "SU":
            raise InputError(
                f"{origin or 'The matrix'} holds text, but weights must be real numbers. "
                "For a list of edges, use Graph.from_edges(*zip(*edges))."
            )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{origin or 'The matrix'} has shape {matrix.shape}, but a graph's matrix is square. "
            "For a list of edges, use Graph.from_edges."
        )
    check_node_count(matrix.shape[0], origin or "The matrix")
    return matrix


def _entries(matrix: Any, kind: str) -> _Entries:
    """Return the entries that may be edges, repeats included, without touching the matrix."""
    if issparse(matrix):
        if matrix.format in ("csr", "csc", "bsr"):
            _check_structure(matrix)
        stored = matrix.tocoo(copy=False)
        rows, columns, values = stored.row, stored.col, as_weights(stored.data)
        if matrix.format == "bsr":  # blocks are padded with zeros that nobody stored
            rows, columns, values = rows[values != 0], columns[values != 0], values[values != 0]
        return _Entries(matrix.shape[0], rows, columns, values)
    dense = np.asarray(matrix)
    what, remedy = f"A dense matrix of {len(dense):,} rows", "Pass a sparse matrix of fewer edges."
    require_memory(dense.size, what, remedy)
    if dense.dtype.kind not in "biuf":
        dense = as_weights(dense)
    present = dense != (0 if kind == "affinity" else np.inf)
    np.fill_diagonal(present, present.diagonal() & (dense.diagonal() != 0))
    if np.ma.isMaskedArray(matrix):
        present &= ~np.ma.getmaskarray(matrix)
    require_memory(BYTES_PER_EDGE * int(np.count_nonzero(present)), what, remedy)
    rows, columns = np.nonzero(present)
    return _Entries(len(dense), rows, columns, as_weights(dense[rows, columns]))


def _check_structure(matrix: Any) -> None:
    """Refuse index arrays that SciPy would follow out of bounds; it does not check them."""
    if (np.diff(matrix.indptr) < 0).any():
        raise InputError("The sparse matrix is corrupt: its indptr decreases. Build it again.")
    used = matrix.indices[: matrix.indptr[-1]]
    if used.size and not 0 <= used.min() <= used.max() < matrix.shape[0]:
        raise InputError("The sparse matrix is corrupt: an index is out of range. Build it again.")


def _costs_along(edges: EdgeList, matrix: Any) -> np.ndarray:
    """Return the cost of each edge that the affinities define."""
    size = len(edges.names)
    if matrix.shape[0] != size:
        raise InputError(
            f"The affinities have {size:,} rows and the costs {matrix.shape[0]:,}. "
            "Give two matrices over the same nodes."
        )
    if not issparse(matrix):
        return np.ma.filled(
            np.ma.masked_array(
                as_weights(np.asarray(matrix)[edges.sources, edges.targets]),
                np.ma.getmaskarray(matrix)[edges.sources, edges.targets],
            ),
            np.inf,
        )
    _, rows, columns, values = _entries(matrix, "cost")
    EdgeList(edges.names, rows, columns, costs=values).check_values()
    if np.array_equal(rows, edges.sources) and np.array_equal(columns, edges.targets):
        return values
    keys = rows.astype(np.int64) * size + columns
    order = np.lexsort((values, keys))  # the cheapest of repeats comes first
    keys, values = np.append(keys[order], size * size), np.append(values[order], np.inf)
    wanted = edges.sources.astype(np.int64) * size + edges.targets
    places = keys.searchsorted(wanted)
    lacking = (keys[places] != wanted) & (edges.affinities != 0)
    if lacking.any():
        raise InputError(
            f"{edges.describe(int(lacking.argmax()))} has an affinity but no stored cost. "
            "Store a cost for every edge, even if it is 0."
        )
    return values[places]
