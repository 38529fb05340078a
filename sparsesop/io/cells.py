"""From columns of strings to node names and numbers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.graph.columns import CURRENCIES
from sparsesop.graph.name_stores import Texts, plain_integer
from sparsesop.graph.numbering import Numbered, number_integers
from sparsesop.graph.sorting import in_runs
from sparsesop.io.arrow import from_numpy, string_buffers, strings, to_numpy

Fault = Callable[[int, str], InputError]
"""Makes the error for a problem in a row."""

_GAP = "[ \xa0\u2009\u202f\u2019]"  # between thousands, as in France and Switzerland
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"


def plain_integers(cells: Any) -> np.ndarray | None:
    """Return strings as integers if each is exactly how an int64 prints, else None."""
    if not len(cells):
        return np.empty(0, np.int32)
    if plain_integer(cells[0].as_py()) is None:
        return None
    try:
        values = to_numpy(cells.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None
    # The cast also takes 007, -0 and 0x1F. None starts with a digit from 1 to 9.
    utf8, offsets = string_buffers(cells)
    doubtful = from_numpy(np.flatnonzero(utf8.take(offsets[:-1]) < ord("1")))
    if len(doubtful):
        printed = from_numpy(values).take(doubtful).cast(pa.large_string())
        if not printed.equals(cells.take(doubtful)):
            return None
    return (
        values.astype(np.int32) if values.min() >= -(1 << 31) and values.max() < 1 << 31 else values
    )


def typed_names(texts: Sequence[str], like: NodeNames | None = None) -> list[Any]:
    """Return names as integers if all are plain integers, or as the names `like` are typed."""
    if like is not None and like.kind == "text":
        return list(texts)
    if like is None or like.kind == "integer":
        numbers = plain_integers(strings(texts))
        if numbers is not None:
            return numbers.tolist()
    if like is None:
        return list(texts)
    # pandas writes the integers of a column that has a gap as 7.0.
    pairs = ((text, plain_integer(text.removesuffix(".0"))) for text in texts)
    return [text if number is None or text in like else number for text, number in pairs]


class NameColumns:
    """Columns of names that grow a batch at a time, held as integers for as long as all are."""

    def __init__(self, n_columns: int) -> None:
        self._columns: list[list[Any]] = [[] for _ in range(n_columns)]
        self._integers = True

    def append(self, batch: Sequence[Any]) -> None:
        """Add Arrow strings to each column."""
        if self._integers:
            numbers = [plain_integers(cells) for cells in batch]
            if all(column is not None for column in numbers):
                batch = numbers
            else:
                self._integers = False
                for chunks in self._columns:
                    chunks[:] = [from_numpy(chunk).cast(pa.large_string()) for chunk in chunks]
        for chunks, cells in zip(self._columns, batch, strict=True):
            chunks.append(cells)

    def number(self) -> Numbered:
        """Return the sorted names and each column's positions among them, and let the cells go."""
        columns, self._columns = self._columns, []
        if self._integers:
            joined = [np.concatenate(columns.pop(0)) for _ in range(len(columns))]
            return number_integers(joined, overwrite=True)
        cuts = np.cumsum([sum(map(len, chunks)) for chunks in columns])[:-1]
        encoded = pc.dictionary_encode(pa.chunked_array([c for chunks in columns for c in chunks]))
        columns.clear()
        names, position = sorted_names(encoded.chunk(0).dictionary)
        positions = np.concatenate([position[to_numpy(chunk.indices)] for chunk in encoded.chunks])
        return names, np.split(positions, cuts)


def name_columns(n_columns: int, large: bool, expected_rows: Callable[[], int]) -> Any:
    """Return `NameColumns`, or their compiled equal for a large input."""
    if not large:
        return NameColumns(n_columns)
    from sparsesop.io.interning import InternedColumns

    return InternedColumns(n_columns, expected_rows)


