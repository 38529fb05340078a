"""Edge lists in delimited text, with the conventions of SNAP, KONECT, Gephi and networkx."""

import ast
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.columns import (
    Choice,
    choose_columns,
    timestamp_question,
    titled,
    weight_kind,
)
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.frames import read_types
from sparsesop.io.cells import distinct_cells
from sparsesop.io.collecting import collect
from sparsesop.io.layout import Layout, counts_columns
from sparsesop.io.matrix_table import read_matrix_table
from sparsesop.io.name_checks import check_text_names
from sparsesop.io.options import Options
from sparsesop.io.records import unweighed, weigh_by_attribute
from sparsesop.io.source import Source
from sparsesop.io.table import Table

_KONECT = re.compile(r"(sym|asym|bip)[\s,;]+([a-z]+)", re.IGNORECASE)
_DIRECTION = re.compile(r"(un)?directed\b(?![\s:=]*(false|no|0)\b)", re.IGNORECASE)
_SNAP_SIZE = re.compile(r"Nodes: \d+\s+Edges: (\d{1,18})\b")
_KONECT_SIZE = re.compile(r"(\d{1,18}) \d+ \d+$")
# Years, dates written 20240131, and Unix times from 1980 to 2100 in seconds to nanoseconds.
_TIME_RANGES = [
    (1900, 2100),
    (19000101, 21001231),
    *((3e8 * u, 4.2e9 * u) for u in (1, 1e3, 1e6, 1e9)),
]


def read_edge_table(source: Source, options: Options) -> EdgeList:
    """Read a table with one edge a row, or a matrix if its rows are labelled like its columns."""
    table = Table(source, options)
    layout = table.layout
    if options.columns is None and layout.is_matrix:
        return read_matrix_table(source, options)
    _refuse_sets(layout, source, options)
    konect = next(filter(None, map(_KONECT.match, layout.comments[:1])), None)
    bipartite = konect is not None and konect[1].lower() == "bip"
    choice = _choose(table, options, konect)
    titles, typed = layout.titles, titled(layout.titles, "type")
    valued = layout.width - 1 if layout.dictionaries else choice.weight
    contents = collect(table, choice[:2], valued, typed, options, bipartite)
    _check_complete(table, konect is not None)
    names, (sources, targets) = contents.ends.number()
    edges = EdgeList(names, sources, targets, origin=source.name, line_of=table.line_of)
    edges.notes = [*choice.notes, *table.notes, *check_text_names(names, source)]
    if bipartite:
        edges.notes.append("bipartite: the two sides' ids are named L1, L2, ... and R1, R2, ...")
    if konect:
        edges.directed = konect[1].lower() == "asym"
    elif said := next(filter(None, map(_DIRECTION.match, layout.comments)), None):
        edges.directed = not said[1]
    if typed is not None:
        read_types(edges, *distinct_cells(contents.types), table.fault)
    if layout.dictionaries:
        _read_dictionaries(edges, contents.values, table, options)
    elif valued is not None:
        values = contents.values
        stated = options.weights or konect or (titles and weight_kind(titles[valued]))
        if not stated and _like_times(values):
            place = f"{source.name}, line {table.line_of(0)}"
            raise timestamp_question(place, f"column {valued} (such as {values[0]:.15g})")
        edges.set_values(values, choice.kind)
        if choice.cost is not None:
            edges.costs = collect(table, choice[:2], choice.cost, None, options, False).values
    if titles is None and options.header is None:
        _question_first_row(edges, table, valued is None)
    return edges


def read_citations(source: Source, options: Options) -> EdgeList:
    """Read a LINQS ``.cites`` file, whose columns are cited, then citing."""
    edges = read_edge_table(source, replace(options, columns=options.columns or (1, 0)))
    edges.directed = True
    if not options.columns:
        edges.notes.append("arcs run from the citing paper, in the second column, to the cited")
    return edges


def read_netkit(source: Source, options: Options) -> EdgeList:
    """Read a NetKit ``.rn`` file. The schema beside it, if any, says whether it is reversible."""
    edges = read_edge_table(source, replace(options, header=bool(options.header)))
    if source.path is not None:
        stem = re.sub(r"(?i)\.rn(\.\w+)?$", "", source.path.name)
        schema = source.path.with_name(f"{stem}.arff")
        if schema.is_file():
            for section in Source(schema).read_text().lower().split("@edgetype")[1:]:
                if re.search(rf"@edgedata\s+(\S*/)?{re.escape(stem.lower())}\.rn", section):
                    edges.directed = "@reversible" not in section
    return edges


