import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparsesop as sop
from sparsesop import store

ARRAYS = {
    "plain": np.arange(1000.0),
    "empty": np.zeros((0, 3), np.int32),
    "scalar": np.array(2.5),
    "by_columns": np.asfortranarray(np.arange(6).reshape(2, 3)),
    "strided": np.arange(10)[::3],
    "repeated": np.broadcast_to(1.0, 5),
    "flags": np.array([True, False]),
    "big_endian": np.arange(3, dtype=">i4"),
}
FACTS = {"theta": 0.1, "notes": ["é"], "nested": {"none": None}}


@pytest.fixture
def folder(tmp_path):
    store.save(tmp_path / "saved", "test", ARRAYS, FACTS)
    return tmp_path / "saved"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_everything_comes_back(folder):
    kind, arrays, facts = store.read(folder)
    assert (kind, facts, list(arrays)) == ("test", FACTS, list(ARRAYS))
    for key, array in arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[key])
        assert array.shape == ARRAYS[key].shape
        assert array.dtype.isnative
        np.testing.assert_array_equal(np.load(next(folder.glob(f"{key}.*"))), array)


def test_arrays_are_mapped_and_writing_to_them_spares_the_file(folder):
    array = store.read(folder).arrays["plain"]
    assert not array.flags.owndata
    array[0] = 7
    assert store.read(folder).arrays["plain"][0] == 0


def test_saving_again_replaces_only_what_was_saved(folder):
    (folder / "notes.txt").write_text("mine")
    old = store.read(folder).arrays
    store.save(folder, "test", {"plain": old["plain"] + 1, "flags": old["flags"]}, {})
    assert store.read(folder).arrays["plain"][0] == 1
    assert old["plain"][0] == 0
    assert sorted(name.split(".")[0] for name in contents(folder)) == [
        "flags", "manifest", "notes", "plain"
    ]  # fmt: skip


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "weights.npy", ".git"])
def test_the_users_files_are_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(sop.InputError, match="Nothing was overwritten"):
            store.save(path, "test", ARRAYS, FACTS)
    assert contents(tmp_path) == {name: b"{}"}


def test_another_kind_is_never_overwritten(folder):
    before = contents(folder)
    with pytest.raises(sop.InputError, match="holds a saved 'test'"):
        store.save(folder, "model", {}, {})
    assert contents(folder) == before


@pytest.mark.parametrize("directed", [False, True])
def test_a_loaded_model_solves_with_no_copy_of_its_arcs(tmp_path, monkeypatch, directed):
    model = sop.SumOverPaths(sop.datasets.social(300, mean_degree=5, directed=directed))
    model.save(tmp_path)
    monkeypatch.delattr("sparsesop.linalg.iterative.split")
    monkeypatch.delattr("sparsesop.linalg.inverse.diagonal_of")
    loaded = sop.load(tmp_path)
    for method in ("z_rows", "z_columns", "covariance"):
        np.testing.assert_array_equal(getattr(loaded, method)([7]), getattr(model, method)([7]))


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_failed_save_keeps_the_old_content(folder, monkeypatch, call):
    real, calls = getattr(os, call), []

    def fail_the_second_time(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*arguments)

    monkeypatch.setattr(os, call, fail_the_second_time)
    with pytest.raises(sop.InputError, match="No space left"):
        store.save(folder, "test", {"plain": np.ones(3)}, {})
    assert store.read(folder).facts == FACTS
    assert not list(folder.glob(".*"))


def test_the_first_of_several_writers_wins(tmp_path):
    def save_and_read(number):
        store.save(tmp_path / "one", "test", {"x": np.array([number])}, {}, replace=False)
        return int(store.read(tmp_path / "one").arrays["x"][0])

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(save_and_read, range(8)))) == 1
    assert os.listdir(tmp_path) == ["one"]


def test_any_change_to_any_file_is_found(folder):
    for name, sound in contents(folder).items():
        middle = sound.index(b"0.1") if name == "manifest.json" else len(sound) // 2
        flipped = sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :]
        for broken in (flipped, sound[:-3], sound + b"0", b""):
            (folder / name).write_bytes(broken)
            with pytest.raises(sop.InputError, match=f"damaged: {name}"):
                store.read(folder)
        (folder / name).unlink()
        with pytest.raises(sop.InputError, match=name):
            store.read(folder)
        (folder / name).write_bytes(sound)


def test_a_newer_format_is_neither_read_nor_replaced(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(sop.InputError, match="version 99, which is newer"):
        sop.load(folder)
    with pytest.raises(sop.InputError, match="version 99, which is newer"):
        store.save(folder, "test", {}, {})


def test_what_is_no_saved_object_is_refused(folder):
    cases = {folder: "holds a 'test'", folder / "no": "does not exist", 7: "path of a folder"}
    for path, message in (cases | {folder / "manifest.json": "is a file"}).items():
        with pytest.raises(sop.InputError, match=message):
            sop.load(path)


def test_objects_are_never_pickled(tmp_path):
    with pytest.raises(sop.InputError, match="arrays of numbers"):
        store.save(tmp_path / "saved", "test", {"x": np.array([{}])}, {})
    assert not os.listdir(tmp_path)


def test_a_writer_that_finishes_during_the_check_wins(tmp_path, monkeypatch):
    listdir = os.listdir

    def overtaken(folder):
        monkeypatch.undo()
        store.save(folder, "table", {}, {"writer": 1}, replace=False)
        return listdir(folder)

    monkeypatch.setattr(os, "listdir", overtaken)
    store.save(tmp_path / "saved", "table", {}, {"writer": 2}, replace=False)
    assert store.read(tmp_path / "saved").facts == {"writer": 1}
