import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sparsesop as sop
from sparsesop.io import atomic_write, table_writer, write_graph, write_table

NAMES = ["=1+1", "+a", "-b", "@c", "'=d", "NA", "007", "Zoë", "x, y", 'a "b"', "#tag", "two\nlines"]


@pytest.mark.parametrize(
    "name", ["g.csv", "g.tsv", "g.csv.gz", "g.csv.bz2", "g.csv.xz", "g.parquet"]
)
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(
    arcs=st.lists(
        st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES), st.floats(1e-9, 1e12)), min_size=1
    ),
    weights=st.sampled_from(["affinity", "cost", "ignore"]),
    directed=st.booleans(),
)
def test_a_graph_comes_back_with_every_node(tmp_path, name, arcs, weights, directed):
    columns = zip(*arcs, strict=True)
    graph = sop.Graph.from_edges(*columns, weights=weights, directed=directed, names=sorted(NAMES))
    write_graph(graph, tmp_path / name)
    back = sop.read_graph(tmp_path / name, directed=directed or None)
    assert back.fingerprint() == graph.fingerprint()


@pytest.mark.parametrize("name", ["g.csv", "g.parquet"])
def test_affinities_and_costs_come_back_together(tmp_path, name):
    graph = sop.Graph([[0, 2, 0], [3, 0, 0], [0, 0, 0]], costs=np.full((3, 3), 7))
    write_graph(graph, tmp_path / name)
    assert sop.read_graph(tmp_path / name).fingerprint() == graph.fingerprint()


def test_no_cell_is_a_formula():
    write_table({"=title": NAMES, "score": [-1.5] * len(NAMES)}, text := io.StringIO())
    rows = list(csv.reader(io.StringIO(text.getvalue())))
    assert [row[0] for row in rows[:6]] == ["'=title", "'=1+1", "'+a", "'-b", "'@c", "''=d"]
    assert [row[0] for row in rows[6:]] == NAMES[5:]
    assert {row[1] for row in rows[1:]} == {"-1.5"}


def test_text_is_plain_utf8(tmp_path):
    write_table({"node": ["a", "Zoë"]}, path := tmp_path / "out.csv")
    assert path.read_bytes() == "node\na\nZoë\n".encode()


def test_json_and_parquet_keep_values_as_they_are(tmp_path):
    scores = np.random.default_rng(0).lognormal(0, 20, len(NAMES))
    records = [{"node": n, "score": s} for n, s in zip(NAMES, scores.tolist(), strict=True)]
    for name in ("out.json", "out.parquet"):
        with table_writer(tmp_path / name) as write:
            for rows in (slice(0), slice(5), slice(5, None)):
                write({"node": NAMES[rows], "score": scores[rows]})
    assert json.loads((tmp_path / "out.json").read_bytes()) == records
    assert pd.read_parquet(tmp_path / "out.parquet").to_dict("records") == records


@pytest.mark.parametrize(("values", "expected"), [([], []), ([np.nan], [{"x": None}])])
def test_json_is_always_valid(values, expected):
    write_table({"x": values}, text := io.StringIO(), format="json")
    assert json.loads(text.getvalue()) == expected


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def interrupted():
        with atomic_write(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    with pytest.raises(sop.InputError, match="lengths differ"):
        write_table({"a": [1], "b": []}, path)
    with pytest.raises(sop.InputError, match="could not be written"):
        write_table({"a": [1]}, tmp_path / "absent/out.csv")
    with pytest.raises(sop.InputError, match="only read"):
        write_graph([[0, 1], [1, 0]], tmp_path / "out.gml")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