def _choose(table: Table, options: Options, konect: re.Match[str] | None) -> Choice:
    layout, origin = table.layout, f"{table.source.name}, line {table.layout.first_line}"
    columns, weights = options.columns, options.weights
    used = [
        column
        for column in range(layout.width)
        if (layout.titles and layout.titles[column])
        or any(len(row) > column and row[column] for row in layout.sample)
    ]
    if layout.dictionaries:
        if layout.width != 3:
            raise InputError(f"{origin}: a name holds the delimiter. Write it with another one.")
        return Choice(0, 1, None, "ignore", [])
    if columns is None and konect and layout.width in (3, 4):  # the fourth is a timestamp
        columns = (0, 1) if konect[2].lower() == "unweighted" else (0, 1, 2)
    if columns is not None or len(used) < 2:
        return choose_columns(
            layout.titles, layout.width, layout.holds_numbers, columns, weights, origin
        )
    titles = layout.titles and [layout.titles[column] for column in used]
    choice = choose_columns(
        titles, len(used), lambda c: layout.holds_numbers(used[c]), None, weights, origin
    )
    weight, cost = (None if c is None else used[c] for c in (choice.weight, choice.cost))
    return Choice(used[choice.source], used[choice.target], weight, choice.kind, choice.notes, cost)


def _refuse_sets(layout: Layout, source: Source, options: Options) -> None:
    widths = Counter(map(len, layout.sample))
    if len(widths) > 4 and 4 * widths[layout.width] < 3 * widths.total() and not options.delimiter:
        raise source.fault(
            layout.first_line,
            f"the rows from here on have {min(widths)} to {max(widths)} cells, so this is not a "
            "table of edges. If each line lists a set of nodes, read it with read_sets; if it "
            "is a METIS file, pass format='metis' (--format); if names hold the delimiter, "
            "quote them. An adjacency list must be written out as one edge a line.",
        )


def _check_complete(table: Table, konect: bool) -> None:
    if not table.n_rows:
        raise InputError(f"{table.source.name} is empty: it has no rows of data.")
    for comment in table.layout.comments:
        size = (_KONECT_SIZE if konect else _SNAP_SIZE).match(comment)
        if size and table.n_rows < int(size[1]):
            raise table.source.fault(
                table.line_of(table.n_rows - 1),
                f"the file ends after {table.n_rows:,} edges, but its header says {size[1]}, "
                "so it seems truncated. Copy it again, or if it was cut on purpose, remove that "
                "comment or pass over it with skip= (--skip).",
            )


def _read_dictionaries(edges: EdgeList, cells: Any, table: Table, options: Options) -> None:
    distinct, codes = distinct_cells(cells)
    records: list[Any] = [_attributes(cell) for cell in distinct]
    if None in records:
        row = int(np.argmax(codes == records.index(None)))
        raise table.fault(row, "these are not networkx's edge attributes.")

    def numbers(key: Any) -> np.ndarray:
        values = np.empty(len(records))
        for code, record in enumerate(records):
            try:
                values[code] = float(record[key])
            except (KeyError, TypeError, ValueError, OverflowError):
                has = f"{key} {record[key]!r:.60}, not a number" if key in record else f"no {key!r}"
                raise unweighed(edges, int(np.argmax(codes == code)), has) from None
        return values[codes]

    examples = {key: value for record in records for key, value in record.items()}
    weigh_by_attribute(edges, examples, numbers, options)


def _attributes(cell: str) -> dict[Any, Any] | None:
    cell = re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", cell)  # NumPy 2 prints np.float64(0.5)
    try:
        if lone := re.fullmatch(r"\{'(\w+)': ?([-+\de.]+|inf|nan)\}", cell):
            return {lone[1]: float(lone[2])}
        record = ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _like_times(values: np.ndarray) -> bool:
    low, high = values.min(), values.max()
    within = [start for start, stop in _TIME_RANGES if start <= low and high <= stop]
    return bool(within) and (within[0] > 1e8 or bool((values == np.rint(values)).all()))


def _question_first_row(edges: EdgeList, table: Table, unweighted: bool) -> None:
    """Note a first row that might be a header, and ask if it is the only edge that stands apart."""
    layout = table.layout
    first, line = layout.sample[0], layout.first_line
    note = f"took line {line} as an edge, not a header"
    if counts_columns(first) and layout.delimiter == ",":
        edges.notes.append(note)
    if not unweighted or edges.names.kind != "text" or len(edges.sources) < 3:
        return
    degrees: Any = sum(
        np.bincount(e, minlength=len(edges.names)) for e in (edges.sources, edges.targets)
    )
    if degrees[edges.sources[0]] + degrees[edges.targets[0]] > 2:
        return
    ends = edges.names.at([edges.sources[0], edges.targets[0]])
    apart = (degrees[edges.sources] == 1) & (degrees[edges.targets] == 1)
    if len(apart) >= 10 and apart.sum() == 1 and not re.search(r"\d", "".join(ends)):
        raise table.source.fault(
            line,
            f"{ends[0]!r} and {ends[1]!r} occur nowhere else, so this might be a header or an "
            "edge. Pass header=True (--header) or header=False (--no-header).",
        )
    edges.notes += [note] * (note not in edges.notes)
