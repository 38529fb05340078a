"""All-node jobs and saved models. Name parts, such as `peer` or `sizing`, to run only those."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import sparsesop as sop
from benchmarks.harness import best_time, memory_bytes, peak_bytes, print_header, print_row, seconds
from benchmarks.peers import networkit_push

NODES, TOL = 200_000, 1e-3


def job_model():
    return sop.SumOverPaths(sop.datasets.social(NODES), theta=1, tol=TOL)


def start(*arguments):
    command = [sys.executable, "-m", "sparsesop", *map(str, arguments), "-q"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def finish(*arguments):
    assert start(*arguments).wait() == 0


def python(code):
    """Run code in a new process, and return the JSON that it prints."""
    return json.loads(subprocess.check_output([sys.executable, "-c", code]))


def folder_bytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def peer(scratch):
    """A whole job, set-up and files included, beside NetworKit's push on a sample of nodes."""
    warm = sop.SumOverPaths(sop.datasets.social(30_000), tol=TOL)
    sop.jobs.write_neighbors(warm, scratch / "warm", shard=(0, 50))
    model = job_model()
    push_from = networkit_push(model.graph, model.theta)
    sample = np.random.default_rng(0).choice(NODES, 4000, replace=False).tolist()

    def push():
        for node in sample:
            push_from(node)

    theirs = best_time(push, 2)[0] / len(sample)
    whole = best_time(lambda: sop.jobs.write_neighbors(model, scratch / "job", n_jobs=1), 1)[0]
    print_header("Top 10", "Per node", "All nodes", "Speed-up")
    print_row("NetworKit, uncertified", seconds(theirs), f"{seconds(theirs * NODES)} (scaled)", "")
    ours = whole / NODES
    print_row("sparsesop, certified", seconds(ours), seconds(whole), f"{theirs / ours:.1f}x")


