"""The rules that turn listed edges into one canonical sparse pattern: merging and direction."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.edges import MAX_NODES, EdgeList, check_node_count
from sparsesop.graph.sorting import (
    Arcs,
    in_runs,
    index_type,
    merge_repeats,
    merged_pieces,
    sorted_runs,
)

MANY_ARCS = 1 << 19  # from which kernels are loaded to sort and place them
MIRROR_TOLERANCE = 1e-12  # relative difference within which an arc and its reverse weigh the same
_BOTH_WAYS = "undirected: every edge is listed both ways at one weight"


class Pattern(NamedTuple):
    """Sorted CSR arrays. With neither kind of value, every affinity and cost is 1."""

    indptr: np.ndarray
    indices: np.ndarray
    affinities: np.ndarray | None
    costs: np.ndarray | None
    directed: bool
    n_edges: int
    notes: tuple[str, ...]


def assemble(edges: EdgeList, directed: bool | None) -> Pattern:
    """Check and use up the edges, merge repeats, and settle direction unless `directed` says."""
    if len(edges.names) > MAX_NODES:  # positions are int32, and a pair of them is one int64 key
        check_node_count(len(edges.names), edges.origin or "The graph")
    edges.check_values()
    notes = list(edges.notes)
    bits = (len(edges.names) - 1).bit_length()
    sources, targets, arcs = _present_arcs(edges, directed, notes)
    if not directed and len(sources) >= MANY_ARCS:
        from sparsesop.graph.symmetry import symmetric_rows

        if found := symmetric_rows(sources, targets, arcs, len(edges.names)):
            indptr, stored, n_loops = found
            n_pairs = (len(sources) - n_loops) // 2
            notes += [_BOTH_WAYS] if n_pairs and not edges.is_matrix else []
            edges.let_go()
            return Pattern(indptr, *_unless_ones(stored), False, n_pairs + n_loops, tuple(notes))
    if directed is None and edges.directed and _some_arc_is_one_way(sources, targets):
        directed = True  # which saves sorting the arcs beside their reverses
    runs = _listed_runs(sources, targets, arcs, bits, paired=not directed)
    del sources, targets, arcs
    edges.let_go()
    n_listed = sum(len(run.keys) for run in runs)
    arcs = _merged(runs)
    del runs
    if repeats := n_listed - len(arcs.keys):
        notes.append(f"merged {counted(repeats, 'repeated edge')} ({_merge_rule(arcs)})")
    if not directed:
        arcs, directed = _settle_direction(arcs, bits, edges, directed, notes)
    if arcs.affinities is not None and arcs.affinities.max() == np.inf:
        raise InputError("The affinities of a repeated edge add up to infinity. Rescale them.")
    arcs = _unless_ones(arcs)
    if len(arcs.keys) >= MANY_ARCS:
        from sparsesop.graph.placing import placed

        indptr, stored = placed(arcs, len(edges.names), bits, mirrored=not directed)
    else:
        runs = [arcs] if directed else [arcs, *_reverses(arcs, bits)]
        indptr, stored = _compressed(runs, len(edges.names), bits)
    return Pattern(indptr, *stored, bool(directed), len(arcs.keys), tuple(notes))


def counted(count: int, noun: str) -> str:
    """Return a count and its noun, such as ``1 edge`` or ``1,200 edges``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _unless_ones(arcs: Arcs) -> Arcs:
    """Return the arcs without their values if all are 1."""
    plain = all(values is None or (values == 1).all() for values in arcs[1:])
    return Arcs(arcs.keys, None, None) if plain else arcs


def _present_arcs(
    edges: EdgeList, directed: bool | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, Arcs]:
    """Spell out two-way rows where direction matters, and leave out rows that are no edge."""
    sources, targets = edges.sources, edges.targets
    arcs = Arcs(np.empty(0, np.int64), edges.affinities, edges.costs)
    if (edges.directed if directed is None else directed) and np.any(edges.two_way):
        twice = (sources != targets) & edges.two_way
        sources, targets = np.append(sources, targets[twice]), np.append(targets, sources[twice])
        arcs = arcs.with_values(arcs.keys, lambda values: np.append(values, values[twice]))
    present: np.ndarray | bool = True
    if arcs.affinities is not None:
        present &= arcs.affinities > 0
    if arcs.costs is not None:
        present &= arcs.costs < np.inf
    if not np.all(present):
        reason = "infinite cost" if arcs.affinities is None else "zero affinity"
        notes.append(f"left out {counted(int(np.sum(~present)), 'edge')} of {reason}")
        sources, targets = sources[present], targets[present]
        arcs = arcs.with_values(arcs.keys, lambda values: values[present])
    if not len(sources):
        raise InputError(
            f"{edges.origin or 'The graph'} has no edge. It needs at least one, with a positive "
            "affinity or a finite cost."
        )
    return sources, targets, arcs


def _some_arc_is_one_way(sources: np.ndarray, targets: np.ndarray) -> bool:
    """Return whether the first or the last arc lacks a reverse."""
    return not all((targets[sources == targets[arc]] == sources[arc]).any() for arc in (0, -1))


def _listed_runs(
    sources: np.ndarray, targets: np.ndarray, arcs: Arcs, bits: int, paired: bool
) -> list[Arcs]:
    given = [values for values in arcs[1:] if values is not None]
    if len(given) < 2 and len(sources) >= MANY_ARCS:
        from sparsesop.graph.radix import sorted_arcs

        keys, values = sorted_arcs(sources, targets, given[0] if given else None, bits, paired)
        return [arcs.with_values(keys, lambda _: values)]
    key = _pair_key if paired else _pack
    return _rekeyed(arcs, len(sources), lambda rows: key(sources[rows], targets[rows], bits))


