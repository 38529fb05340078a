"""One pass over an edge table, which gathers its ends, weights and types."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph.columns import CURRENCIES
from sparsesop.io.arrow import strings
from sparsesop.io.cells import (
    first_empty,
    first_true,
    name_columns,
    parse_numbers,
    without_formatting,
)
from sparsesop.io.growing import Growing
from sparsesop.io.options import Options
from sparsesop.io.table import Table

_FORMATTED = rf"\d[^\w.]\d|[%{CURRENCIES}]"  # a decimal comma, a thousands' mark or a unit
_REMEDY = (
    ", name the decimal mark with decimal= (--decimal), choose other columns with columns= "
    "(--columns), or pass weights='ignore'"
)


class Contents(NamedTuple):
    """The columns of an edge table."""

    ends: Any  # its number() gives the names and positions
    values: Any  # float64, or Arrow strings for networkx's dictionaries
    types: Any  # dictionary-encoded Arrow strings


def collect(
    table: Table,
    end_columns: tuple[int, int],
    valued: int | None,
    typed: int | None,
    options: Options,
    bipartite: bool,
    as_text: bool = False,
) -> Contents:
    """Read the two columns of ends, and the `valued` and `typed` columns unless they are None.

    With `as_text`, no value is parsed until all have been seen.
    """
    layout = table.layout

    def expected_rows() -> int:
        return int(table.n_rows * min(1.2 / table.source.share_read, 1e4))

    cut = None
    if is_large := table.source.is_large():
        from sparsesop.io.scanning import cutter

        cut = cutter(layout)
    ends = name_columns(2, is_large, expected_rows)
    # Where a comma may be the decimal mark, it takes the whole column to tell.
    unsure = options.decimal == "," or (options.decimal is None and layout.delimiter == ";")
    as_text = as_text or unsure or not is_large or layout.dictionaries
    numbers, texts, types = Growing(np.float64, expected_rows), [], []

    def fault(row: int, problem: str) -> InputError:
        return table.fault(table.n_rows - len(batch[0]) + row, problem)

    extras = [column for column in (valued, typed) if column is not None]
    for batch in table.batches([*end_columns, *extras], cut):
        was_cut = not isinstance(batch[0], pa.Array)  # and so has no empty cell
        if not was_cut and (gaps := [r for r in map(first_empty, batch[:2]) if r is not None]):
            raise fault(
                min(gaps),
                "an end of this edge is missing. Fill it in or remove the row; if other columns "
                "hold the ends, choose them with columns= (--columns); to pass over a title, "
                "use skip= (--skip).",
            )
        ends.append(_two_sides(batch) if bipartite else batch[:2])
        if typed is not None:
            types.append(_arrow(batch[-1]).dictionary_encode())
        if valued is not None and as_text:
            texts.append(_arrow(batch[2]))
        elif valued is not None:
            room = numbers.extend(len(batch[2]))
            try:
                if was_cut:
                    batch[2].read_numbers(room, fault, _REMEDY)
                else:
                    room[:] = parse_numbers(batch[2], fault, _REMEDY)
            except InputError:
                if first_true(pc.match_substring_regex(_arrow(batch[2]), _FORMATTED)) is None:
                    raise
                del ends, numbers, room  # start again
                return collect(table, end_columns, valued, typed, options, bipartite, True)
    values = pa.chunked_array(texts) if texts else numbers.values
    if texts and not layout.dictionaries:
        texts.clear()
        values = without_formatting(values, options.decimal, layout.delimiter, table.fault)
        values = parse_numbers(values, table.fault, _REMEDY)
    return Contents(ends, values, pa.chunked_array(types) if types else None)


def _arrow(cells: Any) -> Any:
    return cells if isinstance(cells, pa.Array) else cells.to_arrow()


def _two_sides(batch: list[Any]) -> list[Any]:
    left, right, nothing = strings(["L", "R", ""])
    sides = zip((left, right), batch, strict=False)
    return [pc.binary_join_element_wise(side, _arrow(cells), nothing) for side, cells in sides]
