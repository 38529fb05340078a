import csv
import gzip
import io
import json
import re
import sys
from math import log
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

import sparsesop as sop
from sparsesop.cli import app, report
from sparsesop.cli.output import Output

HALVING = ("--theta", log(2))


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def records(done):
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_similar_gives_the_librarys_answer_in_every_form(cli):
    expected = sop.SumOverPaths(sop.datasets.example()).most_similar("olive oil", 3)
    names, scores = map(list, zip(*expected, strict=True))
    ask = ("similar", "example", "olive oil", "-k", 3)
    found = records(cli(*ask, "--output", "json"))
    assert [(row["node"], row["score"]) for row in found] == expected
    rows = list(csv.reader(io.StringIO(cli(*ask, "--output", "csv").out)))
    assert [(name, float(score)) for name, score in rows[1:]] == expected
    assert cli(*ask, "--out", "top.parquet").out == ""
    assert pyarrow.parquet.read_table("top.parquet").to_pydict() == {"node": names, "score": scores}
    table = [line.rsplit(None, 1) for line in cli(*ask).out.splitlines()]
    assert [name for name, _ in table] == ["node", *names]
    np.testing.assert_allclose([float(score) for _, score in table[1:]], scores, rtol=1e-5)


def test_the_summary_says_what_was_assumed_unless_quiet(cli):
    summary = cli("betweenness", "example", "--solver", "direct").err
    for fact in ("38 nodes", "assumed undirected", "theta 5 (1 / median cost)", "Solver: direct"):
        assert fact in summary
    assert cli("betweenness", "-q", "example").err == ""


@pytest.mark.parametrize(
    ("arguments", "pushes"), [("", False), ("--local", True), ("-k 100000", True)]
)
def test_a_small_question_does_not_wait_for_the_pushes_to_compile(
    cli, monkeypatch, arguments, pushes
):
    def note_and_give_up(engine, *_):
        asked.append(engine)

    asked = []
    monkeypatch.setattr("sparsesop.paths.neighbors._rank_locally", note_and_give_up)
    graph = write("g.csv", "".join(f"{i},{i + 1}\n" for i in range(200)))
    assert cli("similar", graph, 0, *arguments.split()).code == 0
    assert bool(asked) == pushes


def test_a_question_that_proves_hard_goes_to_the_usual_solvers(cli, monkeypatch):
    graph = write("g.csv", "".join(f"{i},{i + 1}\n" for i in range(200)))
    assert "iterative: the work is small" in cli("similar", graph, 0).err
    monkeypatch.setattr("sparsesop.cli.similar.QUICK_SECONDS", 1e-12)
    expected = sop.SumOverPaths(sop.read_graph(graph)).most_similar(0)
    found = records(cli("similar", graph, 0, "--output", "json"))
    assert [(row["node"], row["score"]) for row in found] == expected


def test_several_nodes_give_one_table(cli):
    found = records(cli("similar", "example", "basil", "lime", "-k", 2, "--output", "json"))
    assert [row["node"] for row in found] == ["basil", "basil", "lime", "lime"]


def test_betweenness_and_flow_of_a_chain(cli):
    ask = ("betweenness", write("g.csv", "a,b\nb,c\n"), "--directed", *HALVING, "--output", "json")
    found = {row["node"]: row["betweenness"] for row in records(cli(*ask))}
    assert found == pytest.approx({"a": 0, "b": 0.6, "c": 0.6})
    flows = {(row["source"], row["target"]): row["flow"] for row in records(cli(*ask, "--arcs"))}
    assert flows == pytest.approx({("a", "b"): 0.6, ("b", "c"): 0.6})
    assert len(records(cli(*ask, "-k", 1))) == 1


def test_entropy_sets_theta(cli):
    facts = records(cli("info", "example", "--theta", 2, "--output", "json"))
    again = records(cli("info", "example", "--entropy", facts["entropy"], "--output", "json"))
    assert again["theta"] == pytest.approx(2, rel=1e-3)


def test_info_counts(cli):
    graph = write("g.csv", "from,to,cost\na,b,0\nb,c,2\nd,d,4\n")
    facts = records(cli("info", graph, "--directed", "--output", "json"))
    expected = {"nodes": 4, "edges": 3, "loops": 1, "components": 2, "sinks": 1, "sources": 1}
    assert (expected | {"median_cost": 2}).items() <= facts.items()


