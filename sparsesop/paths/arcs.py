"""The covariance of the uses of arcs (equation 3 of the paper).

For a = (i, j) and a' = (k, l), cov = [a = a'] f + f f' K, where f is the flow and
K = Zp (Z[j, k] / (r_j u_k) + Z[l, i] / (r_l u_i)) - 1.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.linalg.system import Scratch
from sparsesop.paths.association import (
    TINY,
    bounded_exp,
    choose_solver,
    largest_other,
    outer_of_logs,
)
from sparsesop.paths.dominant import DOMINANT, log_spread
from sparsesop.paths.engine import Engine
from sparsesop.paths.flows import log_flows
from sparsesop.paths.marginals import Marginals, TooCoarseError


def find_arcs(graph: Graph, pairs: Iterable[Any]) -> np.ndarray:
    """Return the positions among the graph's arcs of (source, target) pairs of names."""
    listed = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    for pair in listed:
        if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"{pair!r} is not an arc. Give a list of (source, target) pairs.")
    if not listed:
        return np.empty(0, np.intp)
    tails, heads = (graph.indices_of(list(ends)) for ends in zip(*listed, strict=True))
    numbers = np.arange(1, len(graph.indices) + 1, dtype=graph.indptr.dtype)
    pattern = csr_array((numbers, graph.indices, graph.indptr), shape=(graph.n_nodes,) * 2)
    arcs = np.asarray(pattern[tails, heads], np.intp).ravel() - 1
    if arcs.min() < 0:
        source, target = graph.names_at([tails[arcs.argmin()], heads[arcs.argmin()]])
        raise InputError(f"No arc leads from {source!r} to {target!r}. Give arcs of the graph.")
    return arcs


def arc_covariance(engine: Engine, arcs: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the covariance between each of `arcs` and each of `others`."""
    if len(others) < len(arcs):
        return arc_covariance(engine, others, arcs).T
    out = np.empty((len(arcs), len(others)))
    if out.size:
        engine.certified(lambda marginals: _fill(engine, marginals, arcs, others, out))
    return out


def _fill(
    engine: Engine, marginals: Marginals, arcs: np.ndarray, others: np.ndarray, out: np.ndarray
) -> None:
    walk, inverse, tol = engine.walk, engine.inverse, engine.tol
    (r, u, *_), partition, rank = marginals.sums, marginals.partition, walk.numbering.rank
    distinct, at = np.unique(np.concatenate([arcs, others]), return_inverse=True)
    rows, columns, starts = at[: len(arcs)], at[len(arcs) :], walk.tails(distinct)
    tails, heads = rank[starts], rank[walk.graph.indices[distinct]]
    log_flow = log_flows(marginals, distinct, starts)
    flow = np.exp(log_flow)

    # v = var / f is at least |1 - f|, and at least the share of the single-arc paths that differ.
    first_steps = marginals.share(walk.arrive(np.ones(len(r)))).sum()
    avoiding = first_steps - flow / (u[tails] * r[heads])
    spread = np.maximum(np.abs(1 - flow), avoiding) - 8 * marginals.error * flow
    dominant = (spread < DOMINANT) & (avoiding < DOMINANT * first_steps)
    log_spreads = np.log(np.maximum(spread, TINY))
    for item in np.flatnonzero(dominant):
        log_spreads[item] = log_spread(marginals, inverse, distinct[item : item + 1])
    log_flow[log_spreads == -np.inf] = -np.inf  # the graph's only arc, used exactly once
    logs = (log_flow - np.maximum(log_spreads, -1e301)) / 2
    partner = largest_other(logs, rows, columns)
    partner = np.where(
        np.isin(rows, columns) & ~dominant[rows], np.maximum(partner, logs[rows]), partner
    )
    product = bounded_exp(logs[rows] + partner)
    if marginals.error * (9 + 9 * product.max()) > tol / 2:
        raise TooCoarseError("The covariance of these arcs", tol)
    allowed = tol / 4 / np.maximum(product, 1e-100)
    choice = choose_solver(inverse, marginals, allowed)
    balance = np.ones(len(r)) if walk.matrix.balance is None else walk.matrix.balance

    def solve_block(lanes: slice, scratch: Scratch) -> None:
        i, j, count = tails[rows[lanes]], heads[rows[lanes]], lanes.stop - lanes.start
        limit = np.maximum(np.minimum(allowed[lanes], 1e-3 * partition), TINY)
        by_column, by_row = (scratch.per_lane(partition / (limit * x)) for x in (u[i], r[j] / 2))
        x = inverse.solve(
            lambda: scratch.units(i), lambda norms, _: norms.peak * by_column, choice, scratch
        ).x.reshape(len(r), -1)
        block = x[heads[columns], :count].T / np.multiply.outer(u[i], r[heads[columns]])
        y = inverse.solve(
            lambda: scratch.units(j, 1 / balance[j]),
            lambda norms, _: norms.row_peak * by_row,
            choice,
            scratch,
            transpose=True,
        ).x.reshape(len(r), -1)
        block += y[tails[columns], :count].T * np.multiply.outer(
            1 / r[j], (balance / u)[tails[columns]]
        )
        out[lanes] = (partition * block - 1) * outer_of_logs(
            log_flow[rows[lanes]], log_flow[columns]
        )
        row, column = np.nonzero(rows[lanes, None] == columns)
        item, cells = columns[column], (row + lanes.start, column)
        exact = np.exp(log_flow[item] + log_spreads[item])
        out[cells] = np.where(dominant[item], exact, out[cells] + flow[item])

    inverse.in_blocks(len(arcs), solve_block, "Covariance of arcs")
