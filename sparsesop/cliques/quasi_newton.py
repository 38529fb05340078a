"""Limited-memory BFGS directions around a preconditioner that may change at every step.

SciPy's L-BFGS-B takes no preconditioner, and its line search cannot step back from an infinite
value or work from slopes alone.
"""

from collections import deque
from collections.abc import Callable

import numpy as np


class Curvature:
    """The latest steps and the changes of gradient that they caused."""

    def __init__(self, size: int = 12) -> None:
        self._pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=size)

    def __len__(self) -> int:
        return len(self._pairs)

    def remember(self, step: np.ndarray, change: np.ndarray) -> None:
        """Keep a step, unless the function did not curve upwards along it."""
        product = float(step @ change)
        if product > 1e-10 * np.linalg.norm(step) * np.linalg.norm(change):
            self._pairs.append((step, change, product))

    def forget(self) -> None:
        """Fall back on the preconditioner alone."""
        self._pairs.clear()

    def direction(
        self, gradient: np.ndarray, precondition: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return minus the inverse Hessian's estimate times `gradient`, by Nocedal's two loops."""
        rest, shares = -gradient, []
        for step, change, product in reversed(self._pairs):
            shares.append(step @ rest / product)
            rest -= shares[-1] * change
        direction = precondition(rest)
        if self._pairs:
            _, change, product = self._pairs[-1]
            direction *= product / (change @ precondition(change))
        for (step, change, product), share in zip(self._pairs, reversed(shares), strict=True):
            direction += (share - change @ direction / product) * step
        return direction
