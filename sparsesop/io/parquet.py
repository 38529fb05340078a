"""Edge lists in Parquet."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from sparsesop.errors import InputError
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.frames import column_edges
from sparsesop.graph.numbering import Numbered, number_nodes
from sparsesop.io.arrow import strings, to_numpy
from sparsesop.io.cells import distinct_cells, first_true, number_texts
from sparsesop.io.npz import library_errors
from sparsesop.io.options import Options
from sparsesop.io.source import Source


def parquet_table(source: Source) -> Any:
    """Return a Parquet file as an Arrow table, with pandas' unnamed index first and untitled."""
    with library_errors(source, "Parquet"):
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(source.read_bytes())).read()
        table.validate(full=True)
        titles = ["" if title == "__index_level_0__" else title for title in table.column_names]
        order = sorted(range(len(titles)), key=lambda column: titles[column] != "")
        return table.rename_columns(titles).select(order)


def read_parquet(source: Source, options: Options) -> EdgeList:
    """Read a table with one edge a row."""
    table = parquet_table(source)
    table = table.select([column for column, title in enumerate(table.column_names) if title])
    if not len(table):
        raise InputError(f"{source.name} is empty: it has no rows of data.")

    def fetch(position: int) -> Any:
        column = table.column(position)
        if column.null_count:
            raise InputError(
                f"{source.name}, row {first_true(column.is_null())}: "
                f"{table.column_names[position]!r} is missing. Fill it in or remove the row."
            )
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if column.type in (pa.string(), pa.large_string(), pa.string_view()):
            return column.cast(pa.large_string())
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return to_numpy(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())
        return column.to_pylist()

    def distinct(position: int) -> tuple[list[Any], Any]:
        with library_errors(source, "Parquet"):
            return distinct_cells(table.column(position).cast(pa.large_string()))

    def number(ends: list[Any]) -> Numbered:
        if not all(isinstance(end, pa.ChunkedArray) for end in ends):
            return number_nodes(ends)
        (nothing,) = strings([""])
        if gaps := [row for end in ends if (row := first_true(pc.equal(end, nothing))) is not None]:
            raise InputError(f"{source.name}, row {min(gaps)}: an end is empty. Fill it in.")
        return number_texts(ends, source.is_large(slowness=2))

    numeric = [
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        for kind in table.schema.types
    ]
    shape = table.column_names, len(numeric), numeric.__getitem__
    chosen = options.columns, options.weights
    return column_edges(*shape, fetch, distinct, *chosen, source.name, number)
