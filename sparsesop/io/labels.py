"""A label for each node, from a table or from the node attributes of a graph file."""

from collections.abc import Sequence
from typing import Any

from sparsesop.errors import InputError
from sparsesop.graph import Graph, NodeNames, as_graph
from sparsesop.graph.columns import find_column, words
from sparsesop.graph.name_stores import as_integer
from sparsesop.graph.objects import library_of
from sparsesop.io.cells import typed_names
from sparsesop.io.layout import is_number, is_title
from sparsesop.io.name_checks import check_spellings
from sparsesop.io.options import Options
from sparsesop.io.reading import read_graph, recognise
from sparsesop.io.source import Source, within_memory
from sparsesop.io.table import Table

_NODE_WORDS = ("node", "id", "vertex", "name")
_NO_NUMBER = ("na", "nan", "n/a", "null")
_LABEL_WORDS = (
    "class", "classeo", "target", "category", "community", "group", "cluster", "type", "value",
    "labels", "label",
)  # fmt: skip


@within_memory
def read_labels(
    path: Any,
    graph: Any = None,
    *,
    columns: Sequence[Any] | None = None,
    encoding: str | None = None,
    **layout: Any,
) -> dict[Any, Any]:
    """Return each node's label, from a table, a data frame or the node attributes of a graph file.

    Names are integers if all are plain integers, and so are labels; given `graph`, names are
    typed as its own are. Nodes that the graph lacks are kept. An empty label is no label, nor
    is ``NA`` among numbers. `columns` is (node, label), by name or position. `layout` takes
    `read_graph`'s `delimiter`, `header`, `skip` and `comments`.

    >>> from io import StringIO
    >>> read_labels(StringIO("node,class\\n7,red\\n9,blue\\n"))
    {7: 'red', 9: 'blue'}
    """
    options = Options(columns=columns, **layout)
    if columns is not None and len(columns) != 2:
        raise InputError(f"columns is {columns!r}. Give two: (node, label).")
    like = None if graph is None else as_graph(graph).names
    if library_of(path) == "pandas":
        return _typed_labels(_frame_columns(path), columns, like, "The data frame")
    source = Source(path, encoding).only_member()
    format = recognise(source)
    if format == "parquet":
        from sparsesop.io.parquet import parquet_table

        return _typed_labels(parquet_table(source).to_pydict(), columns, like, source.name)
    if format in ("mat", "npz", "gml", "graphml", "pajek"):
        held = read_graph(source, directed=True, weights="ignore")
        return _attribute_labels(held, columns, source.name)
    return _text_labels(source, options, like)


def _text_labels(source: Source, options: Options, like: NodeNames | None) -> dict[Any, Any]:
    table = Table(source, options)
    if table.layout.titles is None and options.header is None:
        top, *below = table.layout.sample
        if len(top) == table.layout.width and _heads_labels(top, below, like):
            if not below:
                raise InputError(f"{source.name} ends after its header, with no rows of data.")
            table.layout.titles, table.layout.sample = top, below
            table.layout.first_line += 1
    layout = table.layout
    if layout.titles is None and options.header is None and like is not None:
        first, *others = typed_names([row[0] for row in layout.sample], like)
        lone_label = all(row[1:] != layout.sample[0][1:] for row in layout.sample[1:])
        if others and lone_label and first not in like and all(name in like for name in others):
            raise source.fault(
                layout.first_line,
                f"{first!r} is not a node, so this might be a header. Pass header=True or False.",
            )
    used = [c for c in range(layout.width) if any(any(r[c : c + 1]) for r in layout.sample)]
    chosen = _label_columns(layout.titles, layout.width, used, options.columns, source.name)
    nodes, labels = [], []
    for node_cells, label_cells in table.batches(chosen):
        nodes += node_cells.to_pylist()
        labels += label_cells.to_pylist()
    if "" in nodes:
        raise source.fault(table.line_of(nodes.index("")), "the node is missing. Fill it in.")
    for cells in (nodes, labels):
        check_spellings(set(cells) - {""}, source)
    distinct = [*filter(None, dict.fromkeys(labels))]
    known = [label for label in distinct if label.casefold() not in _NO_NUMBER]
    if known and all(map(is_number, known)):  # pandas writes integers beside a gap as 1.0
        whole = all(label.endswith(".0") for label in known)
        spelled = [label.removesuffix(".0") if whole else label for label in known]
        typed = dict(zip(known, typed_names(spelled), strict=True))
    else:
        typed = dict(zip(distinct, distinct, strict=True))
    return _one_label_each(
        typed_names(nodes, like),
        [typed.get(label) for label in labels],
        lambda row: f"{source.name}, line {table.line_of(row)}",
    )


