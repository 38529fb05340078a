"""A fill-reducing order, by approximate minimum degree.

The method is that of Amestoy, Davis and Duff (1996). An eliminated node becomes an *element*,
which stands for the clique on its neighbours, so the graph never grows. Each remaining *variable*
lists its elements, then the variables it still touches directly. Variables with equal lists merge.
Pivots are ranked by the fill that they would add, per node, as in Rothberg and Eisenstat (1998).

Updating a variable costs its whole list, which is quadratic for one with many small neighbours. So
such variables *sleep* until the cheap pivots are gone: they count in degrees, but are not updated.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.kernel import inlined, kernel
from sparsesop.linalg.direct.adjacency import Adjacency, inverse_permutation

VISITS_PER_CALL = 20_000_000
ASLEEP = -1  # as a key

_NODE = np.dtype(
    [
        ("start", np.int64),  # of its list
        ("mark", np.int64),  # 0 for an absorbed element, else compared with the stamp
        ("length", np.int32),
        ("elements", np.int32),  # how many of a variable's list are elements
        ("weight", np.int32),  # nodes in a variable; negated while it is in the pivot's element
        ("degree", np.int32),  # a variable's bound on its neighbours; an element's size
        ("key", np.int32),  # its bucket: by score, or by hash while it is in the pivot's element
        ("next", np.int32),
        ("previous", np.int32),
        ("ring", np.int32),  # the next in the circle of nodes that are eliminated together
    ]
)
_STATE = np.dtype(
    [(name, np.int64) for name in ("done", "free", "lowest", "ceiling", "stamp")]
    + [(name, np.float64) for name in ("entries", "flops", "clique")]
)


class Limits(NamedTuple):
    """The most entries and flops that one triangle of a factor may take."""

    entries: float = np.inf
    flops: float = np.inf


def minimum_degree(graph: Adjacency, nodes: np.ndarray, limits: Limits) -> np.ndarray | None:
    """Order the subgraph on `nodes`, or return None as soon as its factor passes a limit."""
    n = len(nodes)
    if n == 0:
        return nodes
    arcs = int(np.diff(graph.indptr)[nodes].sum())
    table, lists = np.zeros(n, _NODE), np.empty(arcs + arcs // 2 + 2 * n, np.int32)
    by_score, by_hash = np.full(2 * n + 1, -1, np.int32), np.full(1 << 12, -1, np.int32)
    order, states = np.empty(n, np.int32), np.zeros(1, _STATE)
    state = states[0]
    heavy, rank = max(128, 8 * arcs // n), inverse_permutation(nodes, graph.n)
    state["stamp"], state["ceiling"] = 2, min(heavy // 4, 2 * n)
    state["free"] = _load(*graph, nodes, rank, heavy, table, lists, by_score)
    while state["done"] < n:
        if state["lowest"] > state["ceiling"]:
            if (table["key"] == ASLEEP).any():
                _wake(table, lists, by_score, n - state["done"])
            state["lowest"], state["ceiling"] = 0, 2 * n
        if state["free"] + n > len(lists):
            spare = np.empty_like(lists)
            state["free"], lists = _compact(table, lists, spare), spare
        _eliminate(table, lists, by_score, by_hash, order, states)
        clique = state["clique"]  # the nodes of the last element have yet to pay for it
        if (
            state["entries"] + clique**2 / 2 > limits.entries
            or state["flops"] + clique**3 / 3 > limits.flops
        ):
            return None
    return nodes[order]


@inlined
def _push(table: np.ndarray, buckets: np.ndarray, i: int, key: int) -> None:
    """Put a variable first in a bucket."""
    node, first = table[i], buckets[key]
    node.key, node.next, node.previous = key, first, -1
    table[first if first >= 0 else i].previous = i if first >= 0 else -1
    buckets[key] = i


@inlined
def _merge(table: np.ndarray, i: int, j: int) -> None:
    """Have variable j eliminated along with i."""
    kept, gone = table[i], table[j]
    kept.ring, gone.ring = gone.ring, kept.ring
    gone.weight = gone.length = 0


@kernel
def _load(
    indptr: np.ndarray,
    indices: np.ndarray,
    nodes: np.ndarray,
    rank: np.ndarray,
    heavy: int,
    table: np.ndarray,
    lists: np.ndarray,
    by_score: np.ndarray,
) -> int:
    """Make each node a variable, and return the end of the lists."""
    free = 0
    for i in range(len(nodes)):
        node = table[i]
        node.start = free
        for p in range(indptr[nodes[i]], indptr[nodes[i] + 1]):
            j = rank[indices[p]]
            lists[free] = j
            free += j >= 0 and j != i
        node.length = node.degree = free - node.start
        node.mark, node.weight, node.ring, node.key = 1, 1, i, ASLEEP
        if node.degree <= heavy:
            _push(table, by_score, i, node.degree)
    return free


@kernel
def _wake(table: np.ndarray, lists: np.ndarray, by_score: np.ndarray, remaining: int) -> None:
    """Bring the sleepers' lists up to date. Each element takes the room of a lost neighbour."""
    for i in range(len(table)):
        node = table[i]
        if node.key == ASLEEP:
            stop = node.start + node.length
            node.length = node.degree = 0
            for at in range(node.start, stop):
                if table[lists[at]].weight:
                    node.degree += table[lists[at]].weight
                    lists[node.start + node.length] = lists[at]
                    node.length += 1
    for e in range(len(table)):
        element = table[e]
        if element.weight:
            continue
        element.degree = 0
        for at in range(element.start, element.start + element.length):
            element.degree += table[lists[at]].weight
        for at in range(element.start, element.start + element.length):
            node = table[lists[at]]
            if node.key == ASLEEP:
                lists[node.start + node.length] = lists[node.start + node.elements]
                lists[node.start + node.elements] = e
                node.length += 1
                node.elements += 1
                node.degree = min(node.degree + element.degree, remaining) - 1
    for i in range(len(table)):
        if table[i].key == ASLEEP:
            _push(table, by_score, i, table[i].degree)


