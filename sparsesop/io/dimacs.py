"""DIMACS files: cliques and colourings (``e`` lines), their binary form, shortest paths (``a``)."""

import re

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.graph.edges import EdgeList, check_node_count
from sparsesop.graph.numbering import number_integers
from sparsesop.io.lines import Lines
from sparsesop.io.options import Options
from sparsesop.io.source import Source

_PROBLEM = re.compile(r"^p[ \t]+(\w+)[ \t]+(\d{1,18})[ \t]+(\d{1,18})\s*$", re.MULTILINE)


def read_dimacs(source: Source, options: Options) -> EdgeList:
    """Read a DIMACS graph. Arcs carry costs; without a ``p`` line, nodes are the ids that occur."""
    if preamble := re.match(rb"(\d{1,9})\r?\n", source.head()):
        return _read_binary(source, preamble.end(), int(preamble[1]))
    lines = Lines(source)
    filled = np.flatnonzero(lines.counts)
    lines.expect(filled, lines.starting("cpeanvdx")[filled], "a line that starts c, p, e, a or n")
    rows, problems = np.flatnonzero(lines.starting("ea")), np.flatnonzero(lines.starting("p"))
    if not rows.size:
        raise InputError(f"{source.name} has no edge: no line starts with e or a.")
    arcs = lines.initials[rows[0]] == ord("a")
    width = 4 if arcs or lines.counts[rows[0]] > 3 else 3
    wanted = f"'{'a' if arcs else 'e'} node node{' weight' * (width == 4)}'"
    lines.expect(rows, lines.initials[rows] == lines.initials[rows[0]], wanted)
    columns, notes = lines.columns(rows, width, wanted), []
    if problems.size:
        problem = _PROBLEM.match(lines.text(problems[0]))
        valid = (problems == problems[0]) & (problem is not None)
        lines.expect(problems, valid, "one line 'p kind nodes edges'")
        assert problem is not None
        n_nodes, claimed = int(problem[2]), int(problem[3])
        check_node_count(n_nodes, f"{source.name}, line {problems[0] + 1},")
        first = min(1, max(0, min(int(lines.integers(columns[side]).min()) for side in (1, 2))))
        notes += [] if first else ["a node is numbered 0, so the nodes count from 0"]
        names = NodeNames(range(first, n_nodes + first))
        ends = [lines.positions(columns[side], n_nodes, first) for side in (1, 2)]
        # Published clique files count each edge twice, or miscount by one.
        if len(rows) < claimed and (arcs or claimed not in (2 * len(rows), len(rows) + 1)):
            lines.expect_total(len(rows), claimed, "edges")
        if len(rows) != claimed:
            notes.append(f"the header says {claimed:,} edges, and the file lists {len(rows):,}")
    else:
        names, ends = number_integers([lines.integers(columns[side]) for side in (1, 2)])
        notes.append("no p line, so the nodes are the ids that occur")
    edges = EdgeList(names, ends[0], ends[1], directed=bool(arcs), two_way=not arcs, notes=notes)
    edges.origin, edges.line_of = source.name, lambda index: rows[index] + 1
    if width == 4:
        default = "cost" if arcs else "affinity"
        options.weigh(edges, lambda: lines.numbers(columns[3]), default, "the weights")
    weighed = np.flatnonzero(lines.starting("n") & (lines.counts == 3))
    if weighed.size and not arcs:
        nodes = names.find(lines.integers(lines.starts[weighed] + 1))
        lines.expect(weighed, nodes >= 0, "one of the graph's nodes")
        edges.node_attributes["weight"] = np.full(len(names), np.nan)
        edges.node_attributes["weight"][nodes] = lines.numbers(lines.starts[weighed] + 2)
    return edges


def _read_binary(source: Source, start: int, length: int) -> EdgeList:
    """Read a preamble, then the lower triangle: row i in i // 8 + 1 bytes, high bit first."""
    data = source.read_bytes()
    problem = _PROBLEM.search(data[start : start + length].decode("latin-1"))
    if problem is None:
        raise InputError(f"{source.name} has no line 'p edge nodes edges' in its preamble.")
    n_nodes = int(problem[2])
    check_node_count(n_nodes, source.name)
    bits = np.frombuffer(data, np.uint8)[start + length :]
    full, rest = divmod(n_nodes, 8)
    expected = 4 * full * (full + 1) + rest * (full + 1)
    if len(bits) != expected:
        raise InputError(
            f"{source.name} is truncated or corrupt: {n_nodes:,} nodes take {expected:,} bytes, "
            f"and it has {len(bits):,}. Copy it again, as binary."
        )
    row_starts = np.append(0, np.cumsum(np.arange(n_nodes) // 8 + 1))
    used = np.flatnonzero(bits)
    byte, bit = np.nonzero(np.unpackbits(bits[used][:, None], axis=1))
    rows = row_starts.searchsorted(used, "right")[byte] - 1
    columns = (used[byte] - row_starts[rows]) * 8 + bit
    if (columns > rows).any():
        raise InputError(f"{source.name} is corrupt: it has bits above the diagonal.")
    names = NodeNames(range(1, n_nodes + 1))
    return EdgeList(names, rows, columns, directed=False, two_way=True, origin=source.name)
