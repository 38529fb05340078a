"""`read_graph`, and how a file's format is recognised."""

import os
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.graph.edges import check_options
from sparsesop.graph.frames import frame_edges
from sparsesop.graph.objects import library_of
from sparsesop.io.options import Options
from sparsesop.io.source import Source, bare_name, within_memory
from sparsesop.progress import Progress, silent

# Each format's module, its reader, and the suffixes that also name it.
FORMATS = {
    "table": ("edge_table", "read_edge_table", "csv tsv edgelist edges konect snap"),
    "matrix": ("matrix_table", "read_matrix_table", ""),
    "cites": ("edge_table", "read_citations", ""),
    "netkit": ("edge_table", "read_netkit", "rn"),
    "parquet": ("parquet", "read_parquet", "pq"),
    "mtx": ("matrix_market", "read_matrix_market", "mm matrixmarket matrix-market matrix_market"),
    "npz": ("npz", "read_npz", "npy"),
    "mat": ("matlab", "read_matlab", "matlab"),
    "gml": ("gml", "read_gml", ""),
    "graphml": ("graphml", "read_graphml", ""),
    "pajek": ("pajek", "read_pajek", "net paj"),
    "metis": ("metis", "read_metis", "graph"),
    "dimacs": ("dimacs", "read_dimacs", "clq col gr b"),
    "tntp": ("tntp", "read_tntp", ""),
}
_ALIASES = {alias: name for name, row in FORMATS.items() for alias in (name, *row[2].split())}
_BINARY_SIGNATURES = {
    "parquet": rb"PAR1\x15",
    "npz": rb"PK\x03\x04|\x93NUMPY",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "dimacs": rb"\d+\r?\n(c.*\n)*p (edge|col)|\d+\r?\nc\s.*\nc",
}
_UNREAD = {  # the first bytes of files that might pass for damaged tables
    "compressed by zstd": rb"\x28\xb5\x2f\xfd",
    "an Arrow or Feather file": rb"ARROW1|FEA1",
    "an Excel workbook": rb"\xd0\xcf\x11\xe0",
    "an HDF5 file": rb"\x89HDF",
    "a pickle": rb"\x80[\x02-\x05]",
}
_ADJACENCY_LISTS = (".lgl", ".adjlist", ".multiline_adjlist")
_TEXT_SIGNATURES = {
    "mtx": r"(?i)\s*%%?MatrixMarket",
    "graphml": r"(?s)\s*<.*<graphml|\s*<graphml",
    "gml": r"\s*((Creator|Version|#).*\n\s*)*graph\s*\[",
    "pajek": r"(?i)(\s*%.*\n)*\s*\*(vertices|network)\b",
    "dimacs": r"(c([ \t].*)?\n|\n)*p[ \t]+(edges?|col|sp|clq)[ \t]+\d+[ \t]+\d",
    "tntp": r"\s*<NUMBER OF ",
}


@within_memory
def read_graph(
    path: Any,
    *,
    directed: bool | None = None,
    weights: str | None = None,
    columns: Sequence[Any] | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int = 0,
    comments: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    variable: str | None = None,
    progress: Progress = silent,
) -> Graph:
    """Read a graph. What the file leaves open is noted in ``graph.notes``, or asked by an error.

    Parameters
    ----------
    path : path, "-" for standard input, open stream, or data frame
        It may be compressed by gzip, bz2, xz or zip. ``data.zip/edges.csv`` names a member.
    directed : bool, optional
        By default, what the file says or shows.
    weights : {"affinity", "cost", "ignore"}, optional
        Affinities, unless the format or a column name such as `length` implies costs.
    columns : tuple, optional
        (source, target) or (source, target, weight), by name or by position from 0.
    format : str, optional
        A key of `FORMATS`. By default the first bytes say, else the suffix.
    delimiter, header, skip, comments, decimal : optional
        For delimited text: its delimiter, whether it has a header, how many leading lines to pass
        over, the characters that start a comment, and the decimal mark.
    encoding : str, optional
        For text that is not UTF-8 and has no byte-order mark.
    variable : str, optional
        Which matrix of a ``.mat`` or ``.npz`` file to take.
    progress : callable, optional
        Called as ``progress(task, done, total)`` while a large file is read.

    Examples
    --------
    >>> from io import StringIO
    >>> graph = read_graph(StringIO("from;to;distance\\nAsh;Elm;2,5\\nElm;Oak;4\\n"))
    >>> graph.n_edges, graph.weights, float(graph.costs[0, 1])
    (2, 'costs', 2.5)
    """
    check_options(directed, weights)
    options = Options(weights, columns, delimiter, header, skip, comments, decimal, variable)
    if library_of(path) == "pandas" and hasattr(path, "columns"):
        return Graph.from_edge_list(frame_edges(path, columns, weights), directed)
    if format is not None and str(format).lower() not in _ALIASES:
        raise InputError(f"format is {format!r}. Give one of {', '.join(FORMATS)}.")
    source = path if isinstance(path, Source) else Source(path, encoding, progress).only_member()
    module, reader, _ = FORMATS[_ALIASES[format.lower()] if format else recognise(source)]
    edges = getattr(import_module(f"sparsesop.io.{module}"), reader)(source, options)
    pa.default_memory_pool().release_unused()  # Arrow would keep what the reader freed
    return Graph.from_edge_list(edges, directed)


def format_by_name(path: str | os.PathLike[str]) -> str | None:
    """Return the format that a file's suffix names, if any."""
    return _ALIASES.get(PurePath(bare_name(path).removesuffix(".txt")).suffix[1:])


def recognise(source: Source) -> str:
    """Return the format that a file's first bytes show, else its suffix's, else ``"table"``."""
    head, named = source.head(), format_by_name(source.name)
    if not head:
        raise InputError(f"{source.name} is empty: it has no rows of data.")
    for name, signature in _BINARY_SIGNATURES.items():
        if re.match(signature, head):
            return name
    if named in ("parquet", "npz", "mat", "graphml") or bare_name(source.name).endswith(".b"):
        return named or "dimacs"
    unread = [kind for kind, signature in _UNREAD.items() if re.match(signature, head)]
    if unread or bare_name(source.name).endswith(_ADJACENCY_LISTS):
        raise InputError(
            f"{source.name} is {unread[0] if unread else 'an adjacency list'}, which is not read "
            f"here. Save it as CSV with one edge a line, or as one of {', '.join(FORMATS)}."
        )
    text = next(source.blocks(), "")[:65536]
    for name, pattern in _TEXT_SIGNATURES.items():
        if re.match(pattern, text):
            return name
    if re.match(
        r"\s*(<[?!a-z]\S*[ >]|[\[{]\s*[{\"]|(/\*.*\s*)?(strict )?(di)?graph\b.*\{)", text[:200]
    ):
        raise InputError(
            f"{source.name} looks like XML, JSON or DOT, which hold no graph that can be read "
            f"here. The formats are {', '.join(FORMATS)}; for a table, pass format='table'."
        )
    # Edge lists are often given these two suffixes, and the formats proper have signatures.
    return "table" if named in (None, "pajek") else named or "table"
