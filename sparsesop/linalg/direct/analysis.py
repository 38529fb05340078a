"""The symbolic half of a factorisation: everything that depends on the pattern alone."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from sparsesop.errors import InputError
from sparsesop.linalg.direct.adjacency import Adjacency, find_core, stored, symmetrised
from sparsesop.linalg.direct.cost import Cost, guess
from sparsesop.linalg.direct.minimum_degree import Limits, minimum_degree
from sparsesop.linalg.direct.minor import minor_exceeds
from sparsesop.linalg.direct.supernodes import Supernodes, lay_out, locate, partition
from sparsesop.linalg.direct.tree import elimination_tree
from sparsesop.memory import require_memory

_REMEDY = "Use solver='iterative'."


@dataclass(frozen=True, eq=False)
class Analysis(Cost):
    """An elimination order and the layout of its factor, with their exact size."""

    layout: Supernodes = field(repr=False)
    _located: dict[str, tuple[Adjacency, np.ndarray]] = field(default_factory=dict, repr=False)

    def slots(self, matrix: csr_array) -> np.ndarray:
        """Return where a symmetric matrix's entries lie in its factor; the last answer is kept."""
        pattern, known = stored(matrix), self._located.get("last")
        if known is None or not all(map(np.array_equal, pattern, known[0])):
            distinct = matrix.copy()
            distinct.sum_duplicates()
            if distinct.nnz != matrix.nnz:
                raise InputError("The matrix repeats an entry. Call its sum_duplicates() first.")
            slots = locate(self.layout.read_only(), pattern, 0)
            known = self._located["last"] = Adjacency(*map(np.copy, pattern)), slots
        return known[1]


def analyse(
    pattern: csr_array,
    *,
    symmetric: bool,
    max_entries: float | None = None,
    max_flops: float | None = None,
) -> Analysis | None:
    """Order a pattern plus its transpose to reduce fill, and lay out the factor.

    Parameters
    ----------
    pattern
        A square matrix. Every stored entry counts, whatever its value; so does the diagonal.
    symmetric
        Whether the factor will store one triangle. It affects the costs and limits only.
    max_entries, max_flops
        Return None, as early as possible, if the factor would pass either.
    """
    triangles = 1 if symmetric else 2
    limits = Limits(*(np.inf if x is None else x / triangles for x in (max_entries, max_flops)))
    require_memory(34 * pattern.nnz + 120 * pattern.shape[0], "Ordering the matrix", _REMEDY)
    graph = symmetrised(pattern)
    order = _order(graph, limits)
    if order is None:
        return None
    tree = elimination_tree(graph, order)
    width, size = partition(tree)
    k, m = width.astype(float), size.astype(float)
    entries = int((k * (m - (k - 1) / 2)).sum())
    flops = float((k * (m * (m - k + 1) + (k - 1) * (2 * k - 1) / 6)).sum())  # sum of (m - t)^2
    if entries > limits.entries or flops > limits.flops:
        return None
    listed = int(size.sum())
    require_memory(4 * listed + 60 * graph.n, "The structure of the factorisation", _REMEDY)
    layout = lay_out(graph, tree, width, size)
    return Analysis(graph.n, len(graph.indices), symmetric, entries, flops, listed, layout)


def _order(graph: Adjacency, limits: Limits) -> np.ndarray | None:
    """Return trees, then the core by minimum degree, then hubs; or None if past the limits."""
    core = find_core(graph)
    rough = guess(core, len(graph.indices), symmetric=True)
    suspect = rough.entries > limits.entries or rough.flops > limits.flops
    if suspect and minor_exceeds(graph, limits):
        return None
    middle = minimum_degree(graph, core.rest, limits)
    return None if middle is None else np.concatenate([core.trees, middle, core.hubs])
