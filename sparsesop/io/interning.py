"""Numbering millions of names through a compiled hash table whose look-ups overlap in memory.

Each distinct name has a record of 64-bit words: its number and length, then its bytes. A slot of
the table holds 32 bits of a name's hash above the place of its record, or 0.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import uint64

from sparsesop.addresses import prefetch
from sparsesop.errors import BudgetError
from sparsesop.graph.numbering import Numbered, looked_up, number_integers
from sparsesop.graph.sorting import in_runs
from sparsesop.io.arrow import from_numpy
from sparsesop.io.cells import sorted_names
from sparsesop.io.growing import Growing
from sparsesop.io.slices import Cells
from sparsesop.io.words import load_word
from sparsesop.kernel import lean_kernel, lean_step

_HALF, _LOW_HALF = uint64(32), uint64(0xFFFFFFFF)
_MIXER = uint64(0x9E3779B97F4A7C15)
_AHEAD = 16  # look-ups between fetching a slot, fetching its record, and comparing


class InternedColumns:
    """`cells.NameColumns` for large inputs. An integer is its own code while all names are."""

    def __init__(self, n_columns: int, expected_rows: Callable[[], int]) -> None:
        self._columns = [Growing(np.int32, expected_rows) for _ in range(n_columns)]
        self._table: _Table | None = None

    def append(self, batch: Sequence[Any]) -> None:
        """Add `Cells` or Arrow strings to each column."""
        for column, given in zip(self._columns, batch, strict=True):
            cells = given if isinstance(given, Cells) else Cells.from_arrow(given)
            if self._table is None and not self._append_integers(column, cells):
                self._table = _Table()
                for other in self._columns:
                    self._table.recode(other.values)
                    other.convert(np.int32)
            if self._table is not None:
                self._table.intern(cells, column.extend(len(cells)))

    def _append_integers(self, column: Growing, cells: Cells) -> bool:
        room = column.extend(len(cells))
        if cells.read_counts(room, 0, np.iinfo(room.dtype).max):
            return True
        column.values = column.values[: len(column.values) - len(cells)]
        if room.dtype == np.int64:
            return False
        column.convert(np.int64)
        return self._append_integers(column, cells)

    def number(self) -> Numbered:
        """Return the sorted names and each column's positions among them."""
        columns = [column.values for column in self._columns]
        if self._table is None:
            return number_integers(columns, overwrite=True)
        distinct, self._table = self._table.names(), None
        names, position = sorted_names(distinct)
        return names, [looked_up(position, column, overwrite=True) for column in columns]


class _Table:
    """Gives each distinct string the next code from 0."""

    def __init__(self) -> None:
        self._slots = np.zeros(2, uint64)
        self._records = np.empty(1, uint64)
        self._count, self._used = 0, 1
        self._seed = uint64(secrets.randbits(64))  # no file is slow by design; codes do not vary

    def intern(self, cells: Cells, codes: np.ndarray) -> None:
        needed = self._used + 2 * len(cells) + len(cells.utf8) // 8
        if needed >> 32 or (self._count + len(cells)) >> 31:
            raise BudgetError("The nodes' names take over 32 GB. Number the nodes instead.")
        if needed > len(self._records):
            self._records, held = np.empty(2 * needed, uint64), self._records
            self._records[: self._used] = held[: self._used]
        if (least := 2 * (self._count + len(cells))) > len(self._slots):
            self._slots, held = np.zeros(1 << least.bit_length(), uint64), self._slots
            _move_slots(held, self._slots)
        hashes = np.empty(len(cells), uint64)
        _hash_cells(cells.utf8, cells.bounds, self._seed, hashes)
        table = self._slots, self._records, self._count, self._used
        self._count, self._used = _intern(cells.utf8, cells.bounds, hashes, table, codes)

    def recode(self, integers: np.ndarray) -> None:
        """Replace integers by the codes of their spellings."""
        for rows in in_runs(len(integers)):
            spelled = from_numpy(integers[rows]).cast(pa.large_string())
            self.intern(Cells.from_arrow(spelled), codes := np.empty(len(spelled), np.int32))
            integers[rows] = codes

    def names(self) -> Any:
        """Return the strings in order of their codes, as an Arrow array."""
        bounds = np.empty((self._count, 2), np.int64)
        _record_bounds(self._records, bounds)
        utf8 = np.frombuffer(self._records.data.toreadonly(), np.uint8)
        return Cells(utf8, bounds).to_arrow()