def number_texts(columns: Sequence[Any], large: bool) -> Numbered:
    """Return the sorted names in Arrow strings, in chunks or not, and each column's positions."""
    longest = max(1, *map(len, columns))
    names = name_columns(len(columns), large, lambda: longest)
    for rows in in_runs(longest):
        batch = [column[rows] for column in columns]
        names.append([c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in batch])
    return names.number()


def listed_names(texts: Any, distinct: NodeNames, ranks: np.ndarray) -> NodeNames:
    """Return distinct Arrow strings as names in their own order, given `number_texts` of them."""
    if distinct.kind != "text":
        return NodeNames(np.asarray(distinct)[ranks])
    utf8, offsets = string_buffers(texts)
    order = None if (ranks[1:] > ranks[:-1]).all() else ranks.argsort()
    return NodeNames(Texts(utf8.copy(), offsets.copy(), order))


def sorted_names(distinct: Any) -> tuple[NodeNames, np.ndarray]:
    """Return distinct Arrow strings as sorted names, and the position that each gets."""
    if (numbers := plain_integers(distinct)) is not None:
        names, (position,) = number_integers([numbers])
        return names, position
    # Arrow's sort waits on memory, unless eight telling bytes have nearly sorted the strings.
    utf8, offsets = string_buffers(distinct)
    first, last = (end.as_py().encode() for end in pc.min_max(distinct).values())
    shared = next((i for i, byte in enumerate(first) if byte != last[i]), len(first))
    padded = np.append(utf8, np.zeros(8, np.uint8))
    heads = np.ndarray(len(padded) - 7, ">u8", padded, strides=(1,))[offsets[:-1] + shared]
    beyond = (8 * np.maximum(0, 8 + shared - np.diff(offsets))).astype(np.uint64)
    rough = (heads >> beyond << beyond).argsort()
    distinct = distinct.take(from_numpy(rough))
    order = pc.sort_indices(distinct)
    position = np.empty(len(order), np.int32)
    position[rough[to_numpy(order)]] = np.arange(len(order), dtype=np.int32)
    utf8, offsets = string_buffers(distinct.take(order))
    return NodeNames(Texts(utf8.copy(), offsets.copy())), position


def distinct_cells(cells: Any) -> tuple[list[Any], np.ndarray]:
    """Return the distinct strings of a chunked array, and each cell's place among them."""
    if not pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_encode(null_encoding="encode")
    encoded = cells.combine_chunks()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)


def first_empty(cells: Any) -> int | None:
    """Return the position of the first empty string, if any."""
    offsets = string_buffers(cells)[1]
    empty = offsets[1:] == offsets[:-1]
    return int(empty.argmax()) if empty.any() else None


def parse_numbers(cells: Any, fault: Fault, remedy: str = "") -> np.ndarray:
    """Return Arrow strings, in chunks or not, as float64."""
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        row = first_true(pc.invert(pc.match_substring_regex(cells, _NUMBER))) or 0
        cell = cells[row].as_py()[:60]
        problem = f"the weight {cell!r} is not a number" if cell else "the weight is missing"
        raise fault(row, f"{problem}. Correct it{remedy}.") from None
    values = np.concatenate([np.empty(0), *map(to_numpy, getattr(numbers, "chunks", [numbers]))])
    # A number beyond float64 would become 0 or infinity, either of which can mean no edge.
    extreme = np.flatnonzero((values == 0) | np.isinf(values))
    if extreme.size:
        lost = first_true(
            pc.match_substring_regex(cells.take(from_numpy(extreme)), r"^[^eE]*[1-9]")
        )
        if lost is not None:
            cell = cells[int(extreme[lost])].as_py()[:60]
            raise fault(int(extreme[lost]), f"the weight {cell} is beyond float64. Rescale it.")
    return values


