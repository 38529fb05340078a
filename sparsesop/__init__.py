"""Certified sum-over-paths similarity and clique matrices for large sparse networks.

Names load on first use, so importing the package costs almost nothing.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sparsesop.errors import (
    BudgetError,
    ConvergenceError,
    InputError,
    MissingPackageError,
    SparseSopError,
    UnknownNodeError,
)

__version__ = "0.1.0"

_HOMES = {
    "CliqueCovariance": "cliques.covariance",
    "CliqueMatrix": "cliques",
    "DiffusionKernel": "cliques.diffusion",
    "Graph": "graph",
    "NodeClassifier": "learn",
    "SumOverPaths": "paths",
    "clique_cover": "cliques",
    "clique_decomposition": "cliques",
    "embed": "learn",
    "load": "store",
    "random_covariance": "cliques.covariance",
    "read_graph": "io",
    "read_labels": "io",
    "read_neighbors": "jobs",
    "read_nodes": "io",
    "read_sets": "io",
}
_SUBPACKAGES = ("cliques", "datasets", "io", "jobs", "learn", "linalg", "plot")
_NEEDS = {"CliqueCovariance": "sklearn", "NodeClassifier": "sklearn", "plot": "matplotlib"}

__all__ = [
    "BudgetError",
    "ConvergenceError",
    "InputError",
    "MissingPackageError",
    "SparseSopError",
    "UnknownNodeError",
]
__all__ += [name for name in _HOMES if name not in _NEEDS]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    """List the names that would load, since `help` fetches every one."""
    absent = [name for name, package in _NEEDS.items() if find_spec(package) is None]
    return sorted({*__all__, *_HOMES, *_SUBPACKAGES}.difference(absent))
