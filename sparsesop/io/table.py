"""Reading delimited text, a block at a time, into columns of strings.

Arrow's parser takes each regular block. A block with anything else in it, such as a comment or a
ragged row, is read line by line, and that reading defines what every file means.
"""

import csv
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sparsesop.errors import InputError
from sparsesop.graph.assembly import counted
from sparsesop.io.arrow import string_buffers, strings
from sparsesop.io.layout import Row, find_layout
from sparsesop.io.options import Options
from sparsesop.io.source import Source

GUARDED = r"^'('*\s*[-=+@])"  # a cell that was kept from being a spreadsheet's formula
_WIDE_BLANKS = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(8192, 8203)))

Cutter = Callable[[bytes, int, Sequence[int]], list[Any] | None]
"""Cuts some columns out of a block with a known number of lines, or declines with None."""


class Table:
    """A delimited file whose layout is known, and whose columns can be read once or more."""

    def __init__(self, source: Source, options: Options) -> None:
        self.source = source
        self.layout = find_layout(source, options)
        self.n_rows = 0
        self._first_rows: list[int] = []  # of each block
        self._comments: set[int] = set()
        self._headers: set[int] = set()

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed so far."""
        skipped = {"comment": self._comments, "repeated header": self._headers}
        return self.layout.notes + [
            f"skipped {counted(len(lines), what)} among the rows, from line {min(lines)}"
            for what, lines in skipped.items()
            if lines
        ]

    def batches(self, columns: Sequence[int], cut: Cutter | None = None) -> Iterator[list[Any]]:
        """Yield some columns' cells, less their padding, as Arrow strings or as `cut` does."""
        self.n_rows, self._first_rows = 0, []
        for line, block, data, n_lines in self._blocks():
            batch = None
            if cut and (block.isascii() or not any(blank in block for blank in _WIDE_BLANKS)):
                batch = self._try(cut, data, n_lines, columns)
            if batch is None:
                batch = self._try(self._parse_regular, data, n_lines, columns)
                if batch is None:
                    rows = [cells for _, cells in self._rows(line, block)]
                    batch = [strings([cells[column] for cells in rows]) for column in columns]
                if b"'" in data:
                    batch = [pc.replace_substring_regex(cells, GUARDED, r"\1") for cells in batch]
            self._first_rows.append(self.n_rows)
            self.n_rows += len(batch[0])
            yield batch

    def line_of(self, row: int) -> int:
        """Return the line that holds a row which has been read."""
        index = bisect_right(self._first_rows, row) - 1
        line, block, _, _ = next(islice(self._blocks(), index, None))
        return next(islice(self._rows(line, block), row - self._first_rows[index], None))[0]

    def fault(self, row: int, problem: str) -> InputError:
        """Return the error for a problem in a row which has been read."""
        return self.source.fault(self.line_of(row), problem)

    def _blocks(self) -> Iterator[tuple[int, str, bytes, int]]:
        """Yield the first line's number, the text, its UTF-8 and its number of lines."""
        line = 1
        for block in self.source.blocks(quoted=True):
            if line < self.layout.first_line:
                *above, block = block.split("\n", self.layout.first_line - line)
                line += len(above)
            data = block.encode(errors="replace")
            n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            if n_lines:
                yield line, block, data, n_lines
            line += n_lines

    def _try(self, cut: Cutter, data: bytes, n_lines: int, columns: Sequence[int]) -> Any:
        blank_delimited = self.layout.delimiter == " "
        if self.layout.dictionaries:
            if not blank_delimited or b'"' in data:
                return None
            data = data.replace(b"': ", b"':")  # a dictionary of one item becomes one cell
        batch = None if blank_delimited and b"\t" in data else cut(data, n_lines, columns)
        if batch is None and blank_delimited and b'"' not in data:
            return cut(_squeezed(data), n_lines, columns)
        return batch

    def _parse_regular(self, data: bytes, n_lines: int, columns: Sequence[int]) -> list[Any] | None:
        """Return the columns if every line is a plain row of the right width, else None."""
        layout = self.layout
        blank_delimited = layout.delimiter == " "
        for marker in map(str.encode, layout.markers):
            if marker in data and re.search(rb"\n\s*+" + re.escape(marker), b"\n" + data):
                return None
        titles = [str(column) for column in range(layout.width)]
        wanted = titles if blank_delimited else [titles[column] for column in set(columns)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=titles, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.delimiter, quote_char=b'"' in data and '"'
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(wanted, pa.large_string()),
                    include_columns=wanted,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if not table.num_rows or (b'"' in data and not self._quotes_agree(data, n_lines, table)):
            return None
        batch = {title: table[title].chunk(0) for title in wanted}
        if not data.isascii() or any(
            blank in data for blank in {b" ", b"\t"} - {layout.delimiter.encode()}
        ):
            batch = {title: pc.utf8_trim_whitespace(cells) for title, cells in batch.items()}
        for title, cells in batch.items():
            offsets = string_buffers(cells)[1]
            if (offsets[1:] == offsets[:-1]).any():
                return None
            if layout.titles and layout.titles[int(title)] and title == wanted[0]:
                found = pc.equal(cells, strings(layout.titles)[int(title)])
                if pc.any(found).as_py():
                    return None
        return [batch[titles[column]] for column in columns]

    def _quotes_agree(self, data: bytes, n_lines: int, table: Any) -> bool:
        """Return whether each line was one row, with no padding before a quote and none open."""
        padded = self.layout.delimiter != " " and b' "' in data
        return table.num_rows == n_lines and not padded and data.count(b'"') % 2 == 0

    def _rows(self, first_line: int, block: str) -> Iterator[Row]:
        layout = self.layout
        lines = enumerate(block.split("\n")[:-1], first_line)
        for number, line in lines:
            if layout.is_marked(line):
                if layout.marked_rows == "comment" or not layout.could_be_row(line):
                    self._comments.add(number)
                    continue
                if layout.marked_rows == "unclear":
                    raise self.source.fault(
                        number,
                        f"{line[:60]!r} might be a comment or a row. Pass comments='#%' "
                        "(--comments) if it is a comment, or comments='' if it is a row.",
                    )
            if '"' in line and not layout.dictionaries:
                line = self._close_quotes(number, line, lines)
            cells = layout.split(line)
            if not any(cells):
                continue
            if cells == layout.titles:
                self._headers.add(number)
            else:
                yield number, cells if len(cells) == layout.width else self._fitted(number, cells)

    def _close_quotes(self, number: int, line: str, lines: Iterator[tuple[int, str]]) -> str:
        """Return a line joined to those that a quoted cell in it runs on to."""
        taken = [line]

        def feed() -> Iterator[str]:
            yield line.replace("\t", " ") if self.layout.delimiter == " " else line
            for _, following in islice(lines, 100):
                taken.append(following)
                yield following
            raise csv.Error

        dialect: dict[str, Any] = {"delimiter": self.layout.delimiter, "skipinitialspace": True}
        try:
            next(csv.reader(feed(), **dialect))
            if len(taken) > 1:
                next(csv.reader(taken, strict=True, **dialect))
        except csv.Error:
            raise self.source.fault(
                number, 'a quote opens and does not close. Inside quotes, write one as "".'
            ) from None
        return "\n".join(taken)

    def _fitted(self, number: int, cells: list[str]) -> list[str]:
        """Return a row that differs from the table's width only by unused cells at its end."""
        layout = self.layout
        known = [layout.titles] if layout.titles else layout.sample
        spare = not any(cells[layout.width :]) and not any(any(r[len(cells) :]) for r in known)
        if spare or (len(cells) > layout.width and not any(cells[layout.width :])):
            return (cells + [""] * layout.width)[: layout.width]
        if layout.delimiter == " " and layout.is_marked("".join(cells[layout.width :])):
            return cells[: layout.width]  # a comment ends the line
        raise self.source.fault(
            number,
            f"this row has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(layout.width, 'column')}: {layout.delimiter.join(cells)[:80]!r}. Complete "
            "or remove the row, or quote a name that holds the delimiter. If the file was cut "
            f"short, copy it again. If {layout.delimiter!r} is not the delimiter, pass "
            "delimiter= (--delimiter); to pass over a title, skip= (--skip).",
        )


def _squeezed(data: bytes) -> bytes:
    """Return lines whose cells are one space apart."""
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")
