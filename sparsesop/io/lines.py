"""Text cut into lines and blank-separated words, without a Python object for either."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph.sorting import in_runs
from sparsesop.io.arrow import string_buffers, to_numpy
from sparsesop.io.cells import Fault, first_true
from sparsesop.io.slices import Cells, Places, joined
from sparsesop.io.source import Source
from sparsesop.spans import spans

NARROW_PLACE: type[np.signedinteger] = np.int32  # serves while the count of bytes fits in it


class Lines:
    """The lines of a file. Rows count them from 0, and places count their words.

    Row r has ``counts[r]`` words, from place ``starts[r]`` on, and ``initials[r]`` is its first
    byte that is not blank, or 0.
    """

    def __init__(self, source: Source, ignored: str = "") -> None:
        self.source = source
        blanks = bytes.maketrans(ignored.encode(), b" " * len(ignored))
        blocks = (block.encode(errors="replace") for block in source.blocks())
        utf8 = joined((b.translate(blanks) for b in blocks) if ignored else blocks, source.size())
        kind = NARROW_PLACE if len(utf8) <= np.iinfo(NARROW_PLACE).max else np.int64
        if compiled := source.is_large():
            from sparsesop.io.splitting import split_words
        bounds, firsts, self.initials = (split_words if compiled else _split_words)(utf8, kind)
        if not len(bounds):
            raise InputError(f"{source.name} is empty: it has no rows of data.")
        self.words = Cells(utf8, bounds, compiled)
        self.starts, self.counts = firsts[:-1], np.diff(firsts)

    def __len__(self) -> int:
        return len(self.starts)

    def text(self, row: Any) -> str:
        """Return one line, less the blanks at its ends."""
        start, count = self.starts.item(row), self.counts.item(row)
        return self._text(start, start + count - 1) if count else ""

    def word(self, place: Any) -> str:
        """Return one word."""
        return self._text(place, place)

    def starting(self, initials: str) -> np.ndarray:
        """Return a mask of the rows that start with any of these characters."""
        return reduce(np.logical_or, (self.initials == byte for byte in initials.encode()))

    def fault(self, row: Any, problem: str) -> InputError:
        """Return the error for a problem in a row."""
        return self.source.fault(int(row) + 1, problem)

    def expect(self, rows: np.ndarray, valid: np.ndarray, wanted: str) -> None:
        """Refuse the first of `rows` that is not `valid`."""
        if not valid.all():
            row = rows[valid.argmin()]
            raise self.fault(
                row,
                f"expected {wanted}, but found {self.text(row)[:60]!r}. Correct the line; if the "
                "file is of another format, pass format= (--format).",
            )

    def expect_total(self, found: int, claimed: int, what: str) -> None:
        """Refuse a file that holds less or more than its header says."""
        if found != claimed:
            raise self.fault(
                len(self) - 1,
                f"the file ends after {found:,} {what}, but its header says {claimed:,}. "
                f"{'It seems truncated: copy it again, or c' if found < claimed else 'C'}orrect "
                "the header.",
            )

    def spans(self, rows: np.ndarray, skip: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return the places in `words` of each row's words after `skip`, and how many each has."""
        counts = np.maximum(self.counts[rows] - skip, 0)
        return spans(self.starts[rows] + skip, counts), counts

    def places(self, rows: np.ndarray, skip: int = 0) -> Places:
        """Return the places of each row's words after `skip`."""
        if len(rows) and not skip and rows[-1] - rows[0] == len(rows) - 1:
            return range(self.starts[rows[0]], self.starts[rows[-1]] + self.counts[rows[-1]])
        return self.spans(rows, skip)[0]

    def columns(self, rows: np.ndarray, width: int, wanted: str) -> list[Places]:
        """Return the places of each column of rows that must have `width` words, as `wanted`."""
        self.expect(rows, (self.counts == width)[rows], wanted)
        places = self.places(rows)
        return [places[column::width] for column in range(width)]

    def row_of(self, place: Any) -> int:
        """Return the row that holds a word."""
        return int(self.starts.searchsorted(place, "right")) - 1

    def integers(self, places: Places) -> np.ndarray:
        """Return words as int64."""
        values = np.empty(len(places), np.int64)
        for run, words, fault in self._runs(places):
            if not words.read_counts(values[run], 0, 1 << 62):
                values[run] = _cast_integers(words.to_arrow(), fault)
        return values

    def positions(self, places: Places, n_nodes: int, first: int = 1) -> np.ndarray:
        """Return words that number nodes from `first` as positions."""
        values = np.empty(len(places), np.int32)
        for run, words, fault in self._runs(places):
            if words.read_counts(values[run], first, n_nodes + first - 1):
                continue
            numbers = _cast_integers(words.to_arrow(), fault)
            if (outside := (numbers < first) | (numbers >= n_nodes + first)).any():
                raise fault(
                    int(outside.argmax()),
                    f"node {numbers[outside.argmax()]} is not among the header's {n_nodes:,} "
                    f"nodes, numbered from {first}. Correct the header or the line.",
                )
            values[run] = numbers - first
        return values

    def numbers(self, places: Places) -> np.ndarray:
        """Return words as float64."""
        values = np.empty(len(places))
        for run, words, fault in self._runs(places):
            words.read_numbers(values[run], fault)
        return values

    def _text(self, first: int, last: int) -> str:
        start, stop = self.words.bounds.item(first, 0), self.words.bounds.item(last, 1)
        return str(self.words.utf8.data[start:stop], "utf-8")

    def _runs(self, places: Places) -> Iterator[tuple[slice, Cells, Fault]]:
        for run in in_runs(len(places)):
            yield run, self.words.take(places[run]), partial(self._fault_at, places[run])

    def _fault_at(self, places: Places, index: int, problem: str) -> InputError:
        return self.fault(self.row_of(places[index]), problem)


def _split_words(utf8: np.ndarray, kind: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the words' bounds, each line's first word and then their count, and the initials."""
    bounds = np.flatnonzero(np.diff(utf8 > ord(" "), prepend=False)).reshape(-1, 2)
    firsts = np.append(0, bounds[:, 0].searchsorted(np.flatnonzero(utf8 == ord("\n"))))
    initials = np.append(utf8[bounds[:, 0]], np.uint8(0))[firsts[:-1]] * (np.diff(firsts) > 0)
    return bounds.astype(kind), firsts.astype(kind), initials


def _cast_integers(words: Any, fault: Fault) -> np.ndarray:
    with suppress(pa.ArrowInvalid):
        if not (string_buffers(words)[0] > ord("9")).any():  # the cast takes 0x1F too
            return to_numpy(words.cast(pa.int64()))
    index = first_true(pc.invert(pc.match_substring_regex(words, r"^-?\d{1,18}$"))) or 0
    word = words[index].as_py()[:60]
    raise fault(index, f"expected a node's number, but found {word!r}. Correct it.")
