"""A simple undirected graph, laid out so that any pair's edge is found in a few steps.

Nodes are renumbered by falling degree. A pair of hubs is looked up in a small block of bits. Any
other pair must pass a sieve, which stops most non-edges, and is then sought in the short list of
its lighter end. So no look-up costs a hub's degree.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.bits import count_bits, lowest_bit
from sparsesop.cliques.compiled import WINDOW, matches, wide
from sparsesop.kernel import lean_kernel, lean_part, lean_step
from sparsesop.linalg.lanes import load, store
from sparsesop.orders import stable_order
from sparsesop.views import frozen

HUBS_PER_NEIGHBOR = 128  # so a hub's row of bits is at most four times as long as its list
MOST_HUBS = 16_384  # the block then takes 50 MB


class Topology(NamedTuple):
    """Sorted neighbour lists without loops. Edge x-y, y < x, is numbered by y's place in row x."""

    nodes: np.ndarray  # each node's number in the source graph
    indptr: np.ndarray
    indices: np.ndarray
    first_edge: np.ndarray  # node x is the tail of edges first_edge[x], ..., first_edge[x + 1] - 1
    tails: np.ndarray
    sieve: np.ndarray  # a word for each arc; in a node's words, each neighbour sets a hashed bit
    hub_bits: np.ndarray  # adjacency among the first nodes, 64 pairs a word
    hub_edges: np.ndarray  # the number of each word's first edge

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def n_edges(self) -> int:
        return len(self.tails)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.indptr)

    @property
    def isolated(self) -> np.ndarray:
        return np.flatnonzero(self.degrees == 0)

    @property
    def heads(self) -> np.ndarray:
        """The end of each edge that has the higher degree."""
        shift = self.indptr[:-1] - self.first_edge[:-1]
        return self.indices[np.arange(self.n_edges) + shift[self.tails]]


