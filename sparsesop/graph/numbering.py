"""From the names at the ends of edges to sorted node names and positions among them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.name_stores import as_integer, identity, store_integers, store_values
from sparsesop.graph.names import NodeNames, integer_array, plain_values
from sparsesop.graph.sorting import in_runs

MANY_ENDS = 1 << 21  # from which a kernel is loaded to number scattered integers
Numbered = tuple[NodeNames, list[np.ndarray]]


def number_nodes(columns: Sequence[Any]) -> Numbered:
    """Return the sorted distinct names in `columns`, and each column as positions among them."""
    integers = [_whole_numbers(column) for column in columns]
    if all(column is not None for column in integers):
        return number_integers(integers)  # type: ignore[arg-type]
    return _number_objects([plain_values(column, "The ends of the edges") for column in columns])


def number_integers(columns: Sequence[np.ndarray], overwrite: bool = False) -> Numbered:
    """Number integer names: by a table if they are dense enough, else by hashing or sorting."""
    filled = [column for column in columns if column.size]
    if not filled:
        return NodeNames([]), [np.empty(0, np.int32) for _ in columns]
    low = min(int(column.min()) for column in filled)
    high = max(int(column.max()) for column in filled)
    room = 2 * sum(map(len, filled)) + 1024
    if high - low > room and sum(map(len, columns)) >= MANY_ENDS:
        from sparsesop.graph.hashing import encoded

        distinct, codes = encoded(columns)
        order, position = distinct.argsort(), np.empty(len(distinct), np.int32)
        position[order] = np.arange(len(order))
        return NodeNames(store_integers(distinct[order])), [
            looked_up(position, c, True) for c in codes
        ]
    if high - low > room:
        values, inverse = np.unique(np.concatenate(columns, dtype=np.int64), return_inverse=True)
        cuts = np.cumsum([len(column) for column in columns])[:-1]
        return NodeNames(store_integers(values)), np.split(inverse.astype(np.int32), cuts)
    if low >= 0 and high <= room:
        low = 0
    else:
        columns = [np.subtract(column, low, dtype=np.int64) for column in columns]
    occurs = np.zeros(high - low + 1, bool)
    for column in columns:
        for rows in in_runs(len(column)):
            occurs[column[rows].astype(np.intp)] = True
    names = NodeNames(store_integers(np.flatnonzero(occurs) + low))
    if len(names) == len(occurs) - (first := int(occurs.argmax())):  # they are consecutive
        positions = [
            column.astype(np.int32, copy=first > 0 and not overwrite) for column in columns
        ]
        for column in positions if first else ():
            column -= first
        return names, positions
    position = np.cumsum(occurs, dtype=np.int32) - 1
    return names, [looked_up(position, column, overwrite) for column in columns]


def looked_up(table: np.ndarray, column: np.ndarray, overwrite: bool) -> np.ndarray:
    """Return ``table[column]``, in the column's own memory if it may be overwritten."""
    reusable = overwrite and column.dtype == table.dtype
    found = column if reusable else np.empty(len(column), table.dtype)
    for rows in in_runs(len(column)):
        table.take(column[rows].astype(np.intp), out=found[rows], mode="clip")
    return found


def _whole_numbers(column: Any) -> np.ndarray | None:
    """Return a column as integers. Floats count if whole, as `numpy.loadtxt` gives them."""
    if getattr(getattr(column, "dtype", None), "kind", "") == "f" and np.ndim(column) == 1:
        values = np.asarray(column)
        whole = (abs(values) <= 2.0**53).all() and (values == np.trunc(values)).all()
        return values.astype(np.int64) if whole else None
    return integer_array(column)


def _number_objects(columns: list[list[Any]]) -> Numbered:
    seen: dict[Any, int] = {}
    keyed = [
        list(map(identity, column)) if bool in set(map(type, column)) else column
        for column in columns
    ]
    try:
        codes = [
            np.array([seen.setdefault(key, len(seen)) for key in column], np.int32)
            for column in keyed
        ]
    except TypeError as error:
        raise InputError(f"A node's name must be hashable, such as a tuple ({error}).") from None
    values = [key[1] if type(key) is tuple and key[:1] == (bool,) else key for key in seen]
    for code, value in enumerate(values):
        if value is None or type(value).__name__ == "NAType" or value != value:
            row = min(int(np.argmax(found)) for c in codes if (found := c == code).any())
            raise InputError(f"Edge {row} lacks an end: it has {value!r}. Fill it in or drop it.")
        if isinstance(value, float) and (number := as_integer(value)) is not None:
            values[code] = number
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        order = sorted(range(len(values)), key=lambda code: _mixed_rank(values[code]))
    position = np.argsort(order).astype(np.int32)
    return NodeNames(store_values([values[code] for code in order])), [position[c] for c in codes]


def _mixed_rank(name: Any) -> tuple[str, Any]:
    """Order names that do not compare: numbers first, then each other type by its spelling."""
    if isinstance(name, int | float):
        return "", name
    return type(name).__name__, name if isinstance(name, str) else repr(name)
