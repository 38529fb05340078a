"""The variance of a count that is 1 on nearly every path, found without cancellation.

For the uses of some arcs into one node, variance / mean is v = 1 + 2 Y - b, where Y is the weight
of later uses after one. That equals Y + (1 + Y) Zp0 / Zp, where Zp0 sums the paths that use none.
"""

import numpy as np
from scipy.sparse import csr_array

from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.matrix import MMatrix
from sparsesop.paths.marginals import Marginals

DOMINANT = 1e-3  # a count is dominant if the other arcs hold less than this share of the weight


def log_spread(marginals: Marginals, inverse: Inverse, counted: np.ndarray) -> float:
    """Return ln v for the graph's arcs `counted`, which share their head; -inf if v is 0."""
    walk, graph = marginals.walk, marginals.walk.graph
    rank, cheapest = walk.numbering.rank, walk.faint.cheapest
    all_tails = graph.arc_sources()
    logs = walk.log_weights(slice(None), all_tails, cheapest)
    heads, head = rank[graph.indices], graph.indices[counted[0]]
    tails = rank[all_tails[counted]]
    without = Inverse(_without(walk.matrix, tails, rank[head]), inverse.solver, inverse.runner)

    log_largest = logs[counted].max()
    first_use = np.zeros(graph.n_nodes)
    first_use[tails] = np.exp(logs[counted] - log_largest)
    reaching = without.apply(first_use, tol=marginals.error / max(1.0, marginals.partition))
    leaving = without.apply(np.ones(graph.n_nodes), tol=marginals.error)

    shift = walk.theta * cheapest
    with np.errstate(divide="ignore"):
        onward = np.log(np.maximum(reaching, 0.0))[heads] + (log_largest - shift)
    onward[counted] = 0.0
    out_of_head = slice(graph.indptr[head], graph.indptr[head + 1])
    log_first_return = _log_sum((logs + onward)[out_of_head]) - shift
    logs[counted] = -np.inf
    log_avoiding = _log_sum(logs + np.log(leaving)[heads]) - marginals.log_shifted_partition
    # With f the weight of a first return, Y = f / (1 - f) and 1 + Y = 1 / (1 - f).
    log_visits = -np.log1p(-np.exp(log_first_return))
    return float(np.logaddexp(log_first_return, log_avoiding) + log_visits)


def _without(matrix: MMatrix, tails: np.ndarray, head: int) -> MMatrix:
    """Return the matrix in which the arcs from `tails` to `head` leak instead."""
    walk = matrix.walk
    entries = np.flatnonzero(walk.indices == head)
    rows = np.searchsorted(walk.indptr, entries, side="right") - 1
    chosen = np.isin(rows, tails)
    values, leak = walk.data.copy(), matrix.leak.copy()
    leak[rows[chosen]] += values[entries[chosen]]
    values[entries[chosen]] = 0.0
    return MMatrix(csr_array((values, walk.indices, walk.indptr), shape=walk.shape), leak)


def _log_sum(logs: np.ndarray) -> float:
    largest = logs.max(initial=-np.inf)
    return largest if largest == -np.inf else largest + np.log(np.exp(logs - largest).sum())
