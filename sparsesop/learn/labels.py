"""Checking the labels that users give, and the type in which predictions go back."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.graph.names import integer_array, plain_values


def positions_of(graph: Graph, nodes: Any) -> np.ndarray:
    """Return the positions of named nodes, or of all. A table of one column is a list of names."""
    return np.arange(graph.n_nodes) if nodes is None else graph.indices_of(column(nodes, "nodes"))


def paired(nodes: Any, labels: Any) -> tuple[Any, Any]:
    """Return nodes and their labels, given both, or one dict or pandas Series of labels by node."""
    if labels is None and isinstance(nodes, Mapping):
        return list(nodes), list(nodes.values())
    if labels is None and hasattr(nodes, "to_frame") and hasattr(nodes, "index"):
        return nodes.index, nodes
    if labels is None or isinstance(labels, Mapping):
        raise InputError("Give nodes and labels as two lists, or as one dict {node: label, ...}.")
    return nodes, column(labels, "labels")


def check_count(n_nodes: int, count: int, what: str) -> None:
    """Refuse a list that lacks one item for each node."""
    if count != n_nodes:
        raise InputError(
            f"There are {n_nodes:,} nodes but {count:,} {what}s. Give one {what} for each node, "
            "and leave out the nodes that have none."
        )


def encode(graph: Graph, nodes: Any, labels: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the labelled positions in rising order, each one's class number, and the classes."""
    nodes, labels = paired(nodes, labels)
    positions, (classes, codes) = positions_of(graph, nodes), _classes_of(labels)
    check_count(len(positions), len(codes), "label")
    distinct, first, repeats = np.unique(positions, return_index=True, return_inverse=True)
    if len(clashes := np.flatnonzero(codes != codes[first][repeats])):
        row = clashes[0]
        one, other = classes[[codes[first[repeats[row]]], codes[row]]].tolist()
        raise InputError(
            f"The node {graph.names[int(positions[row])]!r} is labelled both {one!r} and "
            f"{other!r}. Keep one label for each node."
        )
    if len(classes) < 2:
        found = f"Every label is {classes.tolist()[0]!r}" if len(classes) else "There are no labels"
        raise InputError(f"{found}. Give examples of at least two classes.")
    return distinct, codes[first], classes


def answers_for(classes: np.ndarray, unknown: Any) -> np.ndarray:
    """Return the classes followed by the answer for no class, in a type that holds them all.

    >>> answers_for(np.array([-1, 5], np.int8), None)
    array([-1,  5, -2])
    """
    values = classes.tolist()
    if unknown is None:
        is_text = all(isinstance(value, str) for value in values)
        marks = ("?" * k if is_text else -1 - k for k in count())
        unknown = next(mark for mark in marks if mark not in values)
    elif unknown in values:
        raise InputError(f"unknown is {unknown!r}, which is also a class. Give another value.")
    return _array_of([*values, *plain_values([unknown], "unknown")])


def column(values: Any, what: str) -> Any:
    """Return a table of one column as a flat array, and anything flat as it is."""
    if isinstance(values, set | frozenset):
        raise InputError(f"{what} is a set, which has no order. Give a list.")
    shape = getattr(values, "shape", ())
    if len(shape) < 2:
        return values
    if shape[1:] != (1,) or hasattr(values, "nnz"):
        raise InputError(
            f"{what} has the shape {shape}. Give a flat list: nodes are given by name, and the "
            "graph goes to NodeClassifier(graph)."
        )
    return np.asarray(values)[:, 0]


def _classes_of(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    if (numbers := integer_array(labels)) is not None:
        return np.unique(numbers, return_inverse=True)
    values = plain_values(labels, "labels")
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError as error:
        raise InputError("Each label must be one value, such as a number or text.") from error
    for value in distinct:
        if value is None or (value == value) is not True:  # NaN, or pandas's NA
            raise InputError(
                f"A label is {value!r}. Leave the nodes that have no label out of the call to fit."
            )
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=repr)
    code = {value: number for number, value in enumerate(distinct)}
    return _array_of(distinct), np.fromiter(map(code.get, values), np.intp, len(values))


def _array_of(values: list[Any]) -> np.ndarray:
    """Return an array of NumPy's own type if that changes no value, and else one of objects."""
    kinds = set(map(type, values))
    if kinds == {str} or kinds <= {bool, int, float}:
        array = np.array(values)
        if all(a == b or b != b for a, b in zip(array.tolist(), values, strict=True)):
            return array
    return np.fromiter(values, object, len(values))
