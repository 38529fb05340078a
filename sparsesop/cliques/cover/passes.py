"""Single passes over a set of cliques: complete it, strip it, or make each clique maximal."""

import numpy as np

from sparsesop.cliques.compiled import WORK_PER_CALL, random_state, wide
from sparsesop.cliques.cover.ledger import (
    Ledger,
    drop,
    has_room,
    join,
    new_clique,
    new_ledger,
    save,
    saved_cover,
    trim,
    with_room,
)
from sparsesop.cliques.cover.moves import cover_edge
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import (
    Topology,
    adjacent,
    common_neighbors,
    degree,
    find_edges,
    keep_neighbors,
)
from sparsesop.kernel import lean_kernel
from sparsesop.orders import stable_order
from sparsesop.progress import Progress, silent

TIE_NOISE = 0.01  # enough to break ties, and no more


def cover_greedily(
    graph: Topology, ledger: Ledger, edges: np.ndarray, progress: Progress = silent
) -> Ledger:
    """Grow a clique from each of `edges` that is still open when its turn comes."""
    done = 0
    while ledger.tally[0]["n_open"]:
        progress("Covering edges", done, len(edges))
        ledger = with_room(ledger)
        done += _cover(graph, ledger, edges[done:])
    progress("Covering edges", len(edges), len(edges))
    return ledger


def loaded(graph: Topology, ledger: Ledger, sets: NodeSets) -> Ledger:
    """Fill an empty ledger with `sets`, less each member that clashes with an earlier one."""
    while ledger.tally[0]["n_cliques"] < sets.n_sets:
        ledger = with_room(ledger, len(sets.members) + 1)
        _load(graph, ledger, sets)
    return ledger


def exact_cover(
    graph: Topology, sets: NodeSets, *, trimmed: bool = True, n_forced: int = 0
) -> NodeSets:
    """Turn any sets into an exact cover in which every clique is needed.

    A member that is not adjacent to all those before it is left out, and new cliques cover the
    edges that are missing. If `trimmed`, so is every member needed: small cliques yield first.
    The first `n_forced` sets are forced cliques. No clique with an edge that was open can hold a
    forced pair, so those pairs, which are most of a sparse graph's cover, are passed straight on.
    """
    final = (sets.sizes == 2) & (np.arange(sets.n_sets) < n_forced)
    pairs, sets, is_open = sets.select(final), sets.select(~final), np.ones(graph.n_edges, np.bool_)
    is_open[find_edges(graph, pairs.members[::2], pairs.members[1::2])] = False
    ledger = new_ledger(graph, is_open, random_state(0), sets.n_sets)
    ledger = loaded(graph, ledger, sets)
    missing = np.sort(ledger.open_edges[: ledger.tally[0]["n_open"]])[::-1].copy()
    ledger = cover_greedily(graph, ledger, missing)
    for members_too in (False, True)[: 1 + trimmed]:
        live = ledger.live[: ledger.tally[0]["n_cliques"]]
        order, done = live[stable_order(ledger.cliques["length"][live])], 0
        while done < len(order):
            done += _strip(graph, ledger, order[done:], members_too)
    save(ledger)
    return NodeSets.joined([pairs, saved_cover(ledger)])


def made_maximal(graph: Topology, cliques: NodeSets) -> NodeSets:
    """Extend each clique of two or more until no node is adjacent to all of it, hubs first."""
    near = np.empty(graph.n_nodes + 1, np.int32)
    sizes, members = np.empty(cliques.n_sets, np.int64), np.empty(len(near) + (1 << 20), np.int32)
    parts, done = [NodeSets.none()], 0
    while done < cliques.n_sets:
        rest = NodeSets(cliques.indptr[done:], cliques.members)
        count = _extend(graph, rest, near, sizes, members)
        parts.append(NodeSets.of_sizes(sizes[:count], members[: sizes[:count].sum()]))
        done += count
    return NodeSets.joined(parts)


@lean_kernel
def _cover(graph: Topology, ledger: Ledger, edges: np.ndarray) -> int:
    done = ledger.tally[0].work = 0
    while done < len(edges) and has_room(ledger) and ledger.tally[0].work < WORK_PER_CALL:
        if ledger.edges[edges[done]].covers == 0:
            cover_edge(graph, ledger, wide(edges[done]), TIE_NOISE)
        done += 1
    return done


@lean_kernel
def _load(graph: Topology, ledger: Ledger, sets: NodeSets) -> None:
    tally = ledger.tally[0]
    tally.work = 0
    while tally.n_cliques < len(sets.indptr) - 1 and has_room(ledger):
        if tally.work > WORK_PER_CALL:
            return
        c = new_clique(ledger)
        for x in sets.members[sets.indptr[c] : sets.indptr[c + 1]]:
            s = ledger.cliques[c].first
            while s >= 0 and adjacent(graph, wide(x), wide(ledger.slots[s].node)):
                s = ledger.slots[s].next
            if s < 0:
                join(graph, ledger, c, wide(x))


@lean_kernel
def _strip(graph: Topology, ledger: Ledger, cliques: np.ndarray, members_too: bool) -> int:
    done = ledger.tally[0].work = 0
    while done < len(cliques) and ledger.tally[0].work < WORK_PER_CALL:
        if ledger.cliques[cliques[done]].loss == 0:
            drop(graph, ledger, wide(cliques[done]))
        elif members_too:
            trim(graph, ledger, wide(cliques[done]))
        done += 1
    return done


@lean_kernel
def _extend(
    graph: Topology, cliques: NodeSets, near: np.ndarray, sizes: np.ndarray, members: np.ndarray
) -> int:
    done = end = work = 0
    while done < len(cliques.indptr) - 1 and end + len(near) < len(members):
        if work > WORK_PER_CALL:
            break
        clique, start = cliques.members[cliques.indptr[done] : cliques.indptr[done + 1]], end
        lightest = wide(0)
        for x in clique:
            members[end], lightest = x, max(lightest, wide(x))
            end += 1
        other = clique[1] if clique[0] == lightest else clique[0]
        count, checked = common_neighbors(graph, lightest, wide(other), near), start
        work += degree(graph, lightest)
        while count:
            if checked == end:
                members[end] = near[0]
                end += 1
            work += count
            count = keep_neighbors(graph, wide(members[checked]), near[:count], near)
            checked += 1
        sizes[done] = end - start
        done += 1
    return done
