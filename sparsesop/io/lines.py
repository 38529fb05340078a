"""Text cut into lines and blank-separated words, without a Python object for either."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph.name_stores import Texts
from sparsesop.io.arrow import from_numpy, string_buffers, strings, to_numpy
from sparsesop.io.cells import first_true, parse_numbers
from sparsesop.io.source import Source


class Lines:
    """The lines of a file. Rows count them from 0.

    Row r has ``counts[r]`` words, from ``words[starts[r]]`` on, and ``initials[r]`` is its first
    byte that is not blank, or 0.
    """

    def __init__(self, source: Source, ignored: str = "") -> None:
        self.source = source
        blanks = bytes.maketrans(ignored.encode(), b" " * len(ignored))
        data = b"".join(b.encode(errors="replace").translate(blanks) for b in source.blocks())
        utf8 = np.frombuffer(data, np.uint8)
        if not data or data.isspace():
            raise InputError(f"{source.name} is empty: it has no rows of data.")
        lines = strings(Texts(utf8, np.append(0, np.flatnonzero(utf8 == ord("\n")) + 1)))
        self._lines = pc.ascii_trim_whitespace(lines)
        del lines, data
        utf8, offsets = string_buffers(self._lines)
        filled = offsets[1:] > offsets[:-1]
        self.initials = utf8.take(offsets[:-1], mode="clip") * filled
        split = pc.ascii_split_whitespace(self._lines)
        bounds = to_numpy(split.offsets).astype(np.int64)
        self.words: Any = split.values
        self.starts, self.counts = bounds[:-1], np.diff(bounds) * filled

    def __len__(self) -> int:
        return len(self.starts)

    def text(self, row: Any) -> str:
        """Return one line."""
        return self._lines[int(row)].as_py()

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
        shifts = self.starts[rows] + skip - (np.cumsum(counts) - counts)
        return np.repeat(shifts, counts) + np.arange(counts.sum()), counts

    def row_of(self, place: Any) -> int:
        """Return the row that holds a word."""
        return int(self.starts.searchsorted(place, "right")) - 1

    def integers(self, places: np.ndarray, what: str = "a node's number") -> np.ndarray:
        """Return words as int64."""
        words = self.words.take(from_numpy(places))
        try:
            if not (string_buffers(words)[0] > ord("9")).any():  # the cast takes 0x1F too
                return to_numpy(words.cast(pa.int64()))
        except pa.ArrowInvalid:
            pass
        place = places[first_true(pc.invert(pc.match_substring_regex(words, r"^-?\d{1,18}$"))) or 0]
        word = self.words[int(place)].as_py()[:60]
        raise self.fault(self.row_of(place), f"expected {what}, but found {word!r}. Correct it.")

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
        return (numbers - first).astype(np.int32)

    def numbers(self, places: np.ndarray) -> np.ndarray:
        """Return words as float64."""
        return parse_numbers(
            self.words.take(from_numpy(places)),
            lambda index, problem: self.fault(self.row_of(places[index]), problem),
        )
