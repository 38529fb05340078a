"""Redraw the pictures in this folder, from generated and bundled graphs.

python docs/pictures/draw.py
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.sparse import coo_array
from scipy.spatial import Delaunay

import sparsesop as sop
from sparsesop import plot
from sparsesop.plot.canvas import new_figure


def towns(n=5000):
    """Return roads between random places that crowd into a few towns, and the places."""
    rng = np.random.default_rng(3)
    centres = rng.uniform(0.15, 0.85, (7, 2))[rng.integers(0, 7, n // 2)]
    places = np.vstack([rng.normal(centres, 0.045), rng.random((n - n // 2, 2))])
    corners = Delaunay(places).simplices
    tails, heads = corners.ravel(), np.roll(corners, 1, axis=1).ravel()
    lengths = np.hypot(*(places[tails] - places[heads]).T)
    kept = (tails < heads) & (lengths < 0.05)
    roads = coo_array((lengths[kept], (tails[kept], heads[kept])), shape=(n, n))
    return sop.Graph(costs=roads, directed=False), places


def communities(n=4000):
    """Return a graph in which most edges stay inside one of eight classes, and the classes."""
    rng = np.random.default_rng(0)
    labels = rng.choice(8, n, p=np.arange(4, 12) / 60)
    tails, heads = rng.integers(0, n, (2, 40 * n))
    kept = (tails != heads) & ((labels[tails] == labels[heads]) | (rng.random(len(tails)) < 0.035))
    return sop.Graph.from_edges(tails[kept], heads[kept], directed=False, names=range(n)), labels


def save(axes, name):
    """Write a PNG with a palette, which is a third of the size."""
    path = Path(__file__).with_name(f"{name}.png")
    plot.save(axes, path, dpi=100)
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path)


def main():
    """Draw every picture."""
    foods = sop.datasets.example()
    frame = {"left": 0.01, "right": 0.91, "bottom": 0.01, "top": 0.93, "wspace": 0.06}
    axes = Figure((14, 5)).subplots(1, 2, width_ratios=[1.2, 1], gridspec_kw=frame)
    model = sop.SumOverPaths(foods, 1)
    plot.similarity(model, "onion", k=20, ax=axes[0])
    classifier = sop.NodeClassifier(foods).fit(labelled := sop.datasets.example_labels())
    plot.node_classes(foods, classifier.predict(), ax=axes[1])
    axes[1].set_title(f"Cuisines, from {len(labelled)} labelled foods")
    save(axes, "similarity")

    roads, places = towns()
    model, axes = sop.SumOverPaths(roads, 10), new_figure(11, 4.6).subplots(1, 2)
    plot.arc_flow(model, places, ax=axes[0])
    middle = int(np.hypot(*(places - 0.5).T).argmin())
    plot.similarity(model, middle, places, k=0, zoom=True, ax=axes[1])
    axes[1].set_title("Correlation with one junction")
    save(axes, "roads")

    graph, labels = communities()
    save(plot.embedding(sop.embed(graph), labels, ax=new_figure(6, 4.6).add_subplot()), "embedding")

    cliques, axes = sop.clique_cover(foods), new_figure(11, 6.4).subplots(2, 3).ravel()
    plot.clique_overview(foods, cliques, ax=axes[[0, 2, 4]])
    plot.incidence(foods, ax=axes[1])
    plot.covariance(sop.random_covariance(cliques).covariance, ax=axes[3])
    axes[5].set_axis_off()
    save(axes, "cliques")


if __name__ == "__main__":
    main()
