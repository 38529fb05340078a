"""Folders that earlier releases wrote, which every later one must open.

A new format version adds a folder beside `samples/1`, by ``write_samples``; none is ever rewritten.
"""

import shutil
from math import log
from pathlib import Path

import numpy as np
import pytest

import sparsesop as sop
from sparsesop import store
from sparsesop.paths import saved
from sparsesop.store.manifest import VERSION

SAMPLES = Path(__file__).with_name("samples")
OBSERVED = np.array([[1.0, 2.0], [-1.0, 0.0], [2.0, 1.0], [-2.0, -3.0]])


def write_samples(folder):
    fork = sop.Graph.from_edges(["a", "a"], ["b", "c"], [1, 0.5])
    model = sop.SumOverPaths(fork, log(2), tol=1e-9)
    model.save(folder / "model")
    sop.jobs.write_neighbors(model, folder / "job", 1, nodes=["b", "c"], measure="covariance")
    sop.clique_cover(sop.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 9])).save(folder / "cliques")
    pair = sop.Graph.from_edges(["x"], ["y"])
    sop.CliqueCovariance(pair, shrinkage=0).fit(OBSERVED).save(folder / "covariance")
    return folder


@pytest.fixture(scope="module", params=[*map(str, range(1, VERSION + 1)), "today"])
def folder(request, tmp_path_factory):
    if request.param == "today":
        return write_samples(tmp_path_factory.mktemp("samples"))
    return SAMPLES / request.param


def test_model(folder):
    model = sop.load(folder / "model")
    assert (model.graph.names, model.theta) == (["a", "b", "c"], log(2))
    np.testing.assert_allclose(model.betweenness(), [51 / 52, 511 / 780, 49 / 390], rtol=1e-8)
    for local in (False, True):  # only pushes read all of the set-up
        found = model.with_options(local=local).most_similar("a", measure="covariance")
        assert dict(found) == pytest.approx({"b": 6691 / 40560, "c": 133 / 20280})


def test_a_set_up_by_other_code_is_left_unread(tmp_path, caplog):
    model = sop.SumOverPaths(sop.datasets.example(), 2.0, reference="uniform", tol=1e-8)
    arrays, facts = model.to_arrays()
    assert sop.SumOverPaths.from_arrays(arrays, facts)._engine.is_prepared
    assert not caplog.text
    arrays |= {name: np.zeros(1) for name in arrays if name.startswith("prepared_")}
    store.save(tmp_path, "model", arrays, facts | {"prepared": facts["prepared"] | {"code": "0"}})
    loaded = sop.load(tmp_path)
    assert "set up afresh" in caplog.text
    assert loaded.settings == model.settings
    assert loaded.most_similar("lime") == model.most_similar("lime")


@pytest.mark.parametrize("name", ["paths/tables.py", "linalg/direct/factor.py"])
def test_any_edit_to_the_solvers_makes_them_other_code(tmp_path, name):
    package = Path(sop.__file__).parent
    shutil.copytree(package, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    before = saved.code_digest(tmp_path / "copy")
    with open(tmp_path / "copy" / name, "a") as file:
        file.write("#")
    assert saved.code_digest(tmp_path / "copy") != before


def test_job(folder):
    matrix, names = sop.read_neighbors(folder / "job")
    assert (names, sop.jobs.JobFolder(folder / "job").nodes) == (["a", "b", "c"], ["b", "c"])
    np.testing.assert_allclose(matrix.toarray(), [[6691 / 40560, 0, 0], [133 / 20280, 0, 0]])


def test_cliques(folder):
    assert sorted(map(sorted, sop.load(folder / "cliques"))) == [[1, 2, 3], [3, 9]]


def test_covariance(folder):
    fitted = sop.load(folder / "covariance")
    np.testing.assert_allclose(fitted.covariance_.toarray(), np.cov(OBSERVED.T, bias=True))
