"""Rows of K, from which covariance and correlation follow by scaling.

For k != l, cov = b_k b_l K and corr = t_k t_l K, where K = Zp (H[k, l] / r_k + H[l, k] / r_l) - 1
and H = Y diag(1 / s). H has entries in [0, 1] however weakly a node is tied, so no scale amplifies
a solver's error.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.linalg.blocks import scale
from sparsesop.linalg.choice import Choice, Work
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.residual import Norms
from sparsesop.linalg.system import Scratch
from sparsesop.paths.marginals import Marginals

TINY = 1e-300


class Association(NamedTuple):
    """K[k, :] for a block of sources. Beside `error`, K + 1 has the marginals' relative error."""

    values: np.ndarray  # by node and lane, in a scratch array
    error: np.ndarray  # by source
    returns: np.ndarray  # (2, sources): the bounds on Y[k, k] that the solve gave


def choose_solver(inverse: Inverse, marginals: Marginals, allowed: np.ndarray) -> Choice:
    """Pick the solver for rows with these errors, and refuse them if they would take too long."""
    digits = np.log10(max(marginals.partition, TINY)) - np.log10(np.median(allowed) + TINY)
    work = Work(len(allowed), max(digits, 2.0), 2 if inverse.matrix.balance is None else 1)
    choice = marginals.choose(inverse, work)
    remedy = "Ask for fewer nodes, loosen tol or raise theta."
    inverse.runner.require_time(
        choice.seconds, f"Solving for {len(allowed):,} of the nodes", remedy
    )
    return choice


def associate(
    inverse: Inverse,
    marginals: Marginals,
    sources: np.ndarray,
    allowed: np.ndarray,
    choice: Choice,
    scratch: Scratch,
) -> Association:
    """Solve for the rows of K at `sources`, each within its `allowed` error."""
    walk, r, partition = marginals.walk, marginals.sums.leaving, marginals.partition
    balance, lanes = walk.matrix.balance, np.arange(len(sources))
    s = marginals.betweenness[sources] / r[sources] * partition
    limit = scratch.per_lane(np.maximum(np.minimum(allowed, 1e-3 * partition), TINY))
    row_scale = scratch.per_lane(partition / r[sources])
    # With a balance d, the row is e_k + s_k d h / d_k, so its residual follows from that of h.
    mirror = 0.0 if balance is None else scratch.per_lane(s / balance[sources])
    share = 0.5 if balance is None else 1.0

    def column_error(norms: Norms) -> np.ndarray:
        return partition * norms.peak + 2 * row_scale * mirror * norms.row_peak

    def arrivals() -> np.ndarray:
        rhs = scratch.zeros("rhs")
        heads, tails, weights = walk.entering(sources)
        rhs.reshape(len(r), -1)[tails, heads] = weights * marginals.per_arrival[sources][heads]
        return rhs

    h, _, norms = inverse.solve(
        arrivals, lambda norms, _: column_error(norms) / (share * limit), choice, scratch
    )
    error = column_error(norms)
    own, margin = h.reshape(len(r), -1)[sources, lanes], np.ravel(norms.peak)[lanes] * r[sources]
    returns = s * np.array([own - margin, own + margin])
    values = scale(h, scratch.empty("association"), by_row=partition / r)
    if balance is None:
        row, _, norms = inverse.solve(
            lambda: scratch.units(sources),
            lambda norms, _: 2 * row_scale * norms.row_peak / (limit - error),
            choice,
            scratch,
            transpose=True,
        )
        error = error + 2 * row_scale * norms.row_peak
    else:
        row = scale(h, h, by_lane=mirror)
        row.reshape(len(r), -1)[sources, lanes] += 1 / balance[sources]
    arrived = walk.arrive_from(row, scratch.empty("rhs"))
    scale(arrived, values, by_row=marginals.per_arrival, by_lane=row_scale, shift=-1.0, add=True)
    return Association(values, np.ravel(error)[lanes], returns)


def largest_other(logs: np.ndarray, items: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return for each of `items` the largest of `logs` at `others`, leaving the item itself out."""
    values = logs[others]
    best = others[values.argmax()]
    runner_up = values.max(initial=-np.inf, where=others != best)
    return np.where(items == best, runner_up, logs[best])


def outer_of_logs(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return exp(rows[:, None] + columns), where a huge factor may make up for a tiny one."""
    if max(rows.max(), columns.max()) < 20:
        return np.exp(rows)[:, None] * np.exp(columns)
    return bounded_exp(rows[:, None] + columns)


def bounded_exp(logs: np.ndarray) -> np.ndarray:
    """Return exp(logs), capped far below overflow."""
    return np.exp(np.minimum(logs, 300.0))
