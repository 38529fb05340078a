"""Spreading tasks over cores through joblib."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from sparsesop.arguments import is_whole
from sparsesop.errors import InputError
from sparsesop.progress import Progress, silent

Task = TypeVar("Task")
Result = TypeVar("Result")


def check_n_jobs(n_jobs: int | None) -> None:
    """Refuse a worker count that joblib cannot use."""
    if n_jobs is not None and (not is_whole(n_jobs) or n_jobs == 0):
        raise InputError(
            f"n_jobs is {n_jobs!r}. Give a number of workers, or -1 for one on every core."
        )


def run_tasks(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    n_jobs: int | None,
    progress: Progress = silent,
    label: str = "",
    shared_memory: bool = False,
) -> Iterator[Result]:
    """Yield ``work(task)`` for each task, in order, reporting progress under `label`.

    Workers are threads, since kernels release the GIL, unless ``joblib.parallel_config`` names
    another backend. With `shared_memory` they are threads regardless, so they may fill one array.
    """
    check_n_jobs(n_jobs)
    progress(label, 0, len(tasks))
    serial = len(tasks) <= 1 or n_jobs == 1
    results = map(work, tasks) if serial else _in_parallel(work, tasks, n_jobs, shared_memory)
    for done, result in enumerate(results, 1):
        progress(label, done, len(tasks))
        yield result


def _in_parallel(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None, shared_memory: bool
) -> Iterator[Result]:
    if n_jobs is None and "joblib" not in sys.modules:  # so no parallel_config can be in force
        return map(work, tasks)
    from joblib import Parallel, delayed, effective_n_jobs

    pool = Parallel(
        n_jobs=effective_n_jobs(n_jobs) if shared_memory else n_jobs,
        prefer="threads",
        require="sharedmem" if shared_memory else None,
        return_as="generator",
    )
    return pool(delayed(work)(task) for task in tasks)
