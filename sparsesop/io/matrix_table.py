"""Adjacency matrices in delimited text, as pandas, R, Gephi and spreadsheets save them."""

import numpy as np
import pyarrow as pa

from sparsesop.errors import InputError
from sparsesop.graph.edges import EdgeList
from sparsesop.io.arrow import from_numpy
from sparsesop.io.cells import parse_numbers, typed_names, without_formatting
from sparsesop.io.npz import stored_matrix_edges
from sparsesop.io.options import Options
from sparsesop.io.source import Source
from sparsesop.io.table import Table
from sparsesop.memory import require_memory

_BYTES_PER_CELL = 64


def read_matrix_table(source: Source, options: Options) -> EdgeList:
    """Read a square table. Nodes are its titles if it has any, else positions from 0."""
    table = Table(source, options)
    layout = table.layout
    if layout.is_matrix and layout.titles == ["", "0", "1", "2"] and options.header is None:
        raise source.fault(
            layout.first_line,
            "this might be three edges or a matrix. Pass columns=(1, 2, 3) (--columns) for edges, "
            "or header=True (--header) for a matrix.",
        )
    labelled = layout.is_matrix
    n_nodes = layout.width - labelled
    what = f"{source.name} is a matrix of {n_nodes:,} columns, which"
    require_memory(_BYTES_PER_CELL * n_nodes**2, what, "List its edges instead.")
    names: list[str] = []
    chunks = []
    for batch in table.batches(range(layout.width)):
        names += batch[0].to_pylist() if labelled else []
        by_row = np.arange(n_nodes * len(batch[0])).reshape(n_nodes, -1).T.ravel()
        chunks.append(pa.concat_arrays(batch[labelled:]).take(from_numpy(by_row)))
        if table.n_rows > n_nodes:
            break
    titles = layout.titles and layout.titles[labelled:]
    if table.n_rows != n_nodes or (labelled and names != titles):
        raise InputError(
            f"{source.name} has {n_nodes:,} columns of entries, but not the same rows. A graph's "
            "matrix is square, with its rows in the order of its columns."
        )

    def fault(cell: int, problem: str) -> InputError:
        return table.fault(cell // n_nodes, problem)

    cells = without_formatting(pa.chunked_array(chunks), options.decimal, layout.delimiter, fault)
    remedy = "; where there is no edge, write 0 among affinities and inf among costs"
    matrix = parse_numbers(cells, fault, remedy).reshape(n_nodes, n_nodes)
    edges = stored_matrix_edges(matrix, source, options, titles and typed_names(titles))
    edges.notes += ["read as an adjacency matrix", *table.notes]
    rows = edges.sources
    edges.line_of = lambda edge: table.line_of(int(rows[edge]))
    return edges
