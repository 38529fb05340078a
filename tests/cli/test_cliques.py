import io
import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsesop as sop
from sparsesop.cli import report
from tests.cliques.shapes import random_graph


@pytest.fixture
def two_rooms(cli):
    """Two cliques of four, joined by the edge d-e."""
    Path("rooms.txt").write_text(
        "\n".join(map(" ".join, zip("aaabbcdeeeffg", "bcdcddefghghh", strict=True)))
    )
    return "rooms.txt"


def test_people_get_a_row_for_each_cluster(cli, two_rooms):
    done = cli("cliques", two_rooms)
    assert [line.split(maxsplit=2) for line in done.out.splitlines()] == [
        ["clique", "size", "nodes"],
        ["0", "4", "a, b, c, d"],
        ["1", "4", "e, f, g, h"],
    ]
    assert "Found 2 cliques, 8 non-zeros, largest 4; converged." in done.err


def test_programs_get_a_row_for_each_membership(cli):
    table = pd.read_csv(io.StringIO(cli("cliques", "example", "--beta", 3, "--output", "csv").out))
    found = sop.clique_decomposition(sop.datasets.example(), beta=3)
    assert table.groupby("clique").node.agg(list).tolist() == list(found)
    expected = found.probabilities[found.names.indices_of(table.node), table.clique.to_numpy()]
    np.testing.assert_allclose(table.probability, expected)


@pytest.mark.parametrize("how", [["--cover"], ["--time-limit", 9], ["--exact", "--beta", 10]])
def test_exact_results_are_written_saved_and_drawn(cli, two_rooms, how):
    done = cli("cliques", two_rooms, *how, "-o", "z.json", "--save", "z", "--plot", "z.svg")
    assert (done.code, done.out) == (0, "")
    assert json.loads(Path("z.json").read_text())[-1] == {"clique": 2, "node": "e"}
    assert sop.load("z").is_exact(sop.read_graph(two_rooms))
    assert "<svg" in Path("z.svg").read_text()


@pytest.mark.parametrize("form", ["table", "csv"])
def test_a_graph_without_clusters_gives_only_the_header(cli, form):
    Path("path.txt").write_text("a b\nb c\n")
    done = cli("cliques", "path.txt", "--output", form)
    assert (done.code, len(done.out.splitlines())) == (0, 1)
    assert "--cover" in done.err


def test_too_small_a_beta_is_named_as_the_cause(cli):
    Path("fan.txt").write_text("a b\n" + "".join(f"a {i}\nb {i}\n" for i in range(50)))
    assert "At --beta 0.01 no cluster" in cli("cliques", "fan.txt", "--beta", 0.01).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--beta", 2, "--maximal"], "--beta is for clusters and --maximal for a cover"),
        (["--steps", 5], "--cover or --exact"),
        (["--beta", 0], "beta is 0"),
        (["--directed"], "--undirected"),
        (["--exact", "--max-cliques", 2], "at least 3 cliques"),
        (["--out", "rooms.txt"], "is an input"),
        (["--save", "."], "Nothing was overwritten"),
    ],
)
def test_bad_input_is_explained(cli, two_rooms, options, message):
    done = cli("cliques", two_rooms, *options)
    assert (done.code, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize("how", [["--time-limit", "inf"], ["--exact", "--steps", 10**12]])
def test_ctrl_c_writes_the_best_cover_so_far(cli, monkeypatch, how):
    graph = sop.Graph(random_graph(60, 0.5, 0))
    sop.io.write_graph(graph, "dense.csv")
    handler, show, tasks = signal.getsignal(signal.SIGINT), report.progress, []
    monkeypatch.setattr(report, "LOG_INTERVAL", 0)

    def press_ctrl_c(task, done, total):
        show(task, done, total)
        tasks.append(task)
        if tasks.count("Searching") == 5:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(report, "progress", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        cli("cliques", "dense.csv", *how, "--out", "cover.csv")
    written = pd.read_csv("cover.csv").groupby("clique").node.agg(list)
    assert sop.CliqueMatrix.from_sets(written).is_exact(graph)
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_saved_model_is_refused_as_the_destination_before_the_work(cli):
    cli("prepare", "example", "--out", "model")
    done = cli("cliques", "example", "--save", "model")
    assert done.code == 2
    assert done.err.startswith("Error: model holds a saved 'model'.")


def test_a_name_with_a_comma_stands_apart_in_the_table(cli):
    Path("g.csv").write_text('from,to\n"Ng, Jr.",Ann\n')
    assert cli("cliques", "g.csv", "--cover").out.endswith("Ann, 'Ng, Jr.'\n")
