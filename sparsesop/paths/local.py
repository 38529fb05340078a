"""Running pushes: their memory, their budget, and a trial that says whether they pay."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparsesop.linalg.runner import Runner
from sparsesop.paths import push

SECONDS_PER_WORK = 1e-8
TASK_WORK = 4e6  # keeps each call of a kernel short, for progress and Ctrl-C
FEW = 4  # more items share global solves, which makes those cheaper
LEAST_SLOTS = 1 << 20

Attempt = Callable[[np.ndarray], tuple[float, int]]
"""Pushes for some items, by position, and returns the work done and the number that failed."""


class Trial(NamedTuple):
    """What pushes cost on a sample of the items, and the items still to try."""

    work: float  # per item
    failing: float  # the share of items whose pushes gave up
    rest: np.ndarray

    def seconds(self, fallback: float) -> float:
        """Predict the time for one more item, given the time for one that fails."""
        return self.work * SECONDS_PER_WORK + self.failing * fallback


class Pusher:
    """Lends each thread a workspace, so that a query allocates and clears nothing of size n."""

    def __init__(self, tables: push.Tables, *, factored: bool) -> None:
        self.tables = tables
        # The work of about half a global solve.
        self._size = len(tables.pulls) * (len(tables.arcs[0][1]) + 12 * len(tables.facts))
        # On a small graph, the Python around global solves outweighs them.
        self._least = min(1e6, 1e5 + 0.3 * self._size if factored else 2e5 + 10 * self._size)
        self._idle: deque[push.Workspace] = deque()

    def budget(self, count: int) -> float:
        """Return the work for one of `count` items, past which a global solve is the better buy."""
        return max(self._least * (1.0 if count <= FEW else 0.3), 0.12 * self._size)

    def query(self, measure: str, tol: float, count: int) -> push.Query:
        """Return a query for `count` lists. One whose opening stays local seldom fails later."""
        opening = self.budget(count)
        whole = max(opening, self._size * (1.0 if count <= FEW else 0.3))
        return push.Query(measure == "covariance", tol, opening, whole)

    def run(self, kernel: Any, *arguments: Any) -> float:
        """Call a kernel of `push`, and return the work that it did."""
        try:
            space = self._idle.pop()
        except IndexError:
            space = self._workspace()
        try:
            return kernel(self.tables, space, *arguments)
        finally:
            self._idle.append(space)

    def _workspace(self) -> push.Workspace:
        """Return zeroed arrays, which the system fills only as their pages are touched."""
        n, index = len(self.tables.facts), self.tables.arcs[0][1].dtype
        slots = 1 + min(n, max(n // 4, LEAST_SLOTS))
        return push.Workspace(
            slots=np.zeros((4, n), index),
            nodes=np.zeros((4, slots), index),
            residual=np.zeros((4, slots)),
            settled=np.zeros((4, slots)),
            weight=np.zeros((4, slots)),
            gamma=np.zeros((4, slots), np.float32),
            ease=np.zeros((4, slots), np.float32),
            state=np.zeros((5, 6)),
            queue=np.zeros(slots, index),
            candidates=np.zeros(slots, index),
            low=np.zeros(slots),
            high=np.zeros(slots),
        )


def try_sample(attempt: Attempt, nodes: np.ndarray) -> Trial:
    """Attempt a few items, spread evenly over the numbering."""
    order = np.argsort(nodes, kind="stable")
    size = min(len(order), max(4, min(64, len(order) // 32)))
    sampled = ((np.arange(size) + 0.5) * len(order) / size).astype(np.intp)
    work, failures = attempt(order[sampled])
    return Trial(work / size, failures / size, np.delete(order, sampled))


def attempt_rest(attempt: Attempt, trial: Trial, runner: Runner, label: str) -> None:
    """Attempt the items that a trial left, on threads."""
    size = int(min(TASK_WORK / (trial.work + 100), len(trial.rest) / 8) + 1)
    size = max(size, int(TASK_WORK / 20 / (trial.work + 100)))
    runner.map(attempt, [trial.rest[i : i + size] for i in range(0, len(trial.rest), size)], label)
