"""Covers, clusters and maximal cliques, beside networkx and NetworKit on one thread.

Name the tables to print (covers, actors, exact, quality, speed, growth, maximal), or none for all.
"""

import sys
from functools import partial

import networkit as nk
import networkx as nx
import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, kron, kronsum

import sparsesop as sop
from benchmarks.harness import best_time, data_file, peak_bytes, print_header, print_row, seconds
from sparsesop.cliques import best_match_f1, maximal_cliques

FILES = {
    "Political Books": "papers/polbooks.gml",
    "brock200_2": "papers/brock200_2.clq",
    "ca-GrQc": "formats/CA-GrQc.txt.gz",
    "com-DBLP": "large/com-dblp.csv.gz",
    "Enron": "large/email-Enron.txt.gz",
    "wiki-Vote": "large/wiki-Vote.txt.gz",
    "ego-Facebook": "large/facebook_combined.txt.gz",
    "Epinions": "large/soc-Epinions1.txt.gz",
    "Slashdot": "large/soc-Slashdot0902.txt.gz",
    "Krogan": "roads/krogan2006_core.txt",
    "STRING": "roads/4932.protein.physical.links.v12.0.txt.gz",
}
MOST_PERCOLATED = 12_000  # maximal cliques; networkx compares them in pairs
MOST_LFM_NODES = 100_000  # on com-DBLP it had not finished after a minute
once = partial(best_time, repeats=1)


def public(*names):
    """Yield the name and the graph of each file that is at hand."""
    for name in names:
        if path := data_file(FILES[name]):
            yield name, sop.read_graph(path, directed=False)


def with_hub(graph, degree):
    """Join node 0 to `degree` random nodes."""
    edges, n = graph.edge_list(), graph.n_nodes
    spokes = np.random.default_rng(0).choice(np.arange(1, n), degree, replace=False)
    ends = np.append(edges.sources, np.zeros(degree, int)), np.append(edges.targets, spokes)
    return sop.Graph.from_edges(*ends, directed=False)


def in_networkit(graph):
    edges = graph.edge_list()
    copy = nk.Graph(graph.n_nodes, weighted=graph.weighted)
    weights = np.ones(graph.n_edges) if edges.affinities is None else edges.affinities
    for i, j, weight in zip(edges.sources.tolist(), edges.targets.tolist(), weights, strict=True):
        if i != j:
            copy.addEdge(i, j, weight)
    return copy


def covers():
    print_header("Graph", "Edges", "Lower bound", "Fast pass", "Time", "Search", "Cliques")
    limits = dict.fromkeys(list(FILES)[:4], 2) | dict.fromkeys(list(FILES)[4:9], 20)
    for name, graph in public(*limits):
        took, fast = once(partial(sop.clique_cover, graph))
        best = sop.clique_cover(graph, time_limit=limits[name])
        assert best.is_exact(graph)
        search = "none needed" if fast.optimal else f"{limits[name]} s"
        counts = (f"{count:,}" for count in (graph.n_edges, best.lower_bound, len(fast)))
        print_row(name, *counts, seconds(took), search, f"{len(best):,}, largest {best.sizes[0]}")


def actors():
    if path := data_file("large/actor.dat.gz"):
        peak = peak_bytes(
            "import sys, time, sparsesop as sop\n"
            f"graph = sop.CliqueMatrix.from_sets(sop.read_sets({str(path)!r})).to_graph()\n"
            "start = time.perf_counter(); cover = sop.clique_cover(graph)\n"
            "took = time.perf_counter() - start\n"
            "print(graph, cover, f'{took:.1f} s, exact:', cover.is_exact(graph), file=sys.stderr)"
        )
        print(f"Peak memory, with reading and checking: {peak / 1e9:.2f} GB")


def exact():
    print_header("Graph", "Seeds", "Exact", "Columns", "Non-zeros", "Largest", "Longest time")
    for name, graph in public("Political Books", "brock200_2"):
        fit = partial(sop.clique_decomposition, graph, beta=10, exact=True)
        times, found = zip(*(once(partial(fit, seed=seed)) for seed in range(20)), strict=True)
        figures = np.array([(len(z), z.nnz, z.sizes[0]) for z in found])
        ranges = (f"{column.min():,} to {column.max():,}" for column in figures.T)
        print_row(name, 20, sum(z.is_exact(graph) for z in found), *ranges, seconds(max(times)))


