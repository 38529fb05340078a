"""The diagonal of Y = Z - I, and the variances that rest on it, as tight as each use needs.

A node's variance is b v, with the spread v = 1 + 2 Y[k, k] - b. Bounds come from the tables, then
from whichever is predicted to be fastest: a factor, local pushes, or block solves.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.linalg.choice import NEGLIGIBLE, Work
from sparsesop.linalg.residual import EPS, Norms
from sparsesop.linalg.system import Scratch
from sparsesop.paths import push
from sparsesop.paths.engine import Engine
from sparsesop.paths.local import attempt_rest, try_sample
from sparsesop.paths.marginals import Marginals, TooCoarseError
from sparsesop.paths.tables import spread_bounds

LABEL = "Diagonal of Z"
CHEAPER = "Ask for fewer nodes (others=), use the covariance, or loosen tol."


class Returns:
    """Bounds on Y[k, k] for distinct `nodes`, which one call narrows. Items are by position."""

    def __init__(self, engine: Engine, marginals: Marginals, nodes: np.ndarray) -> None:
        self.engine, self.marginals, self.nodes = engine, marginals, nodes
        self.bounds = engine.bounds.returns.take(nodes, axis=1)
        if marginals.sums.factored and engine.walk.matrix.is_small:  # all are known already
            self._take_from_factor(slice(None))

    def record(self, items: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        """Take in new bounds; NaN says nothing."""
        self.bounds[0, items] = low = np.fmax(self.bounds[0, items], low)
        self.bounds[1, items] = np.maximum(np.fmin(self.bounds[1, items], high), low)

    def narrow(self, items: np.ndarray, widths: np.ndarray) -> None:
        """Bring each item's bounds within its width of each other."""
        items, widths = self._still_wide(items, widths)
        if len(items) == 0:
            return
        factored = self.marginals.sums.factored
        if factored or (self.engine.local and not self._try_pushes(items, widths)):
            self._take_from_factor(items)
            return
        items, widths = self._still_wide(items, widths)
        if len(items):
            self._solve(items, widths)

    def _take_from_factor(self, items: np.ndarray | slice) -> None:
        self.bounds[:, items] = self.engine.all_returns[self.nodes[items]]

    def _still_wide(self, items: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wide = self.bounds[1, items] - self.bounds[0, items] > widths
        return items[wide], widths[wide]

    def _work(self, widths: np.ndarray) -> Work:
        digits = 1 - np.log10(min(np.median(widths), 0.1))
        balanced = self.engine.walk.matrix.balance is not None
        return Work(len(widths), digits / 2 + 0.5 if balanced else digits)

    def _try_pushes(self, items: np.ndarray, widths: np.ndarray) -> bool:
        """Narrow what pushes can, if they pay. Return False if a factor is faster still."""
        engine, pusher, nodes = self.engine, self.engine.pusher, self.nodes[items]
        planner, may_factor = engine.inverse.planner, engine.settings.solver == "auto"
        if may_factor and planner.diagonal_seconds(NEGLIGIBLE) < NEGLIGIBLE:  # and later calls gain
            return False
        budget, slack = pusher.budget(len(items)), pusher.tables.slack

        def attempt(chosen: np.ndarray) -> tuple[float, int]:
            found = np.repeat(0.99 * widths[chosen, None], 2, axis=1)
            work = pusher.run(push.bracket_returns, nodes[chosen], budget, found)
            self.record(items[chosen], found[:, 0] * (1 - slack), found[:, 1] * (1 + slack))
            return work, len(self._still_wide(items[chosen], widths[chosen])[0])

        trial = try_sample(attempt, nodes)
        if trial.failing == 0 and len(trial.rest) == 0:
            return True
        by_solve = planner.iteration_seconds(self._work(widths), planner.likely_steps) / len(items)
        seconds = len(items) * min(by_solve, trial.seconds(by_solve))
        to_beat = min(seconds, engine.runner.time_budget)
        if may_factor and planner.diagonal_seconds(to_beat) < to_beat:
            return False
        if trial.seconds(by_solve) < by_solve:
            engine.runner.require_time(seconds, f"Z[l, l] for {len(items):,} nodes", CHEAPER)
            attempt_rest(attempt, trial, engine.runner, LABEL)
        return True

    def _solve(self, items: np.ndarray, widths: np.ndarray) -> None:
        inverse, r = self.engine.inverse, self.marginals.sums.leaving
        balance, longest = inverse.matrix.balance, r.max()
        choice = inverse.choose(self._work(widths))
        by_factor = inverse.planner.diagonal_seconds() if choice.solver == "direct" else np.inf
        seconds = min(choice.seconds, by_factor)
        inverse.runner.require_time(seconds, f"Z[l, l] for {len(items):,} nodes", CHEAPER)
        if by_factor <= seconds:
            self._take_from_factor(items)
            return

        def solve_block(lanes: slice, scratch: Scratch) -> None:
            nodes, allowed = self.nodes[items[lanes]], scratch.per_lane(0.9 * widths[lanes])
            per_peak = scratch.per_lane(2 * r[nodes] if balance is None else 1 / balance[nodes])

            def gap(norms: Norms) -> np.ndarray:
                return norms.peak * per_peak * (1 if balance is None else longest * norms.row_total)

            x, residual, norms = inverse.solve(
                lambda: scratch.units(nodes), lambda norms, _: gap(norms) / allowed, choice, scratch
            )
            x, residual = (block.reshape(len(r), -1)[:, : len(nodes)] for block in (x, residual))
            low, width = x[nodes, np.arange(len(nodes))] - 1, np.ravel(gap(norms))[: len(nodes)]
            if balance is None:
                low -= width / 2
            else:  # the energy of x falls short of Z[k, k] by the square of the residual
                low += np.einsum("i,ij,ij->j", balance, x, residual) / balance[nodes]
            self.record(items[lanes], low, low + width)

        inverse.in_blocks(len(items), solve_block, LABEL)


class Sizes(NamedTuple):
    """Logarithms that scale a score. Both are -inf for a node whose count never varies."""

    log_mean: np.ndarray  # ln b, for the covariance
    log_root: np.ndarray  # ln sqrt(b), which over sqrt(v) is t, for the correlation


class Spreads:
    """Bounds on v for distinct `nodes`. The dominant node's v counts as 1: `sizes` holds it."""

    def __init__(self, engine: Engine, marginals: Marginals, nodes: np.ndarray) -> None:
        self.engine, self.marginals, self.nodes = engine, marginals, nodes
        self.returns = Returns(engine, marginals, nodes)
        dominant = engine.dominant
        self.fixed = nodes == dominant.node
        log_mean = marginals.log_betweenness[nodes]
        if dominant.log_spread == -np.inf:
            log_mean[self.fixed] = -np.inf
        log_root = log_mean / 2
        if dominant.log_spread > -np.inf:
            log_root[self.fixed] -= dominant.log_spread / 2
        self.sizes = Sizes(log_mean, log_root)

    def bounds(self, items: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return lower and upper bounds, stacked."""
        nodes, marginals = self.nodes[items], self.marginals
        facts = marginals.betweenness[nodes], self.engine.bounds.avoiding[nodes], marginals.error
        spread = spread_bounds(self.returns.bounds[:, items], *facts)
        spread[:, self.fixed[items]] = 1.0
        return spread

    def narrow(self, items: np.ndarray, widths: np.ndarray | float) -> None:
        """Bring the bounds of distinct items within `widths` of each other, relatively."""
        widths = np.broadcast_to(widths, items.shape)
        for attempt in range(8):
            low, high = self.bounds(items)
            wide = high - low > widths * low
            items, widths, low, high = items[wide], widths[wide], low[wide], high[wide]
            if len(items) == 0:
                return
            b = self.marginals.betweenness[self.nodes[items]]
            if ((8 * self.marginals.error + 32 * EPS) * b > widths * high).any():
                break
            # A weak lower bound would ask for needless digits, so v is first located roughly.
            wanted = np.minimum(widths, 1) * np.maximum(low, 1e-4 * high)
            self.returns.narrow(items, 0.49 * wanted / 2**attempt)
        raise TooCoarseError("A variance", self.engine.tol)

    def variances(self, items: np.ndarray) -> np.ndarray:
        """Return the variances of distinct items, within tol."""
        self.narrow(items, 1.96 * self.engine.tol)
        spread = self.bounds(items).mean(axis=0)
        spread[self.fixed[items]] = np.exp(self.engine.dominant.log_spread)
        return self.marginals.betweenness[self.nodes[items]] * spread

    def log_scales(self, items: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return upper bounds on ln t = ln sqrt(b / v)."""
        return self.sizes.log_root[items] - 0.5 * np.log(self.bounds(items)[0])


def z_diagonal(engine: Engine, nodes: np.ndarray) -> np.ndarray:
    """Return Z[k, k] for distinct nodes, within tol."""
    returns = Returns(engine, engine.marginals, nodes)
    returns.narrow(np.arange(len(nodes)), 1.96 * engine.tol * (1 + returns.bounds[0]))
    return 1 + returns.bounds.mean(axis=0)


def variance(engine: Engine, nodes: np.ndarray) -> np.ndarray:
    """Return the variances of distinct nodes, within tol."""
    items = np.arange(len(nodes))
    return engine.certified(lambda marginals: Spreads(engine, marginals, nodes).variances(items))
