"""The first argument of covariances and diffusion kernels: a graph, or its cliques."""

from typing import Any

from sparsesop.cliques.checks import undirected
from sparsesop.cliques.cover import clique_cover
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.errors import InputError
from sparsesop.graph import Graph


def as_structure(graph: Any) -> Graph | CliqueMatrix:
    """Return a clique matrix as it is, and anything else as an undirected Graph."""
    structure = graph if isinstance(graph, CliqueMatrix) else undirected(graph)
    if not structure.n_nodes:
        raise InputError("There are no nodes. Give a graph or a clique matrix that has some.")
    return structure


def as_cliques(graph: Any, *, maximal: bool = False) -> CliqueMatrix:
    """Return a clique matrix as it is, and an exact cover of anything else."""
    structure = as_structure(graph)
    if isinstance(structure, CliqueMatrix):
        return structure
    return clique_cover(structure, maximal=maximal)
