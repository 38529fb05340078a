"""Covariances with a graph's zeros, and diffusion kernels, beside dense and SciPy methods.

Run ``python -m benchmarks.covariance [PART ...]`` with parts from PARTS; by default, all.
"""

import sys
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array, diags_array, triu
from scipy.sparse.linalg import expm_multiply, norm
from sklearn.covariance import ledoit_wolf
from sklearn.model_selection import KFold

import sparsesop as sop
from benchmarks.harness import best_time, data_file, peak_bytes, print_header, print_row, seconds
from sparsesop.cliques.covariance import CliqueCovariance, random_covariance
from sparsesop.cliques.diffusion import DiffusionKernel
from sparsesop.datasets import lattice, road, social
from sparsesop.memory import format_bytes
from tests.cliques.covariance.dense import conditional_fitting, log_likelihood

MESH_FIT = """
import sparsesop as sop
from sparsesop.cliques.covariance import random_covariance
graph = sop.datasets.lattice({rows}, {columns})
sop.CliqueCovariance(graph).fit(random_covariance(graph).sample(400))
"""


def dense():
    """Plain maximum likelihood; both methods stop at a gain of 1e-10 per variable."""
    graphs = {
        "square mesh": lattice(20, 25),
        "triangular mesh": sop.Graph(nx.triangular_lattice_graph(19, 48)),
        "road": road(500),
        "small world": sop.Graph(nx.watts_strogatz_graph(500, 6, 0.1, seed=0)),
        "social, degree 6": social(500, mean_degree=6),
        "social, degree 16": social(500),
    }
    print_header("Graph", "Nodes", "Fit", "Conditional fitting", "Ratio", "Likelihood lost")
    for name, graph in graphs.items():
        scatter = np.cov(random_covariance(graph).sample(1000).T, bias=True)
        model = CliqueCovariance(graph, shrinkage=0)
        ours, _ = best_time(partial(model.fit_covariance, scatter, 1000))
        peer = partial(conditional_fitting, graph.adjacency.toarray(), scatter, model.tol)
        theirs, best = best_time(peer, 1)
        lost = log_likelihood(model.covariance_.toarray(), scatter) / log_likelihood(best, scatter)
        times = seconds(ours), seconds(theirs), f"{theirs / ours:.1f}x"
        print_row(name, graph.n_nodes, *times, f"{lost - 1:.0e}")


def mesh(shapes=((100, 100),)):
    """Defaults on 400 samples. Errors are Frobenius norms, relative to the true covariance's."""
    print_header("Variables", "Sampling", "Fit", "Steps", "Peak memory", "Error", "Masked sample")
    for rows, columns in shapes:
        graph = lattice(rows, columns)
        truth = random_covariance(graph)
        drawing, samples = best_time(partial(truth.sample, 400), 1)
        fitting, model = best_time(partial(CliqueCovariance(graph).fit, samples), 1)
        masked = truth.covariance.tocoo()
        samples -= samples.mean(axis=0)
        masked.data = sum(row[masked.row] * row[masked.col] for row in samples) / len(samples)
        errors = [
            f"{norm(estimate - truth.covariance) / norm(truth.covariance):.4f}"
            for estimate in (model.covariance_, masked)
        ]
        peak = format_bytes(peak_bytes(MESH_FIT.format(rows=rows, columns=columns)))
        print_row(
            f"{graph.n_nodes:,}", seconds(drawing), seconds(fitting), model.n_iter_, peak, *errors
        )


def spellman():
    """Held-out log-likelihood per gene and time point, over five folds."""
    path = data_file("expression/Spellman.csv.gz")
    if path is None:
        print("\nSpellman is skipped: set SPARSESOP_DATA.")
        return
    levels = pd.read_csv(path, index_col="time").to_numpy()
    times = np.arange(len(levels))
    splits = {
        "every fifth time": [(times[times % 5 != k], times[k::5]) for k in range(5)],
        "runs of times": list(KFold(5).split(levels)),
    }
    methods = {
        "Cliques, k = 1": partial(_clique_scores, k=1),
        "Cliques, k = 5": partial(_clique_scores, k=5),
        "Ledoit-Wolf": _ledoit_wolf_scores,
        "Ledoit-Wolf, standardised": partial(_standardised, _ledoit_wolf_scores),
        "Diagonal": partial(_standardised, _independent_scores),
    }
    print_header("Held out", *methods)
    for name, folds in splits.items():
        totals = [
            sum(method(levels[train], levels[test]).sum() for train, test in folds)
            for method in methods.values()
        ]
        print_row(name, *(f"{total / levels.size:.3f}" for total in totals))


def diffusion():
    """16 rows of exp(-L) at unit weights, set-up included, and weights learned at the defaults."""
    graphs = {"mesh": lattice(316), "road": road(100_000), "social": social(10_000)}
    titles = "Graph", "Nodes", "Cliques", "16 rows", "expm_multiply", "Ratio", "Difference"
    print_header(*titles, "Learning", "distance_error")
    for name, graph in graphs.items():
        cliques = sop.clique_cover(graph)
        ours, rows = best_time(partial(_kernel_rows, cliques))
        theirs, expected = best_time(partial(_scipy_rows, cliques), 1)
        learning, kernel = best_time(partial(DiffusionKernel.maximum_entropy, cliques), 1)
        print_row(
            *(name, f"{graph.n_nodes:,}", f"{len(cliques):,}", seconds(ours), seconds(theirs)),
            *(f"{theirs / ours:.1f}x", f"{np.abs(rows - expected).max():.0e}"),
            *(seconds(learning), f"{kernel.distance_error:.3f}"),
        )


def _kernel_rows(cliques):
    return DiffusionKernel(cliques, normalize=False).rows(cliques.names[:16])


def _scipy_rows(cliques):
    z, sizes = cliques.matrix.astype(float), cliques.sizes
    pairs = triu(z @ diags_array(2 / np.maximum(sizes * (sizes - 1), 1)) @ z.T, 1)
    weights = csr_array(pairs + pairs.T)
    return expm_multiply(weights - diags_array(weights.sum(axis=1)), np.eye(z.shape[0], 16)).T


def _clique_scores(train, test, k):
    """Join each gene to the k that correlate most with it, in either sign, in training."""
    strengths = np.abs(np.corrcoef(train.T))
    np.fill_diagonal(strengths, 0)
    partners = np.argpartition(strengths, -k, axis=1)[:, -k:]
    genes = np.repeat(np.arange(len(partners)), k)
    graph = sop.Graph.from_edges(genes, partners.ravel(), directed=False)
    return CliqueCovariance(graph).fit(train).score_samples(test)


def _ledoit_wolf_scores(train, test):
    root = np.linalg.cholesky(ledoit_wolf(train)[0])
    whitened = solve_triangular(root, (test - train.mean(axis=0)).T, lower=True).T
    return _independent_scores(train, whitened) - np.log(root.diagonal()).sum()


def _independent_scores(train, test):
    return -(test**2 + np.log(2 * np.pi)).sum(axis=1) / 2


def _standardised(method, train, test):
    mean, scale = train.mean(axis=0), train.std(axis=0)
    return method((train - mean) / scale, (test - mean) / scale) - np.log(scale).sum()


PARTS = {
    "dense": dense,
    "mesh": mesh,
    "large": partial(mesh, [(250, 400)]),
    "spellman": spellman,
    "diffusion": diffusion,
}


def main():
    small = lattice(40)  # compile before timing
    CliqueCovariance(small).fit(random_covariance(small).sample(20))
    DiffusionKernel.maximum_entropy(small).rows([0, 1])
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()


if __name__ == "__main__":
    main()