def test_reading_options_reach_the_reader(cli):
    Path("g.txt").write_bytes("junk\nx|é|b|2,5\nx|b|c|4\n".encode("cp1252"))
    options = "--skip 1 --delimiter | --columns 1,2,3 --decimal , --encoding cp1252 --no-header"
    more = ("--weights", "cost", "--undirected", "--format", "table", "--comments", "")
    facts = records(cli("info", "g.txt", *options.split(), *more, "--output", "json"))
    assert (facts["first_names"], facts["min_cost"]) == (["b", "c", "é"], 2.5)


def test_standard_input_and_a_file_named_example(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("1 2\n2 3\n"))
    assert records(cli("info", "-", "--output", "json"))["nodes"] == 3
    assert records(cli("info", write("example", "1 2\n"), "--output", "json"))["nodes"] == 2


@pytest.mark.parametrize("name", ["007", "-5", "None", "[red]x", "-q", "--help", "[1]", "@x"])
def test_names_stay_as_typed(cli, name):
    graph = write("g.csv", f"source,target\n{name},7\n7,x\n")
    found = records(cli("similar", graph, "--output", "json", "--", name))
    assert found[0]["node"] == "7"
    assert name in cli("similar", graph, "7").out


def test_names_cannot_steer_a_terminal_or_a_spreadsheet(cli):
    graph = write("g.csv", "source,target\na,=1+1\na,\x1b[2Jb\n")
    assert "\x1b" not in cli("betweenness", graph).out + cli("similar", graph, "\x1b[2J").err
    assert "'=1+1" in cli("betweenness", graph, "--output", "csv").out


def test_a_saved_model_stands_in_for_its_graph(cli):
    assert cli("prepare", "example", "--out", "model", "--theta", 2, "--tol", 1e-8).code == 0
    for saved, plain in [
        ((), ("--theta", 2, "--tol", 1e-8)),
        (("--tol", 1e-3), ("--theta", 2, "--tol", 1e-3)),
        (("--theta", 3), ("--theta", 3, "--tol", 1e-8)),
        (("--reference", "uniform"), ("--theta", 2, "--tol", 1e-8, "--reference", "uniform")),
    ]:
        ask = ("lime", "--output", "json")
        expected = records(cli("similar", "example", *ask, *plain))
        assert records(cli("similar", "model", *ask, *saved)) == expected
    assert "Leave out" in cli("info", "model", "--directed").err


def test_a_model_of_another_version_can_be_prepared_again_in_place(cli, monkeypatch):
    cli("prepare", "example", "--out", "model", "--theta", 2)
    expected = cli("similar", "model", "lime").out
    monkeypatch.setattr("sparsesop.paths.saved.CODE", "later")
    assert "set up afresh" in cli("prepare", "model", "--out", "model").err
    done = cli("similar", "model", "lime")
    assert (done.out, "afresh" in done.err) == (expected, False)


def test_plots(cli):
    for command in (("similar", "example", "lime"), ("betweenness", "example", "--arcs")):
        assert cli(*command, "--plot", f"{command[0]}.svg").code == 0
        assert "<svg" in Path(f"{command[0]}.svg").read_text()


