"""Barber's Figure 2: the Political Books as an incidence matrix and as a clique matrix."""

import argparse

import numpy as np

import sparsesop as sop


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", help="draw the four panels to this file")
    path = parser.parse_args().plot
    graph = sop.datasets.load("polbooks")
    exact = sop.clique_decomposition(graph, beta=10, exact=True)
    results = {"incidence matrix": sop.CliqueMatrix.from_incidence(graph), "beta 10, exact": exact}
    results |= {f"beta {beta}": sop.clique_decomposition(graph, beta=beta) for beta in (10, 3, 1)}
    results["learned link"] = sop.clique_decomposition(graph)
    print("| | Columns | Non-zeros | Mean size | Edges missed | Non-edges covered |")
    print("| --- " * 6 + "|")
    for name, found in results.items():
        missed, false = (pairs.nnz for pairs in found.differences(graph))
        sizes = f"{len(found)} | {found.nnz} | {found.sizes.mean():.1f}"
        print(f"| {name} | {sizes} | {missed} | {false} |")
    print("The paper's clique matrix has 521 non-zeros.")

    factor = exact.matrix.astype(float)
    factor.data = np.random.default_rng(0).normal(size=exact.nnz)
    covariance = factor @ factor.T
    same = ((covariance != 0) != exact.adjacency()).nnz == 0 and exact.is_exact(graph)
    print(f"A covariance U U' sampled on its pattern has exactly the graph's zeros: {same}.")
    if path:
        from matplotlib.figure import Figure

        axes = Figure(figsize=(11, 9), layout="constrained").subplots(2, 2).ravel()
        sop.plot.adjacency(graph, ax=axes[0])
        sop.plot.incidence(graph, ax=axes[1])
        sop.plot.clique_matrix(exact, ax=axes[2])
        sop.plot.covariance(covariance, ax=axes[3])
        sop.plot.save(axes, path)


if __name__ == "__main__":
    main()
