"""Finding a table's layout from its first lines: delimiter, comments, title and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field

from sparsesop.errors import InputError
from sparsesop.graph.columns import CURRENCIES, is_time, named_ends, twin_ends, weight_kind, words
from sparsesop.io.options import Options
from sparsesop.io.source import Source

SAMPLE_LINES = 400
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!")
_LONGEST_TITLE = 20  # lines
_NUMBER = re.compile(r"[-+]?(?:(?:\d[\d.,]*+|[.,]\d++)(?:e[-+]?\d++)?|inf(?:inity)?)", re.I)
_MISSING = {"nan", "na", "n/a", "#n/a", "null", "none", "?", "-"}
_DICTIONARY = re.compile(r"[ ,;\t|](\{(?:\}|['\"].*\}))\s*$")  # networkx's column of attributes
_TITLE_WORDS = {
    "node", "vertex", "id", "name", "label", "class", "category", "group", "community", "cluster",
    "type", "source", "target", "user", "person", "friend", "gene", "protein", "item", "product",
    "author", "actor", "character", "city", "airport", "station", "page", "paper", "word", "first",
    "second", "left", "right", "bait", "prey", "employee", "manager", "customer", "department",
}  # fmt: skip
Row = tuple[int, list[str]]  # a line's number from 1, and its cells


@dataclass
class Layout:
    """How to cut a file into cells. A delimiter of ``" "`` is any run of blanks."""

    delimiter: str
    markers: str  # the characters that may start a comment
    dictionaries: bool = False
    width: int = 0
    first_line: int = 1  # of data
    titles: list[str] | None = None
    is_matrix: bool = False  # the rows are labelled as the columns are titled
    marked_rows: str = "comment"  # what "#a,b" is if it fits the table: comment, data or unclear
    comments: list[str] = field(default_factory=list)  # those above the data
    sample: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def split(self, line: str) -> list[str]:
        """Return the cells of one line, less their padding."""
        if self.dictionaries and (found := _DICTIONARY.search(line)):
            return [*split_cells(line[: found.start()], self.delimiter), found[1]]
        return split_cells(line, self.delimiter)

    def is_marked(self, line: str) -> bool:
        """Return whether a line starts with a comment's marker."""
        line = line.lstrip()
        return line.startswith(tuple(self.markers)) and not line.startswith(SPREADSHEET_ERRORS)

    def could_be_row(self, line: str) -> bool:
        """Return whether a marked line might be a row whose first name starts with the marker."""
        second = line.lstrip()[1:2]
        return second not in self.markers + " \t" and len(self.split(line)) == self.width

    def holds_numbers(self, column: int) -> bool:
        """Return whether most of a column's sampled cells that are filled are numbers."""
        cells = [row[column] for row in self.sample if len(row) > column and row[column]]
        return 2 * sum(map(is_amount, cells)) > len(cells)


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_amount(cell: str) -> bool:
    """Return whether a cell is a number, or one that is shown as a percentage or as money."""
    return is_number(cell.strip(f"%{CURRENCIES}").strip())


def counts_columns(cells: list[str]) -> bool:
    """Return whether cells are 0, 1, 2, ..., which is how pandas titles unnamed columns."""
    return all(cell == str(column) for column, cell in enumerate(cells))


def is_title(cell: str) -> bool:
    """Return whether a cell has a word that is common in the titles of columns."""
    return bool(not _TITLE_WORDS.isdisjoint(words(cell)) or weight_kind(cell) or is_time(cell))


def split_cells(line: str, delimiter: str) -> list[str]:
    """Return the cells of a line, unquoted and less their padding."""
    if delimiter == " ":
        if line.isascii() and '"' not in line and line.replace("\t", " ").isprintable():
            return line.split()
        line = line.replace("\t", " ").strip()
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"A quoted cell cannot be read ({error}): {line[:40]!r}.") from None
    else:
        cells = [*filter(None, line.split(" "))] if delimiter == " " else line.split(delimiter)
    return [cell.strip() for cell in cells]


