"""The clique weights of the kernel with the most entropy, given a bound on each clique's spread.

They minimise the convex dual ln tr exp(-sum_c a_c V_c) + gamma sum(a) over a >= 0. Its gradient is
gamma - tr(K V_c). Probed gradients are not those of the probed value, so the search uses no values.
It follows the slack ln(gamma / tr(K V_c)), which has the gradient's signs and is closer to linear.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from sparsesop.cliques.quasi_newton import Curvature
from sparsesop.errors import ConvergenceError
from sparsesop.progress import Progress

MOST_TRIALS = 8  # of one line search
MOST_GROWTH = 2  # of a weight in one step, over that weight plus its clique's size
LEAST_SHARE = 0.01  # of the bound; smaller distances, such as a single node's, count as this


def learn_weights(
    distances_at: Callable[[np.ndarray], np.ndarray],
    sizes: np.ndarray,
    gamma: float,
    tol: float,
    max_iter: int,
    progress: Progress,
) -> np.ndarray:
    """Return weights at which no distance exceeds gamma, and weighted ones equal it, within tol."""

    def slack_at(weights: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(distances_at(weights) / gamma, LEAST_SHARE))

    weights, curvature = np.zeros(len(sizes)), Curvature()
    slack = slack_at(weights)
    for steps in range(max_iter + 1):
        free = (weights > 0) | (slack < 0)
        misses = np.abs(np.expm1(-slack[free]))
        progress("Learning weights", len(sizes) - int((misses > tol).sum()), len(sizes))
        if misses.max(initial=0.0) <= tol:
            return weights
        if steps == max_iter:
            break
        # A clique alone contracts like exp(-2 a / (m - 1)), and among others like a power of a.
        reach = free * (sizes - 1 + weights) / 2
        direction = free * curvature.direction(free * slack, partial(np.multiply, reach))
        if max(direction @ slack, np.maximum(direction, -weights) @ slack) >= 0:
            curvature.forget()
            direction = -reach * slack
        # Past the answer the slack is almost flat, so a long overshoot would go unnoticed.
        direction /= max(1.0, (direction[free] / (sizes + weights)[free]).max() / MOST_GROWTH)
        for _ in range(MOST_TRIALS):
            step = np.maximum(direction, -weights)
            following = slack_at(weights + step)
            before, after = abs(step @ slack), step @ following
            if after <= 0.8 * before:
                break
            direction *= max(before / (before + after), 0.1)
        else:
            curvature.forget()
        curvature.remember(step, free * (following - slack))
        weights, slack = weights + step, following
    raise ConvergenceError(
        f"After {max_iter:,} steps a clique's mean squared distance is still {misses.max():.1e} "
        f"from its bound, relatively; tol is {tol:.0e}. Raise max_iter, tol, probes or bound."
    )
