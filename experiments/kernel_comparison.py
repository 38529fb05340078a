"""The sum-over-paths paper's experiment: the accuracy of each kernel against the labelling rate.

    python -m experiments.kernel_comparison [SET ...] [--runs 100] [--out results]

Each run hides labels at random. Each method chooses its parameter by 5-fold cross-validation on
the labels left, and is scored on the hidden ones. Each set gets a table and a figure.
"""

import argparse
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import sparsesop as sop
from benchmarks.harness import print_header, print_row
from experiments import labelled_sets
from sparsesop.learn.affinities import Affinities
from sparsesop.learn.kernels import FAMILIES, candidates
from sparsesop.plot.canvas import new_figure

METHODS = {
    "SoP correlation, sum": ("sop", "sum"),
    "Normalised commute time, sum": ("normalised-commute-time", "sum"),
    "Diffusion map (uncentred), sum": ("uncentred-diffusion-map", "sum"),
    "Diffusion map, sum": ("diffusion-map", "sum"),
    "Regularised Laplacian, sum": ("regularised-laplacian", "sum"),
    "Commute time, sum": ("commute-time", "sum"),
    "NetKit's default": ("netkit", "auto"),
    "SoP correlation, mean": ("sop", "mean"),
    "sparsesop's default": ("sop", "auto"),
}
MOST_DENSE = 1500  # up to this many nodes, all runs share each kernel as a matrix


def dense_kernels(graph, kernel):
    """Return the kernel's matrix at each value that the classifier would try."""
    parameter, identity = FAMILIES[kernel].parameter, np.eye(graph.n_nodes)
    values = candidates(kernel, Affinities(graph), dict.fromkeys(["theta", "alpha", "steps"]))
    settings = [{parameter: value} if parameter else {} for value in values]
    return [sop.learn.graph_kernel(graph, kernel, **given) @ identity for given in settings]


def accuracies(data, kernel, rule, rates, runs):
    """Return one method's accuracy in percent, by rate and run. All methods see the same splits."""
    graph, nodes, labels = data
    if rule != "auto" and graph.n_nodes <= MOST_DENSE:
        kernel = dense_kernels(graph, kernel)
    found = np.empty((len(rates), runs))
    for row, run in np.ndindex(found.shape):
        train, test = data.split(rates[row] / 100, [run, rates[row]])
        classifier = sop.NodeClassifier(graph, kernel, rule=rule, seed=run)
        found[row, run] = classifier.fit(nodes[train], labels[train]).score(
            nodes[test], labels[test]
        )
    return 100 * found


def compare(data, rates, runs, n_jobs):
    """Return each method's mean accuracy and its standard error, by rate."""
    shares = np.array_split(rates, min(3, len(rates)))
    tasks = [(*method, share.tolist()) for method in METHODS.values() for share in shares]
    parts = Parallel(n_jobs)(delayed(accuracies)(data, *task, runs) for task in tasks)
    found = np.concatenate(parts).reshape(len(METHODS), len(rates), runs)
    return found.mean(axis=2), found.std(axis=2, ddof=1) / np.sqrt(runs)


def write(name, rates, means, errors, folder):
    """Print the table, and write it and the figure."""
    print_header(name, *(f"{rate}%" for rate in rates), "Standard error")
    ax = new_figure(8, 4.6).add_subplot()
    for method, mean, error in zip(METHODS, means, errors, strict=True):
        print_row(method, *(f"{value:.1f}" for value in mean), f"≤ {error.max():.1f}")
        ax.errorbar(rates, mean, error, label=method, marker="o", markersize=3, capsize=2)
    ax.set(title=name, xlabel="nodes labelled (%)", ylabel="accuracy on the rest (%)")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=8)
    ax.grid(alpha=0.3)
    sop.plot.save(ax, folder / f"{name}.png", dpi=100)
    columns = {
        "method": np.repeat(list(METHODS), len(rates)),
        "percent_labelled": np.tile(rates, len(METHODS)),
        "accuracy": means.ravel(),
        "standard_error": errors.ravel(),
    }
    sop.io.write_table(columns, folder / f"{name}.csv")


def main(arguments=None):
    """Run the experiment on each set that the command line names."""
    names = [*labelled_sets.FILES, *labelled_sets.DERIVED, *labelled_sets.MADE]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", default=["texas"], help=f"all, or: {', '.join(names)}")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rates", type=int, nargs="+", default=range(10, 100, 10), metavar="PCT")
    parser.add_argument("--directed", action="store_true", help="keep the direction of arcs")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args(arguments)
    chosen = labelled_sets.FILES if options.sets == ["all"] else options.sets
    if unknown := set(chosen) - set(names):
        parser.error(f"there is no set {unknown.pop()!r}; choose from {', '.join(names)}")
    if options.runs < 2 or not all(0 < rate < 100 for rate in options.rates):
        parser.error("give at least 2 runs, and rates from 1 to 99")
    options.out.mkdir(parents=True, exist_ok=True)
    for name in chosen:
        data, rates = labelled_sets.load(name), list(options.rates)
        data = data if options.directed else data._replace(graph=data.graph.to_undirected())
        write(name, rates, *compare(data, rates, options.runs, options.jobs), options.out)


if __name__ == "__main__":
    main()
