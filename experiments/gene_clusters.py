"""Clusters of yeast genes whose expression moves together through the cell cycle."""

import argparse

import numpy as np
import pandas as pd

import sparsesop as sop

SHOWN = 9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threshold", type=float, default=0.8, help="the correlation of an edge")
    parser.add_argument("--plot", help="draw the largest clusters' profiles to this file")
    options = parser.parse_args()
    levels = pd.read_csv(sop.datasets.fetch("spellman", "samples"), index_col="time")
    levels = (levels - levels.mean()) / levels.std()
    linked = np.corrcoef(levels, rowvar=False) > options.threshold
    np.fill_diagonal(linked, False)
    graph = sop.Graph(linked, names=levels.columns)
    clusters = [genes for genes in sop.clique_decomposition(graph, n_jobs=-1) if len(genes) > 1]
    held = len(set().union(*clusters))
    print(f"{graph}\n{len(clusters)} clusters hold {held:,} genes. The largest:")
    print("genes  mean correlation  peak (minutes)  first members")
    for genes in clusters[:SHOWN]:
        within = levels[genes].corr().to_numpy()[np.triu_indices(len(genes), 1)].mean()
        peak = levels[genes].mean(axis=1).idxmax()
        print(f"{len(genes):5} {within:17.2f} {peak:15}  {', '.join(genes[:4])}")
    if options.plot:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(11, 8), layout="constrained")
        axes = figure.subplots(3, SHOWN // 3, sharex=True, sharey=True).ravel()
        for ax, genes in zip(axes, clusters, strict=False):
            ax.plot(levels[genes], color="tab:blue", alpha=0.15, linewidth=0.7)
            ax.plot(levels[genes].mean(axis=1), color="black")
            ax.set_title(f"{len(genes)} genes")
        figure.supxlabel("minutes")
        figure.supylabel("standardised expression")
        sop.plot.save(axes, options.plot)


if __name__ == "__main__":
    main()
