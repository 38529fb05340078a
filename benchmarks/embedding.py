"""How well embeddings keep classes together, and how long they take.

python -m benchmarks.embedding [accuracy] [speed] [scaling] [figures]
"""

import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.manifold import spectral_embedding
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sknetwork.embedding import Spectral

import sparsesop as sop
from benchmarks.harness import best_time, data_file, print_header, print_row, seconds
from experiments import labelled_sets

DIMENSIONS = (2, 16)


def neighbour_accuracy(coordinates, data):
    """Return the cross-validated accuracy of a vote among the ten nearest nodes, in percent."""
    points = coordinates[data.graph.indices_of(data.nodes)]
    repeats = 5 if len(points) < 2000 else 1
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    return 100 * cross_val_score(KNeighborsClassifier(10), points, data.labels, cv=folds).mean()


def spectral(graph, dimensions):
    """Return scikit-learn's embedding. Its default solver factorises, which hubs make slow."""
    adjacency = csr_matrix(graph.to_undirected().adjacency, copy=True)
    solver = "lobpcg" if graph.n_nodes > 10_000 else None
    return spectral_embedding(
        adjacency, n_components=dimensions, eigen_solver=solver, random_state=0
    )


def accuracy():
    """Print the accuracy on each labelled set."""
    warnings.simplefilter("ignore")  # of disconnected graphs and of small classes
    print_header("Set", *(t for d in DIMENSIONS for t in (f"{d} dimensions", "spectral")))
    for name in [*labelled_sets.FILES, *labelled_sets.DERIVED, *labelled_sets.MADE[:4]]:
        data = labelled_sets.load(name)
        model = sop.SumOverPaths(data.graph)
        found = [x for d in DIMENSIONS for x in (sop.embed(model, d), spectral(data.graph, d))]
        print_row(name, *(f"{neighbour_accuracy(x, data):.1f}" for x in found))


def fastest_peer(graph, repeats, solvers):
    """Return the time and the name of the fastest spectral embedding in two dimensions."""
    adjacency, times = csr_matrix(graph.to_undirected().adjacency, copy=True), []
    for solver in solvers:
        peer = partial(spectral_embedding, n_components=2, eigen_solver=solver, random_state=0)
        peer = Spectral(2).fit_transform if solver == "scikit-network" else peer
        times.append((best_time(partial(peer, adjacency), repeats)[0], solver))
    return min(times)


def speed():
    """Print the time beside the fastest peer's, and the fewest nodes that an axis sits on."""
    warnings.simplefilter("ignore")
    sop.embed(sop.datasets.social(5000))
    every, path = ("arpack", "lobpcg", "amg", "scikit-network"), data_file("large/com-dblp.csv.gz")
    graphs = {"example": (sop.datasets.example(), every)}
    if path:  # solvers that are left out take several times as long
        graphs["cora"] = labelled_sets.load("cora").graph, every
        graphs["pubmed"] = labelled_sets.load("pubmed").graph, every[1:]
        graphs["com-DBLP"] = sop.read_graph(path), ["lobpcg"]
    graphs["road"] = sop.datasets.road(200_000), ["amg"]
    titles = "2 dimensions", "Peer", "Peer's time", "Ratio", "16 dimensions", "Least participation"
    print_header("Graph", "Nodes", *titles)
    for name, (graph, solvers) in graphs.items():
        repeats = 3 if graph.n_nodes < 10_000 else 1
        (low, _), (high, x) = (best_time(partial(sop.embed, graph, d), repeats) for d in DIMENSIONS)
        time, peer = fastest_peer(graph, repeats, solvers)
        spread = ((x**2).sum(axis=0) ** 2 / (x**4).sum(axis=0)).min()
        cells = seconds(low), peer, seconds(time), f"{time / low:.2f}", seconds(high)
        print_row(name, f"{graph.n_nodes:,}", *cells, f"{spread:,.0f}")


def scaling():
    """Print how the time of two dimensions grows with ten times the edges."""
    sop.embed(sop.datasets.social(5000))
    print_header("Nodes", "Edges", "Time")
    for graph in map(sop.datasets.social, (20_000, 200_000)):
        time, _ = best_time(lambda graph=graph: sop.embed(graph), 1)
        print_row(f"{graph.n_nodes:,}", f"{graph.n_edges:,}", seconds(time))


def figures(n=100_000):
    """Print the time to compute, draw and save each figure of a road network as a PNG."""
    graph, plot = sop.datasets.road(n), sop.plot
    model, cliques = sop.SumOverPaths(graph), sop.clique_cover(graph)
    places = np.column_stack(np.divmod(np.arange(n), np.ceil(np.sqrt(n))))
    drawings = {
        "similarity": lambda: plot.similarity(model, n // 2, places),
        "betweenness": lambda: plot.betweenness(model, places),
        "arc_flow": lambda: plot.arc_flow(model, places),
        "embedding": lambda: plot.embedding(places, np.arange(n) // 9000),
        "incidence": lambda: plot.incidence(graph),
        "clique_overview": lambda: plot.clique_overview(graph, cliques),
        "covariance": lambda: plot.covariance(cliques.matrix @ cliques.matrix.T),
    }
    print_header("Figure", "Time")
    with TemporaryDirectory() as folder:
        for name, draw in drawings.items():
            time, _ = best_time(lambda draw=draw: plot.save(draw(), Path(folder, "a.png")), 2)
            print_row(name, seconds(time))


def main():
    """Run the parts that the command line names, or all."""
    parts = {"accuracy": accuracy, "speed": speed, "scaling": scaling, "figures": figures}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
