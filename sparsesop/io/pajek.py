"""Pajek networks, with edges as pairs, as lists of neighbours or as a matrix."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.graph.edges import EdgeList, check_node_count
from sparsesop.graph.frames import state_directions
from sparsesop.io.arrow import from_numpy, strings, to_numpy
from sparsesop.io.lines import Lines
from sparsesop.io.options import Options
from sparsesop.io.records import name_by_labels
from sparsesop.io.source import Source

_COORDINATE = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


class _Links(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    weight_places: np.ndarray  # among the file's words; -1 where the weight is Pajek's default, 1
    rows: np.ndarray
    is_arc: np.ndarray


def read_pajek(source: Source, options: Options) -> EdgeList:
    """Read a network. Nodes are named by their labels if those are distinct, else from 1."""
    lines = Lines(source)
    marks = np.flatnonzero(lines.starting("*"))
    is_data = (lines.counts > 0) & ~lines.starting("%*")
    n_nodes, vertices, parts, aside = None, np.empty(0, np.int64), [], False
    for start, stop in zip(marks, [*marks[1:], len(lines)], strict=False):
        title, *arguments = lines.text(start).lower().split()
        rows = start + np.flatnonzero(is_data[start:stop])
        if title in ("*partition", "*vector", "*permutation", "*cluster"):
            aside = True  # a project file's other objects
        elif title == "*network" and n_nodes is None:
            aside = False
        elif aside and title == "*vertices":
            continue
        elif title == "*vertices" and n_nodes is None:
            if not arguments or not re.fullmatch(r"[0-9]{1,18}", arguments[0]):
                raise lines.fault(start, "*Vertices must be followed by their number.")
            n_nodes, vertices = int(arguments[0]), rows
            first_mode = (
                int(m[0]) if (m := re.findall(r"^\d{1,18}$", "".join(arguments[1:2]))) else 0
            )
            check_node_count(n_nodes, f"{source.name}, line {start + 1},")
        elif title in ("*arcs", "*edges", "*arcslist", "*edgeslist") and n_nodes is not None:
            parts.append(_links(lines, rows, title, n_nodes))
        elif title == "*matrix" and n_nodes is not None:
            parts.append(_matrix(lines, rows, n_nodes, first_mode))
        else:
            raise lines.fault(
                start,
                f"{title[:40]!r} is out of place. A file holds one network: *Vertices, then *Arcs, "
                "*Edges, *Arcslist, *Edgeslist or *Matrix.",
            )
    if n_nodes is None or not parts:
        raise InputError(f"{source.name} has no edge: it lacks *Vertices, or *Arcs and *Edges.")
    links = _Links(*map(np.concatenate, zip(*parts, strict=True)))
    edges = EdgeList(NodeNames(range(1, n_nodes + 1)), links.sources, links.targets)
    edges.origin, edges.line_of = source.name, lambda index: links.rows[index] + 1
    state_directions(edges, links.is_arc)
    if (given := links.weight_places >= 0).any():

        def weights() -> np.ndarray:
            values = np.ones(len(given))
            values[given] = lines.numbers(links.weight_places[given])
            return values

        options.weigh(edges, weights, "affinity", "the weights")
    if vertices.size:
        _describe_vertices(edges, lines, vertices)
    return edges


def _links(lines: Lines, rows: np.ndarray, title: str, n_nodes: int) -> _Links:
    starts = lines.starts[rows]
    sources = lines.positions(starts, n_nodes)
    if title.endswith("list"):
        places, counts = lines.spans(rows, 1)
        sources, rows, weights = sources.repeat(counts), rows.repeat(counts), places * 0 - 1
    else:
        lines.expect(rows, lines.counts[rows] > 1, "two nodes")
        places, weights = starts + 1, np.where(lines.counts[rows] > 2, starts + 2, -1)
        for index in np.flatnonzero(lines.counts[rows] > 3):  # "1 2 c Blue" has no weight
            if re.fullmatch(r"[a-z]{1,4}\d?", lines.word(weights[index])):
                weights[index] = -1
    is_arc = np.full(len(rows), title.startswith("*arcs"))
    return _Links(sources, lines.positions(places, n_nodes), weights, rows, is_arc)


def _matrix(lines: Lines, rows: np.ndarray, n_nodes: int, first_mode: int) -> _Links:
    """Read a square matrix, or that of a two-mode network from its first mode to its second."""
    places, counts = lines.spans(rows)
    width = max(0, n_nodes - first_mode)
    lines.expect_total(len(places), (first_mode or n_nodes) * width, "entries")
    present = np.flatnonzero(lines.numbers(places))
    sources, targets = np.divmod(present, max(1, width))
    is_arc = np.full(len(present), not first_mode)
    return _Links(
        sources, targets + first_mode, places[present], rows.repeat(counts)[present], is_arc
    )


def _describe_vertices(edges: EdgeList, lines: Lines, rows: np.ndarray) -> None:
    """Read lines of a node's number, a label that is quoted or bare, then x, y and z."""
    n_nodes = len(edges.names)
    nodes = lines.positions(lines.starts[rows], n_nodes)
    texts, places = _labels(lines, rows)
    edges.node_attributes["label"] = np.full(n_nodes, None, object)
    edges.node_attributes["label"][nodes] = texts.to_pylist()
    listed = np.full(n_nodes, len(rows))
    listed[nodes] = np.arange(len(rows))
    labels = pa.concat_arrays([texts, strings([""])]).take(from_numpy(listed))
    stops = lines.starts[rows] + lines.counts[rows]
    going = np.arange(len(rows))  # the lines that have had a number for each axis so far
    for step, axis in enumerate("xyz", 1):
        going = going[places[going] + step < stops[going]]
        words = lines.words.take(places[going] + step).to_arrow()
        going = going[to_numpy(pc.match_substring_regex(words, _COORDINATE))]
        if going.size:
            edges.node_attributes[axis] = np.full(n_nodes, np.nan)
            edges.node_attributes[axis][nodes[going]] = lines.numbers(places[going] + step)
    name_by_labels(edges, labels)


def _labels(lines: Lines, rows: np.ndarray) -> tuple[Any, np.ndarray]:
    """Return each line's label, and the place of its last word.

    A quoted one ends with the first word that ends in a quote, if possible with no backslash.
    """
    utf8, bounds = lines.words.utf8, lines.words.bounds
    places, counts = lines.spans(rows, 1)
    owners = np.repeat(np.arange(len(rows)), counts)
    lasts = lines.starts[rows] + (counts > 0)
    starts, stops = np.where(counts > 0, bounds[lasts, 0], bounds[lasts, 1]), bounds[places, 1]
    opens = utf8[starts] == ord('"')
    closes = opens[owners] & (utf8[stops - 1] == ord('"')) & (stops - 1 > starts[owners])
    quoted = np.zeros(len(rows), bool)
    for found in map(np.flatnonzero, (closes, closes & (utf8[stops - 2] != ord("\\")))):
        lasts[owners[found[::-1]]], quoted[owners[found]] = places[found[::-1]], True
    inner = np.column_stack([starts + quoted, bounds[lasts, 1] - quoted])
    texts = replace(lines.words, bounds=inner).to_arrow()
    plain = pc.utf8_trim_whitespace(pc.replace_substring(texts, '\\"', '"'))
    return pc.if_else(from_numpy(quoted), plain, texts), lasts
