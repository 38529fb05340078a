"""Graphs whose nodes and edges are records of attributes, as in GML and GraphML."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparsesop.arguments import is_number
from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.graph.columns import choose_weight, find_column, settle_kind
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.objects import attribute_arrays
from sparsesop.io.cells import typed_names
from sparsesop.io.options import Options
from sparsesop.io.source import Source


def record_edges(
    source: Source,
    nodes: list[tuple[str, dict[str, Any]]],
    ends: list[str],
    lines: list[int],
    labels_name: bool,
) -> EdgeList:
    """Return edges between listed nodes. `ends` has each edge's two ids, and `lines` its line."""
    position: dict[str, int] = {}
    for node, _ in nodes:
        if node in position:
            raise InputError(f"{source.name} has two nodes with the id {node!r}. Rename one.")
        position[node] = len(position)
    try:
        sources, targets = np.array([position[end] for end in ends], np.int32).reshape(-1, 2).T
    except KeyError as error:
        raise source.fault(
            lines[ends.index(error.args[0]) // 2],
            f"this edge ends at {error.args[0]!r}, which is not among the file's nodes.",
        ) from None
    attributes = attribute_arrays(record for _, record in nodes)
    edges = EdgeList(NodeNames(typed_names(list(position))), sources, targets, origin=source.name)
    edges.node_attributes, edges.line_of = attributes, lines.__getitem__
    # igraph numbers the ids itself, and keeps the nodes' own names in an attribute.
    numbered = all(node == (str(i) if labels_name else f"n{i}") for node, i in position.items())
    key = "label" if labels_name and "label" in attributes else "name"
    if key in attributes and (key == "label" or numbered):
        name_by_labels(edges, [record.get(key) for _, record in nodes])
    return edges


def name_by_labels(edges: EdgeList, labels: Sequence[Any]) -> None:
    """Name the nodes by their labels if each has one of its own; else they keep their ids."""
    texts = ["" if label is None else str(label) for label in labels]
    if all(texts) and len(set(texts)) == len(texts):
        edges.node_attributes["id"] = np.asarray(edges.names)
        edges.names = NodeNames(typed_names(texts))
    else:
        edges.notes.append("nodes are named by their ids, since labels repeat or are missing")


def weigh_by_attribute(
    edges: EdgeList, records: Sequence[Mapping[Any, Any]], options: Options, codes: Any = None
) -> None:
    """Give the edges the values of the attribute that is their weight, if one is.

    Edge i has record ``codes[i]``, or without `codes`, record i.
    """
    codes = np.arange(len(records)) if codes is None else codes
    if options.weights == "ignore" or len(options.columns or "...") == 2:
        return
    examples = {key: value for record in records for key, value in record.items()}
    keys = list(examples)

    def holds_numbers(column: int) -> bool:
        return is_number(examples[keys[column]])

    chosen: int | None
    if options.columns:
        chosen = find_column(options.columns[2], keys, len(keys), edges.origin)
    else:
        chosen = choose_weight(keys, range(len(keys)), holds_numbers, options.weights, edges.origin)
    if chosen is not None:
        key = keys[chosen]
        kind, note = settle_kind(str(key), options.weights, edges.origin)
        values = np.empty(len(records))
        for code, record in enumerate(records):
            try:
                values[code] = float(record[key])
            except (KeyError, TypeError, ValueError, OverflowError):
                row = int(np.argmax(codes == code))
                has = f"{key} {record[key]!r:.60}, not a number" if key in record else f"no {key!r}"
                raise InputError(
                    f"{edges.describe(row)} has {has}. Give every edge one, or pass "
                    "weights='ignore' (--weights ignore)."
                ) from None
        edges.set_values(values[codes], kind)
        edges.notes.append(note)
    if unused := [key for column, key in enumerate(keys) if column != chosen]:
        edges.notes.append(f"ignored the edges' {', '.join(map(repr, unused[:12]))}")
