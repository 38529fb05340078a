"""Writing tables of results as CSV, JSON or Parquet."""

import bz2
import gzip
import json
import lzma
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from io import TextIOBase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.graph.name_stores import Texts
from sparsesop.graph.names import integer_array, plain_values
from sparsesop.io.arrow import from_numpy, string_buffers, strings
from sparsesop.io.atomic import atomic_write

FORMATS = ("csv", "tsv", "json", "parquet")
_UNWRITTEN = {  # CSV under such a suffix would only look like a damaged file
    "xlsx", "xls", "ods", "numbers", "docx", "png", "svg", "pdf", "jpg", "jpeg", "html", "xml",
    "zip", "zst", "tar", "npy", "npz", "mat", "mtx", "pkl", "pickle", "h5", "hdf5", "feather",
    "arrow", "sqlite", "db", "jsonl", "ndjson", "gml", "graphml", "gexf", "dot",
}  # fmt: skip
_ROWS_AT_ONCE = 1 << 18
_COMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
}


class NamesAt(NamedTuple):
    """A column of node names given by position, which is written without Python objects."""

    names: NodeNames
    positions: np.ndarray


def write_table(columns: Mapping[str, Any], destination: Any, *, format: str | None = None) -> None:
    """Write columns of equal length to a path, whole or not at all, or to an open stream.

    A column is an array, a list, a graph's names or a `NamesAt`. `format` is ``"csv"``, ``"tsv"``,
    ``"json"`` (a list of records) or ``"parquet"``; by default the suffix says, else it is CSV.
    Text that a spreadsheet would run as a formula gets a leading apostrophe in CSV and TSV.

    >>> import sys
    >>> write_table({"node": ["=1+1", "x, y"], "score": [0.5, 0.25]}, sys.stdout)
    node,score
    '=1+1,0.5
    "x, y",0.25
    """
    with table_writer(destination, format=format) as write:
        write(columns)


@contextmanager
def table_writer(
    destination: Any, *, format: str | None = None
) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Yield a function that appends a batch of columns; otherwise like `write_table`."""
    is_path = isinstance(destination, str | os.PathLike)
    format = format or (format_of(destination) if is_path else "csv")
    if format not in FORMATS:
        raise InputError(f"format is {format!r}. Give one of {', '.join(FORMATS)}.")
    with ExitStack() as stack:
        stream = stack.enter_context(compressed_write(destination)) if is_path else destination
        writer = _parquet_writer(stream) if format == "parquet" else _text_writer(stream, format)
        yield stack.enter_context(writer)


@contextmanager
def compressed_write(path: str | os.PathLike[str]) -> Iterator[Any]:
    """Open a binary file as `atomic_write` does, and compress it if its suffix says so."""
    compress = _COMPRESSORS.get(Path(path).suffix.lower(), nullcontext)
    with atomic_write(path) as file, compress(file) as stream:
        yield stream


def format_of(path: str | os.PathLike[str]) -> str:
    """Return the format that a path's suffix names, else ``"csv"``; refuse one not written."""
    name = Path(os.fspath(path).lower())
    suffix = (name.with_suffix("") if name.suffix in _COMPRESSORS else name).suffix[1:]
    if suffix in _UNWRITTEN:
        raise InputError(
            f"{os.fspath(path)} ends in .{suffix}, which is no format that tables are written in. "
            "End it in .csv, which spreadsheets open, or in .tsv, .json or .parquet."
        )
    return suffix if suffix in FORMATS else "parquet" if suffix == "pq" else "csv"


@contextmanager
def _parquet_writer(stream: Any) -> Iterator[Any]:
    import pyarrow.parquet as parquet

    if isinstance(stream, TextIOBase):
        if not hasattr(stream, "buffer"):
            raise InputError("Parquet is not text. Write it to a path or a binary stream.")
        stream = stream.buffer
    schema, writer = pa.schema([]), None

    def write(columns: Mapping[str, Any]) -> None:
        nonlocal schema, writer
        arrays = [_texts(c) if isinstance(c, list) else c for c in _typed_columns(columns)]
        table = pa.Table.from_arrays(arrays, names=list(columns))
        if writer is None:
            schema = table.schema
        if len(table):  # an empty first batch does not settle the types
            writer = writer or parquet.ParquetWriter(stream, schema)
            writer.write_table(table.cast(schema))

    try:
        yield write
    finally:
        (writer or parquet.ParquetWriter(stream, schema)).close()


