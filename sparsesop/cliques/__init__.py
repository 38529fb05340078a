"""Clique matrices: exact covers, statistical decompositions and maximal cliques."""

from sparsesop.cliques.cover import clique_cover
from sparsesop.cliques.decomposition import clique_decomposition
from sparsesop.cliques.matching import best_match_f1
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.cliques.maximal import maximal_cliques

__all__ = [
    "CliqueMatrix",
    "best_match_f1",
    "clique_cover",
    "clique_decomposition",
    "maximal_cliques",
]
