"""Edges as a source lists them, before any rule is applied, and the checks on their values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsesop.errors import BudgetError, InputError
from sparsesop.graph.names import NodeNames
from sparsesop.memory import require_memory

MAX_NODES = 1_000_000_000
BYTES_PER_NODE = 100  # about the least that a graph and a model on it take
BYTES_PER_EDGE = 80  # at the peak of listing and assembling them
WEIGHT_KINDS = ("affinity", "cost", "ignore")
_SMALLEST_AFFINITY = 1 / np.finfo(np.float64).max * 2


@dataclass
class EdgeList:
    """What every reader and converter produces, and what a Graph is assembled from."""

    names: NodeNames
    sources: np.ndarray  # positions in `names`
    targets: np.ndarray
    affinities: np.ndarray | None = None
    costs: np.ndarray | None = None
    directed: bool | None = None  # what the source itself says, if anything
    two_way: np.ndarray | bool = False  # the rows that stand for both arcs of a directed graph
    is_matrix: bool = False  # if so, finding it symmetric assumes nothing
    notes: list[str] = field(default_factory=list)
    node_attributes: dict[str, np.ndarray] = field(default_factory=dict)
    origin: str = ""  # the file, for messages
    line_of: Callable[[int], int] | None = None  # the file's line that holds a row

    def set_values(self, values: Any, kind: str) -> None:
        """Take `values` as affinities or as costs, or ignore them, as `kind` says."""
        if kind == "affinity":
            self.affinities = as_weights(values)
        elif kind == "cost":
            self.costs = as_weights(values)

    def let_go(self) -> None:
        """Drop the rows, so that their memory can serve for the graph."""
        self.sources = self.targets = np.empty(0, np.int32)
        self.affinities = self.costs = self.line_of = None

    def describe(self, row: int) -> str:
        """Return a row as the subject of a sentence."""
        source, target = self.names.at([self.sources[row], self.targets[row]])
        place = f"{self.origin}, line {self.line_of(row)}" if self.line_of else self.origin
        return f"{f'{place}: the' if place else 'The'} edge from {source!r} to {target!r}"

    def check_values(self) -> None:
        """Refuse weights that are not numbers, negative, or beyond what float64 can invert."""
        ignore = "weights='ignore' (--weights ignore)"
        for kind, values in (("affinity", self.affinities), ("cost", self.costs)):
            if values is None or not values.size:
                continue
            if values.min() >= _SMALLEST_AFFINITY and values.max() < np.inf:
                continue
            faults = [
                (np.isnan(values), "Give it a number, or drop the edge."),
                (values < 0, f"No weight may be negative: transform them, or use {ignore}."),
            ]
            if kind == "affinity":
                tiny = (values > 0) & (values < _SMALLEST_AFFINITY)
                faults += [
                    (np.isinf(values), "An affinity must be finite; are these costs?"),
                    (tiny, "Its cost, 1 / affinity, overflows: rescale the weights."),
                ]
            for faulty, remedy in faults:
                if faulty.any():
                    row, count = int(faulty.argmax()), int(faulty.sum())
                    more = f" ({count:,} edges are like it)" if count > 1 else ""
                    value = "NaN" if np.isnan(values[row]) else f"{values[row]:g}"
                    raise InputError(f"{self.describe(row)} has {kind} {value}{more}. {remedy}")


def as_weights(values: Any) -> np.ndarray:
    """Return real numbers as float64, before any arithmetic could overflow a small type."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmMV":
            raise TypeError(f"these are {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Weights must be real numbers ({error}). Convert them first.") from None


def check_options(directed: Any, weights: Any = None) -> None:
    """Refuse values of the two options that every way of making a graph takes."""
    if directed is not None and not isinstance(directed, bool | np.bool_):
        raise InputError(f"directed is {directed!r}. Give True, False or None.")
    if weights is not None and (not isinstance(weights, str) or weights not in WEIGHT_KINDS):
        raise InputError(f"weights is {weights!r}. Give 'affinity', 'cost' or 'ignore'.")


def check_node_count(n_nodes: int, origin: str) -> None:
    """Refuse a claimed number of nodes before anything of that size is allocated."""
    if n_nodes > MAX_NODES:
        raise BudgetError(
            f"{origin} claims {n_nodes:,} nodes, and the limit is {MAX_NODES:,}. "
            "Check its size, or list the edges in a table, whose nodes are the ids that occur."
        )
    require_memory(
        n_nodes * BYTES_PER_NODE,
        f"{origin} claims {n_nodes:,} nodes; a graph of that size",
        "Check its size, or use a machine with more memory.",
    )