def find_layout(source: Source, options: Options) -> Layout:
    """Return the layout that the options and a file's first lines imply."""
    layout = Layout(options.delimiter or "", "#%" if options.comments is None else options.comments)
    lines = _first_lines(source, options.skip, layout)
    if lines and (hint := re.fullmatch(r'"?sep=([\t ,;|])"?[,;\s]*', lines[0][1], re.I)):
        layout.delimiter, lines = layout.delimiter or hint[1], lines[1:]  # Excel's own line
    plain = [line for _, line in lines if not layout.is_marked(line)]
    plain = plain or [line for _, line in lines if re.match(r"\s*.\w", line)]
    layout.dictionaries = 2 * sum(bool(_DICTIONARY.search(line)) for line in plain) > len(plain)
    if layout.dictionaries:
        layout.delimiter = layout.delimiter or _delimiter([_DICTIONARY.sub("", x) for x in plain])
    layout.delimiter = layout.delimiter or _delimiter(plain)
    widths = Counter(len(cells) for cells in map(layout.split, plain) if any(cells))
    if not widths:
        raise InputError(f"{source.name} is empty: it has no rows of data.")
    layout.width = max(widths, key=lambda width: (width > 1, widths[width]))
    if options.comments is None:
        layout.marked_rows = _meaning_of_marks(layout, [line for _, line in lines])

    rows: list[Row] = []
    for number, line in lines:
        fits = layout.marked_rows != "comment" and layout.could_be_row(line)
        if not layout.is_marked(line) or (fits and not _is_known_header(layout.split(line))):
            rows += [(number, cells)] if any(cells := layout.split(line)) else []
        elif not rows:
            layout.comments.append(line.strip().lstrip(layout.markers).strip(" \t,;"))
    if not rows:
        raise InputError(f"{source.name} is empty: it has no rows of data.")
    _find_header(layout, rows, options, source)
    return layout


def _first_lines(source: Source, skip: int, layout: Layout) -> list[tuple[int, str]]:
    """Return the leading lines that are not blank, with their numbers."""
    lines: list[tuple[int, str]] = []
    number = unmarked = 0
    for block in source.blocks():
        for found in re.finditer(r"(.*)\n", block):
            number += 1
            if number > skip and found[1].strip(' \t,;"\xa0'):
                lines.append((number, found[1]))
                unmarked += not layout.is_marked(found[1])
                if unmarked >= SAMPLE_LINES or len(lines) >= 100 * SAMPLE_LINES:
                    return lines
    return lines


def _delimiter(lines: list[str]) -> str:
    """Return the delimiter that most lines have, and the same number of; else blanks."""
    lines = [line[:10_000] for line in lines]
    scores = {}
    for delimiter in "\t;,|":
        widths = [len(split_cells(x, delimiter)) for x in lines if delimiter in x.strip()]
        cut = Counter(width for width in widths if width > 1)
        # Titles may outnumber the rows of a short table, but they do not end it.
        ends_file = len(lines) < _LONGEST_TITLE and all(delimiter in x for x in lines[-2:])
        if cut and (2 * cut.total() >= len(lines) or ends_file):
            scores[delimiter] = max(cut.values())
    if "\t" in scores and all(re.search(r"[,;]\t|\t[,;]", x) for x in lines if "\t" in x):
        scores["\t"] = 0  # mere padding
    best = max(scores, key=scores.__getitem__, default=" ")
    blanks = [line.split() for line in lines[len(lines) > 1 :]]
    if best == "," and all(len(c) > 2 and is_amount(c[-1]) for c in blanks):
        return "," if any("," in "".join(cells[:-1]) for cells in blanks) else " "  # "a b 0,5"
    if best == "\t" and all(is_number(cell) for cells in blanks for cell in cells):
        tabbed = [[cell.strip() for cell in line.split("\t")] for line in lines[len(lines) > 1 :]]
        return " " if tabbed != blanks and len(set(map(len, blanks))) == 1 else best
    return best


def _meaning_of_marks(layout: Layout, lines: list[str]) -> str:
    rows = [layout.split(line) for line in lines if not layout.is_marked(line)]
    if rows and all(is_number(cells[0]) for cells in rows[len(rows) > 1 :] if cells and cells[0]):
        return "comment"
    candidates = [layout.split(line) for line in lines if layout.could_be_row(line)]
    hashtags = any(layout.is_marked(cell) for cells in candidates for cell in cells[1:])
    return "data" if hashtags or layout.delimiter != " " else "unclear"


def _find_header(layout: Layout, rows: list[Row], options: Options, source: Source) -> None:
    """Settle where the data start, and the titles of the columns if there are any."""
    table = [cells for _, cells in rows]
    start = _first_full_row(layout, table)
    wanted = {"".join(words(c)) for c in options.columns or () if isinstance(c, str)}
    header = options.header
    if header is not False:
        for index, cells in enumerate(table[:_LONGEST_TITLE]):
            named = wanted and wanted <= {"".join(words(cell)) for cell in cells}
            below_data = any(is_number(row[0]) and len(row) == len(cells) for row in table[:index])
            known = _is_known_header(cells) or _heads_matrix(cells, table[index + 1 :])
            if named or (known and (index <= start or not below_data)):
                start, header = index, True
                break
    if header is None and (lower := _header_below_title(layout, table, start)):
        start, header = lower, True
    if header is None:
        header = _looks_like_header(table[start], table[start + 1 :])
        if header:
            layout.notes.append(f"took line {rows[start][0]} as the header")
    if (
        start
        and not header
        and not all(_reads_as_title(row, table[start:]) for row in table[:start])
    ):
        start = 0  # these may be rows that lack an end, and will be refused as such
    if start:
        layout.notes.append(f"skipped the title above line {rows[start][0]}")
    layout.first_line = rows[start][0] + bool(header)
    layout.sample = table[start + bool(header) :]
    if header:
        layout.titles = table[start]
        # R leaves the column of row names out of the header.
        counters = [[str(i)] for i in range(1, len(layout.sample) + 1)]
        row_names = [row[:1] for row in layout.sample]
        listed = [[title] for title in layout.titles[: len(row_names)]]
        if len(layout.titles) + 1 == layout.width and row_names in (counters, listed):
            layout.titles = ["", *layout.titles]
        layout.width = len(layout.titles)
        layout.is_matrix = _heads_matrix(layout.titles, layout.sample)
    elif layout.comments and options.header is None:
        titles = layout.split(layout.comments[-1])
        if len(titles) == layout.width and _names_columns(titles):
            layout.titles = titles
    if not layout.sample:
        raise source.fault(rows[start][0], "the file ends after its header, with no rows of data.")


