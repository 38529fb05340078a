"""Text cut into lines and blank-separated words, without a Python object for either."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph.name_stores import Texts
from sparsesop.graph.sorting import in_runs
from sparsesop.io import collecting
from sparsesop.io.arrow import from_numpy, string_buffers, strings, to_numpy
from sparsesop.io.cells import Fault, first_true, parse_numbers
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
        data, bounds, ends, n_words = bytearray(), [], [np.zeros(1, NARROW_PLACE)], 0
        for block in source.blocks():
            encoded = block.encode(errors="replace")
            utf8 = np.frombuffer(encoded.translate(blanks) if ignored else encoded, np.uint8)
            turns = np.flatnonzero(np.diff(utf8 > ord(" "), prepend=False))  # of words and blanks
            line_ends = turns[::2].searchsorted(np.flatnonzero(utf8 == ord("\n")))
            fits = len(data) + len(utf8) <= np.iinfo(NARROW_PLACE).max
            bounds.append((turns + len(data)).astype(NARROW_PLACE if fits else np.int64))
            ends.append((line_ends + n_words).astype(bounds[-1].dtype))
            data += utf8.data
            n_words += len(turns) // 2
        if not n_words:
            raise InputError(f"{source.name} is empty: it has no rows of data.")
        data += bytes(8)  # kernels load eight bytes at once
        self._utf8 = np.frombuffer(memoryview(data).toreadonly(), np.uint8)
        self._bounds = np.concatenate(bounds).reshape(-1, 2)
        del bounds
        firsts = np.concatenate(ends)
        self.starts, self.counts = firsts[:-1], np.diff(firsts)
        first_bytes = self._bounds[np.minimum(self.starts, n_words - 1), 0]
        self.initials = self._utf8[first_bytes] * (self.counts > 0)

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
        wanted = np.zeros(256, bool)
        wanted[list(initials.encode())] = True
        return wanted[self.initials]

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

    def row_of(self, place: Any) -> int:
        """Return the row that holds a word."""
        return int(self.starts.searchsorted(place, "right")) - 1

    def integers(self, places: np.ndarray) -> np.ndarray:
        """Return words as int64."""
        return self._parsed(places, np.int64, _cast_integers)

    def positions(self, places: np.ndarray, n_nodes: int, first: int = 1) -> np.ndarray:
        """Return words that number nodes from `first` as positions."""
        numbers = self.integers(places)
        outside = (numbers < first) | (numbers >= n_nodes + first)
        if outside.any():
            raise self.fault(
                self.row_of(places[outside.argmax()]),
                f"node {numbers[outside.argmax()]} is not among the header's {n_nodes:,} nodes, "
                f"numbered from {first}. Correct the header or the line.",
            )
        return np.subtract(numbers, first, out=np.empty(len(numbers), np.int32), casting="unsafe")

    def numbers(self, places: np.ndarray) -> np.ndarray:
        """Return words as float64."""
        return self._parsed(places, np.float64, parse_numbers)

    def _text(self, first: int, last: int) -> str:
        start, stop = self._bounds.item(first, 0), self._bounds.item(last, 1)
        return str(self._utf8.data[start:stop], "utf-8")

    def _parsed(self, places: np.ndarray, dtype: Any, cast: Callable[[Any, Fault], Any]) -> Any:
        values = np.empty(len(places), dtype)
        for run in in_runs(len(places)):
            bounds = self._bounds.take(places[run], axis=0).astype(np.int64)
            if len(self._utf8) >= collecting.LARGE_FILE and self._scan(bounds, values[run]):
                continue
            # The bounds are offsets too: of each word, and of what lies between it and the next.
            words = strings(Texts(self._utf8, bounds.ravel()))
            words = words.take(from_numpy(np.arange(0, bounds.size, 2)))
            values[run] = cast(words, partial(self._fault_at, places[run]))
        return values

    def _scan(self, bounds: np.ndarray, out: np.ndarray) -> bool:
        from sparsesop.io.scanning import Cells

        cells = Cells(self._utf8, bounds)
        return cells.read_decimals(out) if out.dtype == float else cells.read_counts(out, 1 << 62)

    def _fault_at(self, places: np.ndarray, index: int, problem: str) -> InputError:
        return self.fault(self.row_of(places[index]), problem)


def _cast_integers(words: Any, fault: Fault) -> np.ndarray:
    with suppress(pa.ArrowInvalid):
        if not (string_buffers(words)[0] > ord("9")).any():  # the cast takes 0x1F too
            return to_numpy(words.cast(pa.int64()))
    index = first_true(pc.invert(pc.match_substring_regex(words, r"^-?\d{1,18}$"))) or 0
    word = words[index].as_py()[:60]
    raise fault(index, f"expected a node's number, but found {word!r}. Correct it.")
