"""Minimising f(U U') over the entries of U.

A column u on the nodes s is preconditioned by K[s, s], where K = C^-1. For a Cholesky factor that
is the Fisher information, up to a factor of two along u, so strong correlations cost few steps.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sparsesop.cliques.covariance.columns import NestedColumns
from sparsesop.cliques.covariance.likelihood import Likelihood
from sparsesop.cliques.quasi_newton import Curvature
from sparsesop.errors import ConvergenceError
from sparsesop.progress import Progress

MOST_TRIALS = 25  # of one line search
MEMORY = 6  # earlier steps that shape a direction; more save no steps
FAR = 1e-2  # at a larger gain K changes so fast that earlier steps mislead
SINGULAR = 1e12  # past this K_ii, float64 no longer resolves a gradient
PATIENCE = 200  # steps that may lower neither f nor the gain
NOISE = 1e-7  # per variable, the most that rounding may add to f when C is ill-conditioned
POLISH, POLISHING_STEPS = 1e-5, 20  # a Cholesky factor converges fast, so it aims this far past tol


class Descent(NamedTuple):
    """Where the search ended. `gain` is the log-likelihood per variable that a step promises."""

    entries: np.ndarray
    steps: int
    gain: float
    precisions: np.ndarray  # the diagonal of K


class _Point(NamedTuple):
    entries: np.ndarray
    loss: float
    gradient: np.ndarray
    inverse: np.ndarray


def descend(
    columns: NestedColumns, likelihood: Likelihood, tol: float, max_iter: int, progress: Progress
) -> Descent:
    """Start from C = I, and go on until the gain is below `tol` or no step helps."""
    n = len(columns.diagonal)

    def visit(entries: np.ndarray) -> _Point:
        loss, inverse, sandwich = likelihood.evaluate(columns.covariance(entries))
        return _Point(entries, loss, 2 * columns.multiply(inverse - sandwich, entries), inverse)

    def search(start: _Point, direction: np.ndarray) -> _Point | None:
        slope = start.gradient @ direction
        for length in 0.4 ** np.arange(MOST_TRIALS):
            try:
                trial = visit(start.entries + length * direction)
            except ConvergenceError:  # C is singular there
                continue
            # Near the minimum f is lost in rounding, and the slope says whether it fell.
            rise = trial.loss - start.loss
            if rise <= 1e-4 * length * slope or (
                rise <= NOISE * n and abs(trial.gradient @ direction) <= -0.9 * slope
            ):
                return trial
        return None

    here, curvature = visit(columns.identity()), Curvature(MEMORY)
    aim, spare = (tol * POLISH, POLISHING_STEPS) if columns.chordal else (tol, 0)
    best = Descent(here.entries, 0, np.inf, np.ones(n))
    least_loss, least_gain, improved = np.inf, np.inf, 0
    for steps in range(max_iter + 1):
        precondition = partial(columns.divide, columns.block_roots(2 * here.inverse))
        gain = float(here.gradient @ precondition(here.gradient)) / n
        if gain < best.gain or best.gain > tol:
            best = Descent(here.entries, steps, gain, here.inverse[columns.diagonal])
        if here.loss < least_loss or gain < least_gain:
            least_loss, least_gain = min(here.loss, least_loss), min(gain, least_gain)
            improved = steps
        spare -= best.gain <= tol
        hopeless = steps - improved > PATIENCE or best.precisions.max() > SINGULAR
        if gain <= aim or spare < 0 or hopeless or steps == max_iter:
            break
        progress("Fitting", _digits(gain, tol), _digits(0.0, tol))
        if gain > FAR:
            curvature.forget()
        there = search(here, curvature.direction(here.gradient, precondition))
        if there is not None:
            curvature.remember(there.entries - here.entries, there.gradient - here.gradient)
            here = there
        elif curvature:
            curvature.forget()
        else:
            break
    progress("Fitting", _digits(best.gain, tol), _digits(0.0, tol))
    return best


def _digits(gain: float, tol: float) -> int:
    """Return progress in tenths of a decade, from a gain of 1 down to tol."""
    return int(-10 * np.log10(np.clip(gain, tol, 1.0)))
