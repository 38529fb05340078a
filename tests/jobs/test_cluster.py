"""A real Dask scheduler and workers, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from joblib import parallel_config

import sparsesop as sop
from sparsesop.jobs import write_neighbors

distributed = pytest.importorskip("distributed")
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        self.client = stack.enter_context(distributed.Client(self.address, set_as_default=False))

    def add_worker(self):
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
        return self._start("worker", self.address, *options)

    def executed(self):
        """Count the tasks that the only worker has run."""
        (count,) = self.client.run(lambda dask_worker: dask_worker.state.executed_count).values()
        return count

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOCAL]
        process = self.stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        self.stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, plain_run):
    with ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("dask"), stack)
        cluster.first_worker = cluster.add_worker()
        yield cluster


def test_the_model_is_sent_once_and_even_one_worker_does_the_work(
    model, cluster, tmp_path, plain_run, chunk_files, monkeypatch
):
    sent, register = [], distributed.Client.register_plugin
    monkeypatch.setattr(
        distributed.Client, "register_plugin", lambda *a, **k: sent.append(register(*a, **k))
    )
    with parallel_config(backend="dask", client=cluster.client):
        write_neighbors(model, tmp_path, 5, chunk_size=16)
    assert chunk_files(tmp_path) == plain_run
    assert len(sent) == 1
    assert cluster.executed() == 19
    plugins = cluster.client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "sparsesop" not in str(plugins)


def test_a_model_too_large_to_send_goes_through_the_folder(
    model, cluster, tmp_path, plain_run, chunk_files, monkeypatch
):
    monkeypatch.setattr("sparsesop.jobs.cluster.LARGEST_MESSAGE", 0)
    monkeypatch.delattr(distributed.Client, "register_plugin")
    write_neighbors(model, tmp_path, 5, chunk_size=16, scheduler=cluster.address)
    assert chunk_files(tmp_path) == plain_run


def test_quick_chunks_share_a_task(model, cluster, tmp_path, plain_run, chunk_files, monkeypatch):
    monkeypatch.setattr("sparsesop.jobs.cluster._TASKS_EACH", 2)
    monkeypatch.setattr("sparsesop.jobs.cluster.TASK_SECONDS", 1e9)
    before = cluster.executed()
    write_neighbors(model, tmp_path, 5, chunk_size=16, scheduler=cluster.address)
    assert chunk_files(tmp_path) == plain_run
    assert cluster.executed() - before < 10


@pytest.fixture
def short_waves(monkeypatch):
    """Send out 8 chunks at a time, so that the job cannot finish before a kill lands."""
    monkeypatch.setattr("sparsesop.jobs.workers.IN_FLIGHT", 0)


@pytest.mark.usefixtures("short_waves")
def test_a_new_worker_finishes_what_a_killed_one_began(
    model, cluster, tmp_path, plain_run, chunk_files
):
    def replace_the_worker(task, done, total):
        if done == 1:
            cluster.first_worker.kill()
            cluster.add_worker()

    options = {"scheduler": cluster.address, "progress": replace_the_worker}
    write_neighbors(model, tmp_path, 5, chunk_size=16, **options)
    assert chunk_files(tmp_path) == plain_run
    assert 11 <= cluster.executed() < 19


@pytest.mark.usefixtures("short_waves")
def test_losing_the_scheduler_is_an_error_and_the_job_resumes(
    model, cluster, tmp_path, monkeypatch
):
    async def lost(*arguments, **options):
        raise ConnectionError

    def kill_the_scheduler(task, done, total):
        if done == 1:
            monkeypatch.setattr(distributed.Future, "_result", lost)  # as if on its way back
            cluster.client.close()
            cluster.scheduler.kill()

    monkeypatch.setattr("sparsesop.jobs.cluster.CONNECT_SECONDS", 2)
    options = {"chunk_size": 16, "scheduler": cluster.address}
    with pytest.raises(sop.SparseSopError, match="same command again"):
        write_neighbors(model, tmp_path, 5, progress=kill_the_scheduler, **options)
    assert write_neighbors(model, tmp_path, 5, chunk_size=16).kept >= 1