def lfm(graph):
    copy = in_networkit(graph)
    took, cover = once(lambda: nk.community.LFM(copy, nk.scd.LFMLocal(copy)).run().getCover())
    return took, [graph.names_at(list(cover.getMembers(s))) for s in cover.getSubsetIds()]


def percolation(graph, known):
    """Return networkx's best score for k from 3 to 6, or None if there are too many cliques."""
    try:
        cliques = list(maximal_cliques(graph, limit=MOST_PERCOLATED))
    except sop.BudgetError:
        return None
    communities = partial(nx.community.k_clique_communities, nx.Graph(), cliques=cliques)
    return max(best_match_f1(communities(k), known) for k in range(3, 7))


def bigclam(graph, known):
    """Fit p = 1 - exp(-F F') by multiplicative updates, told the count; return the best score."""
    n, count = graph.n_nodes, sum(len(members) >= 3 for members in known)
    random, edges = np.random.default_rng(0), graph.adjacency.tocoo()
    F = (graph.adjacency[random.choice(n, count)].T > 0) + 0.05 * random.random((n, count))
    F = F.astype(np.float32)
    for _ in range(150):
        chance = -np.expm1(-1e-4 - np.einsum("ij,ij->i", F[edges.row], F[edges.col]))
        pull = csr_array((1 / chance, (edges.row, edges.col)), shape=(n, n)) @ F
        F = np.maximum(F * np.sqrt(pull / (F.sum(axis=0) - F + 1e-9)), 1e-9)
    return max(
        best_match_f1(sop.CliqueMatrix(least < F, graph.names), known) for least in (0.1, 0.3, 0.5)
    )


def lfr():
    nk.setSeed(0, False)
    maker = nk.generators.LFRGenerator(2000)
    maker.generatePowerlawDegreeSequence(15, 40, -2)
    maker.generatePowerlawCommunitySizeSequence(10, 50, -1)
    maker.setMu(0.4)
    graph = sop.Graph.from_edges(*np.array(list(maker.generate().iterEdges())).T, directed=False)
    groups = maker.getPartition()
    return graph, [list(groups.getMembers(s)) for s in groups.getSubsetIds()]


def networks_with_answers():
    for density in (0.8, 0.6):
        yield f"planted, p = {density}", *sop.datasets.planted(density=density, seed=100)
    varied = sop.datasets.planted(2000, 100, sizes=(5, 40), density=0.5, noise=0.5, seed=100)
    yield "planted, sizes 5 to 40, p = 0.5", *varied
    yield "LFR, mixing 0.4", *lfr()
    cuts = {"Krogan": [0], "STRING": [995, 970, 900, 700, 400]}
    for name, whole in public(*cuts):
        complexes = sop.read_sets(data_file("roads/CYC2008_complexes.txt"))
        for cut in cuts[name]:
            scores = whole.adjacency * (whole.adjacency > max(cut - 1, 0))
            kept = np.flatnonzero(scores.sum(axis=0))
            names = [protein.removeprefix("4932.") for protein in whole.names_at(kept)]
            graph = sop.Graph(scores[kept][:, kept], names=names)
            known = [[x for x in members if x in graph.names] for members in complexes]
            yield f"{name}, score {cut} or more" if cut else name, graph, known


def quality():
    print_header("Network", "Edges", "sparsesop", "Unweighted", "Percolation", "LFM", "BigCLAM")
    for name, graph, known in networks_with_answers():
        plain = sop.Graph(graph.adjacency > 0, names=graph.names)
        scores = (
            best_match_f1(sop.clique_decomposition(graph), known),
            best_match_f1(sop.clique_decomposition(plain), known),
            percolation(plain, known),
            max(best_match_f1(lfm(version)[1], known) for version in (graph, plain)),
            bigclam(plain, known),
        )
        cells = ("too many cliques" if score is None else f"{score:.3f}" for score in scores)
        print_row(name, f"{graph.n_edges:,}", *cells)
    for density in (0.8, 0.6):
        drawn = (sop.datasets.planted(density=density, seed=seed) for seed in range(200, 220))
        f1 = [best_match_f1(sop.clique_decomposition(graph), known) for graph, known in drawn]
        print(f"20 planted graphs, p = {density}: least {min(f1):.3f}, mean {np.mean(f1):.3f}")


