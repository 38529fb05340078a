"""Graphs to try: a bundled example, seeded generators and a catalogue of public data."""

from sparsesop.datasets.bundle import bundled, example, example_labels
from sparsesop.datasets.generators import lattice, planted, road, social
from sparsesop.datasets.public import Dataset, catalogue, fetch, load, load_labels, load_sets

__all__ = [
    "Dataset",
    "bundled",
    "catalogue",
    "example",
    "example_labels",
    "fetch",
    "lattice",
    "load",
    "load_labels",
    "load_sets",
    "planted",
    "road",
    "social",
]