def scaling(scratch):
    """The rate past the first eighth of a job, from the time at which each chunk was written."""
    from distributed import LocalCluster

    job_model().save(scratch / "model")
    folders = (scratch / f"job{number}" for number in range(99))

    def rate(*runs):
        folder = next(folders)
        for process in [start("neighbors", scratch / "model", "--out", folder, *r) for r in runs]:
            assert process.wait() == 0
        written = sorted(file.stat().st_mtime for file in (folder / "chunks").iterdir())
        steady = np.array(written[len(written) // 8 :]) - written[0]
        size = sop.jobs.JobFolder(folder).facts["chunk_size"]
        return size * np.polyfit(steady, np.arange(len(steady)), 1)[0]

    def on_dask(workers):
        local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
        with LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster:
            return rate(["--scheduler", cluster.scheduler_address])

    rounds = {"threads": [], "shards": [], "Dask workers": []}
    for _ in range(3):  # each pair runs back to back, since a machine's speed drifts
        threads, one = rate(["-j", 2]), rate(["-j", 1])
        rounds["threads"].append((one, threads))
        shards = rate(["--shard", "0/2", "-j", 1], ["--shard", "1/2", "-j", 1])
        rounds["shards"].append((one, shards))
        rounds["Dask workers"].append((on_dask(1), on_dask(2)))
    print_header("Workers", "One, nodes a second", "Two", "Speed-up in each round")
    for name, pairs in rounds.items():
        gains = ", ".join(f"{double / single:.2f}x" for single, double in pairs)
        print_row(name, *(f"{median:,.0f}" for median in np.median(pairs, axis=0)), gains)


def resume(scratch):
    """Whole commands on every core, from the edge list."""
    sop.io.write_graph(sop.datasets.social(NODES), scratch / "edges.csv")
    command = ["neighbors", scratch / "edges.csv", "--tol", TOL, "--out"]
    whole = best_time(lambda: finish(*command, scratch / "whole"), 1)[0]
    total = sop.jobs.JobFolder(scratch / "whole").n_chunks
    with start(*command, scratch / "killed") as process:
        while len(list(scratch.glob("killed/chunks/[0-9]*"))) < 0.6 * total:
            time.sleep(0.02)
        process.kill()
    rest = best_time(lambda: finish(*command, scratch / "killed"), 1)[0]
    a, b = (sop.read_neighbors(scratch / name)[0] for name in ("whole", "killed"))
    print_header("Whole run", "Resumed after a kill at 60%", "Share", "Identical")
    print_row(seconds(whole), seconds(rest), f"{rest / whole:.0%}", (a != b).nnz == 0)


FIRST_ANSWER = """
import json, time, psutil, sparsesop as sop
small = sop.SumOverPaths(sop.datasets.{family}(30_000))
small.most_similar(small.graph.names[7]), small.z_rows(small.graph.names[:1])
sop.datasets.example()
private = lambda: (lambda used: used.rss - used.shared)(psutil.Process().memory_info())
before, start = private(), time.perf_counter()
model = {opening}
model.most_similar(model.graph.names[7])
taken = time.perf_counter() - start
extra = []
for tol in {tols}:
    model.with_options(tol=tol).neighbors(10, model.graph.names[::10_000])
    extra.append(private() - before)
print(json.dumps([taken, extra]))
"""


def load(scratch):
    """A million nodes, in new processes that have imported everything and loaded their kernels."""
    memory = "Model", "Extra worker, tol 1e-3", "Extra worker, tol 1e-6"
    whole = "`similar` on the edge list", "`similar` on the model"
    print_header("Graph", "From the edge list", "From `load`", "Speed-up", *memory, *whole)
    for family in ("social", "road"):
        graph = getattr(sop.datasets, family)(1_000_000)
        edges, saved = scratch / f"{family}.csv", scratch / family
        sop.io.write_graph(graph, edges)
        finish("prepare", edges, "--out", saved)
        reading = f"sop.SumOverPaths(sop.read_graph({str(edges)!r}))"
        slow, _ = python(FIRST_ANSWER.format(family=family, opening=reading, tols=[]))
        loading = f"sop.load({str(saved)!r})"
        fast, extra = python(FIRST_ANSWER.format(family=family, opening=loading, tols=[1e-3, 1e-6]))
        size = folder_bytes(saved)
        memory = [f"{size / 1e6:.0f} MB", *(f"{e / 1e6:.0f} MB ({e / size:.0%})" for e in extra)]
        whole = [
            seconds(best_time(lambda at=at: finish("similar", at, graph.names[7]), 1)[0])
            for at in (edges, saved)
        ]
        print_row(family, seconds(slow), seconds(fast), f"{slow / fast:.0f}x", *memory, *whole)


def sizing(scratch):
    """Bytes an edge, and one thread's time a node, at a million nodes and theta 1."""
    graphs = {
        "social": lambda: sop.datasets.social(1_000_000),
        "social, 3 million nodes": lambda: sop.datasets.social(3_000_000),
        "directed social": lambda: sop.datasets.social(1_000_000, mean_degree=8, directed=True),
        "road": lambda: sop.datasets.road(1_000_000),
    }
    titles = "Saved, bytes an edge", "`prepare`, peak bytes an edge", "`prepare`, time"
    print_header("Graph", "Edges", *titles, "Top 10, tol 1e-3", "Top 10, tol 1e-6")
    for name, make in graphs.items():
        graph, edges, saved = make(), scratch / "edges.csv", scratch / name
        sop.io.write_graph(graph, edges)
        prepare = [str(edges), "--out", str(saved), "--theta", "1", "-j", "1", "-q"]
        prepare += ["--directed"] * graph.directed
        code = f"from sparsesop.cli.app import run; assert run({['prepare', *prepare]!r}) == 0"
        taken, peak = best_time(lambda code=code: peak_bytes(code), 1)
        per_node = []
        for tol, count in ((1e-3, 20_000), (1e-6, 500)):
            model = sop.load(saved).with_options(tol=tol, n_jobs=1)
            nodes = model.graph.names[:: model.graph.n_nodes // count]
            model.neighbors(10, model.graph.names[1 :: model.graph.n_nodes // 50])
            taken_here = best_time(lambda m=model, nodes=nodes: m.neighbors(10, nodes), 1)[0]
            per_node.append(seconds(taken_here / len(nodes)))
        sizes = (f"{size / graph.n_edges:.0f}" for size in (folder_bytes(saved), peak))
        print_row(name, f"{graph.n_edges:,}", *sizes, seconds(taken), *per_node)


def working(scratch):
    """What one thread's query adds to memory at its peak, on a social graph of a million nodes."""
    sop.SumOverPaths(sop.datasets.social(1_000_000), 1).save(scratch)
    setup = f"""
import sparsesop as sop, sparsesop.store
small = sop.SumOverPaths(sop.datasets.social(1000))
for local in (True, False):
    small.with_options(local=local).neighbors(10, range(17))
_, arrays, facts = sop.store.read({str(scratch)!r})
model = sop.SumOverPaths.from_arrays({{key: a.copy() for key, a in arrays.items()}}, facts)
"""
    print_header("Query", "Peak bytes a node")
    for name, work in {
        "top 10, by pushes": "model.with_options(tol=1e-3).neighbors(10, range(1000))",
        "one row of Z": "model.z_rows([7])",
        "top 10, by global solves": "model.with_options(local=False).neighbors(10, range(16))",
    }.items():
        print_row(name, f"{memory_bytes(setup, work)[1] / 1e6:.0f}")


def main():
    parts = {part.__name__: part for part in (peer, scaling, resume, load, sizing, working)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
