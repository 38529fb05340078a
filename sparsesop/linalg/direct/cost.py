"""What a factorisation of a given size costs, and a quick guess at that size."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sparsesop.linalg.direct.adjacency import Core, find_core, stored, symmetrised


@dataclass(frozen=True, eq=False)
class Cost:
    """The size of a factor, and times from rates measured on one core of an AMD EPYC.

    Attributes
    ----------
    n, arcs
        The rows of the matrix, and the entries of its pattern plus its transpose.
    symmetric
        Whether one triangle serves for both.
    triangle_entries, triangle_flops
        The entries stored for one triangle, and the flops that compute them.
    listed_rows
        The rows of all supernodes together.
    """

    n: int
    arcs: int
    symmetric: bool
    triangle_entries: int
    triangle_flops: float
    listed_rows: int

    @property
    def _triangles(self) -> int:
        return 1 if self.symmetric else 2

    @property
    def entries(self) -> int:
        """The numbers that the factor stores."""
        return self._triangles * self.triangle_entries

    @property
    def flops(self) -> float:
        """The additions and multiplications of the factorisation."""
        return self._triangles * self.triangle_flops

    @property
    def is_mesh(self) -> bool:
        """Whether the fill is that of three dimensions or fewer, and not that of a small world."""
        return self.triangle_entries < 12 * self.n ** (4 / 3)

    @property
    def peak_bytes(self) -> int:
        """The most memory in use while factorising. diag(Z) briefly takes as much again."""
        return self.factorising_bytes(self._triangles) + 4 * self.listed_rows + 25 * self.n

    def factorising_bytes(self, triangles: int) -> int:
        """Return the memory that a factorisation takes beyond its analysis."""
        return 8 * triangles * self.triangle_entries + 12 * self.arcs + 56 * self.n

    @property
    def analysis_seconds(self) -> float:
        """The time to order and analyse. Minimum degree labours in a small world."""
        per_arc = 4e-8 if self.is_mesh else 4e-7
        return 3e-4 + 2e-7 * self.n + per_arc * self.arcs + 2e-9 * self.triangle_entries

    @property
    def factor_seconds(self) -> float:
        """The time to factorise, given the analysis."""
        return 2e-4 + 2e-7 * self.n + 1e-8 * self.arcs + 6e-9 * self.entries + self.flops / 6e10

    @property
    def block_seconds(self) -> float:
        """The time of one solve for 16 unit vectors. Full columns take up to twice as long."""
        return 2e-5 + 2e-8 * self.n + 8e-10 * self.triangle_entries

    @property
    def diagonal_seconds(self) -> float:
        """The time to compute the whole diagonal of the inverse."""
        return 2e-4 + 7e-8 * self.n + 6e-9 * self.entries + self.flops / 2e10


def predict(pattern: csr_array, *, symmetric: bool) -> Cost:
    """Guess the cost of a factorisation from one breadth-first search.

    The guess tells kinds of graph apart, and is no bound. It is too high where a few long links
    shorten the paths of a graph that otherwise has small separators.
    """
    graph = stored(pattern) if symmetric else symmetrised(pattern)
    return guess(find_core(graph), len(graph.indices), symmetric)


def guess(core: Core, arcs: int, symmetric: bool) -> Cost:
    """Estimate fill as nested dissection would make it, with separators as wide as the levels."""
    nodes, links, widest = core.components.T.astype(float)
    hubs, trees, degree = len(core.hubs), len(core.trees), links / nodes
    # Paths between branch points cost next to nothing, and thin every separator.
    branching = np.clip(degree / 2 - 1, 0.0, 1.0)
    separator = np.maximum(widest * branching, degree / 2)
    # In a plane it is near the root of the nodes. A wider one fills several times its own clique.
    excess = np.clip(separator / np.sqrt(nodes), 1.0, 2.0)
    clique = np.minimum(separator * excess, nodes)
    column = 1 + degree / 2 + 2.4 * branching * np.log2(1 + separator)
    full = nodes + hubs  # the longest that a column can be
    entries = np.minimum(nodes * column + clique**2, nodes * (full - (nodes - 1) / 2)).sum()
    flops = np.minimum(nodes * (column**2 + 6 * separator) + clique**3, nodes * full**2).sum()
    entries += 2 * trees + hubs * (hubs + 1) / 2
    flops += 4 * trees + hubs**3 / 3
    n = trees + hubs + len(core.rest)
    return Cost(n, arcs, symmetric, int(entries), float(flops), int(min(entries, 2 * n + arcs)))
