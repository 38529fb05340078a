"""From a file to first answers as graphs grow, and the block kernel against memory bandwidth.

python -m benchmarks.scale [growth] [bandwidth] [--millions 2 20 100] [--folder PATH]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import sparsesop as sop
from benchmarks.harness import best_time, print_header, print_row, seconds
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.lanes import LANES, empty_block
from sparsesop.paths.walk import Walk

WRITE = """
import pathlib, sys
from benchmarks.reading import edge_file
print(edge_file(pathlib.Path(sys.argv[1]), int(sys.argv[2]), "integer", sys.argv[3] == "weighted"))
"""
ANSWER = """
import json, pathlib, sys, time
marks = [time.perf_counter()]
import sparsesop as sop
graph = sop.read_graph(sys.argv[1], directed=sys.argv[2] == "directed")
marks.append(time.perf_counter())
model = sop.SumOverPaths(graph)
for node in graph.names_at(graph.indices[:: len(graph.indices) // 10]):
    model.most_similar(node)
model.betweenness(), model.z_rows([node])
marks.append(time.perf_counter())
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(json.dumps([marks[1] - marks[0], marks[2] - marks[1], 1024 * int(peak)]))
"""


def _run(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def growth(folder, sizes, kinds):
    """Time ten top-10 lists, every betweenness and a row of Z, in a new process."""
    print_header(
        "Edges", "Read as", "Reading", "Answers", "Per million edges", "Peak, bytes an edge"
    )
    for weights, direction, size in product(kinds, ("undirected", "directed"), sizes):
        file = _run(WRITE, folder, size, weights)
        if size == sizes[0]:
            _run(ANSWER, file, direction)  # compiles the kernels
        reading, answers, peak = json.loads(_run(ANSWER, file, direction))
        times = map(seconds, (reading, answers, (reading + answers) * 1e6 / size))
        print_row(f"{size:,}", f"{weights}, {direction}", *times, f"{peak / size:.0f}")


def _bytes_a_second():
    """Return what one core reads and writes in NumPy's fastest copy, and its fastest update."""
    source, target = np.ones((2, 1 << 26))
    passes = (lambda: np.add(source, 1.0, out=target), lambda: np.copyto(target, source))
    moving = min(best_time(work, 5)[0] for work in passes)
    staying = best_time(lambda: np.add(source, 1.0, out=source), 5)[0]
    return 2 * source.nbytes / moving, 2 * source.nbytes / min(moving, staying)


def bandwidth():
    """Count the bytes that a step must move: the matrix once, and passes over a block."""
    copying, updating = _bytes_a_second()
    print_header("16 lanes", "Kernel", "Time", "Streamed", "Share of", "With a line for each arc")
    graphs = {
        "lattice, 2,000,000": lambda: sop.datasets.lattice(1415),
        "road, 2,000,000": lambda: sop.datasets.road(2_000_000),
        "social, 2,000,000": lambda: sop.datasets.social(2_000_000),
    }
    for name, make in graphs.items():
        matrix = Walk.of(make(), "natural", 1.0).matrix
        sweeps = Inverse(matrix).iterative.columns
        blocks = tuple(empty_block(matrix.n, np.float32) for _ in range(4))
        for block in blocks:
            block.fill(1.0)
        kernels = {
            "CG step": (11, 24, updating, lambda: _cg_step(sweeps, blocks)),
            "product": (5, 16, copying, lambda: sweeps.apply(*blocks[:3])),
        }
        for kernel, (passes, by_row, limit, work) in kernels.items():
            time = best_time(work, 5)[0]
            streamed = 8 * matrix.walk.nnz + (by_row + passes * 4 * LANES) * matrix.n
            gathered = streamed + 4 * LANES * matrix.walk.nnz
            share = f"{streamed / time / limit:.0%} of {limit / 1e9:.1f} GB/s"
            last = f"{gathered / time / limit:.0%}" if "social" in name else "cached"
            print_row(name, kernel, seconds(time), f"{streamed / time / 1e9:.1f} GB/s", share, last)


def _cg_step(sweeps, blocks):
    sweeps.turn(blocks, blocks[2], 0.0)
    sweeps.advance(blocks, 0.0)


def main(arguments=()):
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", default=["growth", "bandwidth"])
    parser.add_argument("--millions", nargs="+", type=int, default=[2, 20, 100])
    parser.add_argument("--kinds", nargs="+", default=["unweighted", "weighted"])
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args(arguments)
    if "growth" in options.sections:
        with tempfile.TemporaryDirectory() as scratch:
            sizes = [10**6 * size for size in options.millions]
            growth(options.folder or scratch, sizes, options.kinds)
    if "bandwidth" in options.sections:
        bandwidth()


if __name__ == "__main__":
    main(sys.argv[1:])
