import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sparsesop as sop

JOB = ("neighbors", "example", "--out", "job", "-k", 3, "--chunk-size", 4)


def test_shards_then_export(cli):
    assert "still owe 5 of 10" in cli(*JOB, "--shard", "1/2").err
    assert "missing: 0, 2, 4, 6, 8" in cli("export", "job").err
    assert json.loads(cli("info", "job", "--output", "json").out)["complete"] is False
    assert "is complete" in cli(*JOB, "--shard", "0/2").err
    assert "0 computed, 10 done already" in cli(*JOB).err
    rows = json.loads(cli("export", "job", "--output", "json").out)
    expected = sop.SumOverPaths(sop.datasets.example()).most_similar("lime", 3)
    found = {row["neighbor"]: row["score"] for row in rows if row["node"] == "lime"}
    assert list(found) == [name for name, _ in expected]
    assert found == pytest.approx(dict(expected), abs=2e-6)
    assert len(cli("export", "job").out.splitlines()) == 1 + 38 * 3


def test_nothing_of_a_damaged_job_is_printed(cli):
    cli(*JOB)
    Path("job/chunks/000007.npz").write_bytes(b"")
    done = cli("export", "job", "--output", "csv")
    assert (done.code, done.out) == (2, "")
    assert "1 computed (1 had been damaged)" in cli(*JOB).err


def test_a_list_of_nodes_as_a_spreadsheet_saves_it(cli):
    Path("list.csv").write_bytes(b'\xef\xbb\xbflime\r\n"olive oil"\r\n\r\n basil \r\n')
    done = cli("rows", "example", "--nodes", "list.csv", "--out", "job", "--matrix", "z-columns")
    assert done.code == 0, done.err
    assert sop.jobs.JobFolder("job").nodes == ["lime", "olive oil", "basil"]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_slurm_example_runs_its_shard(cli):
    script = Path(__file__).parents[2] / "examples/neighbors.slurm"
    Path("sparsesop").write_text('#!/bin/sh\necho "$@"\n')
    Path("sparsesop").chmod(0o755)
    slurm = {"SLURM_ARRAY_TASK_ID": "1", "SLURM_ARRAY_TASK_COUNT": "2"}
    env = os.environ | slurm | {"PATH": f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}"}
    tokens = subprocess.check_output(["bash", script, "example", "job"], env=env, text=True).split()
    assert "still owe 5 of 10" in cli(*tokens, "--chunk-size", 4).err
    assert sop.jobs.JobFolder("job").missing() == [0, 2, 4, 6, 8]


def test_a_killed_job_resumes_to_the_same_bytes(cli):
    script = """if True:
        import os, sys
        from sparsesop.cli import main
        replace = os.replace
        def die_while_writing(draft, target):
            if target.name == "000006.npz":
                os.kill(os.getpid(), 9)
            replace(draft, target)
        os.replace = die_while_writing
        main()
    """
    cli("neighbors", "example", "--out", "whole", *JOB[4:])
    root = {"PYTHONPATH": str(Path(sop.__file__).parents[1])}
    arguments = [sys.executable, "-c", script, *map(str, JOB), "--jobs", "1", "-q"]
    assert subprocess.run(arguments, env=os.environ | root).returncode != 0
    assert "4 computed, 6 done already" in cli(*JOB).err
    whole, resumed = (
        {path.name: path.read_bytes() for path in Path(name, "chunks").iterdir()}
        for name in ("whole", "job")
    )
    assert resumed == whole
