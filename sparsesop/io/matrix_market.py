"""Matrix Market files. Nodes keep the file's numbers, from 1.

SciPy's reader refuses the damaged headers that are common in public collections, and names no
line for a bad value.
"""

import re

import numpy as np

from sparsesop.graph import NodeNames
from sparsesop.graph.edges import EdgeList, check_node_count
from sparsesop.graph.numbering import number_integers
from sparsesop.io.edge_table import read_edge_table
from sparsesop.io.lines import Lines
from sparsesop.io.npz import stored_matrix_edges
from sparsesop.io.options import Options
from sparsesop.io.source import Source

_BANNER = re.compile(
    r"%%?matrixmarket\s+matrix\s+(coordinate|array)\s+(pattern|real|double|[a-z-]*integer)"
    r"\s+(general|symmetric)\b"
)
_SIZE = re.compile(r"%*\s*(\d{1,18})\s+(\d{1,18})(?:\s+(\d{1,18}))?")


def read_matrix_market(source: Source, options: Options) -> EdgeList:
    """Read a square real matrix. Without a banner, the file is an edge list."""
    lines = Lines(source)
    top = int(np.argmax(lines.counts > 0))
    has_banner = "matrixmarket" in lines.text(top).lower()
    banner = _BANNER.match(lines.text(top).lower())
    rows = np.flatnonzero((lines.counts > 0) & ~lines.starting("%"))
    if not has_banner:
        size = _SIZE.fullmatch(lines.text(rows[0])) if rows.size else None
        if not (size and size[1] == size[2] and int(size[3] or -1) == len(rows) - 1):
            edges = read_edge_table(source, options)
            edges.notes.append("no Matrix Market banner, so read as an edge list")
            return edges
    elif banner is None or not rows.size:
        raise lines.fault(
            top,
            "a graph needs a matrix with entries that is real, integer or pattern, and general or "
            f"symmetric, but this is {lines.text(top)[:80]!r} with {len(rows)} lines of data.",
        )
    layout, field, symmetry = banner.groups() if banner else ("coordinate", "", "")
    if layout == "array":
        return _read_array(lines, rows, symmetry == "symmetric", options)
    n_nodes, rows = _size(lines, rows, field)
    width = int(lines.counts[rows[0]]) if rows.size else 2
    width = 2 if width == 2 and field in ("pattern", "") else 3
    wanted = "a row and a column" if width == 2 else "a row, a column and a value"
    columns = lines.columns(rows, width, wanted)
    if n_nodes is None:
        names, ends = number_integers([lines.integers(column) for column in columns[:2]])
    else:
        names = NodeNames(range(1, n_nodes + 1))
        ends = [lines.positions(column, n_nodes) for column in columns[:2]]
    edges = EdgeList(names, ends[0], ends[1], origin=source.name, line_of=lambda i: rows[i] + 1)
    edges.directed = {"general": True, "symmetric": False}.get(symmetry)
    edges.is_matrix, edges.two_way = symmetry == "general", symmetry == "symmetric"
    if n_nodes is None:
        edges.notes.append("no size line, so the nodes are the ids that occur")
    if width == 3:
        options.weigh(edges, lambda: lines.numbers(columns[2]), "affinity", "the entries")
    return edges


def _size(lines: Lines, rows: np.ndarray, field: str) -> tuple[int | None, np.ndarray]:
    """Return the number of nodes, if a size line gives it, and the rows that are entries."""
    above = _SIZE.fullmatch(lines.text(rows[0] - 1)) if rows[0] else None
    size = _SIZE.fullmatch(lines.text(rows[0]))
    if size and size[3] and int(size[3]) == len(rows) - 1:
        row, rows = rows[0], rows[1:]
    elif above and above[3] and (int(above[3]) == len(rows) or not (size and size[3])):
        size, row = above, rows[0] - 1  # commented out
    elif size and size[3] and (size[1] == size[2] or field == "pattern"):
        row, rows = rows[0], rows[1:]
    elif size and size[3]:
        raise lines.fault(
            rows[0],
            f"{size[0]!r} is not the size of this square matrix. If the size line is missing, "
            "add it, or pass format='table' (--format table).",
        )
    else:
        return None, rows
    n_nodes = _square_size(lines, row, size)
    lines.expect_total(len(rows), int(size[3]), "entries")
    return n_nodes, rows


def _square_size(lines: Lines, row: int, size: re.Match[str] | None) -> int:
    if size is None or int(size[1]) != int(size[2]):
        raise lines.fault(row, f"the size is {lines.text(row)[:60]!r}; a graph's matrix is square.")
    check_node_count(int(size[1]), f"{lines.source.name}, line {row + 1},")
    return int(size[1])


def _read_array(lines: Lines, rows: np.ndarray, symmetric: bool, options: Options) -> EdgeList:
    n = _square_size(lines, rows[0], _SIZE.fullmatch(lines.text(rows[0])))
    values = lines.numbers(lines.places(rows[1:]))
    lines.expect_total(len(values), n * (n + 1) // 2 if symmetric else n * n, "entries")
    if symmetric:
        matrix, (columns, below) = np.zeros((n, n)), np.triu_indices(n)
        matrix[below, columns] = matrix[columns, below] = values
    else:
        matrix = values.reshape(n, n).T
    return stored_matrix_edges(matrix, lines.source, options, range(1, n + 1))