def _rekeyed(arcs: Arcs, size: int, keys_of: Callable[[slice], np.ndarray]) -> list[Arcs]:
    """Return the values of `arcs` under new keys, as sorted runs."""
    parts = (arcs.at(rows)._replace(keys=keys_of(rows)) for rows in in_runs(size))
    return sorted_runs(parts, arcs.room(size))


def _merged(runs: list[Arcs]) -> Arcs:
    """Return sorted runs as one, with repeats merged."""
    merged = runs[0] if len(runs) == 1 else runs[0].room(sum(len(run.keys) for run in runs))
    filled = 0
    for piece in merged_pieces(runs):
        filled = merged.put(filled, merge_repeats(piece))
    return merged.at(slice(filled))


def _merge_rule(arcs: Arcs) -> str:
    rules = zip(("affinities add", "the cheapest cost wins"), arcs[1:], strict=True)
    return ", ".join(rule for rule, values in rules if values is not None) or "each counts once"


def _settle_direction(
    arcs: Arcs, bits: int, edges: EdgeList, directed: bool | None, notes: list[str]
) -> tuple[Arcs, bool]:
    """Return sorted arcs keyed (source, target), each pair once if undirected, and which it is."""
    pairs = arcs.keys
    downward = np.bitwise_and(pairs, 1, out=np.empty(len(pairs), bool), casting="unsafe")
    pairs >>= 1
    mutual = np.flatnonzero(pairs[1:] == pairs[:-1])  # the next arc is this one's reverse
    n_loops = len(pairs) - 2 * len(mutual)  # if every other arc is mutual
    all_mutual = n_loops <= len(edges.names) and n_loops == sum(
        np.count_nonzero(pairs[rows] == _flip(pairs[rows], bits)) for rows in in_runs(len(pairs))
    )
    if all_mutual and all(values is None or _alike(values, mutual) for values in arcs[1:]):
        if mutual.size and not edges.is_matrix:
            notes.append(_BOTH_WAYS)
        return arcs.at(np.flatnonzero(~downward)), False
    said = edges.directed if directed is None else directed
    if said:

        def arc_keys(rows: slice) -> np.ndarray:
            return np.where(downward[rows], _flip(pairs[rows], bits), pairs[rows])

        return _merged(_rekeyed(arcs, len(pairs), arc_keys)), True
    if said is None and mutual.size:
        one, other = edges.names.at(divmod(int(pairs[mutual[0]]), 1 << bits))
        raise InputError(
            f"{edges.origin or 'The edge list'} does not say whether it is directed. It lists "
            f"{counted(len(mutual), 'pair')} both ways, such as {one!r} and {other!r}, but "
            f"{'at different weights' if all_mutual else 'others one way only'}. Pass "
            "directed=True (--directed) to keep each arc, or directed=False (--undirected) to "
            "merge the two orders."
        )
    if said is None:
        notes.append("assumed undirected: no pair is listed both ways")
    elif mutual.size:
        notes.append(
            f"merged the two orders of {counted(len(mutual), 'pair')} ({_merge_rule(arcs)})"
        )
    return merge_repeats(arcs) if mutual.size else arcs, False


def _alike(values: np.ndarray, mutual: np.ndarray) -> bool:
    for rows in in_runs(len(mutual)):
        there, back = values[mutual[rows]], values[mutual[rows] + 1]
        if (there != back).any() and not np.allclose(there, back, rtol=MIRROR_TOLERANCE, atol=0):
            return False
    return True


def _reverses(arcs: Arcs, bits: int) -> list[Arcs]:
    """Return the arcs turned round, less the loops, as sorted runs."""

    def reverse(part: Arcs) -> Arcs:
        turned = part._replace(keys=_flip(part.keys, bits))
        proper = turned.keys != part.keys
        return turned if proper.all() else turned.at(proper)

    size = len(arcs.keys)
    return sorted_runs((reverse(arcs.at(rows)) for rows in in_runs(size)), arcs.room(size))


def _compressed(runs: list[Arcs], n_nodes: int, bits: int) -> tuple[np.ndarray, Arcs]:
    """Return the CSR row pointers of sorted runs, and their arcs keyed by target."""
    size = sum(len(run.keys) for run in runs)
    kind = index_type(size, n_nodes)
    indptr, stored = np.full(n_nodes + 1, size, kind), runs[0].room(size, kind)
    filled = node = 0
    for piece in merged_pieces(runs):
        nodes = np.arange(node, (piece.keys[-1] >> bits) + 1)  # whose rows start in this piece
        indptr[nodes] = filled + piece.keys.searchsorted(nodes << bits)
        node += len(nodes)
        filled = stored.put(filled, piece._replace(keys=piece.keys & ((1 << bits) - 1)))
    return indptr, stored


def _pair_key(sources: np.ndarray, targets: np.ndarray, bits: int) -> np.ndarray:
    """Return (lower end, higher end, runs downward), which sorts an arc beside its reverse."""
    keys = _pack(np.minimum(sources, targets), np.maximum(sources, targets), bits)
    keys <<= 1
    keys |= sources > targets
    return keys


def _pack(high: np.ndarray, low: np.ndarray, bits: int) -> np.ndarray:
    keys = np.left_shift(high, bits, dtype=np.int64)
    keys |= low
    return keys


def _flip(keys: np.ndarray, bits: int) -> np.ndarray:
    flipped = keys & ((1 << bits) - 1)
    flipped <<= bits
    flipped |= keys >> bits
    return flipped
