"""Traces of exp(-L) and of exp(-L) V_c, from products with a few probe vectors.

Each node lies in one probe, with a random sign. A trace is then wrong only by the kernel's entries
between nodes of one probe, so near nodes are put in different probes. With a probe for each node
the traces are exact. What is constant on a component never decays, so its share is not estimated.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import block_array, csc_array, csr_array
from scipy.sparse.csgraph import connected_components

from sparsesop.cliques.compiled import WORK_PER_CALL
from sparsesop.cliques.diffusion.exponential import Exponential
from sparsesop.kernel import lean_kernel
from sparsesop.linalg.direct.simd import total
from sparsesop.linalg.lanes import LANES, like, load
from sparsesop.progress import Progress, silent

REACH = 12  # the search around a node reads this many memberships for each probe


class Probes:
    """A division of a clique matrix's nodes among `count` probes."""

    def __init__(self, cliques: csc_array, count: int) -> None:
        n = cliques.shape[0]
        self.exact = count >= n
        self._cliques, self._count = cliques, min(count, n)
        memberships = _memberships(cliques)
        self._colors = np.arange(n) if self.exact else _colors(memberships, n, count)
        parts = np.unique(connected_components(memberships)[1][:n], return_inverse=True)[1]
        self._constants = csr_array((np.bincount(parts)[parts] ** -0.5, (parts, np.arange(n))))

    def traces(
        self, weights: np.ndarray, seed: tuple[int, int], progress: Progress = silent
    ) -> tuple[float, np.ndarray]:
        """Return tr exp(-L) and each tr(K V_c), the mean squared distance within a clique."""
        cliques = self._cliques
        root = Exponential(cliques, weights / 2, 1e-14 if self.exact else 1e-9)
        trace, distances = float(self._constants.shape[0]), np.zeros(cliques.shape[1])
        for done, block in enumerate(self._blocks(seed)):
            progress("Probing the kernel", done * LANES, self._count)
            diffused = root(block)
            trace += float(np.vdot(diffused, diffused) - np.sum((self._constants @ block) ** 2))
            _add_distances(cliques.indptr, cliques.indices, diffused, distances)
        progress("Probing the kernel", self._count, self._count)
        return trace, distances / trace

    def _blocks(self, seed: tuple[int, int]) -> Iterator[np.ndarray]:
        n = len(self._colors)
        signs = np.random.default_rng(seed).choice([-1.0, 1.0], n)
        for first in range(0, self._count, LANES):
            nodes = np.flatnonzero((self._colors >= first) & (self._colors < first + LANES))
            block = np.zeros((n, LANES))
            block[nodes, self._colors[nodes] - first] = signs[nodes]
            yield block


def _memberships(cliques: csc_array) -> csr_array:
    """Return the graph that joins each node to its cliques, where clique c is vertex n + c."""
    return block_array([[None, cliques], [cliques.T, None]], format="csr")


def _colors(memberships: csr_array, n: int, count: int) -> np.ndarray:
    indptr, indices = memberships.indptr, memberships.indices
    colors, met, seen = np.full(n, -1), np.full(count, -1), np.full(len(indptr) - 1, -1, np.int32)
    queue, batch = np.empty(REACH * count + 1, np.int32), WORK_PER_CALL // (REACH * count) + 1
    for start in range(0, n, batch):
        _color(indptr, indices, start, min(start + batch, n), queue, seen, met, colors)
    return colors


@lean_kernel
def _color(
    indptr: np.ndarray,
    indices: np.ndarray,
    start: int,
    stop: int,
    queue: np.ndarray,
    seen: np.ndarray,
    met: np.ndarray,
    colors: np.ndarray,
) -> None:
    """Give each node the colour that a breadth-first search from it meets last, or never."""
    count = len(met)
    for x in range(start, stop):
        queue[0], seen[x] = x, x
        head, tail, unmet, budget = 0, 1, count, len(queue) - 1
        while head < tail and unmet > 1:
            first = indptr[queue[head]]
            length = min(indptr[queue[head] + 1] - first, budget)
            head, budget = head + 1, budget - length
            for p in range(first, first + length):
                y = indices[p]
                if seen[y] != x:
                    queue[tail], seen[y] = y, x
                    tail += 1
                    if y < x and unmet > 1 and met[colors[y]] != x:
                        met[colors[y]] = x
                        unmet -= 1
        color = x % count
        while met[color] == x:
            color = (color + 1) % count
        colors[x] = color


@lean_kernel
def _add_distances(indptr: np.ndarray, members: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """Add tr(Y' V_c Y), which is twice the sample variance of Y's rows within clique c."""
    for c in range(len(out)):
        size = indptr[c + 1] - indptr[c]
        if size > 1:
            mean = squares = like(y, 0.0)
            for p in range(indptr[c], indptr[c + 1]):
                mean += load(y, load(members, p))
            mean *= 1.0 / size
            for p in range(indptr[c], indptr[c + 1]):
                deviation = load(y, load(members, p)) - mean
                squares += deviation * deviation
            out[c] += 2.0 * total(squares) / (size - 1)
