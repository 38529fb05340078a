"""The damped walk W = P_ref * exp(-theta C), built in a numbering that suits the cache."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.lazy import lazy
from sparsesop.linalg.blocks import along_rows, scale
from sparsesop.linalg.lanes import load, prefetch, store, two_sum
from sparsesop.linalg.matrix import MMatrix, usable_balance
from sparsesop.linalg.ordering import Numbering, local_numbering
from sparsesop.linalg.products import multiply
from sparsesop.paths import values
from sparsesop.paths.values import ArcValues
from sparsesop.spans import spans

FAINT = 1e-250  # a node that receives less has its arcs rescaled, since they may underflow


class DivergenceError(InputError):
    """Some walks go on for ever at no cost."""


class Arcs(NamedTuple):
    """A graph's arcs, how strongly each draws the reference walk, and what it costs."""

    indptr: np.ndarray
    indices: np.ndarray
    pull: ArcValues
    cost: ArcValues


class Faint(NamedTuple):
    """The arcs into faint nodes, as W_il = arcs[l, i] exp(log_scale[l] - shift), by node."""

    nodes: np.ndarray
    arcs: csr_array
    log_scale: np.ndarray
    cheapest: float  # shift = theta * cheapest, which is 0 unless every node is faint
    log_top: float  # the largest log_scale if every node is faint, else 0


@lean_step
def _value(given: ArcValues, arc: int) -> float:
    stored = load(given.stored, min(arc, len(given.stored) - 1))
    return 1.0 / abs(stored) if given.inverted else stored


@lean_step
def _decay(exponent: float) -> tuple[float, float]:
    """Return exp(-exponent) and 1 less that, both to full precision."""
    if exponent < 0.5:
        lost = -np.expm1(-exponent)
        return 1.0 - lost, lost
    kept = np.exp(-exponent)
    return kept, 1.0 - kept


@lean_step
def _damp_row(arcs: Arcs, theta: float, start: int, walk: np.ndarray) -> tuple[float, float]:
    """Fill the row of W whose arcs begin at `start`, and return its leak and its total pull."""
    largest = 1e-300
    for k in range(len(walk)):
        walk[k] = _value(arcs.pull, start + k)
        largest = max(largest, walk[k])
    per_largest, total, carry = 1.0 / largest, 0.0, 0.0  # scaled, the sum cannot overflow
    for k in range(len(walk)):
        walk[k] *= per_largest
        total, rounded = two_sum(total, walk[k])
        carry += rounded
    total, leak, carry, cost, kept, lost = total + carry, 0.0, 0.0, -1.0, 0.0, 0.0
    for k in range(len(walk)):
        if _value(arcs.cost, start + k) != cost:
            cost = _value(arcs.cost, start + k)
            kept, lost = _decay(theta * cost)
        chance = walk[k] / total
        walk[k] = chance * kept
        leak, rounded = two_sum(leak, chance * lost)
        carry += rounded
    return leak + carry, total * largest


