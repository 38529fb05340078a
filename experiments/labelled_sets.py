"""The public labelled graphs, and random splits of their labels."""

import csv
import gzip
from typing import NamedTuple

import numpy as np

import sparsesop as sop
from benchmarks.harness import data_file

# The graph's file, and the labels' file if that is another.
FILES = {
    "texas": ("papers/mytexas_cocite.mat", None),
    "cornell": ("papers/mycornell_cocite.mat", None),
    "wisconsin": ("papers/mywisconsin_cocite.mat", None),
    "imdb-prodco": ("papers/myimdb.mat", None),
    "imdb-all": ("papers/imdb_all.rn.gz", "papers/imdb_all.csv"),
    "polbooks": ("papers/polbooks.gml", None),
    "news": ("labelled/news_2cl_1.mat", None),
    "polblogs": ("labelled/polblogs.gml.gz", None),
    "email-eu": ("labelled/email-Eu-core.txt", "labelled/email-Eu-core-department-labels.txt"),
    "cora": ("labelled/cora.cites", "labelled/cora.labels.csv"),
    "citeseer": ("labelled/citeseer.cites", "labelled/citeseer.labels.csv"),
    "lastfm": ("labelled/lastfm_asia_edges.csv.gz", "labelled/lastfm_asia_target.csv"),
    "pubmed": ("labelled/pubmed.edges.gz", "labelled/pubmed.classes.txt"),
    "facebook": ("labelled/musae_facebook_edges.csv.gz", "labelled/musae_facebook_target.csv.gz"),
}

# Public graphs whose classes are derived here: an airport's region, and a protein's complex.
DERIVED = {
    "flights": ("roads/openflights_routes.dat.gz", "roads/openflights_airports.dat.gz"),
    "yeast": ("roads/krogan2006_core.txt", "roads/CYC2008_complexes.txt"),
}
READING = {
    "email-eu": {"directed": True},
    "flights": {"directed": True, "columns": (2, 4), "header": False},
}
SMALLEST_SET = 10

# Graphs of other kinds, which need no files: scikit-learn bundles the three tables.
MADE = ("digits", "breast-cancer", "wine", "blocks", "two-sided")


class LabelledSet(NamedTuple):
    """A graph, the names of its nodes that have a class, and those classes, numbered from 0."""

    graph: sop.Graph
    nodes: np.ndarray
    labels: np.ndarray

    def split(self, rate, seed):
        """Return positions in `nodes`: a random share `rate` to learn from, and the rest."""
        order = np.random.default_rng(seed).permutation(len(self.nodes))
        return np.split(order, [round(rate * len(order))])


def load(name):
    """Read a set from the folder that SPARSESOP_DATA names, or make one of `MADE`."""
    if name in MADE:
        adjacency, labels = _blocks(name) if name in ("blocks", "two-sided") else _nearest(name)
        return LabelledSet(sop.Graph(adjacency, directed=False), np.arange(len(labels)), labels)
    graph_file, label_file = (FILES | DERIVED)[name]
    path, label_path = data_file(graph_file), data_file(label_file or graph_file)
    if path is None or label_path is None:
        raise SystemExit(f"{name} needs {graph_file} in the folder that SPARSESOP_DATA names.")
    graph = sop.read_graph(path, **READING.get(name, {}))
    known = _labels_in(label_path, name, graph)
    nodes = np.asarray(graph.names)[[node in known for node in graph.names]]
    labels = np.unique([known[node] for node in nodes.tolist()], return_inverse=True)[1]
    return LabelledSet(graph, nodes, labels)


def _labels_in(path, name, graph):
    """Return the class of each node that has one. A node in several sets takes the largest."""
    if name == "flights":
        with gzip.open(path, "rt", encoding="utf-8") as file:
            return {row[4]: row[11].split("/")[0] for row in csv.reader(file) if "/" in row[11]}
    if name not in ("pubmed", "yeast"):
        return sop.read_labels(path, graph)
    sets = sorted((s for s in sop.read_sets(path, graph) if len(s) >= SMALLEST_SET), key=len)
    return {node: label for label, members in enumerate(sets) for node in members}


def _nearest(name):
    """Join each row of a table to its ten nearest."""
    from sklearn import datasets, neighbors, preprocessing

    rows, labels = getattr(datasets, f"load_{name.replace('-', '_')}")(return_X_y=True)
    arcs = neighbors.kneighbors_graph(rows if name == "digits" else preprocessing.scale(rows), 10)
    return arcs.maximum(arcs.T), labels


def _blocks(name, n=2000):
    """Join random pairs, favouring those of one class or, if "two-sided", of partner classes."""
    rng = np.random.default_rng(0)
    labels = rng.choice(4, n, p=[0.5, 0.25, 0.15, 0.1])
    favoured = labels[:, None] == (labels if name == "blocks" else labels ^ 1)
    activity = rng.lognormal(0, 0.6, n)
    chance = np.outer(activity, activity) * np.where(favoured, 12, 2) / n
    upper = np.triu(rng.random((n, n)) < chance, 1)
    return upper | upper.T, labels
