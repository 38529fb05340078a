from pathlib import Path

import pandas as pd
import pytest

import sparsesop as sop


def test_the_coordinates_are_the_librarys(cli):
    options = ["-d", 3, "--seed", 4, "-o", "a.csv", "--labels", "example", "--plot", "a.svg"]
    assert cli("embed", "example", *options).code == 0
    table, graph = pd.read_csv("a.csv", index_col="node"), sop.datasets.example()
    assert table.index.tolist() == list(graph.names)
    assert table[["x1", "x2", "x3"]].to_numpy() == pytest.approx(sop.embed(graph, 3, seed=4))
    assert "Japanese" in Path("a.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-d", 0], "dimensions is 0"),
        (["-d", 1, "--plot", "a.png"], "two axes"),
        (["--labels", "example"], "Add --plot"),
    ],
)
def test_bad_options_are_refused(cli, options, message):
    done = cli("embed", "example", *options)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
