"""How often paths use each arc, and what they cost. Arcs are in the graph's own order."""

from collections.abc import Iterator

import numpy as np

from sparsesop.linalg.products import row_pieces
from sparsesop.paths.marginals import Marginals, TooCoarseError


def log_flows(marginals: Marginals, arcs: np.ndarray | slice, tails: np.ndarray) -> np.ndarray:
    """Return ln f for some arcs, where f = u_i W_ij r_j / Zp."""
    walk, (r, u, *_) = marginals.walk, marginals.sums
    rank, heads = walk.numbering.rank, walk.graph.indices[arcs]
    logs = walk.log_weights(arcs, tails, walk.faint.cheapest) - marginals.log_shifted_partition
    return logs + np.log(u[rank[tails]] * r[rank[heads]])


def arc_flows(marginals: Marginals) -> np.ndarray:
    """Return the expected number of uses of every arc."""
    flows = np.empty(len(marginals.walk.graph.indices))
    for arcs, _, values in _in_pieces(marginals):
        flows[arcs] = values
    return flows


def expected_cost(marginals: Marginals) -> float:
    """Return sum(f c)."""
    costs = marginals.walk.costs
    return float(sum((flows * costs.at(arcs)).sum() for arcs, _, flows in _in_pieces(marginals)))


def entropy(marginals: Marginals, tol: float) -> float:
    """Return J = ln Zp + theta sum(f c), keeping the cheapest cost m out of both terms.

    Since sum(f / u) = 1, the excess over m is sum(f (c - m + m s / u)), in which nothing cancels.
    """
    walk, costs = marginals.walk, marginals.walk.costs
    cheapest, (r, u, *_) = costs.smallest, marginals.sums
    continuing = (marginals.betweenness * marginals.partition / (r * u))[walk.numbering.rank]
    excess = walk.theta * sum(
        float((flows * (costs.at(arcs) - cheapest + cheapest * continuing[tails])).sum())
        for arcs, tails, flows in _in_pieces(marginals)
    )
    value = marginals.log_shifted_partition + walk.theta * (cheapest - walk.faint.cheapest) + excess
    if marginals.error * (1 + 5 * excess) > tol * max(1.0, abs(value)):
        raise TooCoarseError("The entropy", tol)
    return value


def _in_pieces(marginals: Marginals) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield arcs, their tails and their flows."""
    indptr = marginals.walk.graph.indptr
    for rows, arcs in row_pieces(indptr):
        degrees = np.diff(indptr[rows.start : rows.stop + 1])
        tails = np.repeat(np.arange(rows.start, rows.stop), degrees)
        yield arcs, tails, np.exp(log_flows(marginals, arcs, tails))