def _first_full_row(layout: Layout, table: list[list[str]]) -> int:
    for index, cells in enumerate(table[:_LONGEST_TITLE]):
        prose = layout.delimiter == " " and len(cells) != layout.width
        if sum(map(bool, cells)) > 1 and not (prose and not all(map(is_number, cells))):
            return index
    return 0


def _header_below_title(layout: Layout, table: list[list[str]], start: int) -> int | None:
    """Return the row that names the columns, if only a title of several cells is above it."""
    for index in range(start + 1, min(len(table) - 1, start + 4)):
        above, cells, below = table[index - 1], table[index], table[index + 1 :]
        numbered = all(is_number(row[0]) for row in below)
        narrow = sum(map(bool, above)) != sum(map(bool, cells))
        if is_number(above[0]) or not (numbered or narrow) or _names_columns(above):
            break
        if len(cells) == layout.width and _names_columns(cells):
            shared = any(cell and cell in row for cell in above for row in below)
            return index if _looks_like_header(cells, below) and not shared else None
    return None


def _heads_matrix(cells: list[str], below: list[list[str]]) -> bool:
    """Return whether a row's cells, with or without a corner, are the first of the rows below."""
    if min(len(cells), len(below)) < 2 or len(below[0]) - len(cells) not in (0, 1):
        return False
    names = cells[len(cells) + 1 - len(below[0]) :]
    if is_number(cells[0]) or (cells[0] and len(names) < 3 and is_number(names[0])):
        return False  # an edge
    # Only the first rows of a large matrix are at hand.
    whole = len(below) == len(names) or len(names) > len(below) >= SAMPLE_LINES - _LONGEST_TITLE
    return (
        whole
        and all(row[0] == name for row, name in zip(below, names, strict=False))
        and all(is_amount(cell) for cell in below[0][1:] if cell)
    )


def _reads_as_title(row: list[str], table: list[list[str]]) -> bool:
    text = " ".join(filter(None, row))
    cells = {cell for cells in table for cell in cells}
    if all(map(is_number, filter(None, cells))):
        return not is_number(next(filter(None, row)))
    return (
        len(text.split()) > 2
        and cells.isdisjoint(filter(None, row))
        and not any(len(cell.split()) > 2 for cell in cells)
    )


def _is_known_header(cells: list[str]) -> bool:
    bare = {"".join(words(cell)).replace("node", "").replace("id", "") for cell in cells}
    return ({"source", "target"} <= bare or {"from", "to"} <= bare) and not any(
        map(is_number, cells[:3])
    )


def _names_columns(cells: list[str]) -> bool:
    return bool(named_ends(cells) or twin_ends(cells) or all(map(is_title, filter(None, cells))))


def _looks_like_header(cells: list[str], below: list[list[str]]) -> bool:
    """Return whether a first row differs from the rest as titles would."""
    if not below:
        return False
    if cells[0] == "" and counts_columns(cells[1:]) and len(cells) > 2:  # pandas, with its index
        return True
    if counts_columns(cells):
        worded = [not any(is_number(row[c]) for row in below if len(row) > c) for c in (0, 1)]
        return all(worded) or (any(worded) and len(below) > 2)
    if any(map(is_amount, cells)):
        return False
    above_numbers = [
        cell
        for column, cell in enumerate(cells)
        if (filled := [row[column] for row in below if len(row) > column and row[column]])
        and 10 * sum(map(is_amount, filled)) >= 9 * len(filled)
        and cell.casefold() not in {"", *_MISSING}
    ]
    if any(weight_kind(cell) or is_time(cell) for cell in above_numbers):
        return True
    others = {cell for row in below if row != cells for cell in row if cell}
    if not others.isdisjoint(cells):
        return False
    if above_numbers:
        return True
    shapes = {re.sub(r"\d+", "0", cell) for cell in others}  # "node1" above "node7" is a name
    return _names_columns(cells) and shapes.isdisjoint(re.sub(r"\d+", "0", c) for c in cells)
