"""Every command and the service on odd shapes with text names, as whole processes on one core."""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import best_time, print_header, print_row, seconds
from benchmarks.service import load, started
from benchmarks.shapes import SHAPES

SIZES = (200, 50_000)
PATIENCE = 60  # seconds for one command
COMMANDS = {
    "info": "",
    "similar": "n1",
    "betweenness": "--out out.csv",
    "prepare": "--out model",
    "neighbors": "--tol 1e-3 --out job",
    "classify": "labels.csv --out out.csv",
    "embed": "--out out.csv",
    "cliques": "--undirected --out out.csv",
}


def write_files(graph, folder):
    """Write the edges, with a loop on any node that has none, and labels for a tenth."""
    edges = graph.edge_list()
    weights = np.ones(len(edges.sources)) if edges.affinities is None else edges.affinities
    rows = [*zip(edges.sources, edges.targets, weights, strict=True)]
    rows += [(i, i, 1) for i in np.setdiff1d(range(graph.n_nodes), [edges.sources, edges.targets])]
    lines = (f"n{source},n{target},{weight}\n" for source, target, weight in rows)
    (folder / "edges.csv").write_text("source,target,weight\n" + "".join(lines))
    labels = (f"n{i},c{4 * i // graph.n_nodes}\n" for i in range(0, graph.n_nodes, 10))
    (folder / "labels.csv").write_text("node,label\n" + "".join(labels))


def command_time(command, directed, folder):
    options = COMMANDS[command].split()
    options += ["--directed"] if directed and command != "cliques" else []
    words = [sys.executable, "-m", "sparsesop", command, "edges.csv", *options, "--jobs", "1", "-q"]

    def run():
        return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)

    try:
        time, done = best_time(run, 1)
    except subprocess.TimeoutExpired:
        return f"over {PATIENCE} s"
    if done.returncode:
        print(done.stderr, file=sys.stderr)
    return "refused" if done.returncode else seconds(time)


def measure(shape, n):
    graph = shape(n, np.random.default_rng(12))
    with tempfile.TemporaryDirectory() as name:
        write_files(graph, Path(name))
        cells = [command_time(command, graph.directed, name) for command in COMMANDS]
        with started("-m", "sparsesop", "serve", f"{name}/model", "-q", "--port") as (_, port):
            times, errors = asyncio.run(load(port, "/similar?node=n{}", 2, 0, graph.n_nodes))
    return [*cells, f"{len(times) / max(2, *times):,.0f}" + f", {errors} errors" * bool(errors)]


def main(chosen=()):
    sizes = [int(word) for word in chosen if word.isdigit()] or SIZES
    shapes = [shape for shape in SHAPES if shape.__name__ in chosen] or SHAPES
    for shape in shapes[3:5]:  # compiles the kernels
        measure(shape, 3000)
    for n in sizes:
        print_header(f"{n:,} nodes", *COMMANDS, "Requests a second")
        for shape in shapes:
            print_row(shape.__name__, *measure(shape, n))


if __name__ == "__main__":
    main(sys.argv[1:])
