"""The files that ship with the package."""

from pathlib import Path
from typing import Any

from sparsesop import io
from sparsesop.graph import Graph


def bundled(name: str) -> Path:
    """Return the path of a bundled file, such as ``"example.csv"``."""
    installed = Path(__file__).with_name("bundled")
    return (installed if installed.is_dir() else Path(__file__).parents[2] / "datasets") / name


def example() -> Graph:
    """Return a small made-up graph of foods, weighted by how well two of them go together.

    >>> example().n_nodes
    38
    """
    return io.read_graph(bundled("example.csv"), directed=False)


def example_labels() -> dict[Any, Any]:
    """Return the kind of cooking that a few of the example's foods belong to."""
    return io.read_labels(bundled("example-labels.csv"))