def speed():
    print_header("Graph", "Edges", "Largest degree", "Learned link", "beta=10", "LFM")
    made = {
        "social, with a hub": with_hub(sop.datasets.social(40_000), 10_000),
        "planted, with a hub": with_hub(sop.datasets.planted(26_000)[0], 10_000),
    }
    for name, graph in [*made.items(), *public("Krogan", "Enron", "com-DBLP")]:
        runs = (once(partial(sop.clique_decomposition, graph, beta=beta)) for beta in (None, 10))
        cells = (seconds(took) + ", not converged" * (not z.converged) for took, z in runs)
        sizes = f"{graph.n_edges:,}", f"{np.diff(graph.indptr).max():,}"
        peer = seconds(lfm(graph)[0]) if graph.n_nodes <= MOST_LFM_NODES else "left out"
        print_row(name, *sizes, *cells, peer)


def shapes(m):
    """Yield the name of each shape, and a graph of it with about `m` edges."""
    joined, k = partial(sop.Graph.from_edges, directed=False), np.arange(m)
    yield "star", joined(0 * k, k + 1)
    yield "path", joined(k, k + 1)
    left, right = np.random.default_rng(0).integers(m // 20, size=(2, m))
    yield "random bipartite", joined(left, m + right)
    side = round(m**0.5)
    yield "complete bipartite", joined(k // side, m + k % side)
    side = round((m / 3) ** (1 / 3))
    line = diags_array([1.0, 1.0], offsets=[-1, 1], shape=(side, side))
    yield "3-D mesh", sop.Graph(kronsum(kronsum(line, line), line))
    yield "components of 5", sop.Graph(kron(eye_array(m // 10), 1 - np.eye(5)))
    yield "complete", sop.Graph(1 - np.eye(round((2 * m) ** 0.5)))
    yield "social, with a hub", with_hub(sop.datasets.social(m // 8, seed=1), m // 30)
    planted = sop.datasets.planted(m // 12, seed=1)[0]
    yield (
        "planted, text names",
        sop.Graph(planted.adjacency, names=[f"n{i}" for i in planted.names]),
    )


def growth():
    print_header("Shape", "Edges", "Cover", "Learned link", "beta=10")
    fit = partial(sop.clique_decomposition, restarts=1)
    for (name, small), (_, large) in zip(shapes(30_000), shapes(300_000), strict=True):
        cells = []
        for find in (sop.clique_cover, fit, partial(fit, beta=10)):
            before, after = (best_time(partial(find, graph), 2)[0] for graph in (small, large))
            tenfold = 10 * (after / large.n_edges) / (before / small.n_edges)
            cells.append(f"{seconds(after)}, {tenfold:.0f}x")
        print_row(name, f"{large.n_edges:,}", *cells)


def maximal():
    print_header("Graph", "Maximal cliques", "sparsesop", "NetworKit", "Ratio", "networkx")
    made = {
        "square mesh": sop.datasets.lattice(400),
        "road": sop.datasets.road(200_000),
        "planted": sop.datasets.planted(25_000)[0],
        "social": sop.datasets.social(40_000),
        "star": next(shapes(300_000))[1],
    }
    files = public("Political Books", "Krogan", "brock200_2", "Enron", "wiki-Vote", "com-DBLP")
    for name, graph in [*files, *made.items()]:
        copy, other = in_networkit(graph), nx.Graph(graph.adjacency)
        ours, found = best_time(partial(maximal_cliques, graph))
        theirs, listed = best_time(lambda g=copy: nk.clique.MaximalCliques(g).run())
        slow, count = once(lambda g=other: sum(1 for _ in nx.find_cliques(g)))
        assert len(found) == len(listed.getCliques()) == count
        ratio = f"{theirs / ours:.1f}x"
        print_row(name, f"{count:,}", seconds(ours), seconds(theirs), ratio, seconds(slow))


def main():
    nk.setNumberOfThreads(1)
    nk.setSeed(0, False)
    parts = covers, actors, exact, quality, speed, growth, maximal
    tables = {table.__name__: table for table in parts}
    small = sop.datasets.planted(100)[0]  # compile every kernel before the clock starts
    sop.clique_cover(small)
    sop.clique_decomposition(small)
    sop.clique_decomposition(small, beta=10, exact=True)
    for name in sys.argv[1:] or tables:
        tables[name]()


if __name__ == "__main__":
    main()
