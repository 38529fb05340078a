"""From a file to a finished Graph: against pandas, at the memory's peak, and as files grow.

    python -m benchmarks.reading [csv] [memory] [scaling] [--names integer|text] [--folder PATH]

Generated files are kept in --folder, if one is given, and are not written again.
"""

import argparse
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse

import sparsesop as sop
from benchmarks.harness import best_time, peak_bytes, print_header, print_row, seconds
from benchmarks.sample_files import WRITERS


def edge_file(folder, n_edges, names, weighted):
    """Return a CSV of a social graph's edges, each listed once, in random order."""
    path = folder / f"{n_edges}-{names}-{'weighted' if weighted else 'plain'}.csv"
    if not path.exists():
        edges = sop.datasets.social(n_edges // 8, mean_degree=19).edge_list()
        rng = np.random.default_rng(0)
        rows = rng.choice(len(edges.sources), n_edges, replace=False)
        ends = rng.permuted([edges.sources[rows], edges.targets[rows]], axis=0)
        if names == "text":
            texts = pa.array([f"user_{i * 2654435761 % 2**32:x}" for i in range(len(edges.names))])
            ends = [texts.take(end) for end in ends]
        columns = dict(zip(("source", "target"), ends, strict=True))
        if weighted:
            columns["weight"] = (0.001 + rng.lognormal(size=n_edges)).round(3)
        with sop.io.atomic_write(path) as file:
            options = pyarrow.csv.WriteOptions(quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns), file, options)
    return path


def with_pandas(path, directed, engine):
    """The usual recipe, which neither sorts the names nor checks anything. Returns its sizes."""
    frame = pd.read_csv(path, engine=engine)
    codes, names = pd.factorize(pd.concat([frame["source"], frame["target"]]))
    values = frame["weight"].to_numpy() if "weight" in frame else np.ones(len(frame))
    matrix = scipy.sparse.csr_array((values, tuple(np.split(codes, 2))), shape=(len(names),) * 2)
    return len(names), (matrix if directed else matrix + matrix.T).nnz


def with_sparsesop(path, directed):
    graph = sop.read_graph(path, directed=directed)
    return graph.n_nodes, len(graph.indices)


def against_pandas(files):
    print_header("File", "Read as", "sparsesop", "pandas", "Ratio", "pandas with Arrow", "Ratio")
    pa.set_cpu_count(1)
    sop.read_graph(list(files.values())[-1], directed=True)  # compiles or loads the kernels
    for (title, path), directed in product(files.items(), (True, False)):
        ours, sizes = best_time(partial(with_sparsesop, path, directed), 1)
        cells = []
        for engine in ("c", "pyarrow"):
            theirs, their_sizes = best_time(partial(with_pandas, path, directed, engine), 1)
            assert their_sizes == sizes
            cells += [seconds(theirs), f"{theirs / ours:.1f}x"]
        print_row(title, "directed" if directed else "undirected", seconds(ours), *cells)


def memory(files, n_edges):
    print_header("File", "Read as", "Peak of reading, bytes an edge", "With a first answer")
    answer = "; sop.SumOverPaths(graph).most_similar(graph.names[int(graph.indices[0])])"
    for (title, path), directed in product(files.items(), (True, False)):
        code = (
            f"import sparsesop as sop; graph = sop.read_graph({str(path)!r}, directed={directed})"
        )
        peaks = (round(peak_bytes(run) / n_edges) for run in (code, code + answer))
        print_row(title, "directed" if directed else "undirected", *peaks)


def sample_file(folder, name, n_edges):
    """Return a file of random edges. A dense format gets a graph of one density at every size."""
    path = folder / f"{n_edges}-{name}"
    if not path.exists():
        n = round((8 * n_edges) ** 0.5) if name.endswith(".b") else n_edges // 8
        rng = np.random.default_rng(0)
        low, high = np.sort(rng.integers(1, n + 1, (2, 2 * n_edges)), axis=0)
        keys = rng.permutation(np.unique((high * (n + 1) + low)[low < high]))[:n_edges]
        columns = *np.divmod(keys, n + 1), (0.001 + rng.lognormal(size=n_edges)).round(3)
        path.write_bytes(WRITERS[name](n, list(zip(*(c.tolist() for c in columns), strict=True))))
    return path


def scaling(folder, sizes=(100_000, 1_000_000)):
    print_header("File", *(f"{size:,} edges" for size in sizes), "Ratio")
    for name in WRITERS:
        times = []
        for size in sizes:
            time, graph = best_time(partial(sop.read_graph, sample_file(folder, name, size)), 2)
            assert graph.n_edges == size
            times.append(time)
        print_row(name, *map(seconds, times), f"{times[1] / times[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["csv", "memory", "scaling"])
    parser.add_argument("--edges", type=int, default=20_000_000)
    parser.add_argument("--names", nargs="+", default=["integer", "text"])
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        files = {
            f"{names} names{', weights' * weighted}": edge_file(
                folder, arguments.edges, names, weighted
            )
            for names, weighted in product(arguments.names, (False, True))
            if arguments.parts != ["scaling"]
        }
        if "csv" in arguments.parts:
            against_pandas(files)
        if "memory" in arguments.parts:
            memory(files, arguments.edges)
        if "scaling" in arguments.parts:
            scaling(folder)


if __name__ == "__main__":
    main()