def _heads_labels(top: list[str], below: list[list[str]], like: NodeNames | None) -> bool:
    """Return whether a first row that an edge table would take as data is a header."""
    if top == ["", "0"] or (_titled(top, _NODE_WORDS, True) and _titled(top, _LABEL_WORDS, True)):
        return True  # the first is how pandas saves an unnamed series
    if (
        not below
        or any(map(is_number, top))
        or any(cell in row for cell in top[1:] for row in below)
    ):
        return False
    names_nodes = len(words(top[0])) == 1 and is_title(top[0])
    return top[0] == "" or (names_nodes and (like is None or top[0] not in like))


def _frame_columns(frame: Any) -> dict[Any, list[Any]]:
    """Return a data frame's columns. Beside a lone column, or a series, the index is the nodes."""
    if not hasattr(frame, "columns"):
        frame = frame.to_frame("label")
    columns = dict(frame.items())
    if len(columns) == 1:
        columns = {"": frame.index.to_series()} | columns
    return {t: c.astype(object).where(c.notna(), None).tolist() for t, c in columns.items()}


def _typed_labels(
    table: dict[Any, list[Any]], columns: Any, like: NodeNames | None, origin: str
) -> dict[Any, Any]:
    titles = list(table)
    chosen = _label_columns(titles, len(titles), range(len(titles)), columns, origin)
    nodes, labels = (table[titles[column]] for column in chosen)
    if None in nodes:
        raise InputError(f"{origin}, row {nodes.index(None)}: the node is missing. Fill it in.")
    if like is not None and like.kind != "object":
        nodes = typed_names([str(node) for node in nodes], like)
    return _one_label_each(nodes, _whole_if_all(labels), lambda row: f"{origin}, row {row}")


def _attribute_labels(graph: Graph, columns: Any, origin: str) -> dict[Any, Any]:
    keys = list(graph.node_attributes)
    if columns is not None:
        key = keys[find_column(columns[1], keys, len(keys), origin)]
    else:
        # In a graph file, "label" is a node's name.
        key = _titled([k for k in keys if k not in ("label", "id")], _LABEL_WORDS)
    if key is None:
        raise InputError(
            f"{origin} has the node attributes {keys}. Choose the label with columns=(0, name)."
        )
    labels = _whole_if_all(graph.node_attributes[key].tolist())
    return _one_label_each(graph.names.tolist(), labels, lambda row: origin)


def _whole_if_all(labels: list[Any]) -> list[Any]:
    """Return labels with None for NaN, and as integers if all the others are whole numbers."""
    labels = [None if label != label else label for label in labels]
    whole = [as_integer(label) for label in labels]
    return whole if whole.count(None) == labels.count(None) else labels


def _label_columns(
    titles: Any, width: int, used: Sequence[int], columns: Any, origin: str
) -> list[int]:
    if columns is not None:
        return [find_column(column, titles, width, origin) for column in columns]
    if titles:
        used = [column for column in used if titles[column] != ""] or used
        used = [0, *used] if len(used) == 1 and titles[0] == "" else used  # a frame's index
    if len(used) < 2:
        raise InputError(f"{origin} needs two columns that are filled: a node and its label.")
    filled = [titles[column] for column in used] if titles else []
    node = _titled(filled, _NODE_WORDS, exact=True)
    label = _titled([title for title in filled if title != node], _LABEL_WORDS)
    if len(used) == 2:
        swapped = bool(filled) and (node == filled[1] or label == filled[0])
        return list(reversed(used) if swapped else used)
    if label is None or (node is None and label == filled[0]):
        raise InputError(
            f"{origin} has {f'the columns {filled}' if filled else f'{len(used)} columns'}. "
            "Choose with columns=(node, label), by name or by position from 0."
        )
    return [used[0 if node is None else filled.index(node)], used[filled.index(label)]]


def _titled(titles: Sequence[Any], wanted: Sequence[str], exact: bool = False) -> Any:
    """Return the one title that has a wanted word; if `exact`, the first that is such a word."""
    if exact:
        return next((t for word in wanted for t in titles if words(t) == [word]), None)
    marked = [title for title in titles if not set(words(title)).isdisjoint(wanted)]
    if len(marked) > 1:  # beside a class, Gephi's "Label" is a node's name
        marked = [title for title in marked if words(title) != ["label"]]
    return marked[0] if len(marked) == 1 else None


def _one_label_each(nodes: list[Any], labels: list[Any], place: Any) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for row, (node, label) in enumerate(zip(nodes, labels, strict=True)):
        if label is not None and found.setdefault(node, label) != label:
            raise InputError(
                f"{place(row)}: {node!r} has the label {label!r} here and {found[node]!r} above. "
                "Keep one; for overlapping groups, use read_sets."
            )
    if not found:
        raise InputError(f"{place(0) if nodes else 'The table'}: no node has a label.")
    return found
