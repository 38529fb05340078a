"""Accuracy of the default classifier beside scikit-network's, and the time of a fit.

python -m benchmarks.labelling [accuracy] [speed] [shares] [paper]
"""

import sys
from functools import partial
from statistics import fmean

import numpy as np
from scipy.sparse import csr_matrix, diags_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import cg
from sknetwork.classification import DiffusionClassifier

import sparsesop as sop
from benchmarks.harness import best_time, data_file, print_header, print_row, seconds
from experiments import labelled_sets

RATES = (0.1, 0.5)
CLASSES = 10


def peer_labels(graph, positions, labels):
    """Return scikit-network's label for every node."""
    known = np.full(graph.n_nodes, -1)
    known[positions] = labels
    return DiffusionClassifier().fit_predict(csr_matrix(graph.adjacency, copy=True), known)


def compare(data, rate, runs):
    """Return our accuracy in each run, and the peer's with or without direction, as suits it."""
    graph, nodes, labels = data
    positions, forms = graph.indices_of(nodes), {graph, graph.to_undirected()}
    ours, theirs = [], {form: [] for form in forms}
    for run in range(runs):
        train, test = data.split(rate, run)
        classifier = sop.NodeClassifier(graph).fit(nodes[train], labels[train])
        ours.append(classifier.score(nodes[test], labels[test]))
        for form in forms:
            found = peer_labels(form, positions[train], labels[train])
            theirs[form].append(np.mean(found[positions[test]] == labels[test]))
    return 100 * np.array(ours), 100 * np.array(max(theirs.values(), key=fmean))


def accuracy():
    """Print the accuracy on each labelled set."""
    titles = [(f"{rate:.0%}: default", "scikit-network", "lead") for rate in RATES]
    print_header("Set", "Splits", *titles[0], *titles[1])
    leads = []
    for name in [*labelled_sets.FILES, *labelled_sets.DERIVED, *labelled_sets.MADE]:
        data = labelled_sets.load(name)
        runs = 50 if data.graph.n_nodes < 500 else 10 if data.graph.n_nodes < 5000 else 3
        cells = []
        for rate in RATES:
            ours, theirs = compare(data, rate, runs)
            lead, error = (ours - theirs).mean(), (ours - theirs).std(ddof=1) / np.sqrt(runs)
            cells += [f"{ours.mean():.1f}", f"{theirs.mean():.1f}", f"{lead:+.1f} ± {error:.1f}"]
            leads += [lead] * (name in labelled_sets.FILES)
        print_row(name, runs, *cells)
    print(f"\nLead on the public sets: mean {fmean(leads):+.2f}, least {min(leads):+.2f}")


def problem(n, labelled):
    """Return a social graph, some nodes, and for each the nearest of ten random nodes."""
    graph, rng = sop.datasets.social(n), np.random.default_rng(0)
    closeness = sop.SumOverPaths(graph, 0.15).z_columns(rng.choice(n, CLASSES, replace=False))
    nodes = rng.choice(n, labelled, replace=False)
    return graph, nodes, (closeness / np.median(closeness, axis=0))[nodes].argmax(axis=1)


def scipy_solver(graph, rtol):
    """Return the degrees, W at theta 1, and x -> Z x by Jacobi-preconditioned CG on D - S."""
    degree = graph.adjacency.sum(axis=1)
    flow = np.exp(-1) * graph.adjacency
    system, jacobi = diags_array(degree).tocsr() - flow, diags_array(1 / degree)

    def solve(x):
        columns = [cg(system, degree * b, rtol=rtol, M=jacobi)[0] for b in x.T]
        return np.column_stack(columns)

    return degree, jacobi @ flow, solve


def scipy_shares(graph, nodes, labels, rtol):
    """Return the scores of rule="share"."""
    degree, walk, solve = scipy_solver(graph, rtol)
    y = np.zeros((graph.n_nodes, CLASSES))
    y[nodes, labels] = degree[nodes] ** -0.75
    mass = solve(walk @ y)
    shares = mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-300)
    return shares - shares.mean(axis=0)


def scipy_sums(graph, nodes, labels, variance, rtol):
    """Return the covariance with each class's standardised labels, given their variances."""
    degree, walk, solve = scipy_solver(graph, rtol)
    d = degree[:, None]
    r, u = solve(np.column_stack([np.ones(len(d)), 1 / degree])).T[:, :, None]
    s = d * u - 1
    b = r * s / s.sum()
    y = np.zeros((graph.n_nodes, CLASSES))
    y[nodes, labels] = variance**-0.5
    paths = s * solve(walk @ (r * y)) + r * d * solve(walk @ (s * y / d))
    return b * y + paths / s.sum() - b * (b.T @ y)


