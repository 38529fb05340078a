import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.parquet
import pytest
from joblib import parallel_config

import sparsesop as sop
from sparsesop import jobs, store
from sparsesop.linalg.choice import Choice


def run(model, folder, k=5, **options):
    return jobs.write_neighbors(model, folder, k, **{"chunk_size": 16} | options)


@pytest.mark.parametrize("nodes", [None, [7, 299, 7, 0]])
@pytest.mark.parametrize("measure", ["correlation", "covariance"])
def test_neighbors_are_the_models(model, tmp_path, nodes, measure):
    run(model, tmp_path, nodes=nodes, measure=measure)
    matrix, names = sop.read_neighbors(tmp_path)
    expected = model.kneighbors_graph(5, nodes=nodes, measure=measure)
    assert names == model.graph.names
    assert list(jobs.JobFolder(tmp_path).nodes) == (nodes or list(range(300)))
    np.testing.assert_array_equal(matrix.indptr, expected.indptr)
    np.testing.assert_allclose(np.sort(matrix.data), np.sort(expected.data), atol=4e-6)
    exact = getattr(model, measure)(nodes)
    np.testing.assert_allclose(matrix.data, exact[matrix.nonzero()], atol=2e-6)


@pytest.mark.parametrize("matrix", ["z_rows", "z_columns", "covariance", "correlation"])
def test_rows_are_the_models(model, tmp_path, matrix):
    nodes = list(range(40, 0, -2))
    jobs.write_rows(model, tmp_path / "job", nodes, matrix)
    values, _ = jobs.read_rows(tmp_path / "job")
    np.testing.assert_allclose(values, getattr(model, matrix)(nodes), atol=4e-6)
    jobs.export(tmp_path / "job", tmp_path / "all.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "all.parquet")
    whole = np.zeros((300, 300))
    whole[table["row"].to_numpy(), table["column"].to_numpy()] = table["value"].to_numpy()
    np.testing.assert_array_equal(whole[:, nodes] if "columns" in matrix else whole[nodes], values)
    with pytest.raises(sop.InputError, match="read_rows"):
        sop.read_neighbors(tmp_path / "job")


def test_simultaneous_shards_give_the_same_bytes(model, tmp_path, plain_run, chunk_files):
    with ThreadPoolExecutor(4) as pool:
        outcomes = pool.map(lambda i: run(model, tmp_path / "a/b", shard=(i, 4)), range(4))
    assert [outcome.computed for outcome in outcomes] == [5, 5, 5, 4]
    assert chunk_files(tmp_path / "a/b") == plain_run


def test_a_loaded_model_joins_the_job_of_a_fresh_one(model, tmp_path, plain_run, chunk_files):
    run(sop.SumOverPaths(model.graph), tmp_path / "job", shard=(1, 2), n_jobs=2)
    model.save(tmp_path / "model")
    assert run(sop.load(tmp_path / "model"), tmp_path / "job").kept == 9
    assert chunk_files(tmp_path / "job") == plain_run


def test_processes_share_one_saved_model(model, tmp_path, plain_run, chunk_files, monkeypatch):
    kinds, save = [], store.save
    monkeypatch.setattr(store, "save", lambda *a, **k: kinds.append(a[1]) or save(*a, **k))
    with parallel_config(backend="loky", n_jobs=2):
        run(model, tmp_path)
    assert kinds == ["job", "model"]
    assert sorted(os.listdir(tmp_path)) == ["chunks", "job"]
    assert chunk_files(tmp_path) == plain_run


def test_missing_and_damaged_chunks_are_named_then_redone(model, tmp_path, plain_run, chunk_files):
    folder, other = tmp_path / "job", tmp_path / "other"
    run(model, folder)
    run(model, other, k=4, shard=(3, 99))
    file = jobs.JobFolder(folder).file
    file(1).write_bytes(file(1).read_bytes()[:-1])
    file(2).write_bytes(file(2).read_bytes().replace(b"<f8", b">f8"))
    shutil.copy(jobs.JobFolder(other).file(3), file(3))
    shutil.copy(file(6), file(5))
    with pytest.raises(sop.InputError, match=r"damaged chunks: 1-3, 5\."):
        jobs.export(folder, tmp_path / "top.csv")
    assert not (tmp_path / "top.csv").exists()
    file(18).unlink()
    with pytest.raises(sop.InputError, match=r"missing: 18\."):
        sop.read_neighbors(folder)
    assert run(model, folder) == (5, 4, 14, 0, 19)
    assert chunk_files(folder) == plain_run


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_full_disk_ends_the_job_and_it_resumes(
    model, tmp_path, plain_run, chunk_files, monkeypatch, n_jobs
):
    def fill_the_disk(task, done, total):
        def full(descriptor):
            raise OSError(errno.ENOSPC, "No space left on device")

        if done == 3:
            monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(sop.InputError, match=r"No space left.*same command again"):
        run(model, tmp_path, progress=fill_the_disk, n_jobs=n_jobs)
    monkeypatch.undo()
    assert len(chunk_files(tmp_path)) == 3
    assert run(model, tmp_path).computed == 16
    assert chunk_files(tmp_path) == plain_run


def test_rows_that_the_disk_cannot_hold_are_refused_at_once(model, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=8 * 300 * 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(sop.BudgetError, match=r"300 whole rows take 720 kB.* 48 kB free"):
        jobs.write_rows(model, tmp_path / "a/b", None)
    assert not os.listdir(tmp_path)
    assert jobs.write_rows(model, tmp_path / "a/b", range(20)).computed == 2


def test_another_job_is_never_overwritten(model, tmp_path, chunk_files):
    run(model, tmp_path, shard=(0, 10))
    before = chunk_files(tmp_path)
    for other, options, difference in [
        (model, {"k": 6}, "k is 5 there and 6 here"),
        (model, {"measure": "covariance"}, "measure"),
        (model, {"nodes": range(300)}, "other nodes"),
        (model, {"chunk_size": 8}, "chunk_size"),
        (model.with_options(tol=1e-3), {}, "tol"),
        (model.with_options(solver="iterative"), {}, "solver"),
        (sop.SumOverPaths(model.graph, 2.0), {}, "theta"),
        (sop.SumOverPaths(model.graph.to_undirected()), {}, "another graph"),
    ]:
        with pytest.raises(sop.InputError, match=f"another job: .*{difference}"):
            run(other, tmp_path, **options)
    assert chunk_files(tmp_path) == before


def test_other_solver_code_reads_a_job_but_adds_nothing(model, tmp_path, monkeypatch):
    run(model, tmp_path, nodes=[1, 2])
    monkeypatch.setattr("sparsesop.paths.saved.CODE", "later")
    with pytest.raises(sop.InputError, match="another job: sparsesop is"):
        run(model, tmp_path, nodes=[1, 2])
    with pytest.raises(sop.InputError, match="same version everywhere"):
        jobs.JobFolder(tmp_path).plan.tuned(model)
    assert sop.read_neighbors(tmp_path)[0].shape == (2, 300)


@pytest.mark.parametrize("name", ["notes.txt", "chunks/000000.npz", "job/mine"])
def test_the_users_files_are_never_overwritten(model, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(sop.InputError, match="Nothing was overwritten"):
        run(model, tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"k": 2.5},
        {"measure": "cosine"},
        {"nodes": []},
        {"nodes": [300]},
        {"shard": (2, 2)},
        {"shard": "0/2"},
        {"chunk_size": 0},
        {"n_jobs": 0},
        {"scheduler": ""},
        {"scheduler": "nonsense://x"},
    ],
)
def test_bad_arguments_leave_no_folder(model, tmp_path, options):
    with pytest.raises(sop.InputError):
        run(model, tmp_path / "job", **options)
    assert not os.listdir(tmp_path)


def test_a_solver_is_chosen_for_the_whole_job_and_then_holds(model, tmp_path, monkeypatch):
    solvers, z_rows = [], sop.SumOverPaths.z_rows

    def noting_the_solver(self, nodes):
        solvers.append(self.settings.solver)
        return z_rows(self, nodes)

    monkeypatch.setattr(sop.SumOverPaths, "z_rows", noting_the_solver)
    for shard, best in enumerate(["direct", "iterative"]):
        choice = Choice(best, "", 0.0)
        monkeypatch.setattr(sop.SumOverPaths, "choose_solver", lambda *_, choice=choice: choice)
        jobs.write_rows(model, tmp_path, range(32), shard=(shard, 2))
    assert solvers == ["direct"] * 3  # a trial of one row, then two chunks
