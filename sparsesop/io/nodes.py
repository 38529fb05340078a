"""Lists of nodes, one a line."""

import re
from typing import Any

from sparsesop.errors import InputError
from sparsesop.graph import NodeNames, as_graph
from sparsesop.graph.columns import words
from sparsesop.io.cells import typed_names
from sparsesop.io.source import Source, within_memory
from sparsesop.io.table import GUARDED

_HEADERS = [
    title.split()
    for title in ("node", "nodes", "id", "ids", "name", "names", "vertex", "node id", "node name")
]
_LAST_HEADER = 20  # lines
_FILLER = re.compile(r'(?i)[\s,;"]*|"?sep=.[",;\s]*|\s*[#%]([#%\s].*)?')  # empty, hint or comment


@within_memory
def read_nodes(path: Any, graph: Any, *, encoding: str | None = None) -> list[Any]:
    """Return the nodes that a file lists, one a line, in its order and typed as the graph's names.

    `graph` may be a graph's names. A line is a name as it stands, or the one filled cell of a
    spreadsheet's row. Empty rows, comments, and a header such as ``node`` with any title above it
    are passed over. Any other line that is no node is an error.

    >>> from io import StringIO
    >>> read_nodes(StringIO('Node\\n"b, c"\\na\\n'), NodeNames(["a", "b, c"]))
    ['b, c', 'a']
    """
    names = graph if isinstance(graph, NodeNames) else as_graph(graph).names
    source = Source(path, encoding).only_member()
    lines = source.read_text().split("\n")[:-1]
    positions = names.find(typed_names(lines, names)).tolist()
    strays: list[tuple[int, InputError]] = []  # lines above the first node that no header follows
    found: list[int] = []
    for row, (line, position) in enumerate(zip(lines, positions, strict=True)):
        if position >= 0:
            found.append(position)
        elif not _FILLER.fullmatch(line):
            try:
                found.append(names.index(names.parse(_lone_cell(line, names))))
            except InputError as error:
                is_header = not found and row < _LAST_HEADER and words(line) in _HEADERS
                strays = [] if is_header else [*strays, (row + 1, error)]
        if strays and (found or row >= _LAST_HEADER):
            break
    if strays:
        number, cause = strays[0]
        raise source.fault(number, f"{cause} List one name on each line.")
    if not found:
        raise InputError(f"{source.name} is empty: it lists no node.")
    return names.at(found)


def _lone_cell(line: str, names: NodeNames) -> str:
    """Return a line less a spreadsheet's padding, quotes and empty cells, unless it is a name."""
    if line.strip() in names:
        return line.strip()
    cell = line.strip(" \t\xa0,;")
    if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', cell):
        cell = quoted[1].replace('""', '"').strip()
    return re.sub(GUARDED, r"\1", cell)
