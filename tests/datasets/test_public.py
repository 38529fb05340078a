"""The catalogue. Downloads go only to a server that the test starts on loopback."""

import gzip
import hashlib
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import sparsesop as sop
from sparsesop.datasets import public

EDGES = b"a,b\nb,c\n"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Replace the catalogue by one data set, "tiny", that a local server holds."""
    state = SimpleNamespace(body=EDGES, status=200, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(state.body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        url = f"http://127.0.0.1:{http.server_port}/tiny.csv"
        file = public.PublicFile("small/tiny.csv", url, hashlib.sha256(EDGES).hexdigest())
        entry = public.Dataset("", "", "", "", {"graph": file}, {"directed": True})
        monkeypatch.setattr(public, "catalogue", lambda: {"tiny": entry})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SPARSESOP_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("SPARSESOP_DATA", str(tmp_path / "data"))
        (tmp_path / "data/small").mkdir(parents=True)
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield state
        http.shutdown()


def test_downloads_once_and_quietly(server, capfd):
    assert sop.datasets.load("tiny").directed
    assert not sop.datasets.load("Tiny", directed=False).directed
    assert server.requests == 1
    assert capfd.readouterr() == ("", "")


def test_a_damaged_cache_is_replaced(server):
    sop.datasets.fetch("tiny").write_bytes(b"a,b\n")
    assert sop.datasets.load("tiny").n_edges == 2


@pytest.mark.parametrize(("body", "status"), [(b"a,b\n", 200), (EDGES, 404)])
def test_a_bad_download_leaves_nothing(server, tmp_path, body, status):
    server.body, server.status = body, status
    with pytest.raises(sop.InputError, match="could not be downloaded"):
        sop.datasets.load("tiny")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("name", "body"), [("csv", EDGES), ("csv.gz", gzip.compress(EDGES, mtime=0))]
)
def test_the_data_folder_comes_first_and_is_checked(server, tmp_path, name, body):
    path = tmp_path / f"data/small/tiny.{name}"
    path.write_bytes(body)
    assert sop.datasets.fetch("tiny") == path
    path.write_bytes(body[:-4])
    with pytest.raises(sop.InputError, match="cannot be used"):
        sop.datasets.load("tiny")
    assert path.read_bytes() == body[:-4]
    assert server.requests == 0


def test_what_is_missing_is_named(server, monkeypatch):
    with pytest.raises(sop.InputError, match="Did you mean 'tiny'"):
        sop.datasets.load("tinny")
    with pytest.raises(sop.InputError, match="no labels, only graph"):
        sop.datasets.load_labels("tiny")
    monkeypatch.setitem(sys.modules, "pooch", None)
    with pytest.raises(sop.MissingPackageError, match=r"\[data\]"):
        sop.datasets.load("tiny")


def test_every_entry_is_complete():
    for name, entry in sop.datasets.catalogue().items():
        assert name == name.lower()
        assert all([entry.about, entry.credit, entry.licence, entry.source, entry.files])
        for file in entry.files.values():
            assert file.url.startswith("https://")
            assert re.fullmatch("[0-9a-f]{64}", file.sha256)


@pytest.fixture
def offline(data, monkeypatch):
    monkeypatch.setattr(public, "_downloaded", lambda file: pytest.skip(f"no {file.path}"))


@pytest.mark.parametrize("name", sop.datasets.catalogue())
def test_every_entry_matches_the_data_folder(offline, name):
    parts = sop.datasets.catalogue()[name].files
    assert all(sop.datasets.fetch(name, part).is_file() for part in parts)
    if "graph" in parts:
        graph = sop.datasets.load(name)
        if "labels" in parts:
            labels = sop.datasets.load_labels(name)
            assert sum(node in labels for node in graph.names) > 0.99 * graph.n_nodes
        if "sets" in parts:
            members = set().union(*sop.datasets.load_sets(name))
            assert (graph.names.find(members) >= 0).mean() > 0.7