@contextmanager
def _text_writer(stream: Any, format: str) -> Iterator[Any]:
    delimiter = "\t" if format == "tsv" else ","
    started = False

    def emit(data: Any) -> None:
        is_text = isinstance(stream, TextIOBase) or hasattr(stream, "encoding")
        stream.write(str(data, "utf-8") if is_text else data)

    def write(columns: Mapping[str, Any]) -> None:
        nonlocal started
        typed = _typed_columns(columns)
        if format != "json" and not started:
            titles = _delimited_cells(strings(list(columns))).to_pylist()
            emit(f"{delimiter.join(titles)}\n".encode())
            started = True
        for start in range(0, len(typed[0]) if typed else 0, _ROWS_AT_ONCE):
            parts = []
            for index, (title, column) in enumerate(zip(columns, typed, strict=True)):
                batch = column[start : start + _ROWS_AT_ONCE]
                if format == "json":
                    opening = ", " if index else ",\n  {"
                    parts += [f"{opening}{json.dumps(title)}: ", _json_cells(batch)]
                else:
                    parts += [delimiter if index else "", _delimited_cells(batch)]
            text = _joined([*parts, "}" if format == "json" else "\n"])
            emit(text if started else b"[" + text[1:])
            started = True

    yield write
    if format == "json":
        emit(b"\n]\n" if started else b"[]\n")


def _typed_columns(columns: Mapping[str, Any]) -> list[Any]:
    typed = [_typed(column) for column in columns.values()]
    if len({len(column) for column in typed}) > 1:
        raise InputError(f"The columns' lengths differ: {[len(column) for column in typed]}.")
    return typed


def _typed(column: Any) -> Any:
    """Return a column as an Arrow array, or as a list if its values are of no one type."""
    if isinstance(column, NodeNames):
        column = NamesAt(column, np.arange(len(column)))
    if isinstance(column, NamesAt):
        names, positions = column
        if isinstance(names.store, Texts):
            return strings(names.store).take(from_numpy(np.asarray(positions, np.int64)))
        if names.kind == "integer":
            return from_numpy(names[np.asarray(positions, np.int64)])
        return names.at(positions)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf" and column.ndim == 1:
        return from_numpy(column)
    values = plain_values(column, "A column")
    kinds = set(map(type, values))
    if kinds <= {str}:
        return strings(values)
    if kinds in ({float}, {bool}) or integer_array(values) is not None:
        return from_numpy(np.array(values))
    return values


def _texts(values: list[Any]) -> Any:
    return strings(["" if value is None else str(value) for value in values])


def _delimited_cells(column: Any) -> Any:
    cells = _texts(column) if isinstance(column, list) else column
    if cells.type != pa.large_string():
        return cells.cast(pa.large_string())
    if pc.any(pc.match_substring_regex(cells, r"""^[-=+@#%'\s]|[",;\t\r\n]""")).as_py():
        # Negative numbers are no formulas, and stay as they are.
        number = pc.match_substring_regex(cells, r"^-\d+(\.\d+)?(e[-+]?\d+)?$")
        guarded = pc.replace_substring_regex(cells, r"^('*\s*[-=+@]|'*[\t\r])", r"'\1")
        cells = pc.replace_substring(pc.if_else(number, cells, guarded), '"', '""')
        cells = pc.replace_substring_regex(cells, r'(?s)^([#%].*|.*[",;\t\r\n].*)$', r'"\1"')
    return cells


def _json_cells(column: Any) -> Any:
    if isinstance(column, list):
        values = [None if isinstance(v, float) and not np.isfinite(v) else v for v in column]
        return strings([json.dumps(value, default=str, ensure_ascii=False) for value in values])
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column.cast(pa.large_string()), _scalar("null"))
    if column.type != pa.large_string():
        return column.cast(pa.large_string())
    if pc.any(pc.match_substring_regex(column, r'["\\\x00-\x1f]')).as_py():
        return _json_cells(column.to_pylist())
    return pc.binary_join_element_wise(_scalar('"'), column, _scalar('"'), _scalar(""))


def _joined(parts: list[Any]) -> bytes:
    """Return the rows' text: for each row, its cell of each array, with the strings between."""
    arguments = [_scalar(part) if isinstance(part, str) else part for part in [*parts, ""]]
    return string_buffers(pc.binary_join_element_wise(*arguments))[0].tobytes()


def _scalar(text: str) -> Any:
    return strings([text])[0]
