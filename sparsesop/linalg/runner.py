"""How long work is run: on how many threads, reporting to whom, and within what time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, TypeVar

from sparsesop.arguments import is_number
from sparsesop.errors import BudgetError, InputError
from sparsesop.parallel import check_n_jobs, run_tasks
from sparsesop.progress import Progress, silent

Task = TypeVar("Task")
Result = TypeVar("Result")

DEFAULT_TIME_BUDGET = 3600.0


@dataclass(frozen=True)
class Runner:
    """Settings that change how a result is computed, but never the result."""

    n_jobs: int | None = None
    time_budget: float = DEFAULT_TIME_BUDGET
    progress: Progress = field(default=silent, compare=False)

    def __post_init__(self) -> None:
        check_n_jobs(self.n_jobs)
        if not callable(self.progress):
            raise InputError(
                f"progress is {self.progress!r}. Give a function of (task, done, total), or None."
            )
        if not (is_number(self.time_budget) and 0 < float(self.time_budget) <= inf):
            raise InputError(
                f"time_budget is {self.time_budget!r}. Give a positive number of seconds, or inf."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Runner, (self.n_jobs, self.time_budget)  # a callback belongs to its process

    def map(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], label: str
    ) -> list[Result]:
        """Run the tasks on threads, which may fill one array, and return their results."""
        options: dict[str, Any] = {"n_jobs": self.n_jobs, "progress": self.progress, "label": label}
        return list(run_tasks(work, tasks, shared_memory=True, **options))

    def require_time(self, seconds: float, what: str, remedy: str) -> None:
        """Refuse work that is predicted to take one core longer than the budget."""
        if seconds > self.time_budget:
            raise BudgetError(
                f"{what} would take about {_duration(seconds)} of one core, and the time budget "
                f"is {_duration(self.time_budget)}. {remedy} To go ahead anyway, raise time_budget."
            )


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.3g} seconds"