@lean_kernel
def _damp(
    arcs: Arcs,
    numbering: Numbering,
    theta: float,
    out: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    indptr, indices, walk, leak, strength = out
    order, rank = numbering
    n, top = len(order), 0
    alike = len(arcs.pull.stored) == len(arcs.cost.stored) == 1
    kept, lost = _decay(theta * _value(arcs.cost, 0)) if alike else (0.0, 0.0)
    for i in range(n):
        prefetch(arcs.indptr, order[min(i + 16, n - 1)])
        coming = arcs.indptr[order[min(i + 8, n - 1)]]
        for line in range(coming, coming + 17, 8):
            prefetch(arcs.indices, line)
            prefetch(arcs.pull.stored, min(line, len(arcs.pull.stored) - 1))
            prefetch(arcs.cost.stored, min(line, len(arcs.cost.stored) - 1))
        start = arcs.indptr[order[i]]
        degree = arcs.indptr[order[i] + 1] - start
        for k in range(degree):
            store(indices, top + k, load(rank, load(arcs.indices, start + k)))
            store(walk, top + k, kept / degree)
        if degree == 0:
            leak[i], strength[i] = 1.0, 0.0
        elif alike:
            leak[i], strength[i] = lost, degree
        else:
            leak[i], strength[i] = _damp_row(arcs, theta, start, walk[top : top + degree])
        indptr[i + 1] = top = top + degree


@dataclass(frozen=True, eq=False)
class Walk:
    """I - W for one graph, reference walk and theta. Nodes are positions in `numbering`."""

    graph: Graph
    reference: str
    theta: float
    numbering: Numbering

    @classmethod
    def of(cls, graph: Graph, reference: str, theta: float) -> "Walk":
        """Return the walk in a numbering that suits the graph."""
        uneven = graph.weighted and reference == "natural" and not graph.directed
        numbering = local_numbering(
            graph.indptr,
            graph.indices,
            symmetric=not graph.directed,
            strength=(lambda: values.affinities(graph).row_sums(graph.indptr)) if uneven else None,
        )
        return cls(graph, reference, theta, numbering)

    @lazy
    def matrix(self) -> MMatrix:
        """I - W."""
        graph, n = self.graph, self.graph.n_nodes
        indptr, indices = np.zeros_like(graph.indptr), np.empty_like(graph.indices)
        walk, leak, strength = np.empty(len(indices)), np.empty(n), np.empty(n)
        arcs = Arcs(graph.indptr, graph.indices, self._pull, self.costs)
        _damp(arcs, self.numbering, self.theta, (indptr, indices, walk, leak, strength))
        strength[strength == 0] = strength.max()  # any weight balances an isolated node
        balance = None if graph.directed else usable_balance(strength)
        matrix = MMatrix(csr_array((walk, indices, indptr), shape=(n, n)), leak, balance)
        self._refuse_closed_class(matrix)
        return matrix

    @lazy
    def faint(self) -> Faint:
        """The nodes that arcs do enter, but with so little weight that W may have lost it."""
        graph, n, rank = self.graph, self.graph.n_nodes, self.numbering.rank
        weak = (self.matrix.inflow < FAINT)[rank]
        entered = weak.any() and self.matrix.walk.data.min(initial=1.0) < FAINT
        arcs = np.flatnonzero(weak[graph.indices]) if entered else np.empty(0, np.intp)
        if len(arcs) == 0:
            return Faint(arcs, csr_array((0, n)), np.empty(0), 0.0, 0.0)
        cheapest = self.costs.smallest if weak.all() else 0.0
        tails = self.tails(arcs)
        logs = self.log_weights(arcs, tails, cheapest)
        nodes, rows = np.unique(rank[graph.indices[arcs]], return_inverse=True)
        log_scale = np.full(len(nodes), -np.finfo(float).max)
        np.maximum.at(log_scale, rows, logs)
        scaled = np.exp(logs - log_scale[rows])
        scaled_arcs = csr_array((scaled, (rows, rank[tails])), shape=(len(nodes), n))
        return Faint(
            nodes, scaled_arcs, log_scale, cheapest, log_scale.max() if weak.all() else 0.0
        )

    def arrive(self, y: np.ndarray) -> np.ndarray:
        """Return W' y, with the rows of faint nodes on their own scale."""
        balance = self.matrix.balance
        return self.arrive_from(y if balance is None else y / along_rows(balance, y))

    def arrive_from(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Return `arrive` of a transposed solve's result: y itself, or y / d if d balances W."""
        matrix, faint = self.matrix, self.faint
        if matrix.balance is None:
            out = multiply(matrix.transposed, x, out)
        else:
            out = multiply(matrix.walk, x, out)
            scale(out, out, by_row=matrix.balance)
        if len(faint.nodes):
            arcs = faint.arcs if matrix.balance is None else faint.arcs.multiply(matrix.balance)
            out[faint.nodes] = arcs @ x
        return out

    def on_one_scale(self, arrivals: np.ndarray) -> np.ndarray:
        """Return a vector from `arrive` in proportion to its true values, which may underflow."""
        faint = self.faint
        if len(faint.nodes) == 0:
            return arrivals
        scaled = arrivals.copy()
        scaled[faint.nodes] *= np.exp(faint.log_scale - faint.log_top)
        return scaled

    def depart(self, x: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Return W x, with the columns of faint nodes on their own scale. It uses up x."""
        faint = self.faint
        apart, x[faint.nodes] = x[faint.nodes], 0.0
        multiply(self.matrix.walk, x, out)
        if len(faint.nodes):
            out += faint.arcs.T @ apart
        return out

    def entering(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the arcs into `nodes`: which one each enters, its tail, and its weight.

        Weights are on the scale of `arrive`.
        """
        matrix, faint, balance = self.matrix, self.faint, self.matrix.balance
        heads, tails, weights = _entries(matrix.arcs(transpose=balance is None), nodes)
        if balance is not None:
            weights *= balance[nodes[heads]] / balance[tails]
        if len(faint.nodes) == 0:
            return heads, tails, weights
        places = np.searchsorted(faint.nodes, nodes)
        is_faint = faint.nodes.take(places, mode="clip") == nodes
        rows, other_tails, rescaled = _entries(faint.arcs, places[is_faint])
        kept = ~is_faint[heads]
        return (
            np.concatenate([heads[kept], np.flatnonzero(is_faint)[rows]]),
            np.concatenate([tails[kept], other_tails]),
            np.concatenate([weights[kept], rescaled]),
        )

    def tails(self, arcs: np.ndarray) -> np.ndarray:
        """Return where the graph's arcs start, as the graph numbers its nodes."""
        indptr = self.graph.indptr
        return np.searchsorted(indptr, arcs.astype(indptr.dtype, copy=False), side="right") - 1

    def log_weights(
        self, arcs: np.ndarray | slice, tails: np.ndarray, cheapest: float
    ) -> np.ndarray:
        """Return ln W + theta * cheapest for some of the graph's arcs, free of underflow."""
        with np.errstate(over="ignore"):
            damping = np.minimum(self.theta * (self.costs.at(arcs) - cheapest), 1e300)
        return np.log(self._pull.at(arcs)) - self._log_strength[tails] - damping

    @property
    def costs(self) -> ArcValues:
        """The arcs' costs."""
        return values.costs(self.graph)

    @property
    def _pull(self) -> ArcValues:
        return values.ones() if self.reference == "uniform" else values.affinities(self.graph)

    @lazy
    def _log_strength(self) -> np.ndarray:
        degrees = np.diff(self.graph.indptr)
        active = np.flatnonzero(degrees)
        starts, logs = self.graph.indptr[active], np.zeros(len(degrees))
        pull = self._pull.at(slice(None))
        if len(pull) == 1:
            return np.log(pull * np.maximum(degrees, 1))
        largest = np.maximum.reduceat(pull, starts)
        shares = np.repeat(largest, degrees[active])
        np.divide(pull, shares, out=shares)
        logs[active] = np.log(largest) + np.log(np.add.reduceat(shares, starts))
        return logs

    def _refuse_closed_class(self, matrix: MMatrix) -> None:
        if matrix.least_leak > 0 or not (trapped := trapped_nodes(matrix)).any():
            return
        names = self.graph.names_at(np.sort(self.numbering.order[trapped])[:3])
        raise DivergenceError(
            f"Walks from {', '.join(map(repr, names))} can go on for ever at no cost at theta "
            f"{self.theta:g}, so the sum over paths diverges ({trapped.sum():,} nodes are trapped "
            "like this). Give the arcs among them a positive cost, or remove them."
        )


def trapped_nodes(matrix: MMatrix) -> np.ndarray:
    """Return a mask of the nodes from which no walk reaches a leak."""
    from scipy.sparse.csgraph import dijkstra

    backwards = matrix.walk.T.tocsr() > 0
    leaks = np.flatnonzero(matrix.leak > 0)
    if len(leaks) == 0:
        return np.ones(matrix.n, bool)
    return np.isinf(dijkstra(backwards, indices=leaks, unweighted=True, min_only=True))


def _entries(matrix: csr_array, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the entries of some rows: which of them each is in, its column and its value."""
    sizes = matrix.indptr[rows + 1] - matrix.indptr[rows]
    entries = spans(matrix.indptr[rows], sizes)
    return np.arange(len(rows)).repeat(sizes), matrix.indices[entries], matrix.data[entries]
