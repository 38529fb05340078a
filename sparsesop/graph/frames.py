"""Edges from typed columns: pandas data frames and Arrow tables."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.columns import (
    CURRENCIES,
    choose_columns,
    named_ends,
    stated_direction,
    titled,
    twin_ends,
)
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.matrices import matrix_edges
from sparsesop.graph.name_stores import Texts
from sparsesop.graph.names import NodeNames
from sparsesop.graph.numbering import Numbered, number_nodes

_SHOWN_NUMBER = re.compile(rf"[{CURRENCIES}]?\s?\d[\d.,]*\s?[%{CURRENCIES}]?")


def frame_edges(
    frame: Any, columns: Sequence[Any] | None, weights: str | None, attribute: str | None = None
) -> EdgeList:
    """Return the edges of a data frame: one a row, or a matrix if rows and columns match."""
    titles = list(frame.columns)
    labelled = len(frame) == len(titles) and set(frame.index) == set(titles)
    if columns is None and labelled and (len(titles) > 3 or titles != list(range(len(titles)))):
        matrix = frame.loc[:, frame.index].to_numpy()
        if weights == "cost":
            return matrix_edges(None, matrix, frame.index)
        return matrix_edges(matrix != 0 if weights == "ignore" else matrix, None, frame.index)
    if attribute not in (None, "weight"):
        columns = (*(named_ends(titles) or twin_ends(titles) or (0, 1)), attribute)
    edges = column_edges(
        None if titles == list(range(len(titles))) else titles,
        len(titles),
        lambda position: _holds_amounts(frame.iloc[:, position]),
        lambda position: frame.iloc[:, position],
        lambda position: _distinct(frame.iloc[:, position]),
        columns,
        weights,
        "The data frame",
        _number_series,
    )
    _refuse_padded_twins(edges.names)
    return edges


def _holds_amounts(column: Any) -> bool:
    """Return whether a column is of numbers, or of text that pandas could not read as such."""
    if column.dtype.kind != "O":
        return column.dtype.kind in "iuf"
    cells = [cell.strip() for cell in column.iloc[:400] if isinstance(cell, str)]
    if 2 * sum(bool(_SHOWN_NUMBER.fullmatch(cell)) for cell in cells) <= len(cells):
        return False
    return bool(column.astype(str).str.contains(f"[,%{CURRENCIES}]").any())


def _refuse_padded_twins(names: NodeNames) -> None:
    """Refuse a name that also occurs with blanks around it, which pandas keeps from a file."""
    if not isinstance(store := names.store, Texts) or not len(store.utf8):
        return
    first = store.utf8.take(store.offsets[:-1], mode="clip")
    last = store.utf8.take(store.offsets[1:] - 1, mode="clip")
    suspects = np.flatnonzero((first <= ord(" ")) | (last <= ord(" ")) | (last == 0xA0))
    for name in names.at(suspects):
        if name != name.strip() and name.strip() in names:
            raise InputError(
                f"The data frame has both {name.strip()!r:.60} and {name!r:.60}. If they are one "
                "node, apply .str.strip() to the columns of ends; if two, use Graph.from_edges."
            )


def _distinct(column: Any) -> tuple[list[Any], np.ndarray]:
    codes, values = (column.astype(str) if column.dtype == object else column).factorize(
        use_na_sentinel=False
    )
    return values.tolist(), codes


def _number_series(ends: list[Any]) -> Numbered:
    """Number the ends through pandas' own hashing, where they are text or categories."""
    if all(end.dtype.name in ("str", "string", "category") and not end.hasnans for end in ends):
        codes, distinct = zip(*(end.factorize() for end in ends), strict=True)
        names, positions = number_nodes([values.tolist() for values in distinct])
        return names, [position[code] for position, code in zip(positions, codes, strict=True)]
    return number_nodes(ends)


def column_edges(
    titles: Sequence[Any] | None,
    width: int,
    holds_numbers: Callable[[int], bool],
    fetch: Callable[[int], Any],
    distinct: Callable[[int], tuple[list[Any], np.ndarray]],
    columns: Sequence[Any] | None,
    weights: str | None,
    origin: str,
    number: Callable[[list[Any]], Numbered],
) -> EdgeList:
    """Return the edges of a table whose columns `fetch` gives by position.

    `distinct` gives a column as its distinct values, and each row's place among them.
    """
    choice = choose_columns(titles, width, holds_numbers, columns, weights, origin)
    names, (sources, targets) = number([fetch(choice.source), fetch(choice.target)])
    edges = EdgeList(names, sources, targets, notes=choice.notes, origin=origin)
    if choice.weight is not None:
        edges.set_values(fetch(choice.weight), choice.kind)
    if choice.cost is not None:
        edges.set_values(fetch(choice.cost), "cost")
    if (typed := titled(titles, "type")) is not None:
        read_types(
            edges,
            *distinct(typed),
            lambda row, problem: InputError(f"{origin}, row {row}: {problem}"),
        )
    return edges


def read_types(
    edges: EdgeList, types: list[Any], codes: np.ndarray, fault: Callable[[int, str], InputError]
) -> None:
    """Take directions from Gephi's Type column, where row i has ``types[codes[i]]``."""
    said = [stated_direction(cell) for cell in types]
    if all(direction is None for direction in said):
        edges.notes.append("the type column gives no direction")
    elif None in said:
        code = said.index(None)
        problem = f"the type {types[code]!r:.60} must be Directed or Undirected."
        raise fault(int(np.argmax(codes == code)), problem)
    else:
        state_directions(edges, np.array(said)[codes])


def state_directions(edges: EdgeList, is_arc: np.ndarray) -> None:
    """Record each row's own word on its direction. One arc makes the graph directed."""
    edges.directed = bool(is_arc.any())
    if edges.directed and not is_arc.all():
        edges.notes.append("the source mixes directed and undirected edges")
    edges.two_way = ~is_arc