@pytest.mark.parametrize(
    ("rows", "arguments", "cause"),
    [
        ("a,b,1\nb,c,nan", "similar g.csv a", "(?i)nan"),
        ("a,b,1\nb,c,-1", "similar g.csv a", "negative"),
        ("a,b,1\nb,c,inf", "similar g.csv a", "must be finite"),
        ("a,b,0", "similar g.csv a", "no edge"),
        ("", "similar g.csv a", "no (rows|edge)"),
        ("a,b,1\nb,a,3", "info g.csv", "--directed"),
        ("a,b,1", "similar g.csv a --theta 0", "theta"),
        ("a,b,1", "similar g.csv a --theta -1", "theta"),
        ("a,b,1", "similar g.csv a --theta nan", "theta"),
        ("a,b,1", "similar g.csv a --theta 1 --entropy 1", "theta.*entropy|entropy.*theta"),
        ("a,b,1\nb,c,2", "similar g.csv a --entropy -5", "entropy"),
        ("a,b,1", "similar g.csv a --tol 0", "tol"),
        ("a,b,1", "similar g.csv a -k 0", "k is 0"),
        ("a,b,1", "similar g.csv a -k many", "-k"),
        ("a,b,1", "similar g.csv a --jobs 0", "jobs"),
        ("a,b,1", "similar g.csv a --solver fast", "--solver"),
        ("a,b,1", "betweenness g.csv -k -1", "k is -1"),
        ("apple,b,1", "similar g.csv aple", "Did you mean 'apple'"),
        ("a,b,1", "similar absent.csv a", "absent.csv"),
        ("a,b,1", "similar . a", "has no manifest"),
        ("a,b,1", "similar g.csv", "NODE"),
        ("a,b,1", "simlar g.csv a", "similar"),
        ("a,b,1", "betweenness g.csv --out g.csv", "an input of this command"),
        ("a,b,1", "betweenness g.csv --out absent/x.csv", "cannot be written"),
        ("a,b,1", "betweenness g.csv --plot x.doc", "doc"),
        ("a,b,1", "prepare g.csv --out .", "Nothing was overwritten"),
        ("a,b,1", "neighbors g.csv --out .", "Nothing was overwritten"),
        ("a,b,1", "neighbors g.csv", "--out"),
        ("a,b,1", "neighbors g.csv --out job -k 0", "k is 0"),
        ("a,b,1", "neighbors g.csv --out job --shard 2/2", "from 0"),
        ("a,b,1", "rows g.csv --out job --nodes g.csv", "line 1.*one name on each line"),
        ("a,b,1", "export g.csv", "no job"),
        ("a,b,1", "serve g.csv --host 0.0.0.0", "needs a token"),
        ("a,b,1", "serve g.csv --port 70000", "port"),
        ("a,b,1", "serve g.csv --max-k 0", "limit on k"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(cli, monkeypatch, rows, arguments, cause):
    monkeypatch.delenv("SPARSESOP_TOKEN", raising=False)
    text = f"source,target,weight\n{rows}\n"
    write("g.csv", text)
    done = cli(*arguments.split(), "-q")
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert re.search(cause, done.err), done.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"g.csv": text}


def test_work_past_the_budget_has_its_own_exit_code(cli):
    done = cli("betweenness", "example", "--solver", "direct", "--time-budget", 1e-12)
    assert done.code == 3
    assert "budget" in done.err


def test_a_log_gets_lines_of_progress_with_the_time_left(capsys, monkeypatch):
    clock = iter([0.0, 2.0, 20.0, 21.0, 80.0])
    monkeypatch.setattr(report, "monotonic", lambda: next(clock))
    with report.reporting(quiet=False):
        for done in (60, 61, 70, 71, 100):
            report.progress("Work", done, 100)
    assert capsys.readouterr().err == "Work: 70%, about 0:01:00 left\n"


@pytest.mark.parametrize(
    ("total", "left"), [(11, "about 0:01:30"), (10**15, "over a year"), (10**400, "over a year")]
)
def test_the_time_left_leaves_out_a_slow_start(capsys, monkeypatch, total, left):
    clock = iter([0.0, 50.0, 60.0])
    monkeypatch.setattr(report, "monotonic", lambda: next(clock))
    with report.reporting(quiet=False):
        for done in range(3):
            report.progress("Work", done, total)
    first, second = capsys.readouterr().err.splitlines()
    assert first == f"Work: {1 / total:.0%}"
    assert second.endswith(f"%, {left} left")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("info my edges.csv", "'edges.csv' is more .* Quote a path"),
        ("similar example lime --output top.csv", "use --out\\."),
        ("similar example lime --out top.xlsx", "End it in .csv"),
        ("betweenness example --out top.png", "End it in .csv"),
        ("neighbors example --out top.csv", "export FOLDER --out top.csv"),
        ("rows example --out top.tsv.gz", "export FOLDER --out top.tsv.gz"),
    ],
)
def test_common_slips_get_their_remedy_before_any_work(cli, arguments, remedy):
    done = cli(*arguments.split())
    assert done.code == 2
    assert re.match(f"Error: .*{remedy}", done.err)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_every_form_is_compressed_as_its_suffix_says(cli, form):
    ask = ("info", write("g.csv", "Zoë,b\nb,c\n"), "--output", form)
    assert cli(*ask, "--out", "facts.gz").code == 0
    assert gzip.decompress(Path("facts.gz").read_bytes()).decode() == cli(*ask).out


@pytest.mark.parametrize(
    "arguments", ["similar example lime", "betweenness example", "cliques example --cover --save z"]
)
def test_a_closed_pipe_loses_no_file(cli, monkeypatch, arguments):
    def closed(*_):
        raise BrokenPipeError

    monkeypatch.setattr(Output, "write", closed)
    monkeypatch.setattr(app, "_drop_output", lambda: None)
    assert cli(*arguments.split(), "--plot", "x.svg").code == 141
    assert Path("x.svg").exists()
    assert Path("z/manifest.json").exists() == ("--save" in arguments)


@pytest.mark.parametrize("command", [("similar", "example", "a"), ("betweenness", "example")])
def test_positions_need_a_plot(cli, command):
    done = cli(*command, "--positions", "places.csv")
    assert (done.code, done.out) == (2, "")
    assert "Add --plot" in done.err
