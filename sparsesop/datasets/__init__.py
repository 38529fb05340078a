"""Graphs to try: a bundled example, seeded generators and a catalogue of public data."""

from sparsesop.datasets.bundle import bundled, example, example_labels
from sparsesop.datasets.generators import lattice, planted, road, social

__all__ = ["bundled", "example", "example_labels", "lattice", "planted", "road", "social"]