def loosest(scores_at, error_of, allowed):
    """Return SciPy's time at the loosest stopping rule whose error is within what is allowed."""
    for rtol in 10.0 ** -np.arange(3, 12):
        time, scores = best_time(partial(scores_at, rtol), 1)
        if error_of(scores) <= allowed:
            return min(time, best_time(partial(scores_at, rtol), 1)[0]), rtol
    raise AssertionError("SciPy did not reach the same scores")


def fitter(graph, nodes, labels, **settings):
    """Return a function that fits a new classifier."""
    return lambda: sop.NodeClassifier(graph, **settings).fit(nodes, labels)


def warm_up():
    """Load the compiled kernels."""
    for settings in ({}, {"theta": 1.0}, {"theta": 1.0, "rule": "sum"}):
        fitter(*problem(5000, 500), **settings)()


def timed_problems():
    """Yield a name, a graph, a tenth of its nodes, and their classes."""
    for name in ("texas", "cora", "pubmed", "facebook"):
        if data_file(labelled_sets.FILES[name][0]):
            data = labelled_sets.load(name)
            train = data.split(0.1, 0)[0]
            yield name, data.graph, data.nodes[train], data.labels[train]
    road, rng = sop.datasets.road(200_000), np.random.default_rng(0)
    nodes, towns = (rng.choice(road.n_nodes, size, replace=False) for size in (20_000, 200))
    nearest = dijkstra(road.costs, indices=towns, min_only=True, return_predecessors=True)[2]
    yield "road", road, nodes, nearest[nodes] % CLASSES
    for n in (10_000, 100_000, 1_000_000):
        yield "social", *problem(n, n // 10)


def speed():
    """Print the time of the default and of a fixed fit on one thread, beside scikit-network's."""
    warm_up()
    titles = "scikit-network", "default", "Ratio", "theta=1", "Ratio"
    print_header("Graph", "Nodes", "Classes", *titles)
    for name, graph, nodes, labels in timed_problems():
        repeats = 10 if graph.n_nodes < 100_000 else 3 if graph.n_nodes < 1_000_000 else 2
        peer = best_time(partial(peer_labels, graph, graph.indices_of(nodes), labels), repeats)[0]
        cells = [f"{graph.n_nodes:,}", len(set(labels)), seconds(peer)]
        for theta in (None, 1.0):
            time = best_time(fitter(graph, nodes, labels, theta=theta), repeats)[0]
            cells += [seconds(time), f"{peer / time:.1f}"]
        print_row(name, *cells)


def share_speed(n=1_000_000):
    """Print the time of a fixed fit, beside the same scores from SciPy."""
    warm_up()
    graph, nodes, labels = problem(n, n // 10)
    others = np.setdiff1d(np.arange(n), nodes)
    time, fitted = best_time(fitter(graph, nodes, labels, theta=1.0), 2)
    ours = fitted.class_scores(others)
    scores_at = partial(scipy_shares, graph, nodes, labels)
    report(nodes, time, *loosest(scores_at, lambda x: abs(x[others] - ours).max(), 1e-3))


def report(nodes, time, peer_time, rtol):
    """Print a fit's time beside SciPy's."""
    print_header("Labels", "sparsesop", "SciPy", "Its rtol", "Ratio")
    times = seconds(time), seconds(peer_time)
    print_row(f"{len(nodes):,}", *times, f"{rtol:.0e}", f"{peer_time / time:.1f}")


def paper_speed(n=1_000_000):
    """Print the time of the paper's rule. SciPy is given the labelled nodes' variances."""
    warm_up()
    graph, nodes, labels = problem(n, 1000)
    time, fitted = best_time(fitter(graph, nodes, labels, theta=1.0, rule="sum"), 2)
    model = sop.SumOverPaths(graph, 1.0)
    variance, ours = model.variance(nodes), fitted.class_scores(nodes)
    peer_time, rtol = loosest(
        lambda rtol: scipy_sums(graph, nodes, labels, variance, rtol),
        lambda scores: abs(scores[nodes] / np.sqrt(variance)[:, None] - ours).max(),
        1e-6,
    )
    report(nodes, time, peer_time, rtol)


def main():
    """Run the parts that the command line names, or all."""
    parts = {"accuracy": accuracy, "speed": speed, "shares": share_speed, "paper": paper_speed}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
