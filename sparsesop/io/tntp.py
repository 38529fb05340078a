"""TNTP road networks."""

import re

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.columns import find_column, words
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.numbering import number_integers
from sparsesop.io.lines import Lines
from sparsesop.io.options import Options
from sparsesop.io.source import Source

_STANDARD = ["init_node", "term_node", "capacity", "length", "free_flow_time"]


def read_tntp(source: Source, options: Options) -> EdgeList:
    """Read a file of links. The cost is ``length``, and the nodes are the ids that occur."""
    lines = Lines(source, ignored=";")
    rows = np.flatnonzero((lines.counts > 0) & ~lines.starting("<~"))
    if not rows.size:
        raise InputError(f"{source.name} has no edge: it lists no link.")
    width = int(lines.counts[rows[0]])
    columns = lines.columns(rows, max(4, width), "a link, with all its columns")
    titles = _STANDARD[:width]
    for row in np.flatnonzero(lines.starting("<~")[: rows[0]]):
        text = lines.text(row)
        if claim := re.match(r"(?i)<number of links>\s*(\d{1,18})", text):
            if len(rows) < int(claim[1]):
                lines.expect_total(len(rows), int(claim[1]), "links")
        elif text.startswith("~"):
            listed = [t.strip() for t in text[1:].strip().split("\t" if "\t" in text else None)]
            titles = listed if len(listed) == width else titles

    def column(wanted: object) -> int:
        bare = [re.sub(r"\s*\(.*\)", "", title) for title in titles]  # "Length (ft)"
        known = titles if wanted in titles else bare
        if wanted in _STANDARD[:width] and words(wanted) not in map(words, bare):
            known = _STANDARD
        return find_column(wanted, known, width, source.name)

    chosen = [column(wanted) for wanted in options.columns or (0, 1, "length")]
    names, (sources, targets) = number_integers([lines.integers(columns[c]) for c in chosen[:2]])
    edges = EdgeList(names, sources, targets, directed=True, origin=source.name)
    edges.line_of = lambda index: rows[index] + 1
    for weight in chosen[2:]:
        what = repr(titles[weight]) if weight < len(titles) else f"column {weight}"
        default = "affinity" if "capacity" in words(what) else "cost"
        options.weigh(edges, lambda: lines.numbers(columns[chosen[2]]), default, what)
    return edges
