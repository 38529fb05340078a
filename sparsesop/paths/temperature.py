"""Theta from the entropy J, which falls as theta rises."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import isfinite

import numpy as np

from sparsesop.arguments import is_number
from sparsesop.errors import BudgetError, ConvergenceError, InputError
from sparsesop.linalg.runner import Runner
from sparsesop.paths.engine import Engine, Shared
from sparsesop.paths.settings import SMALLEST_TOL, Settings
from sparsesop.paths.walk import DivergenceError, Walk

LOG_THETA_RANGE = 690.0
MOST_FAILURES = 4


class _Found(Exception):
    """Ends the search as soon as a theta is good enough."""


def find_theta(target: float, start: Walk, settings: Settings, runner: Runner) -> float:
    """Return a theta whose entropy is `target` within tol, by Brent's method in ln theta."""
    from scipy.optimize import brentq

    if not (is_number(target) and isfinite(target)):
        raise InputError(f"entropy is {target!r}. Give a finite number, or give theta instead.")
    target, tol = float(target), settings.tol
    known: dict[float, float] = {}
    close, finer = (
        0.4 * tol * max(1.0, abs(target)),
        replace(settings, tol=max(tol / 4, SMALLEST_TOL)),
    )

    def engine_at(theta: float) -> Engine:
        return Engine(Shared.of(replace(start, theta=theta)), finer, runner)

    def log_partition_at(theta: float) -> float:
        return engine_at(theta).marginals.log_partition

    def excess(log_theta: float) -> float:
        if log_theta not in known:
            known[log_theta] = engine_at(float(np.exp(log_theta))).entropy - target
        if abs(known[log_theta]) <= close:
            raise _Found(log_theta)
        return known[log_theta]

    low, highest = _coldest(start, log_partition_at), cache(lambda: _hottest(log_partition_at))

    def require_reachable() -> None:
        if target < low - close or target > highest() + close:
            high = "some larger value" if np.isnan(highest()) else f"{highest():.6g}"
            raise InputError(
                f"entropy is {target:g}, but on this graph it lies between {low:.6g} (as theta "
                f"grows) and {high} (as theta falls to 0). Choose a value in that interval."
            )

    if target < low:
        require_reachable()
    try:
        if bracket := _bracket(excess, float(np.log(start.theta)), require_reachable):
            brentq(excess, *bracket, xtol=1e-15)
    except _Found as found:
        return float(np.exp(found.args[0]))
    require_reachable()
    raise ConvergenceError(
        f"No theta that float64 can solve for gives the entropy {target:g} to within {tol:g}. "
        f"Choose a value nearer to {target + min(known.values(), key=abs):.6g}, or raise tol."
    )


def _bracket(
    excess: Callable[[float], float], near: float, on_levelling: Callable[[], None]
) -> tuple[float, float] | None:
    """Step in ln theta until the excess changes sign.

    A small theta is dear, so steps down are wary. J grows like -ln theta there, or levels off.
    """
    step, failures = float(np.copysign(1.5, excess(near))), 0
    while abs(far := near + step) < LOG_THETA_RANGE and failures < MOST_FAILURES:
        try:
            if excess(far) * step <= 0:
                return near, far
        except (BudgetError, ConvergenceError):
            step, failures = step / 3, failures + 1
            continue
        levelling = excess(far) - excess(near) < 0.1 * abs(step)
        if step < 0 and levelling:
            on_levelling()
        near, step = far, 1.5 * step if levelling else max(1.5 * step, -abs(excess(far)) - 1)
    return None


def _coldest(walk: Walk, log_partition_at: Callable[[float], float]) -> float:
    """Return the limit of J as theta grows, when only the cheapest paths are left."""
    costs = walk.graph.arc_costs
    cheapest = float(costs.min())
    if cheapest == 0:
        return log_partition_at(min(2000 / costs[costs > 0].min(initial=1.0), 1e300))
    arcs = np.flatnonzero(costs == cheapest)
    return float(np.logaddexp.reduce(walk.log_weights(arcs, walk.tails(arcs), cheapest)))


def _hottest(log_partition_at: Callable[[float], float]) -> float:
    """Return the limit of J as theta falls: infinite if walks go on for ever, NaN if unknown."""
    try:
        return log_partition_at(0.0)
    except DivergenceError:
        return np.inf
    except (BudgetError, ConvergenceError):
        return np.nan
