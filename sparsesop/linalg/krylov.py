"""Conjugate gradients and BiCGSTAB, run on every lane of a block at once.

Lanes share each pass over the matrix but keep their own scalars. Both methods see a preconditioned
operator that maps p to t + s, where t is the step in the solution that p stands for.
"""

from typing import Protocol

import numpy as np

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import like, load, store
from sparsesop.linalg.prefetching import rows_ahead
from sparsesop.linalg.sweeps import Sweeps
from sparsesop.linalg.system import Scratch, lane_scalars

MAX_STEPS = 20_000
PATIENCE = 150  # steps without a new best residual, at the least, before giving up


class Operator(Protocol):
    """A preconditioned matrix."""

    @property
    def weight(self) -> np.ndarray:
        """The inner product's weights. BiCGSTAB also takes them as its shadow residual."""

    def apply(self, p: np.ndarray, t: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Fill t and s. With q = t + s, return the inner products (p, q), (q, q) and (1, q)."""


@lean_kernel
def _advance(
    vectors: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    weight: np.ndarray,
    scalars: np.ndarray,
) -> None:
    x, r, t, s = vectors
    length = like(x, load(scalars, 0))
    square = shadow = like(scalars, 0.0)
    for i in range(len(x)):
        rows_ahead(i, 1, x, r, t, s)
        step = load(t, i)
        store(x, i, load(x, i) + length * step)
        left = load(r, i) - length * (step + load(s, i))
        store(r, i, left)
        weighted = load(weight, i) * like(scalars, left)
        square += weighted * left
        shadow += weighted
    store(scalars, 0, square)
    store(scalars, 1, shadow)


def _step(
    x: np.ndarray, r: np.ndarray, t: np.ndarray, s: np.ndarray, length: np.ndarray, op: Operator
) -> np.ndarray:
    """Move x by length * t, update r, and return the inner products (r, r) and (1, r)."""
    scalars = lane_scalars(x, length, 0.0)
    _advance((x, r, t, s), op.weight, scalars)
    return scalars


@lean_kernel
def _turn(p: np.ndarray, r: np.ndarray, scalars: np.ndarray, t: np.ndarray, s: np.ndarray) -> None:
    """Set p = r + beta (p - omega (t + s))."""
    beta, omega = like(p, load(scalars, 0)), like(p, load(scalars, 1))
    for i in range(len(p)):
        rows_ahead(i, 1, p, r, t, s)
        kept = load(p, i) - omega * (load(t, i) + load(s, i))
        store(p, i, load(r, i) + beta * kept)


def _ratio(top: np.ndarray, bottom: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Return top / bottom, or 0 in lanes that have finished or broken down."""
    usable = active & (np.abs(bottom) > 1e-30 * np.abs(top))
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=usable)


class _Monitor:
    """Decides when to stop, from the squared norm of the recurrence's residual."""

    def __init__(self, start: np.ndarray, reduction: np.ndarray, n: int, max_steps: int) -> None:
        self.start = start
        self.goal = np.where(reduction < 1, start * np.minimum(reduction, 1.0) ** 2, np.inf)
        self.square = self.best = start
        self.steps = self.last_gain = 0
        self.max_steps = max_steps
        # A residual may grow for as many steps as it takes to cross a mesh, several times over.
        self.patience = max(PATIENCE, 30 * int(n**0.5))

    @property
    def active(self) -> np.ndarray:
        """Lanes keep improving while others need steps, short of where rounding takes over."""
        return (self.square > np.minimum(self.goal, 1e-16 * self.start)) & (
            self.square < 1e20 * self.start
        )

    def goes_on(self, square: np.ndarray) -> bool:
        self.square = square
        wanted = self.active & (square > self.goal)
        if (wanted & (square < 0.9 * self.best)).any():
            self.best, self.last_gain = np.minimum(self.best, square), self.steps
        idle = self.steps - self.last_gain > max(self.patience, self.last_gain)
        if idle or self.steps >= self.max_steps or not wanted.any():
            return False
        self.steps += 1
        return True

    def finish(self, x: np.ndarray) -> tuple[np.ndarray, int]:
        """Drop the lanes that ended worse than they began."""
        failed = ~(self.square <= self.start)
        if failed.any():
            x.reshape(len(x), -1)[:, np.atleast_1d(failed)] = 0
        return x, self.steps


def conjugate_gradients(
    sweeps: Sweeps,
    r: np.ndarray,
    square: np.ndarray,
    reduction: np.ndarray,
    scratch: Scratch,
    max_steps: int = MAX_STEPS,
) -> tuple[np.ndarray, int]:
    """Return the solution for a residual r with (r, r) = square, and the number of products."""
    x = scratch.zeros("x", r.dtype.type)
    p, t = (scratch.empty(name, r.dtype.type) for name in "pt")
    monitor = _Monitor(square, reduction, len(r), max_steps)
    vectors, last, previous = (x, r, p, t), r, np.array(np.inf)
    while monitor.goes_on(square):
        active = monitor.active
        curvature = sweeps.turn(vectors, last, _ratio(square, previous, active))
        last, previous = p, square
        square = sweeps.advance(vectors, _ratio(square, curvature, active))
    return monitor.finish(x)


def bicgstab(
    op: Operator,
    r: np.ndarray,
    sums: np.ndarray,
    reduction: np.ndarray,
    scratch: Scratch,
    max_steps: int = MAX_STEPS,
) -> tuple[np.ndarray, int]:
    """Return the solution for a residual r with sums (r, r) and (1, r), and the products taken.

    The shadow residual is dense and irregular. The usual choice, r itself, breaks down at once on
    the unit vectors that rows of Z start from.
    """
    x = scratch.zeros("x", r.dtype.type)
    p, t, s, t2, s2 = (scratch.empty(name, r.dtype.type) for name in ("p", "t", "s", "t2", "s2"))
    square, shadow = sums
    monitor = _Monitor(square, reduction, len(r), max_steps)
    p[...] = r
    while monitor.goes_on(square):
        slope = op.apply(p, t, s)[2]
        square = _step(x, r, t, s, _ratio(shadow, slope, monitor.active), op)[0]
        if not monitor.goes_on(square):
            break
        active = monitor.active
        along, across, _ = op.apply(r, t2, s2)
        # Sleijpen and van der Vorst: keep omega away from 0, where the next scalars lose accuracy.
        least = 0.7 * np.sqrt(np.where(active, square * across, 0.0))
        omega = _ratio(np.copysign(np.maximum(np.abs(along), least), along), across, active)
        square, shadow = _step(x, r, t2, s2, omega, op)
        _turn(p, r, lane_scalars(r, _ratio(shadow, slope * omega, active), omega), t, s)
    return monitor.finish(x)


def shadow_weights(n: int) -> np.ndarray:
    """Return fixed, irregular, positive weights for BiCGSTAB."""
    return np.random.default_rng(0).uniform(0.1, 1.9, n)