@kernel
def _compact(table: np.ndarray, lists: np.ndarray, spare: np.ndarray) -> int:
    """Copy the live lists to `spare`, and return their end."""
    free = 0
    for i in range(len(table)):
        node = table[i]
        for p in range(node.length):
            spare[free + p] = lists[node.start + p]
        node.start = free
        free += node.length
    return free


@inlined
def _form_element(
    table: np.ndarray, lists: np.ndarray, by_score: np.ndarray, p: int, free: int
) -> int:
    """List the pivot's neighbours from `free` on, absorbing its elements. Return the list's end."""
    pivot = table[p]
    for k in range(pivot.elements + 1):
        if k < pivot.elements:
            element = table[lists[pivot.start + k]]
            start, stop = element.start, element.start + element.length
            element.mark = element.length = 0
        else:
            start, stop = pivot.start + k, pivot.start + pivot.length
        for at in range(start, stop):
            node = table[lists[at]]
            if node.weight > 0:
                node.weight = -node.weight
                lists[free] = lists[at]
                free += 1
                if node.key == ASLEEP:
                    continue
                if node.next >= 0:
                    table[node.next].previous = node.previous
                if node.previous >= 0:
                    table[node.previous].next = node.next
                else:
                    by_score[node.key] = node.next
    return free


@inlined
def _prune(table: np.ndarray, lists: np.ndarray, i: int, p: int, stamp: int) -> tuple[int, int]:
    """Replace what element p covers in i's list by p. Return i's degree outside p, and a hash."""
    node = table[i]
    end = start = node.start
    outside = digest = 0
    for at in range(start, start + node.elements):
        e = lists[at]
        element = table[e]
        if element.mark > stamp:
            outside += element.mark - stamp
            digest += e
            lists[end] = e
            end += 1
        else:
            element.mark = element.length = 0
    variables = end
    for at in range(start + node.elements, start + node.length):
        j = lists[at]
        live = table[j].weight > 0
        outside += table[j].weight * live
        digest += j * live
        lists[end] = j
        end += live
    # The list has lost the pivot or one of its elements, so there is room for one more.
    lists[end] = lists[variables]
    lists[variables] = lists[start]
    lists[start] = p
    node.elements, node.length = variables - start + 1, end - start + 1
    return outside, digest


