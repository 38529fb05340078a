"""GML. networkx's reader refuses files with repeated edges, which published ones have."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from sparsesop.errors import InputError
from sparsesop.graph.edges import EdgeList
from sparsesop.io.options import Options
from sparsesop.io.records import record_edges, weigh_by_attribute
from sparsesop.io.source import Source

# The end of a list, a key with a list, a string or a bare value, a comment, or anything else.
_ITEM = re.compile(
    r'(\])|([A-Za-z_][\w.-]*+)\s*+(?:(\[)|"([^"]*+)"|([^\s\[\]"]++))|#.*|(\S)',
)
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_ENTITY = re.compile(r"&#?\w{1,8};")
_DEEPEST = 32


def read_gml(source: Source, options: Options) -> EdgeList:
    """Read a graph. Nodes are named by their labels if those are distinct, else by their ids."""
    nodes, ends, records, lines, directed = [], [], [], [], None
    for kind, record, line in _graph_items(source):
        if kind == "directed":
            directed = str(record).lower() in ("1", "true")
        elif kind in ("node", "edge"):
            needed = ["id"] if kind == "node" else ["source", "target"]
            if not isinstance(record, dict) or not all(key in record for key in needed):
                raise source.fault(line, f"this {kind} needs its {' and '.join(needed)}.")
            if kind == "node":
                nodes.append((str(record.pop("id")), record))
            else:
                ends += [str(record.pop("source")), str(record.pop("target"))]
                records.append({key: value for key, value in record.items() if "." not in key})
                lines.append(line)
    edges = record_edges(source, nodes, ends, lines, labels_name=True)
    edges.directed = bool(directed)  # the format's default is undirected
    edges.two_way = directed is False
    weigh_by_attribute(edges, records, options)
    return edges


def _graph_items(source: Source) -> Iterator[tuple[str, Any, int]]:
    """Yield the key, value and line of each item of the graph. Inner keys become ``graphics.x``."""
    text = source.read_text()
    path: list[str] = []
    record: dict[str, Any] = {}
    n_graphs, line, counted = 0, 1, 0
    for item in _ITEM.finditer(text):
        closing, key, opening, string, bare, stray = item.groups()
        if key and not opening:
            value = _number(bare) if string is None else _string(string)
            if len(path) > 1:
                record[".".join([*path[2:], key]) if len(path) > 2 else key] = value
            elif path == ["graph"]:
                yield key, value, line
        elif opening and len(path) < _DEEPEST:
            path.append(key)
            n_graphs += path == ["graph"]
            if len(path) == 2:
                record, line, counted = (
                    {},
                    line + text.count("\n", counted, item.start()),
                    item.start(),
                )
        elif closing and path:
            if len(path) == 2 and path[0] == "graph":
                yield path[1], record, line
            path.pop()
        elif closing or opening or stray:
            found = text[item.start() : item.start() + 40].partition("\n")[0]
            raise source.fault(
                text.count("\n", 0, item.start()) + 1,
                f"expected a key and its value, but found {found!r}. If the file is truncated, "
                "copy it again; if it is not GML, pass format= (--format).",
            )
    if path:
        raise source.fault(text.count("\n"), "the file ends inside a list, so it seems truncated.")
    if n_graphs != 1:
        raise InputError(f"{source.name} holds {n_graphs} graphs. Give a file with one.")


def _number(word: str) -> Any:
    try:
        return int(word) if _INTEGER.fullmatch(word) else word if word.isdigit() else float(word)
    except ValueError:
        return word


def _string(text: str) -> str:
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text) if "&" in text else text
