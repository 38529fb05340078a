import json
from pathlib import Path
from typing import get_args

import pytest

from sparsesop.cli.classify import KernelName
from sparsesop.learn.kernels import FAMILIES


@pytest.fixture(autouse=True)
def _files(cli):
    Path("g.csv").write_text("0,1\n1,2\n2,3\n4,5\n")
    Path("labels.csv").write_text("node,class\n0,x\n3,y\n")


@pytest.mark.parametrize("options", [[], ["--rule", "sum"], ["--kernel", "netkit"]])
def test_every_node_gets_a_row(cli, options):
    done = cli("classify", "g.csv", "labels.csv", "--output", "json", "--probabilities", *options)
    rows = json.loads(done.out)
    assert [row["label"] for row in rows] == ["x", "x", "y", "y", None, None]
    assert [row["given"] for row in rows] == [True, False, False, True, False, False]
    assert rows[0]["p(x)"] == 1
    assert rows[1]["probability"] == rows[1]["p(x)"] > 0.5
    assert "Labelled 2 more nodes. No label reaches the other 2." in done.err


def test_the_example_is_labelled_and_drawn(cli):
    assert cli("classify", "example", "example", "-o", "a.csv", "--plot", "a.png").code == 0
    assert "mozzarella,Italian," in Path("a.csv").read_text()
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_labels_of_unknown_nodes_are_refused_unless_skipped(cli):
    Path("labels.csv").write_text("node,class\n0,x\n3,y\n77,y\n")
    done = cli("classify", "g.csv", "labels.csv")
    assert done.code == 2
    assert "such as 77" in done.err
    assert "skipped 1 that" in cli("classify", "g.csv", "labels.csv", "--skip-unknown").err


@pytest.mark.parametrize(
    ("rows", "message"), [("0,x\n3,y\n0,y\n", "line 4"), ("0,x\n3,x\n", "two classes")]
)
def test_bad_labels_are_refused(cli, rows, message):
    Path("labels.csv").write_text("node,class\n" + rows)
    done = cli("classify", "g.csv", "labels.csv")
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_positions_need_a_plot(cli):
    assert "Add --plot" in cli("classify", "g.csv", "labels.csv", "--positions", "g.csv").err


def test_the_labels_are_not_overwritten(cli):
    assert cli("classify", "g.csv", "labels.csv", "-o", "labels.csv").code == 2
    assert Path("labels.csv").read_text().endswith("3,y\n")


def test_every_kernel_is_offered():
    assert get_args(KernelName) == tuple(FAMILIES)
