"""Dask as joblib's backend.

The graph travels in a worker plugin rather than as scattered data. The scheduler keeps a plugin,
and gives it once to every worker, so none is lost with a worker and late workers get it too.
"""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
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
        return future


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
