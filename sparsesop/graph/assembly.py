"""The rules that turn listed edges into one canonical sparse pattern: merging and direction."""

from typing import NamedTuple

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.sorting import Arcs, merge_repeats, sort_arcs

MIRROR_TOLERANCE = 1e-12  # relative difference within which an arc and its reverse weigh the same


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
    """Check the edges, merge repeats and settle direction. `directed` is the user's word."""
    edges.check_values()
    notes = list(edges.notes)
    bits = (len(edges.names) - 1).bit_length()
    sources, targets, arcs = _present_arcs(edges, directed, notes)
    if directed:
        arcs = _merged(arcs._replace(keys=_pack(sources, targets, bits)), notes)
    else:
        # A key is (lower end, higher end, whether the arc runs downward), so one sort puts each
        # arc beside its repeats and its reverse.
        keys = _pack(np.minimum(sources, targets), np.maximum(sources, targets), bits)
        keys <<= 1
        keys |= sources > targets
        arcs = _merged(arcs._replace(keys=keys), notes)
        del keys
        arcs, directed = _settle_direction(arcs, bits, edges, directed, notes)
    n_edges = len(arcs.keys)
    if arcs.affinities is not None and arcs.affinities.max() == np.inf:
        raise InputError("The affinities of a repeated edge add up to infinity. Rescale them.")
    if all(values is None or (values == 1).all() for values in arcs[1:]):
        arcs = Arcs(arcs.keys, None, None)
    if not directed:
        arcs = sort_arcs(_with_reverses(arcs, bits))
    index_type = np.int32 if len(arcs.keys) < 1 << 31 else np.int64
    indptr = arcs.keys.searchsorted(np.arange(len(edges.names) + 1) << bits).astype(index_type)
    indices = np.empty(len(arcs.keys), index_type)
    np.bitwise_and(arcs.keys, (1 << bits) - 1, out=indices, casting="unsafe")
    affinities, costs = (
        values.copy() if values is not None and values is given else values
        for values, given in zip(arcs[1:], (edges.affinities, edges.costs), strict=True)
    )
    return Pattern(indptr, indices, affinities, costs, bool(directed), n_edges, tuple(notes))


def counted(count: int, noun: str) -> str:
    """Return a count and its noun, such as ``1 edge`` or ``1,200 edges``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


def _merged(arcs: Arcs, notes: list[str]) -> Arcs:
    merged = merge_repeats(sort_arcs(arcs))
    if repeats := len(arcs.keys) - len(merged.keys):
        notes.append(f"merged {counted(repeats, 'repeated edge')} ({_merge_rule(arcs)})")
    return merged


def _merge_rule(arcs: Arcs) -> str:
    rules = zip(("affinities add", "the cheapest cost wins"), arcs[1:], strict=True)
    return ", ".join(rule for rule, values in rules if values is not None) or "each counts once"


def _settle_direction(
    arcs: Arcs, bits: int, edges: EdgeList, directed: bool | None, notes: list[str]
) -> tuple[Arcs, bool]:
    """Return sorted arcs keyed (source, target), each pair once if undirected, and which it is."""
    pairs = arcs.keys >> 1
    mutual = np.flatnonzero(pairs[1:] == pairs[:-1])  # the next arc is this one's reverse
    n_loops = len(pairs) - 2 * len(mutual)  # if every other arc is mutual
    all_mutual = n_loops <= len(edges.names) and n_loops == np.count_nonzero(
        pairs >> bits == pairs & ((1 << bits) - 1)
    )
    if all_mutual and all(v is None or _alike(v[mutual], v[mutual + 1]) for v in arcs[1:]):
        if mutual.size and not edges.is_matrix:
            notes.append("undirected: every edge is listed both ways at one weight")
        kept = np.ones(len(pairs), bool)
        kept[mutual + 1] = False
        return arcs.with_values(pairs[kept], lambda values: values[kept]), False
    said = edges.directed if directed is None else directed
    if said:
        downward = (arcs.keys & 1).astype(bool)
        return sort_arcs(arcs._replace(keys=np.where(downward, _flip(pairs, bits), pairs))), True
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
    arcs = arcs._replace(keys=pairs)
    return merge_repeats(arcs) if mutual.size else arcs, False


def _alike(there: np.ndarray, back: np.ndarray) -> bool:
    return bool((abs(there - back) <= MIRROR_TOLERANCE * np.maximum(there, back)).all())


def _with_reverses(arcs: Arcs, bits: int) -> Arcs:
    reverses = _flip(arcs.keys, bits)
    proper = reverses != arcs.keys  # a loop is stored once
    rows = slice(None) if proper.all() else proper
    keys = np.concatenate([arcs.keys, reverses[rows]])
    return arcs.with_values(keys, lambda values: np.concatenate([values, values[rows]]))


def _pack(high: np.ndarray, low: np.ndarray, bits: int) -> np.ndarray:
    keys = np.left_shift(high, bits, dtype=np.int64)
    keys |= low
    return keys


def _flip(keys: np.ndarray, bits: int) -> np.ndarray:
    flipped = keys & ((1 << bits) - 1)
    flipped <<= bits
    flipped |= keys >> bits
    return flipped
