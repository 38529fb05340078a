"""A graph's affinities and costs, read without keeping the one that follows from the other."""

from typing import NamedTuple

import numpy as np

from sparsesop.graph import Graph
from sparsesop.linalg.products import row_pieces
from sparsesop.views import frozen


class ArcValues(NamedTuple):
    """One value for each arc, or a single one for all; or their reciprocals, if `inverted`."""

    stored: np.ndarray
    inverted: bool

    def at(self, arcs: np.ndarray | slice) -> np.ndarray:
        """Return the values of some arcs, or the single value."""
        return self._read(self.stored if len(self.stored) == 1 else self.stored[arcs])

    def row_sums(self, indptr: np.ndarray) -> np.ndarray:
        """Return the sum over each node's arcs, or infinity if it overflows."""
        sums = np.zeros(len(indptr) - 1)
        for rows, arcs in row_pieces(indptr):
            (filled,) = np.diff(indptr[rows.start : rows.stop + 1]).nonzero()
            values = np.broadcast_to(self.at(arcs), arcs.stop - arcs.start)
            with np.errstate(over="ignore"):
                sums[rows][filled] = np.add.reduceat(values, indptr[rows][filled] - arcs.start)
        return sums

    @property
    def smallest(self) -> float:
        """The smallest value."""
        return float(self._read(self.stored.max() if self.inverted else self.stored.min()))

    @property
    def largest(self) -> float:
        """The largest value."""
        return float(self._read(self.stored.min() if self.inverted else self.stored.max()))

    def _read(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", over="ignore"):
            return 1 / np.abs(values) if self.inverted else values


def ones() -> ArcValues:
    """Return 1 for every arc."""
    return _of(np.ones(1), False)


def affinities(graph: Graph) -> ArcValues:
    """Return the graph's affinities."""
    inverted = graph.weights == "costs"
    return _of(graph.arc_costs if inverted else graph.arc_affinities, inverted)


def costs(graph: Graph) -> ArcValues:
    """Return the graph's costs."""
    inverted = graph.weights == "affinities"
    return _of(graph.arc_affinities if inverted else graph.arc_costs, inverted)


def _of(values: np.ndarray, inverted: bool) -> ArcValues:
    return ArcValues(frozen(values[:1].copy() if values.strides == (0,) else values), inverted)
