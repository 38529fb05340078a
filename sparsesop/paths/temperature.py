"""Theta from the entropy J, which falls as theta rises."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sparsesop.errors import ConvergenceError, InputError
from sparsesop.linalg.runner import Runner
from sparsesop.paths.engine import Engine, Shared
from sparsesop.paths.settings import SMALLEST_TOL, Settings, is_number
from sparsesop.paths.walk import DivergenceError, Walk

LOG_THETA_RANGE = 690.0


class _Found(Exception):
    """Ends the search as soon as a theta is good enough."""


def find_theta(target: float, start: Walk, settings: Settings, runner: Runner) -> float:
    """Return a theta whose entropy is `target` within tol, by Brent's method in ln theta."""
    from scipy.optimize import brentq

    if not (is_number(target) and np.isfinite(target)):
        raise InputError(f"entropy is {target!r}. Give a finite number, or give theta instead.")
    tol, known = settings.tol, {}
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

    low, high = _coldest(start, log_partition_at), np.inf
    try:
        near = float(np.log(start.theta))
        if target <= low or excess(near) < 0:
            high = _hottest(log_partition_at)
        if not low < target < high:
            excess(near)  # if all paths cost the same, any theta has the one possible entropy
            raise InputError(
                f"entropy is {target:g}, but on this graph it lies between {low:.6g} (as theta "
                f"grows) and {high:.6g} (as theta falls to 0). Choose a value in that interval."
            )
        step = np.copysign(1.5, excess(near))
        while abs(far := near + step) < LOG_THETA_RANGE and excess(far) * step > 0:
            near, step = far, 1.5 * step
        if abs(far) < LOG_THETA_RANGE:
            brentq(excess, near, far, xtol=1e-15)
    except _Found as found:
        return float(np.exp(found.args[0]))
    raise ConvergenceError(
        f"No theta that float64 can hold gives the entropy {target:g} to within {tol:g}. Choose a "
        f"value further inside the interval from {low:.6g} to {high:.6g}, or raise tol."
    )


def _coldest(walk: Walk, log_partition_at: Callable[[float], float]) -> float:
    """Return the limit of J as theta grows, when only the cheapest paths are left."""
    costs = walk.graph.arc_costs
    cheapest = float(costs.min())
    if cheapest == 0:
        return log_partition_at(min(2000 / costs[costs > 0].min(initial=1.0), 1e300))
    arcs = np.flatnonzero(costs == cheapest)
    return float(np.logaddexp.reduce(walk.log_weights(arcs, walk.tails(arcs), cheapest)))


def _hottest(log_partition_at: Callable[[float], float]) -> float:
    """Return the limit of J as theta falls: infinite if a walk can go on for ever."""
    try:
        return log_partition_at(0.0)
    except DivergenceError:
        return np.inf