@inlined
def _merge_twins(table: np.ndarray, lists: np.ndarray, i: int, stamp: int) -> int:
    """Merge the variables with equal lists in the hash chain from i. Return an unused stamp."""
    while i >= 0:
        node = table[i]
        j = node.next if node.weight else -1
        marked = False
        while j >= 0:
            twin = table[j]
            if twin.length == node.length and twin.elements == node.elements:
                if not marked:
                    marked = True
                    stamp += 1
                    for at in range(node.start + 1, node.start + node.length):
                        table[lists[at]].mark = stamp
                at, stop = twin.start + 1, twin.start + twin.length
                while at < stop and table[lists[at]].mark == stamp:
                    at += 1
                if at == stop:
                    node.weight += twin.weight
                    _merge(table, i, j)
            j = twin.next
        i = node.next
    return stamp + 1


@kernel
def _eliminate(
    table: np.ndarray,
    lists: np.ndarray,
    by_score: np.ndarray,
    by_hash: np.ndarray,
    order: np.ndarray,
    states: np.ndarray,
) -> None:
    """Eliminate pivots until none is left below the ceiling, the lists are full, or time is up."""
    state, n, visits = states[0], len(table), 0
    while state.done < n and state.free + n <= len(lists) and visits < VISITS_PER_CALL:
        while state.lowest <= state.ceiling and by_score[state.lowest] < 0:
            state.lowest += 1
        if state.lowest > state.ceiling:
            break
        p = by_score[state.lowest]
        pivot = table[p]
        by_score[state.lowest] = pivot.next
        if pivot.next >= 0:
            table[pivot.next].previous = -1
        pivot.weight = 0
        start, stamp = state.free, state.stamp
        stop = _form_element(table, lists, by_score, p, start)

        # Leave in each element's mark the stamp plus its number of nodes outside the new one.
        for at in range(start, stop):
            node = table[lists[at]]
            visits += 8 + node.length * (node.key != ASLEEP)
            for q in range(node.start, node.start + node.elements):
                element = table[lists[q]]
                mark = element.mark if element.mark >= stamp else element.degree + stamp
                element.mark = mark + node.weight if element.mark else 0

        size = sleepers = 0
        for at in range(start, stop):
            i = lists[at]
            node = table[i]
            if node.key == ASLEEP:
                size += 1
                sleepers += 1
                continue
            outside, digest = _prune(table, lists, i, p, stamp)
            if outside == 0:
                _merge(table, p, i)
            else:
                size -= node.weight
                node.degree = min(node.degree, outside)
                node.key = digest & (len(by_hash) - 1)
                node.next, by_hash[node.key] = by_hash[node.key], i

        stamp += n + 1
        for at in range(start, stop):
            node = table[lists[at]]
            if node.weight and node.key != ASLEEP and by_hash[node.key] >= 0:
                stamp = _merge_twins(table, lists, by_hash[node.key], stamp)
                by_hash[node.key] = -1

        i, count = p, float(size)
        while count == size or i != p:
            order[state.done], i = i, table[i].ring
            state.done += 1
            count += 1.0
            state.entries += count
            state.flops += count * count

        end = start
        for at in range(start, stop):
            i = lists[at]
            node = table[i]
            if node.weight:
                node.weight = -node.weight
                lists[end] = i
                end += 1
            if node.weight and node.key != ASLEEP:
                joined = size - node.weight  # these neighbours are a clique already
                node.degree = min(node.degree + joined, n - state.done - node.weight)
                fill = (node.degree - joined) * (node.degree + joined)
                # Doubled, so that untouched nodes, keyed by degree, go before elements grow.
                _push(table, by_score, i, int(2 * np.sqrt(fill / node.weight)))
                state.lowest = min(state.lowest, node.key)
        # Sleepers would be counted again in each element. One is enough to prevent absorption.
        pivot.start, pivot.length, pivot.degree = start, end - start, size - max(sleepers - 1, 0)
        state.free, state.stamp, state.clique = end, stamp, size
