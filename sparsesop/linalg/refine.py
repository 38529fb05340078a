"""Iterative refinement: the one place where any solver's answer is certified."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsesop.errors import ConvergenceError
from sparsesop.linalg.correction import Corrector
from sparsesop.linalg.head_start import HeadStart, take_head_start
from sparsesop.linalg.residual import Norms, norms_of
from sparsesop.linalg.system import Scratch, System

MAX_ROUNDS = 24
MAX_IDLE_ROUNDS = 3

Shortfall = Callable[[Norms, np.ndarray], np.ndarray]
"""Given a residual's norms and the solution so far: each lane's error bound over its allowance."""


class Solution(NamedTuple):
    """A certified solution, its residual and that residual's norms. The arrays are scratch."""

    x: np.ndarray
    residual: np.ndarray
    norms: Norms


def refine(
    corrector: Corrector,
    system: System,
    rhs: np.ndarray,
    shortfall: Shortfall,
    scratch: Scratch,
    start: HeadStart | None = None,
) -> Solution:
    """Solve until no lane's shortfall exceeds 1, or raise. `rhs` becomes the residual."""
    matrix, diagonal, transpose = corrector.matrix, corrector.diagonal, corrector.transpose
    x, residual = scratch.zeros("solution"), rhs
    rounding = np.zeros((3, *rhs.shape[1:]))  # how far the stored residual may be from the true one

    def shortfall_of(norms: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.asarray(np.minimum(shortfall(Norms(*norms), x), 1e300))

    def bearable(lost: np.ndarray) -> bool:
        return bool((shortfall_of(lost) < 0.01).all())

    if start is not None:
        size = rhs[start.source]
        rounding = take_head_start(matrix, diagonal, start, transpose, x, residual)
        if not shortfall_of(rounding) < 0.5:  # later corrections could not undo that error
            x[:], residual[:], residual[start.source], rounding[:] = 0.0, 0.0, size, 0.0
    norms = norms_of(diagonal, residual)
    missing = shortfall_of(norms + rounding)
    idle = 0
    for _ in range(MAX_ROUNDS):
        if (missing <= 1).all():
            return Solution(x, residual, Norms(*(norms + rounding)))
        if idle >= MAX_IDLE_ROUNDS or not np.isfinite(norms).all():
            break
        unit = np.ldexp(1.0, np.clip(np.frexp(norms[0])[1], -1000, 1000))
        reduction = np.where(missing > 1, 1e-4**idle / np.maximum(missing, 1.0), np.inf)
        correction = system.correct(residual, unit, reduction, transpose, scratch)
        unit = unit * (norms[0] > 0)  # an exact lane takes none of the solver's noise
        before = norms
        norms, lost = corrector.add(correction, unit, (x, residual), bearable)
        rounding += lost
        stuck = (missing > 1) & (norms > before / 2).all(axis=0)
        missing = shortfall_of(norms + rounding)
        if (stuck & (missing > 1)).any():
            sturdier = system.sturdier()
            system, idle = (sturdier, 0) if sturdier else (system, idle + 1)
    worst = missing.max()
    how = (
        f"with an error bound {worst:.1e} times too large" if worst < 1e100 else "far from its goal"
    )
    raise ConvergenceError(
        f"The solve stalled {how}. I - W is nearly singular, as a very small theta or costs near "
        f"zero make it: {system.remedy}."
    )
