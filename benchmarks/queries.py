"""Rows of Z and top-10 queries beside SciPy, igraph and NetworKit, on one thread after set-up."""

import sys
import time

import numpy as np

import sparsesop as sop
from benchmarks.harness import best_time, data_file, print_header, print_row, seconds
from benchmarks.peers import SciPyRows, igraph_seconds, networkit_push

REAL = {
    "com-DBLP": "com-dblp.csv.gz",
    "CAIDA": "tech-RL-caida.edges.gz",
    "Slashdot": "soc-Slashdot0902.txt.gz",
}


def generated(n):
    yield f"social, {n:,}", sop.datasets.social(n, seed=1)
    yield f"directed social, {n:,}", sop.datasets.social(n, directed=True, seed=1)
    yield f"road, {n:,}", sop.datasets.road(n, seed=1)


def weighted(n):
    edges = sop.datasets.social(n, seed=2).edge_list()
    values = np.random.default_rng(0).lognormal(size=len(edges.sources))
    graph = sop.Graph.from_edges(edges.sources, edges.targets, values, directed=False)
    yield f"social with log-normal weights, {n:,}", graph


def real():
    for name, file in REAL.items():
        if path := data_file(f"large/{file}"):
            yield name, sop.read_graph(path)


def sample(graph, count):
    """Return random positions of nodes that have an arc."""
    return np.random.default_rng(0).choice(np.flatnonzero(np.diff(graph.indptr)), count)


def rows():
    print_header(
        "64 rows of Z",
        "theta",
        "First call",
        "Per row",
        "SciPy",
        "Ratio",
        "Solver",
        "One row alone",
    )
    for name, graph in (*generated(300_000), *real()):
        positions = sample(graph, 64)
        nodes = graph.names_at(positions)
        for theta in (1.0, 0.15):
            first, model = best_time(lambda: _with_rows(graph, theta, nodes), 1)
            each = best_time(lambda: model.z_rows(nodes).shape, 2)[0] / 64
            solver = model.choice.solver
            peer = SciPyRows(graph, theta).mean_seconds(model, positions[:4], 1e-6)
            alone = best_time(lambda: [model.z_rows([node]).shape for node in nodes[:4]], 2)[0] / 4
            times, last = (
                map(seconds, (first, each, peer)),
                f"{seconds(alone)} ({peer / alone:.1f}x)",
            )
            print_row(name, theta, *times, f"{peer / each:.1f}x", solver, last)


def _with_rows(graph, theta, nodes):
    model = sop.SumOverPaths(graph, theta)
    model.z_rows(nodes)
    return model


def query_times(query, nodes):
    times = []
    for node in nodes:
        start = time.perf_counter()
        query(node)
        times.append(time.perf_counter() - start)
    return times


def top_ten():
    print_header(
        "Top 10, theta 1", "tol", "Set-up", "Median", "Mean", "SciPy solve", "Ratio", "Largest hub"
    )
    for name, graph in (*generated(1_000_000), *weighted(300_000), *real()):
        positions, peer = sample(graph, 101), SciPyRows(graph, 1.0)
        hub = graph.names_at([np.diff(graph.indptr).argmax()])[0]
        setup, prepared = best_time(lambda: sop.SumOverPaths(graph, 1.0).prepare(), 1)
        for tol in (1e-6, 1e-3):
            model = prepared.with_options(tol=tol)
            times = query_times(model.most_similar, graph.names_at(positions))
            median, hub_time = np.median(times), best_time(lambda: model.most_similar(hub), 2)[0]
            solve = peer.mean_seconds(prepared, positions[:3], tol)
            cells = map(seconds, (setup, median, np.mean(times), solve))
            hub_cell = f"{seconds(hub_time)} ({hub_time / solve:.2f} solves)"
            print_row(name, f"{tol:g}", *cells, f"{solve / median:,.0f}x", hub_cell)


def pagerank():
    print_header(
        "Uncertified PageRank, 200,000 nodes",
        "igraph",
        "NetworKit, median",
        "Top 10 at tol 1e-3, median",
    )
    for name, graph in generated(200_000):
        if not graph.weighted:
            nodes, model = sample(graph, 101).tolist(), sop.SumOverPaths(graph, tol=1e-3).prepare()
            medians = (
                np.median(query_times(query, nodes))
                for query in (networkit_push(graph, 1.0), model.most_similar)
            )
            print_row(name, *map(seconds, (igraph_seconds(graph, 1.0, nodes[0]), *medians)))


def cores():
    print_header("256 rows of Z", "One core", "Two cores", "Ratio")
    for name, graph in generated(200_000):
        nodes = graph.names_at(sample(graph, 256))
        model = _with_rows(graph, 1.0, nodes)
        one, two = (
            best_time(lambda jobs=jobs: model.with_options(n_jobs=jobs).z_rows(nodes).shape, 4)[0]
            for jobs in (1, 2)
        )
        print_row(name, seconds(one), seconds(two), f"{one / two:.2f}x")


def main(sections=()):
    for _, graph in generated(10_000):  # compiles the kernels
        for solver in ("direct", "iterative"):
            model = sop.SumOverPaths(graph, solver=solver)
            model.z_rows(range(17)), model.most_similar(0), model.correlation([0])
    for section in (rows, top_ten, pagerank, cores):
        if not sections or section.__name__ in sections:
            section()


if __name__ == "__main__":
    main(sys.argv[1:])