def build_topology(
    indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray | None = None
) -> Topology:
    """Lay out a symmetric CSR pattern, or the subgraph that it induces on `nodes`."""
    source = frozen(indptr, np.int64), frozen(indices, np.int32)
    nodes = np.arange(len(indptr) - 1) if nodes is None else np.asarray(nodes, np.int64)
    n = len(nodes)
    place = np.full(len(indptr) - 1, -1, np.int32)
    place[nodes] = 0
    degrees = np.zeros(n, np.int64)
    _count_neighbors(*source, nodes, place, degrees)
    order = stable_order(-degrees)
    nodes = nodes[order]
    place[nodes] = np.arange(n)
    starts = np.concatenate([[0], np.cumsum(degrees[order])])
    n_arcs = int(starts[-1])
    n_hubs = min(int(np.sum(HUBS_PER_NEIGHBOR * degrees[order] > np.arange(n))), MOST_HUBS)
    block = (n_hubs, (n_hubs + 63) // 64)
    graph = Topology(
        nodes=nodes,
        indptr=starts,
        indices=np.zeros(n_arcs + WINDOW, np.int32)[:n_arcs],
        first_edge=np.zeros(n + 1, np.int64),
        tails=np.empty(n_arcs // 2, np.int32),
        sieve=np.zeros(n_arcs + 1, np.int32),
        hub_bits=np.zeros(block, np.int64),
        hub_edges=np.zeros(block, np.int32),
    )
    _fill(*source, place, starts[:-1].copy(), graph)
    return graph


def find_edges(graph: Topology, these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Return the number of the edge between each pair, or -1."""
    edges = np.empty(len(these), np.int32)
    _find_edges(graph, frozen(these, np.int32), frozen(those, np.int32), edges)
    return edges


@lean_kernel
def _count_neighbors(
    indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray, place: np.ndarray, out: np.ndarray
) -> None:
    for x in range(len(nodes)):
        for p in range(indptr[nodes[x]], indptr[nodes[x] + 1]):
            out[x] += place[indices[p]] >= 0 and indices[p] != nodes[x]


@lean_kernel
def _fill(
    indptr: np.ndarray, indices: np.ndarray, place: np.ndarray, ends: np.ndarray, graph: Topology
) -> None:
    n_hubs = len(graph.hub_bits)
    for x in range(len(ends)):  # appending x to its neighbours' lists leaves every list sorted
        graph.first_edge[x + 1] = graph.first_edge[x] + ends[x] - graph.indptr[x]
        for e in range(graph.first_edge[x], graph.first_edge[x + 1]):
            graph.tails[e] = x
        for p in range(indptr[graph.nodes[x]], indptr[graph.nodes[x] + 1]):
            y = place[indices[p]]
            if y >= 0 and y != x:
                graph.indices[ends[y]] = x
                ends[y] += 1
                word, bit = _sieve_place(graph, x, wide(y))
                graph.sieve[word] |= 1 << bit
                if x < n_hubs and y < n_hubs:
                    graph.hub_bits[x, y >> 6] |= 1 << (y & 63)
        if x < n_hubs:
            e = graph.first_edge[x]
            for word in range((x >> 6) + 1):
                graph.hub_edges[x, word] = e
                e += count_bits(graph.hub_bits[x, word])


@lean_kernel
def _find_edges(graph: Topology, these: np.ndarray, those: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = edge_between(graph, wide(these[i]), wide(those[i]))


@lean_step
def degree(graph: Topology, x: int) -> int:
    return graph.indptr[x + 1] - graph.indptr[x]


@lean_step
def head(graph: Topology, e: int) -> int:
    """Return the end of edge e that has the higher degree."""
    x = graph.tails[e]
    return wide(graph.indices[graph.indptr[x] + e - graph.first_edge[x]])


@lean_step
def _sieve_place(graph: Topology, x: int, y: int) -> tuple[int, int]:
    first, hashed = load(graph.indptr, x), y * 0x9E3779B1 & 0xFFFFFFFF
    spot = hashed * (load(graph.indptr, x + 1) - first) >> 27
    return first + (spot >> 5), spot & 31


@lean_step
def _passes_sieve(graph: Topology, x: int, y: int) -> int:
    word, bit = _sieve_place(graph, x, y)
    return load(graph.sieve, word) >> bit & 1


@lean_step
def _seek(graph: Topology, x: int, y: int) -> int:
    """Return the number of the edge from x to a heavier y, or -1, from the list of x."""
    low = start = load(graph.indptr, x)
    first = load(graph.first_edge, x)
    count = load(graph.first_edge, x + 1) - first
    while count > WINDOW:
        half = count >> 1
        low += half * (load(graph.indices, low + half) <= y)
        count -= half
    place = lowest_bit(matches(graph.indices, low, y))  # the array has room for the overhang
    return first + low - start + place if place < count else -1


@lean_step
def edge_between(graph: Topology, a: int, b: int) -> int:
    """Return the number of edge a-b, or -1. It is fastest when `a` stays the same."""
    x, y = max(a, b), min(a, b)
    if x < len(graph.hub_bits):
        word, bit = graph.hub_bits[x, y >> 6], 1 << (y & 63)
        return graph.hub_edges[x, y >> 6] + count_bits(word & (bit - 1)) if word & bit else -1
    return _seek(graph, x, y) if _passes_sieve(graph, a, b) else -1


@lean_step
def edges_to(
    graph: Topology, x: int, nodes: np.ndarray, ends: np.ndarray, edges: np.ndarray
) -> int:
    """List the neighbours of x among `nodes`, and the edges to them, with hardly a branch."""
    sifted = count = 0
    for i in range(len(nodes)):
        y = load(nodes, i)
        store(ends, sifted, y)
        sifted += _passes_sieve(graph, x, wide(y))
    for i in range(sifted):
        y = wide(load(ends, i))
        e = _seek(graph, max(x, y), min(x, y))
        store(ends, count, y)
        store(edges, count, e)
        count += e >= 0
    return count


@lean_step
def adjacent(graph: Topology, a: int, b: int) -> bool:
    """Say whether a-b is an edge. It is fastest when `a` stays the same."""
    if max(a, b) < len(graph.hub_bits):
        return (graph.hub_bits[a, b >> 6] >> (b & 63)) & 1 != 0
    return edge_between(graph, a, b) >= 0


@lean_part
def plainly_apart(graph: Topology, a: int, b: int) -> bool:
    """Say whether the block of bits shows at once that a and b have no neighbour in common."""
    light = max(a, b)
    n_hubs, n_words = graph.hub_bits.shape
    if not _is_dense(graph, light) or graph.indices[graph.indptr[light + 1] - 1] >= n_hubs:
        return False
    word = 0
    while word < n_words and not graph.hub_bits[a, word] & graph.hub_bits[b, word]:
        word += 1
    return word == n_words


@lean_step
def _is_dense(graph: Topology, x: int) -> bool:
    """Say whether the bits of node x are quicker to read than its list."""
    return x < len(graph.hub_bits) and 2 * degree(graph, x) > graph.hub_bits.shape[1]


@lean_part
def common_neighbors(graph: Topology, a: int, b: int, out: np.ndarray) -> int:
    """Write the common neighbours of a and b to `out`, ascending, and return their number."""
    light, heavy = max(a, b), min(a, b)
    first, stop = graph.indptr[light], graph.indptr[light + 1]
    count = 0
    if _is_dense(graph, light):  # the hubs, which start its list, are met 64 at a time
        for word in range(graph.hub_bits.shape[1]):
            first += count_bits(graph.hub_bits[light, word])
            both = graph.hub_bits[light, word] & graph.hub_bits[heavy, word]
            while both:
                out[count] = 64 * word + lowest_bit(both)
                both &= both - 1
                count += 1
    return count + keep_neighbors(graph, heavy, graph.indices[first:stop], out[count:])


@lean_part
def keep_neighbors(graph: Topology, x: int, nodes: np.ndarray, out: np.ndarray) -> int:
    """Copy the neighbours of x among `nodes` to `out`, which may be the same; count them."""
    count = 0
    for y in nodes:
        out[count] = y
        count += adjacent(graph, x, wide(y))
    return count
