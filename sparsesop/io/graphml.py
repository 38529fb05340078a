"""GraphML, streamed through the standard library's XML parser."""

from typing import Any
from xml.parsers import expat

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.frames import state_directions
from sparsesop.io.options import Options
from sparsesop.io.records import record_edges, weigh_by_attribute
from sparsesop.io.source import Source

_TYPES: dict[str, Any] = {
    "int": int,
    "long": int,
    "float": float,
    "double": float,
    "boolean": lambda text: text.lower() in ("true", "1"),
}


def read_graphml(source: Source, options: Options) -> EdgeList:
    """Read a graph, whose nodes are named by their ids. Nested graphs are flattened."""
    document = _Document(source)
    try:
        with source.open() as stream:
            document.parser.ParseFile(stream)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # or an unknown encoding
        raise document.fault(
            f"the XML is truncated or malformed ({error}). Save it again."
        ) from None
    edges = record_edges(source, document.nodes, document.ends, document.lines, labels_name=False)
    state_directions(edges, np.array(document.is_arc, bool))
    if document.directed is None and not edges.directed:
        edges.directed, edges.two_way = None, False
    weigh_by_attribute(edges, document.records, options)
    return edges


class _Document:
    """Collects nodes and edges as the parser meets their elements."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.nodes: list[tuple[str, dict[str, Any]]] = []
        self.ends: list[str] = []
        self.records: list[dict[str, Any]] = []
        self.lines: list[int] = []
        self.is_arc: list[bool] = []
        self.directed: bool | None = None
        self._keys: dict[str, tuple[str, Any]] = {}  # each key's name and type
        self._defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
        self._open: list[dict[str, Any]] = []  # the records of the enclosing nodes and edges
        self._key, self._domain, self._n_graphs = "", "all", 0
        self._text: list[str] = []
        self.parser = expat.ParserCreate(source.encoding)
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text.append
        self.parser.EntityDeclHandler = self._refuse_entity

    def fault(self, problem: str) -> InputError:
        return self.source.fault(self.parser.CurrentLineNumber, problem)

    def _refuse_entity(self, *declaration: Any) -> None:
        raise self.fault("the file declares XML entities, which are not read. Expand them first.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._text.clear()
        try:
            if tag == "edge":
                self.ends += [attributes["source"], attributes["target"]]
                self.lines.append(self.parser.CurrentLineNumber)
                said = attributes.get("directed")
                self.is_arc.append(bool(self.directed) if said is None else said in ("true", "1"))
                self._open.append(dict(self._defaults[tag]))
                self.records.append(self._open[-1])
            elif tag == "data":
                self._key = attributes["key"]
            elif tag == "node":
                self._open.append(dict(self._defaults[tag]))
                self.nodes.append((attributes["id"], self._open[-1]))
            elif tag == "key":
                self._key, self._domain = attributes["id"], attributes.get("for", "all")
                kind = _TYPES.get(attributes.get("attr.type", ""), str)
                self._keys[self._key] = attributes.get("attr.name", self._key), kind
        except KeyError as error:
            raise self.fault(f"this <{tag}> has no {error.args[0]}. Add one.") from None
        if tag == "graph" and not self._open:
            self._n_graphs += 1
            said = attributes.get("edgedefault")
            self.directed = None if said is None else said == "directed"
        if tag == "hyperedge" or self._n_graphs > 1:
            raise self.fault("a file must hold one graph, and no hyperedge.")

    def _end(self, tag: str) -> None:
        if tag in ("node", "edge"):
            self._open.pop()
        elif tag in ("data", "default") and (text := "".join(self._text).strip()):
            name, kind = self._keys.get(self._key, (self._key, str))
            try:
                value = kind(text)
            except ValueError:  # it matters only if it is the weight, which is checked later
                value = text
            if tag == "default":
                for domain in self._defaults:
                    if self._domain in (domain, "all"):
                        self._defaults[domain][name] = value
            elif self._open:
                self._open[-1][name] = value
        self._text.clear()
