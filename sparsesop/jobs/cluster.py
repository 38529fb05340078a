"""Dask as joblib's backend.

The graph travels in a worker plugin rather than as scattered data. The scheduler keeps a plugin,
and gives it once to every worker, so none is lost with a worker and late workers get it too.
"""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from threading import Event, Thread
from time import perf_counter
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.comm import get_address_host_port
from joblib._dask import DaskDistributedBackend

from sparsesop.errors import InputError, SparseSopError
from sparsesop.graph import Graph
from sparsesop.jobs.chunks import compute_chunk
from sparsesop.jobs.folder import JobFolder
from sparsesop.jobs.plan import Plan
from sparsesop.jobs.workers import Task, saved
from sparsesop.lazy import lazy
from sparsesop.paths import SumOverPaths

CONNECT_SECONDS, WORKER_SECONDS = 10, 120
LARGEST_MESSAGE = 2_000_000_000  # bytes; the model of a larger graph goes through the job's folder
TASK_SECONDS = 1.0
_TASKS_EACH = 16  # at the least, so that workers finish together
_RESUME = "Finished chunks are kept: run the same command again."


def connect(address: str) -> Any:
    """Return a client of the scheduler at `address`."""
    try:
        get_address_host_port(address)  # a client that fails on a malformed one hangs on exit
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, NotImplementedError) as error:
        raise InputError(
            f"No Dask scheduler answered at {address!r} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://127.0.0.1:8786."
        ) from error


class Backend(DaskDistributedBackend):
    """joblib's backend, except that it always uses the cluster and reports every failure."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        """Never say one, which joblib takes to mean that the caller should do the work."""
        return max(2, sum(self.client.nthreads().values()))

    def submit(self, func: Any, callback: Any = None) -> Any:
        """Pass on Dask's own errors, such as a killed worker, for which joblib would wait."""
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        self._submitted.append((future, callback))
        return future

    def start_call(self) -> None:
        """Watch the scheduler, since a result that is lost with it would be awaited for ever."""
        super().start_call()
        self._submitted: list[tuple[Any, Any]] = []
        self._ended = Event()
        Thread(target=self._watch, args=(self._ended,), daemon=True).start()

    def stop_call(self) -> None:
        """Stop watching."""
        self._ended.set()
        self._submitted = []
        super().stop_call()

    def _watch(self, ended: Event) -> None:
        while not ended.wait(0.5):
            if self.client.status == "closed":
                for future, callback in self._submitted:
                    if not future.done():
                        callback(ConnectionError())
                        return


def chunks_per_task(model: Any, plan: Plan, share: int) -> int:
    """Group quick chunks, given a worker's share of them. Dask spends about 10 ms on a task."""
    if plan.dense or share < 2 * _TASKS_EACH:
        return 1
    tuned, rows = plan.tuned(model), plan.facts["rows"]
    plan.compute(tuned, range(1))  # loads the kernels
    sample, start = range(0, rows, max(1, rows // 16)), perf_counter()
    plan.compute(tuned, sample)
    seconds = (perf_counter() - start) / len(sample) * plan.facts["chunk_size"]
    return max(1, min(int(TASK_SECONDS / seconds), share // _TASKS_EACH))


class _Parcel(WorkerPlugin):
    """A job's plan and graph, on their way to a worker.

    The set-up is several times the graph's size, and the same wherever it is done. So each worker
    does its own, in its first task, since its event loop must stay free.
    """

    def __init__(self, plan: Plan, model: Any) -> None:
        self.plan, self.settings = plan, asdict(model.settings)
        self.arrays, self.facts = model.graph.to_arrays()

    @lazy
    def model(self) -> SumOverPaths:
        graph = Graph.from_arrays(self.arrays, self.facts)
        return self.plan.tuned(SumOverPaths(graph, **self.settings))


@contextmanager
def sent(client: Any, model: Any, folder: JobFolder, name: str) -> Iterator[Task]:
    """Give the model to the workers for the length of the block; yield the task for a chunk."""
    parcel = _Parcel(folder.plan, model)
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        if sum(array.nbytes for array in parcel.arrays.values()) > LARGEST_MESSAGE:
            yield saved(model, folder)
            return
        client.register_plugin(parcel, name=name)
        try:
            yield partial(_from_parcel, name)
        finally:
            with suppress(Exception):  # the cluster may be gone
                if client.status == "running":
                    client.unregister_worker_plugin(name)
    except KilledWorker as error:
        raise SparseSopError(
            f"Several Dask workers died on one chunk; they may lack memory. {_RESUME}"
        ) from error
    except ImportError as error:
        raise SparseSopError(
            f"A Dask worker lacks a package ({error}). Install sparsesop on every worker."
        ) from error
    except TimeoutError as error:
        raise SparseSopError(
            f"The Dask cluster had no worker that answered in time ({error}). {_RESUME}"
        ) from error
    except (OSError, CancelledError) as error:
        raise SparseSopError(f"The Dask cluster was lost. {_RESUME}") from error


def _from_parcel(name: str, index: int) -> bytes:
    parcel: Any = get_worker().plugins.get(name)
    if parcel is None:
        raise SparseSopError(f"Another run of this shard took its model off the cluster. {_RESUME}")
    return compute_chunk(parcel.plan, parcel.model, index)
