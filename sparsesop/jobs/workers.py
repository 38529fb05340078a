"""Computing chunks on whichever joblib backend is active. The model reaches each worker once.

Threads share the caller's model. Processes map a copy that is saved in the job's folder. Dask
workers are sent the graph (see `cluster`). Chunks come back as bytes, for the caller to write.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from sparsesop import store
from sparsesop.jobs.chunks import compute_chunk
from sparsesop.jobs.folder import MODEL, JobFolder
from sparsesop.jobs.plan import Plan
from sparsesop.optional import require

IN_FLIGHT = 1 << 30  # bytes; joblib has no back-pressure, so chunks go out in waves of this much
Task = Callable[[int], bytes]


@contextmanager
def computing(
    model: Any,
    folder: JobFolder,
    indices: Sequence[int],
    shard: Any,
    n_jobs: int | None,
    client: Any,
) -> Iterator[Iterator[tuple[int, bytes]]]:
    """Yield an iterator of (index, chunk), in the order in which chunks finish."""
    active = get_active_backend(prefer="threads")[0]
    client = client or getattr(active, "client", None)
    with ExitStack() as stack:
        if client is not None:
            from sparsesop.jobs import cluster

            # A rerun has the same name, so it replaces what a killed run left on the workers.
            name = f"sparsesop-{folder.plan.identity[:16]}-{shard[0]}-of-{shard[1]}"
            task = stack.enter_context(cluster.sent(client, model, folder, name))
            backend = cluster.Backend(client=client, **getattr(active, "submit_kwargs", {}))
            # Queuing everything lets workers that join later take their share.
            options: dict[str, Any] = {"backend": backend, "n_jobs": -1, "pre_dispatch": "all"}
            workers = backend.effective_n_jobs(-1)
            share = len(indices) // workers
            options["batch_size"] = cluster.chunks_per_task(model, folder.plan, share)
        else:
            workers = effective_n_jobs(n_jobs)
            options = {"n_jobs": workers, "prefer": "threads"}
            shares_memory = workers == 1 or getattr(active, "uses_threads", False)
            task = _shared(model, folder.plan) if shares_memory else saved(model, folder)
            if not getattr(active, "supports_return_generator", False):
                options["return_as"] = "list"
        wave = max(4 * workers, IN_FLIGHT // folder.plan.chunk_bytes)
        if "return_as" in options:  # nothing is written until a wave ends
            wave = 4 * workers
        pool = partial(Parallel, **{"return_as": "generator_unordered", "batch_size": 1} | options)
        results = _in_waves(pool, task, indices, wave)
        try:
            yield results
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib's note on cancelled tasks
                results.close()


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """Yield a Dask client for a scheduler's address, or None without an address."""
    if scheduler is None:
        yield None
        return
    require("distributed", extra="cluster", purpose="Running on a Dask scheduler")
    from sparsesop.jobs import cluster

    with cluster.connect(scheduler) as client:
        yield client


def saved(model: Any, folder: JobFolder) -> Task:
    """Save the model in the job's folder, and return the task that computes a chunk from there."""
    store.save(folder.path / MODEL, "model", *model.to_arrays(), replace=False)
    return partial(_from_folder, str(folder.path.resolve()), folder.plan.identity)


def _shared(model: Any, plan: Plan) -> Task:
    return partial(compute_chunk, plan, plan.tuned(model))


def _from_folder(path: str, identity: str, index: int) -> bytes:
    return _opened(path, identity)(index)


@lru_cache(maxsize=1)
def _opened(path: str, identity: str) -> Task:
    """A worker outlives a job, so the identity tells two jobs in one place apart."""
    folder = JobFolder(path)
    return _shared(store.load(folder.path / MODEL), folder.plan)


def _in_waves(pool: Callable[[], Any], task: Task, indices: Sequence[int], wave: int) -> Any:
    for start in range(0, len(indices), wave):
        yield from pool()(delayed(_numbered)(task, i) for i in indices[start : start + wave])


def _numbered(task: Task, index: int) -> tuple[int, bytes]:
    return index, task(index)
