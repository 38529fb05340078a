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
import scipy.io
import scipy.sparse
from threadpoolctl import threadpool_limits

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


def with_pandas(path, read):
    """The usual recipe, which neither sorts the names nor checks anything."""
    frame = read(path)
    codes, names = pd.factorize(pd.concat([frame["source"], frame["target"]]))
    values = frame["weight"].to_numpy() if "weight" in frame else np.ones(len(frame))
    return scipy.sparse.csr_array((values, tuple(np.split(codes, 2))), shape=(len(names),) * 2)


def both_ways(matrix):
    return matrix + matrix.T


def against_pandas(files, repeats):
    print_header("File", "Read as", "sparsesop", "pandas", "Ratio", "pandas with Arrow", "Ratio")
    for title, path in files.items():
        peer_times = []
        for engine in ("c", "pyarrow"):
            read = partial(pd.read_csv, engine=engine)
            time, arcs = best_time(partial(with_pandas, path, read), repeats)
            more, pairs = best_time(partial(both_ways, arcs), repeats)
            peer_times.append({True: time, False: time + more})
            sizes = {True: (arcs.shape[0], arcs.nnz), False: (pairs.shape[0], pairs.nnz)}
            del arcs, pairs
        sop.read_graph(path, directed=True)  # compiles or loads the kernels
        for directed in (True, False):
            ours, graph = best_time(partial(sop.read_graph, path, directed=directed), repeats)
            assert (graph.n_nodes, len(graph.indices)) == sizes[directed]
            del graph
            theirs = [times[directed] for times in peer_times]
            cells = [cell for time in theirs for cell in (seconds(time), f"{time / ours:.1f}x")]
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


def peers():
    """Return another library's reader for each format that has one."""
    import igraph
    import networkit

    networkit.setNumberOfThreads(1)
    return {
        "table.parquet": ("pandas", lambda path: both_ways(with_pandas(path, pd.read_parquet))),
        "matrix.mtx": ("SciPy", lambda path: scipy.io.mmread(path).tocsr()),
        "graph.gml": ("igraph", igraph.Graph.Read_GML),
        "graph.graphml": ("igraph", igraph.Graph.Read_GraphML),
        "pajek.net": ("igraph", igraph.Graph.Read_Pajek),
        "metis.graph": ("NetworKit", networkit.graphio.METISGraphReader().read),
    }


def scaling(folder, sizes=(100_000, 1_000_000)):
    titles = (f"{size:,} edges" for size in sizes)
    print_header("File", *titles, "Growth", "Peer at the larger size", "Ratio")
    others = peers()
    for name in WRITERS:
        times = []
        for size in sizes:
            path = str(sample_file(folder, name, size))
            time, graph = best_time(partial(sop.read_graph, path), 2)
            assert graph.n_edges == size
            times.append(time)
        cells = ["", ""]
        if name in others:
            peer, read = others[name]
            with threadpool_limits(1):
                theirs = best_time(partial(read, path), 2)[0]
            cells = [f"{peer}, {seconds(theirs)}", f"{theirs / time:.1f}x"]
        print_row(name, *map(seconds, times), f"{times[1] / times[0]:.1f}", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["csv", "memory", "scaling"])
    parser.add_argument("--edges", type=int, default=20_000_000)
    parser.add_argument("--names", nargs="+", default=["integer", "text"])
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    pa.set_cpu_count(1)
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
            against_pandas(files, arguments.repeats)
        if "memory" in arguments.parts:
            memory(files, arguments.edges)
        if "scaling" in arguments.parts:
            scaling(folder)


if __name__ == "__main__":
    main()
