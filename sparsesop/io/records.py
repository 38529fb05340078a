"""Graphs whose nodes and edges are records of attributes, as in GML and GraphML."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.arguments import is_number
from sparsesop.errors import InputError
from sparsesop.graph.columns import choose_weight, find_column, settle_kind
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.objects import attribute_array, check_attribute_count
from sparsesop.io.arrow import from_numpy, strings
from sparsesop.io.cells import first_empty, listed_names, number_texts, parse_numbers
from sparsesop.io.options import Options
from sparsesop.io.tree import Tree


class Fields(NamedTuple):
    """Attributes as a file lists them. Of a record's several under one title, the last counts."""

    owners: np.ndarray  # the record that has each, or -1 for a default
    keys: np.ndarray
    texts: Any  # Arrow strings
    titles: list[str]  # of each key
    readers: list[Callable[[str], Any]]  # of each key's text

    def values(self, fields: np.ndarray) -> list[Any]:
        """Return some fields as Python values."""
        texts, keys = self.texts.take(from_numpy(fields)).to_pylist(), self.keys[fields].tolist()
        return [_read(self.readers[key], text) for key, text in zip(keys, texts, strict=True)]

    def examples(self) -> dict[str, Any]:
        """Return the last value of each title."""
        last = np.full(len(self.titles), -1)
        last[self.keys] = np.arange(len(self.keys))
        used = np.flatnonzero(last >= 0)
        latest = dict(zip((self.titles[key] for key in used), last[used], strict=True))
        return dict(zip(latest, self.values(np.array([*latest.values()], int)), strict=True))

    def table(self, titles: Sequence[str], n_records: int) -> np.ndarray:
        """Return the field that each record has under each title, or -1."""
        row_of = {title: row for row, title in enumerate(titles)}
        rows = np.array([row_of.get(title, -1) for title in self.titles], int)[self.keys]
        found = np.full((len(titles) + 1, n_records + 1), -1)  # the last of each takes the -1s
        found[rows, self.owners] = np.arange(len(self.keys))
        return np.where(found[:-1, :-1] < 0, found[:-1, -1:], found[:-1, :-1])


def record_edges(
    tree: Tree,
    links: np.ndarray,
    ids: list[Any],
    of_nodes: Fields,
    of_edges: Fields,
    options: Options,
    labels_name: bool,
) -> EdgeList:
    """Return the edges that are the items `links`. `ids` are the nodes' and the two ends'."""
    source, n_nodes = tree.source, len(ids[0])
    distinct, (ranks, *ends) = number_texts(ids, source.is_large(slowness=4))
    position = np.full(len(distinct), -1, np.int32)
    position[ranks] = np.arange(n_nodes)
    if (twice := position[ranks] != np.arange(n_nodes)).any():
        node = ids[0][int(twice.argmax())].as_py()
        raise InputError(f"{source.name} has two nodes with the id {node!r}. Rename one.")
    sources, targets = (position.take(end) for end in ends)
    if len(distinct) > n_nodes:
        row = int(np.argmax((sources < 0) | (targets < 0)))
        end = ids[1 if sources[row] < 0 else 2][row].as_py()
        problem = f"this edge ends at {end!r}, which is not among the file's nodes."
        raise tree.fault(links[row], problem)
    edges = EdgeList(listed_names(ids[0], distinct, ranks), sources, targets, origin=source.name)
    line_of = tree.line_of  # so that the rest of the tree can be freed
    edges.line_of = lambda row: line_of(int(links[row]))

    titles = list(of_nodes.examples())
    check_attribute_count(len(titles), n_nodes)
    key = "label" if labels_name and "label" in titles else "name"
    labels = None
    for title, fields in zip(titles, of_nodes.table(titles, n_nodes), strict=True):
        values = np.full(n_nodes, None, object)
        values[fields >= 0] = of_nodes.values(fields[fields >= 0])
        edges.node_attributes[title] = attribute_array(values.tolist())
        labels = values if title == key else labels
    # igraph numbers the ids itself, and keeps the nodes' own names in an attribute.
    if labels is not None and (key == "label" or _count_up(ids[0], "" if labels_name else "n")):
        name_by_labels(edges, strings(["" if label is None else str(label) for label in labels]))
    weigh_by_attribute(
        edges, of_edges.examples(), lambda key: _numbers(edges, of_edges, key), options
    )
    return edges


def name_by_labels(edges: EdgeList, labels: Any) -> None:
    """Name the nodes by Arrow strings if each has one of its own; else they keep their ids."""
    distinct, (ranks,) = number_texts([labels], False)
    if len(distinct) == len(labels) and first_empty(labels) is None:
        edges.node_attributes["id"] = np.asarray(edges.names)
        edges.names = listed_names(labels, distinct, ranks)
    else:
        edges.notes.append("nodes are named by their ids, since labels repeat or are missing")


def weigh_by_attribute(
    edges: EdgeList, examples: Mapping[Any, Any], numbers: Callable[[Any], Any], options: Options
) -> None:
    """Give the edges ``numbers(key)`` for the attribute that is their weight, if one is."""
    if options.weights == "ignore" or len(options.columns or "...") == 2:
        return
    keys = list(examples)

    def holds_numbers(column: int) -> bool:
        return is_number(examples[keys[column]])

    chosen: int | None
    if options.columns:
        chosen = find_column(options.columns[2], keys, len(keys), edges.origin)
    else:
        chosen = choose_weight(keys, range(len(keys)), holds_numbers, options.weights, edges.origin)
    if chosen is not None:
        kind, note = settle_kind(str(keys[chosen]), options.weights, edges.origin)
        edges.set_values(numbers(keys[chosen]), kind)
        edges.notes.append(note)
    if unused := [key for column, key in enumerate(keys) if column != chosen]:
        edges.notes.append(f"ignored the edges' {', '.join(map(repr, unused[:12]))}")


def unweighed(edges: EdgeList, row: int, has: str) -> InputError:
    """Return the error for an edge that has something other than a weight."""
    return InputError(
        f"{edges.describe(row)} has {has}. Give every edge one, or pass weights='ignore' "
        "(--weights ignore)."
    )


def _numbers(edges: EdgeList, of_edges: Fields, title: str) -> np.ndarray:
    (fields,) = of_edges.table([title], len(edges.sources))
    if (lacking := fields < 0).any():
        raise unweighed(edges, int(lacking.argmax()), f"no {title!r}")
    texts = pc.ascii_trim_whitespace(of_edges.texts.take(from_numpy(fields)))

    def fault(row: int, problem: str) -> InputError:
        return unweighed(edges, row, f"{title} {texts[row].as_py()!r:.60}, not a float64 number")

    return parse_numbers(texts, fault)


def _read(reader: Callable[[str], Any], text: str) -> Any:
    try:
        return reader(text)
    except ValueError:  # it matters only if it is the weight, which is checked apart
        return text


def _count_up(ids: Any, prefix: str) -> bool:
    numbers = from_numpy(np.arange(len(ids))).cast(pa.large_string())
    start, nothing = strings([prefix, ""])
    return ids.equals(pc.binary_join_element_wise(start, numbers, nothing))
