"""Graphs to try: a bundled example, seeded generators and a catalogue of public data."""

from sparsesop.datasets.generators import lattice, planted, road, social

__all__ = ["lattice", "planted", "road", "social"]
