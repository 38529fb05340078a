"""Sorting arcs by integer keys, and merging repeats.

Everything rests on NumPy's vectorised sort of plain integers. It is several times faster than an
argsort or a scatter into rows, and there is nothing to compile.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Arcs(NamedTuple):
    """Non-negative int64 keys, with the values that travel with them."""

    keys: np.ndarray
    affinities: np.ndarray | None
    costs: np.ndarray | None

    def with_values(self, keys: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> "Arcs":
        """Return new keys, with `change` applied to each kind of value."""
        return Arcs(keys, *(None if values is None else change(values) for values in self[1:]))


def sort_arcs(arcs: Arcs) -> Arcs:
    """Return the arcs in order of their keys. The keys given are overwritten."""
    keys = arcs.keys
    if (keys[1:] >= keys[:-1]).all():
        return arcs
    if arcs.affinities is None and arcs.costs is None:
        keys.sort()
        return arcs
    # Each key carries its row in its low bits. Bits of the key that this crowds out are put back
    # afterwards, which leaves disorder only among keys that agree in all the others.
    row_bits = (len(keys) - 1).bit_length()
    crowded = max(0, int(keys.max()).bit_length() + row_bits - 63)
    packed = keys >> crowded if crowded else keys
    packed <<= row_bits
    packed |= np.arange(len(keys), dtype=np.min_scalar_type(-len(keys)))
    packed.sort()
    order = packed & ((1 << row_bits) - 1)
    packed >>= row_bits
    if crowded:
        tied = _runs(packed[1:] == packed[:-1])
        packed = keys.take(order, out=packed, mode="clip")
        settled = tied[np.argsort(packed[tied], kind="stable")]
        packed[tied], order[tied] = packed[settled], order[settled]
    return arcs.with_values(packed, lambda values: values.take(order))


def merge_repeats(arcs: Arcs) -> Arcs:
    """Merge sorted arcs of one key: affinities add, and the cheapest cost wins."""
    repeats = arcs.keys[1:] == arcs.keys[:-1]
    if not repeats.any():
        return arcs
    first = np.concatenate([[True], ~repeats])
    merged = arcs.with_values(arcs.keys[first], lambda values: values[first])
    if arcs.affinities is None and arcs.costs is None:
        return merged
    rows = _runs(repeats)
    starts = np.flatnonzero(first[rows])
    places = rows[starts] - (starts - np.arange(len(starts)))
    if arcs.affinities is not None and merged.affinities is not None:
        terms = arcs.affinities[rows]
        # A sum of three or more terms is taken in order of size, so the order of rows is no matter.
        if len(rows) > 2 * len(starts) and not _add_exactly(terms):
            terms = terms[np.lexsort((terms, arcs.keys[rows]))]
        with np.errstate(over="ignore"):
            merged.affinities[places] = np.add.reduceat(terms, starts)
    if arcs.costs is not None and merged.costs is not None:
        merged.costs[places] = np.minimum.reduceat(arcs.costs[rows], starts)
    return merged


def _runs(equals_next: np.ndarray) -> np.ndarray:
    """Return the positions of the items that equal a neighbour."""
    member = np.append(equals_next, False)
    member[1:] |= equals_next
    return np.flatnonzero(member)


def _add_exactly(terms: np.ndarray) -> bool:
    return bool(terms.max() < 2.0**53 / len(terms) and (terms == np.rint(terms)).all())