@lean_step
def _word(utf8: np.ndarray, place: int, stop: int) -> Any:
    """Return up to eight bytes before `stop`, filled out with zeros."""
    spare = uint64(8 * max(0, place + 8 - stop))
    return load_word(utf8, place) << spare >> spare


@lean_step
def _home(hashed: Any, slots: np.ndarray) -> Any:
    return (hashed >> _HALF) * uint64(len(slots)) >> _HALF


@lean_kernel
def _hash_cells(utf8: np.ndarray, bounds: np.ndarray, seed: Any, hashes: np.ndarray) -> None:
    for cell in range(len(bounds)):
        hashed = seed
        for place in range(bounds[cell, 0], bounds[cell, 1], 8):
            hashed = (hashed ^ _word(utf8, place, bounds[cell, 1])) * _MIXER
            hashed = (hashed ^ (hashed >> _HALF)) * _MIXER
            hashed ^= hashed >> _HALF
        hashes[cell] = hashed & ~_LOW_HALF


@lean_step
def _probe(slots: np.ndarray, slot: Any, hashed: Any) -> Any:
    """Return the first slot from `slot` on that is free or has this hash."""
    while slots[slot] and slots[slot] & ~_LOW_HALF != hashed:
        slot = (slot + uint64(1)) & uint64(len(slots) - 1)
    return slot


@lean_kernel
def _intern(
    utf8: np.ndarray, bounds: np.ndarray, hashes: np.ndarray, table: Any, codes: np.ndarray
) -> tuple[int, int]:
    slots, records, count, used = table
    for cell in range(len(bounds)):
        if cell + 2 * _AHEAD < len(bounds):
            prefetch(slots, np.int64(_home(hashes[cell + 2 * _AHEAD], slots)))
            soon = hashes[cell + _AHEAD]
            record = np.int64(slots[_probe(slots, _home(soon, slots), soon)] & _LOW_HALF)
            prefetch(records, record)
            prefetch(
                records, record + (bounds[cell + _AHEAD, 1] - bounds[cell + _AHEAD, 0] + 7) // 8
            )
        start, stop, hashed = bounds[cell, 0], bounds[cell, 1], hashes[cell]
        size, n_words = uint64(stop - start), (stop - start + 7) // 8
        slot = _home(hashed, slots)
        while True:
            slot = _probe(slots, slot, hashed)
            record = np.int64(slots[slot] & _LOW_HALF)
            if not record:
                slots[slot], records[used] = hashed | uint64(used), uint64(count) << _HALF | size
                for word in range(n_words):
                    records[used + 1 + word] = _word(utf8, start + 8 * word, stop)
                record, count, used = used, count + 1, used + 1 + n_words
                break
            if records[record] & _LOW_HALF == size:
                difference = uint64(0)
                for word in range(n_words):
                    difference |= records[record + 1 + word] ^ _word(utf8, start + 8 * word, stop)
                if not difference:
                    break
            slot = (slot + uint64(1)) & uint64(len(slots) - 1)
        codes[cell] = records[record] >> _HALF
    return count, used


@lean_kernel
def _move_slots(old: np.ndarray, new: np.ndarray) -> None:
    for held in old:
        if held:
            slot = _home(held, new)
            while new[slot]:
                slot = (slot + uint64(1)) & uint64(len(new) - 1)
            new[slot] = held


@lean_kernel
def _record_bounds(records: np.ndarray, bounds: np.ndarray) -> None:
    record = np.int64(1)
    for code in range(len(bounds)):
        size = np.int64(records[record] & _LOW_HALF)
        bounds[code, 0], bounds[code, 1] = 8 * record + 8, 8 * record + 8 + size
        record += 1 + (size + 7) // 8
