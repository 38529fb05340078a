"""From a file to a finished Graph: against pandas, at the memory's peak, and as files grow.

    python -m benchmarks.reading [csv] [odd] [memory] [scaling] [--folder PATH]

Generated files are kept in --folder, if one is given, and are not written again.
"""

import argparse
import io
import os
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
from sparsesop.io.results import compressed_write

NAMES = {
    "text": lambda i: f"user_{i * 2654435761 % 2**32:x}",
    "accented": lambda i: f"Zoë Núñez {i * 2654435761 % 2**32:x}",
    "18-digit": lambda i: 10**17 + i * 0x9E3779B97F4A7C15 % (9 * 10**17),
}
ODD_FILES = {  # the arguments of `edge_file`
    "1 million edges": (1_000_000, "integer", False),
    "1 million edges, weights": (1_000_000, "integer", True),
    "gzip": (5_000_000, "integer", True, ".gz"),
    "18-digit ids": (5_000_000, "18-digit", True),
    "full-precision weights": (5_000_000, "integer", True, "", None),
    "accented names": (5_000_000, "accented", True),
}


def edge_file(folder, n_edges, names, weighted, suffix="", decimals=3):
    """Return a CSV of a social graph's edges, each listed once, in random order."""
    path = folder / f"{n_edges}-{names}-{decimals if weighted else 'plain'}.csv{suffix}"
    if not path.exists():
        edges = sop.datasets.social(n_edges // 8, mean_degree=19).edge_list()
        rng = np.random.default_rng(0)
        rows = rng.choice(len(edges.sources), n_edges, replace=False)
        ends = rng.permuted([edges.sources[rows], edges.targets[rows]], axis=0)
        if names in NAMES:
            spelled = pa.array(map(NAMES[names], range(len(edges.names))))
            ends = [spelled.take(end) for end in ends]
        columns = dict(zip(("source", "target"), ends, strict=True))
        if weighted:
            values = 0.001 + rng.lognormal(size=n_edges)
            columns["weight"] = values if decimals is None else values.round(decimals)
        with compressed_write(path) as file:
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
    """Return other libraries' readers, each with the step to CSR if it stops short of that."""
    import igraph
    import networkit

    networkit.setNumberOfThreads(1)
    # threadpoolctl can limit SciPy's reader only once that has been loaded, by a first use.
    scipy.io.mmread(io.BytesIO(WRITERS["matrix.mtx"](2, [(2, 1, 1.0)])))
    of_igraph = partial(igraph.Graph.get_adjacency_sparse, attribute="weight")
    read_metis = networkit.graphio.METISGraphReader().read
    return {
        "table.parquet": (
            "pandas",
            lambda path: both_ways(with_pandas(path, pd.read_parquet)),
            None,
        ),
        "matrix.mtx": ("SciPy", lambda path: scipy.io.mmread(path).tocsr(), None),
        "sorted.mtx": ("SciPy", lambda path: scipy.io.mmread(path).tocsr(), None),
        "graph.gml": ("igraph", igraph.Graph.Read_GML, of_igraph),
        "graph.graphml": ("igraph", igraph.Graph.Read_GraphML, of_igraph),
        "pajek.net": ("igraph", igraph.Graph.Read_Pajek, of_igraph),
        "metis.graph": ("NetworKit", read_metis, networkit.algebraic.adjacencyMatrix),
    }


def scaling(folder, names, sizes, repeats, to_csr):
    titles = (f"{size:,} edges" for size in sizes)
    print_header("File", *titles, "Growth", "Peer at the last size", "Ratio", "Peer, on to CSR")
    others = peers()
    for name in names:
        times = []
        for size in sizes:
            path = str(sample_file(folder, name, size))
            time, graph = best_time(partial(sop.read_graph, path), max(3, repeats))
            assert graph.n_edges == size
            times.append(time)
        cells = ["", "", ""]
        if name in others:
            peer, read, convert = others[name]
            with threadpool_limits(1):
                theirs, result = best_time(partial(read, path), repeats)
                cells = [f"{peer}, {seconds(theirs)}", f"{theirs / time:.1f}x", ""]
                if convert and to_csr:
                    more, result = best_time(partial(convert, result), 1)
                    cells[2] = seconds(theirs + more)
            assert (convert and not to_csr) or result.nnz == len(graph.indices)
            del result
        print_row(name, *map(seconds, times), f"{times[-1] / times[0]:.1f}", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["csv", "odd", "memory", "scaling"])
    parser.add_argument("--edges", type=int, default=20_000_000, help="for csv and memory")
    parser.add_argument("--names", nargs="+", default=["integer", "text"], help="likewise")
    parser.add_argument("--sizes", type=int, nargs=2, default=[10**5, 10**6], help="for scaling")
    parser.add_argument("--files", nargs="+", default=WRITERS, choices=WRITERS, help="likewise")
    parser.add_argument("--no-csr", action="store_true", help="stop at the peers' own graphs")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    pa.set_cpu_count(1)
    if hasattr(os, "sched_setaffinity"):  # Arrow would still read and decompress on another core
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        folder, repeats = arguments.folder or Path(scratch), arguments.repeats
        files = {
            f"{names} names{', weights' * weighted}": edge_file(
                folder, arguments.edges, names, weighted
            )
            for names, weighted in product(arguments.names, (False, True))
            if {"csv", "memory"} & set(arguments.parts)
        }
        if "csv" in arguments.parts:
            against_pandas(files, repeats)
        if "odd" in arguments.parts:
            against_pandas(
                {title: edge_file(folder, *how) for title, how in ODD_FILES.items()}, repeats
            )
        if "memory" in arguments.parts:
            memory(files, arguments.edges)
        if "scaling" in arguments.parts:
            scaling(folder, arguments.files, arguments.sizes, repeats, not arguments.no_csr)


if __name__ == "__main__":
    main()
