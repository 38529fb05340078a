"""METIS adjacency lists: line i holds the neighbours of node i, from 1."""

import re

import numpy as np

from sparsesop.graph import NodeNames
from sparsesop.graph.edges import EdgeList, check_node_count
from sparsesop.io.lines import Lines
from sparsesop.io.options import Options
from sparsesop.io.source import Source

_HEADER = re.compile(r"(\d{1,18})\s+(\d{1,18})(?:\s+0*([01]{1,3}|100))?(?:\s+(\d{1,4}))?")


def read_metis(source: Source, options: Options) -> EdgeList:
    """Read a METIS graph. A blank line is an isolated node."""
    lines = Lines(source)
    rows = np.flatnonzero(~lines.starting("%"))
    filled = rows[lines.counts[rows] > 0]
    header = _HEADER.fullmatch(lines.text(filled[0])) if filled.size else None
    if header is None:
        raise lines.fault(
            filled[0] if filled.size else 0,
            "expected METIS's header, 'nodes edges [format]'. For an edge list, pass "
            "format='table' (--format table).",
        )
    n_nodes, n_edges = int(header[1]), int(header[2])
    check_node_count(n_nodes, f"{source.name}, line {filled[0] + 1},")
    sized, node_weighted, weighted = (flag == "1" for flag in (header[3] or "").zfill(3))
    leading = ["size"] * sized + ["weight"] * (node_weighted * int(header[4] or 1))

    rows = rows[rows > filled[0]]
    rows, beyond = rows[:n_nodes], rows[n_nodes:]
    lines.expect(beyond, lines.counts[beyond] == 0, f"no more than the header's {n_nodes:,} nodes")
    spare = lines.counts[rows] - len(leading)
    step = 1 + weighted
    lines.expect(rows, (spare >= 0) & (spare % step == 0), "the numbers that the format code asks")
    places = lines.places(rows, len(leading))
    sources = np.repeat(np.arange(len(rows), dtype=np.int32), spare // step)
    targets = lines.positions(places[::step], n_nodes)
    # Editors drop trailing blank lines, so only the count of edges shows a truncation.
    n_loops = int(np.count_nonzero(sources == targets))
    if len(targets) not in (2 * n_edges, 2 * n_edges - n_loops, 2 * n_edges + n_loops, n_edges):
        lines.expect_total(len(targets), 2 * n_edges, "neighbours, two for each edge")
    if leading or len(targets) == n_edges:
        lines.expect_total(len(rows), n_nodes, "nodes")

    edges = EdgeList(NodeNames(range(1, n_nodes + 1)), sources, targets, origin=source.name)
    edges.directed, edges.is_matrix = True, True
    edges.line_of = lambda index: rows[sources[index]] + 1
    for column, title in enumerate(leading):
        key = title if title not in edges.node_attributes else f"{title}{column - sized + 1}"
        edges.node_attributes[key] = lines.numbers(lines.starts[rows] + column)
    if weighted:
        options.weigh(edges, lambda: lines.numbers(places[1::2]), "affinity", "the weights")
    return edges
