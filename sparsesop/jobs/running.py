"""Starting or resuming a job."""

import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from sparsesop.arguments import check_choice, is_whole, whole_number
from sparsesop.errors import BudgetError, InputError
from sparsesop.jobs.folder import CHUNKS, MODEL, JobFolder, check_destination, is_job
from sparsesop.jobs.plan import MATRICES, Plan
from sparsesop.jobs.workers import computing, connected
from sparsesop.memory import format_bytes
from sparsesop.parallel import check_n_jobs
from sparsesop.progress import Progress


class Outcome(NamedTuple):
    """Counts of chunks after one run.

    It `computed` some, of which it had found `repaired` damaged, and `kept` those of its shard
    that were done already. Other shards still owe `missing` of the `total`.
    """

    computed: int
    repaired: int
    kept: int
    missing: int
    total: int


def write_neighbors(
    model: Any,
    folder: str | os.PathLike[str],
    k: int = 10,
    *,
    nodes: Any = None,
    measure: str = "correlation",
    **running: Any,
) -> Outcome:
    """Write the top `k` of every node to a folder, doing only what is missing there.

    Parameters
    ----------
    model : SumOverPaths
        The scores are within its `tol`. Its time budget does not apply.
    folder : path
        A new or empty folder, or one that holds this same job.
    k, nodes, measure
        As for ``model.kneighbors_graph``.
    shard : (int, int), optional
        (i, n) does every nth chunk, starting at chunk i. Shards may run at the same time.
    chunk_size : int, optional
        Nodes in a chunk. By default there are about 256 chunks.
    n_jobs : int, optional
        Chunks computed at once, as in joblib; by default the model's. Workers are threads, unless
        ``joblib.parallel_config`` names another backend.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    progress : callable, optional
        Called as ``progress(task, done, total)``; by default the model's.

    Examples
    --------
    >>> import sparsesop as sop
    >>> model = sop.SumOverPaths(sop.datasets.example())
    >>> write_neighbors(model, "top3", 3, chunk_size=16)
    Outcome(computed=3, repaired=0, kept=0, missing=0, total=3)
    >>> matrix, names = sop.read_neighbors("top3")
    >>> matrix.shape, matrix.nnz
    ((38, 38), 114)
    """
    request = {"result": "neighbors", "k": whole_number("k", k, 1), "measure": measure}
    return _run(model, folder, request, nodes, **running)


def write_rows(
    model: Any, folder: str | os.PathLike[str], nodes: Any, matrix: str = "z_rows", **running: Any
) -> Outcome:
    """Write the whole row or column of a matrix for each of `nodes`, like `write_neighbors`.

    `matrix` is the model's method: ``"z_rows"``, ``"z_columns"``, ``"covariance"`` or
    ``"correlation"``.
    """
    check_choice("matrix", matrix, MATRICES)
    return _run(model, folder, {"result": matrix}, nodes, **running)


def _run(
    model: Any,
    path: str | os.PathLike[str],
    request: dict[str, Any],
    nodes: Any,
    *,
    shard: tuple[int, int] = (0, 1),
    chunk_size: int | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Outcome:
    if not hasattr(model, "neighbors"):
        raise InputError(f"model is a {type(model).__name__}. Give a SumOverPaths.")
    _check_shard(shard)
    check_n_jobs(n_jobs)
    check_destination(path)
    n_jobs, progress = n_jobs or model.runner.n_jobs, progress or model.runner.progress
    plan = Plan.of(model, request, nodes, chunk_size)
    with connected(scheduler) as client:
        if not is_job(path):  # settings that cannot work should fail before a folder pins them
            _require_room(path, plan, shard)
            plan.compute(plan.tuned(model), range(1))
        folder = JobFolder.claim(path, plan, model.graph.names)
        abandoned = list((folder.path / CHUNKS).glob(".*.tmp"))
        own = range(shard[0], plan.n_chunks, shard[1])
        damaged = folder.damaged(own, progress)
        due = sorted({*damaged, *(index for index in folder.missing() if index in own)})
        if due:
            label, kept = f"Computing {len(own)} chunks", len(own) - len(due)
            with computing(model, folder, due, shard, n_jobs, client) as chunks:
                progress(label, kept, len(own))
                for done, (index, data) in enumerate(chunks, kept + 1):
                    folder.write(index, data)
                    progress(label, done, len(own))
    for draft in abandoned:
        if any(draft.name.startswith(f".{folder.file(index).name}.") for index in due):
            draft.unlink(missing_ok=True)
    missing = len(folder.missing())
    if not missing:
        shutil.rmtree(folder.path / MODEL, ignore_errors=True)
    return Outcome(len(due), len(damaged), len(own) - len(due), missing, plan.n_chunks)


def _require_room(path: str | os.PathLike[str], plan: Plan, shard: tuple[int, int]) -> None:
    """Refuse whole rows that would fill the disk, as those of every node soon do."""
    if not plan.dense:  # lists may be far shorter than k
        return
    rows = sum(len(plan.rows(index)) for index in range(shard[0], plan.n_chunks, shard[1]))
    folder = Path(path).expanduser().absolute()
    free = shutil.disk_usage(next(filter(os.path.exists, (folder, *folder.parents)))).free
    if (needed := 8 * rows * plan.facts["columns"]) > free:
        raise BudgetError(
            f"{rows:,} whole rows take {format_bytes(needed)}, and the disk of {os.fspath(path)} "
            f"has {format_bytes(free)} free. List fewer nodes, or write only their neighbours."
        )


def _check_shard(shard: Any) -> None:
    """Refuse anything but (i, n) with 0 <= i < n."""
    is_pair = isinstance(shard, tuple | list) and len(shard) == 2
    if not (is_pair and all(is_whole(i) for i in shard) and 0 <= shard[0] < shard[1]):
        raise InputError(f"shard is {shard!r}. Give I and N, where I counts from 0 to N - 1.")