def without_formatting(cells: Any, decimal: str | None, delimiter: str, fault: Fault) -> Any:
    """Return plain numbers for those saved as a spreadsheet shows them: 12,5 % or $1,200.00."""
    stored = (string_buffers(chunk)[0] for chunk in cells.chunks)
    if not any((utf8.view(np.int8) <= ord("%")).any() for utf8 in stored):  # or beyond ASCII
        return with_decimal_points(cells, decimal, delimiter, fault)
    rows = {sign: first_true(pc.match_substring(cells, sign)) for sign in CURRENCIES}
    used = sorted((row, sign) for sign, row in rows.items() if row is not None)
    if len(used) > 1:
        (_, first), (row, second) = used[:2]
        raise fault(row, f"the weights are in both {first} and {second}. Use one currency.")
    money = f"[{CURRENCIES}]"
    bare = pc.replace_substring_regex(cells, rf"^{money}{_GAP}*([\d.,])", r"\1")
    bare = pc.replace_substring_regex(bare, rf"(\d){_GAP}?(%|{money})$", r"\1")
    plain = with_decimal_points(bare, decimal, delimiter, fault)
    hundredths = pc.replace_substring_regex(plain, r"^([-+]?[\d.]+)$", r"\1e-2")
    scaled = pc.if_else(pc.equal(hundredths, plain), cells, hundredths)  # else it will be refused
    return pc.if_else(pc.ends_with(cells, "%"), scaled, plain)


def with_decimal_points(cells: Any, decimal: str | None, delimiter: str, fault: Fault) -> Any:
    """Return numbers with a decimal point and no thousands' marks, as far as that is certain."""
    stored = [string_buffers(chunk)[0] for chunk in cells.chunks]
    if any((utf8.view(np.int8) <= ord(" ")).any() for utf8 in stored):  # or beyond ASCII
        spaced = pc.match_substring_regex(cells, rf"^[-+]?\d{{1,3}}({_GAP}\d{{3}})+([.,]\d*)?$")
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, _GAP, ""), cells)
    has_commas = any((utf8 == ord(",")).any() for utf8 in stored)
    if decimal is None and not has_commas and delimiter != ";":
        return cells
    if decimal is None:
        decimal = _decimal_mark(cells, has_commas, delimiter, fault)
    thousands = "," if decimal == "." else "."
    grouped = pc.match_substring_regex(cells, _grouped(thousands) + rf"(\{decimal}\d*)?$")
    cells = pc.if_else(grouped, pc.replace_substring(cells, thousands, ""), cells)
    if (
        decimal == ","
        and (row := first_true(pc.match_substring_regex(cells, r"\d\.|\.\d"))) is not None
    ):
        raise fault(
            row,
            f"{cells[row].as_py()[:60]!r} has a decimal point, but the decimal mark of this file "
            "is a comma. Use one mark throughout, or name it with decimal= (--decimal).",
        )
    return pc.replace_substring(cells, ",", ".") if decimal == "," else cells


def _decimal_mark(cells: Any, has_commas: bool, delimiter: str, fault: Fault) -> str:
    """Return the mark that some cell could not be using for thousands, or ask."""
    for mark, other in (",.", ".,"):
        marked = pc.match_substring_regex(cells, rf"^[-+]?[\d\{other}]*\{mark}\d+([eE][-+]?\d+)?$")
        doubtful = pc.match_substring_regex(cells, _grouped(mark) + "$")
        if first_true(pc.and_not(marked, doubtful)) is not None:
            return mark
    if first_true(pc.match_substring_regex(cells, r"\d,\d{3},\d")) is not None:
        return "."
    mark = "," if has_commas else "."
    row = first_true(pc.match_substring_regex(cells, _grouped(mark) + "$"))
    if row is None or (has_commas and delimiter == ";"):
        return mark if row is not None else "."
    raise fault(
        row,
        f"in {cells[row].as_py()!r}, {mark!r} might mark decimals or thousands. Name the decimal "
        "mark with decimal='.' or decimal=',' (--decimal).",
    )


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+"


def first_true(mask: Any) -> int | None:
    """Return the position of the first true item of an Arrow array, if any."""
    found = pc.indices_nonzero(mask)
    return found[0].as_py() if len(found) else None
