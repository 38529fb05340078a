"""Sorting arcs by integer keys, and merging repeats.

Everything rests on NumPy's vectorised sort of plain integers, so there is nothing to compile.
Arcs are sorted in runs that fit in the processor's cache, and the runs are merged a range of keys
at a time. Values thus never move at random through memory, and no temporary array is large.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

RUN = 1 << 17  # arcs
_SAMPLES_PER_RUN = 512
NARROW_INDEX: type[np.signedinteger] = np.int32  # serves while the count of arcs fits in it


class Arcs(NamedTuple):
    """Non-negative int64 keys, with the values that travel with them."""

    keys: np.ndarray
    affinities: np.ndarray | None
    costs: np.ndarray | None

    def with_values(self, keys: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> "Arcs":
        """Return new keys, with `change` applied to each kind of value."""
        return Arcs(keys, *(None if values is None else change(values) for values in self[1:]))

    def at(self, rows: Any) -> "Arcs":
        """Return some of the arcs."""
        return self.with_values(self.keys[rows], lambda values: values[rows])

    def room(self, size: int, key_type: Any = np.int64) -> "Arcs":
        """Return unfilled arrays for `size` arcs with the same kinds of value."""
        return self.with_values(np.empty(size, key_type), lambda _: np.empty(size))

    def put(self, start: int, arcs: "Arcs") -> int:
        """Copy `arcs` in from `start` on, and return where they end."""
        stop = start + len(arcs.keys)
        for own, given in zip(self, arcs, strict=True):
            if own is not None:
                own[start:stop] = given
        return stop


def index_type(n_arcs: int, n_nodes: int) -> Any:
    """Return the type of a CSR matrix's indices and row pointers."""
    return NARROW_INDEX if max(n_arcs, n_nodes) <= np.iinfo(NARROW_INDEX).max else np.int64


def in_runs(size: int) -> Iterator[slice]:
    """Yield slices that cover `size` items."""
    length = max(RUN, size // 1024)  # merging takes a step for each run in each piece
    return (slice(start, start + length) for start in range(0, size, length))


def sorted_runs(parts: Iterable[Arcs], room: Arcs) -> list[Arcs]:
    """Sort each part into `room`, and return the runs that they make there."""
    bounds = [0]
    weighted = room.affinities is not None or room.costs is not None
    for part in parts:
        bounds.append(room.put(bounds[-1], _sorted(part) if weighted else part))
    if not weighted:  # bare keys sort in place, as one run
        bounds = [0, bounds[-1]]
        room.keys[: bounds[-1]].sort()
    return [room.at(slice(*ends)) for ends in pairwise(bounds)]


def merged_pieces(runs: Sequence[Arcs]) -> Iterator[Arcs]:
    """Yield the arcs of sorted runs in order, in pieces that keep equal keys together."""
    stride = -(-next(in_runs(sum(len(run.keys) for run in runs))).stop // _SAMPLES_PER_RUN)
    sample = np.sort(np.concatenate([run.keys[::stride] for run in runs]))
    splitters = sample[_SAMPLES_PER_RUN::_SAMPLES_PER_RUN]
    cuts = [[0, *run.keys.searchsorted(splitters).tolist(), len(run.keys)] for run in runs]
    for starts, stops in pairwise(zip(*cuts, strict=True)):
        spans: list[Any] = [
            (run, a, b) for run, a, b in zip(runs, starts, stops, strict=True) if a < b
        ]
        if len(spans) == 1:
            yield spans[0][0].at(slice(*spans[0][1:]))
        elif spans:
            joined: list[Any] = [
                None if held is None else np.concatenate([r[field][a:b] for r, a, b in spans])
                for field, held in enumerate(runs[0])
            ]
            yield _sorted(Arcs(*joined))


def _sorted(arcs: Arcs) -> Arcs:
    """Return the arcs in order of their keys. The keys given are overwritten."""
    keys = arcs.keys
    if not len(keys) or (arcs.affinities is None and arcs.costs is None):
        keys.sort()
        return arcs
    lowest, row_bits = keys.min(), (len(keys) - 1).bit_length()
    if int(keys.max() - lowest).bit_length() + row_bits > 63:
        return arcs.at(keys.argsort())
    # A key that carries its row in its low bits sorts several times faster than by an argsort.
    keys -= lowest
    keys <<= row_bits
    keys |= np.arange(len(keys))
    keys.sort()
    order = keys & ((1 << row_bits) - 1)
    keys >>= row_bits
    keys += lowest
    return arcs.with_values(keys, lambda values: values.take(order))


def merge_repeats(arcs: Arcs) -> Arcs:
    """Merge sorted arcs of one key: affinities add, and the cheapest cost wins."""
    repeats = arcs.keys[1:] == arcs.keys[:-1]
    if not repeats.any():
        return arcs
    first = np.concatenate([[True], ~repeats])
    merged = arcs.at(first)
    if arcs.affinities is None and arcs.costs is None:
        return merged
    rows = _tied(repeats)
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


def _tied(equals_next: np.ndarray) -> np.ndarray:
    """Return the positions of the items that equal a neighbour."""
    member = np.append(equals_next, False)
    member[1:] |= equals_next
    return np.flatnonzero(member)


def _add_exactly(terms: np.ndarray) -> bool:
    return bool(terms.max() < 2.0**53 / len(terms) and (terms == np.rint(terms)).all())
