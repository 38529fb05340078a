"""Users' arrays and data frames, checked and put in the order of the nodes."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.graph.assembly import counted
from sparsesop.graph.name_stores import plain_integer
from sparsesop.graph.names import plain_values
from sparsesop.memory import require_memory

MOST_NAMED = 5


def listed(names: Sequence[Any]) -> str:
    """Return the first few names for a message.

    >>> listed(list("abcdefg"))
    "'a', 'b', 'c', 'd', 'e' and 2 more"
    """
    shown = ", ".join(map(reprlib.repr, names[:MOST_NAMED]))
    return shown if len(names) <= MOST_NAMED else f"{shown} and {len(names) - MOST_NAMED:,} more"


def label_order(labels: Any, names: NodeNames, noun: str) -> np.ndarray:
    """Return each node's position among `labels`, which must name every node once."""
    labels = plain_values(labels, f"The {noun}s")
    nodes = names.find(labels)
    for place in np.flatnonzero(nodes < 0):  # a file's header is text even where it spells numbers
        if isinstance(labels[place], str) and (number := plain_integer(labels[place])) is not None:
            nodes[place] = names.find([number])[0]
    uses = np.bincount(nodes[nodes >= 0], minlength=len(names))
    faults = {
        "Not in the graph": [labels[place] for place in np.flatnonzero(nodes < 0)],
        f"Nodes without a {noun}": names.at(np.flatnonzero(uses == 0)),
        "Repeated": names.at(np.flatnonzero(uses > 1)),
    }
    if found := " ".join(f"{fault}: {listed(who)}." for fault, who in faults.items() if who):
        raise InputError(
            f"The {noun}s do not match the nodes by name. {found} Give one {noun} for each node, "
            "or a plain array in the order of the graph's names."
        )
    return np.argsort(nodes)


def node_columns(table: Any, names: NodeNames, what: str) -> np.ndarray:
    """Return finite float64 values with a column for each node; it may be the caller's array."""
    labels = getattr(table, "column_names", getattr(table, "columns", None))  # Arrow's, or frames'
    order = None if labels is None else label_order(labels, names, "column")
    values = _as_array(table, what)
    if values.ndim != 2 or values.shape[1] != len(names):
        turned = values.ndim == 2 and len(values) == len(names)
        raise InputError(
            f"The shape of {what} is {values.shape}, and the graph has "
            f"{counted(len(names), 'node')}. Give a table with a column for each node"
            f"{': transpose this one' if turned else ''}."
        )
    values = _as_floats(values if order is None else values[:, order], names, what)
    finite = np.isfinite(values)
    if not finite.all():
        raise InputError(
            f"NaN or infinity fills {counted(finite.size - int(finite.sum()), 'cell')} of {what}, "
            f"at {listed(names.at(np.flatnonzero(~finite.all(axis=0))))}. Impute those values, or "
            "drop the samples or the nodes that have them."
        )
    return values


def node_square(matrix: Any, names: NodeNames) -> np.ndarray:
    """Return a nodes-by-nodes matrix. A data frame's rows are matched by name too."""
    values = node_columns(matrix, names, "the covariance")
    if len(values) != len(names):
        raise InputError(
            f"The covariance has {counted(len(values), 'row')} and {len(names):,} columns. Give a "
            "square matrix, or pass samples to fit."
        )
    if not hasattr(matrix, "columns"):
        return values
    # Frames without an index, such as Arrow's and Polars', list rows in their columns' order.
    labels = getattr(matrix, "index", getattr(matrix, "column_names", matrix.columns))
    return values[label_order(labels, names, "row")]


def _as_array(table: Any, what: str) -> np.ndarray:
    if issparse(table):
        require_memory(8.0 * np.prod(table.shape), f"A dense copy of {what}", "Use fewer rows.")
        return table.toarray()
    if isinstance(table, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(table), np.nan, table.data)
    try:
        return np.asarray(table)
    except ValueError as error:
        raise InputError(f"The rows of {what} differ in length. Give a full table.") from error


def _as_floats(values: np.ndarray, names: NodeNames, what: str) -> np.ndarray:
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    if values.dtype.kind not in "OUS":
        raise InputError(f"The type of {what} is {values.dtype}. Give real numbers.")
    floats, unreadable = np.empty(values.shape), []
    for node, column in enumerate(values.T):
        try:
            floats[:, node] = column
        except (TypeError, ValueError, OverflowError):
            unreadable.append(node)
    if unreadable:
        raise InputError(
            f"Some cells of {what} are missing or not numbers, at {listed(names.at(unreadable))}. "
            "Convert or impute them, or drop those samples."
        )
    return floats
