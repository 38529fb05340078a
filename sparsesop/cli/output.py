"""Where a command's data goes, and in what form."""

import codecs
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated, Any, Literal

from cyclopts import Group, Parameter

import sparsesop as sop
from sparsesop.cli import report
from sparsesop.errors import InputError

OUTPUT_GROUP = Group("Output", sort_key=2)
Plot = Annotated[
    Path | None, Parameter(group=OUTPUT_GROUP, help="Also draw the result: a .png, .svg or .pdf.")
]
Positions = Annotated[
    Path | None, Parameter(group=OUTPUT_GROUP, help="For --plot: a table of node, x and y.")
]
_ROWS_AT_ONCE = 1 << 14


@Parameter(name="*", group=OUTPUT_GROUP)
@dataclass(frozen=True, kw_only=True)
class Output:
    """The options for a table of results.

    Parameters
    ----------
    output
        By default a table, or with --out what the suffix says, else CSV.
    out
        Write to this file instead of standard output, whole or not at all.
    """

    output: Literal["table", "csv", "tsv", "json", "parquet"] | None = None
    out: Annotated[Path | None, Parameter(alias="-o")] = None

    @property
    def path(self) -> Path | None:
        """The file to write, or None for standard output."""
        return None if self.out is None or str(self.out) == "-" else self.out.expanduser()

    @property
    def format(self) -> str:
        """The form that was asked for or is implied."""
        from sparsesop.io import format_of

        return self.output or ("table" if self.path is None else format_of(self.path))

    @property
    def on_screen(self) -> bool:
        """Whether the data goes to a terminal."""
        return self.path is None and sys.stdout.isatty()

    def check(self, *inputs: str | Path | None) -> None:
        """Before the work, refuse a destination that cannot be written or is one of `inputs`."""
        check_writable(self.path, *inputs)
        if self.format == "parquet" and self.on_screen:
            raise InputError("Parquet is not text. Name a file with --out.")

    def write(self, columns: Mapping[str, Any]) -> None:
        """Write columns of equal length: arrays, lists, a graph's names or `NamesAt`."""
        with self.writer() as write:
            write(columns)

    @contextmanager
    def writer(self) -> Iterator[Any]:
        """Yield a function that appends a batch of columns."""
        from sparsesop.io import table_writer

        if self.format == "table":
            with self.stream() as stream:
                yield _Table(stream).write
            return
        if self.path is None:
            report.clear()
        with table_writer(self.path or sys.stdout.buffer, format=self.format) as write:
            yield write
        self._confirm()

    @contextmanager
    def stream(self) -> Iterator[Any]:
        """Open the destination for text that is not a table."""
        from sparsesop.io.results import compressed_write

        if self.path is None:
            report.clear()
            yield sys.stdout
            return
        with compressed_write(self.path) as file:
            yield codecs.getwriter("utf-8")(file)
        self._confirm()

    def _confirm(self) -> None:
        if self.path is not None:
            report.say(f"Wrote {self.path}.")


TO_THE_SCREEN = Output()


def check_writable(path: Path | None, *inputs: str | Path | None) -> None:
    """Refuse a file that cannot be written, or whose writing would destroy one of `inputs`."""
    if path is None:
        return
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Name a file to write.")
    folder = Path(os.path.realpath(path)).parent
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InputError(f"{path} cannot be written. Check that its folder exists and is writable.")
    if not os.path.isfile(path):
        return
    for given in filter(None, inputs):
        source = Path(os.path.expanduser(given))
        # An input may be a member of an archive, or a saved folder with its manifest.
        for held in (source, *source.parents, source / "manifest.json"):
            if os.path.isfile(held) and path.samefile(held):
                raise InputError(f"{path} is an input of this command. Write to another file.")


def check_plot(
    path: Path | None, *inputs: str | Path | None, positions: Path | None = None
) -> None:
    """Before the work, refuse a figure that could not be saved, and positions for no figure."""
    if path is None and positions is not None:
        raise InputError("--positions only places the nodes of the picture. Add --plot FILE.")
    if path is not None:
        check_writable(path, *inputs, positions)
        sop.plot.check_destination(path)


def save_plot(axes: Any, path: Path) -> None:
    """Save a figure, and say so."""
    sop.plot.save(axes, path)
    report.say(f"Drew {path}.")


class _Table:
    """Aligned text for people: six figures, numbers to the right, and no name ever cut."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream = stream
        self.widths: list[int] = []

    def write(self, columns: Mapping[str, Any]) -> None:
        from rich.cells import cell_len

        from sparsesop.io import NamesAt

        first = next(iter(columns.values()))
        count = len(first.positions if isinstance(first, NamesAt) else first)
        for start in range(0, max(count, 1), _ROWS_AT_ONCE):
            rows, padded = slice(start, start + _ROWS_AT_ONCE), []
            titled, self.widths = not self.widths, self.widths or [0] * len(columns)
            for index, (title, column) in enumerate(columns.items()):
                is_names = isinstance(column, NamesAt)
                values = column.names.at(column.positions[rows]) if is_names else column[rows]
                cells = [title] * titled + [_cell_text(value) for value in values]
                sizes = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
                width = self.widths[index] = max([self.widths[index], *sizes])
                numeric = getattr(getattr(values, "dtype", None), "kind", "O") in "iuf"
                pad = str.rjust if numeric else str.ljust
                padded.append(
                    [pad(c, width + len(c) - n) for c, n in zip(cells, sizes, strict=True)]
                )
            self.stream.writelines(
                "  ".join(row).rstrip() + "\n" for row in zip(*padded, strict=True)
            )


def _cell_text(value: Any) -> str:
    """Return a value as a table shows it."""
    if isinstance(value, float):
        return f"{value:#.6g}".rstrip(".")
    return "" if value is None else report.printable(str(value))
