"""Lists of sets of nodes: communities, complexes, casts."""

import re
from typing import Any

from sparsesop.errors import InputError
from sparsesop.graph import as_graph
from sparsesop.io.cells import typed_names
from sparsesop.io.layout import is_number, split_cells
from sparsesop.io.name_checks import check_spellings
from sparsesop.io.options import Options
from sparsesop.io.source import Source, bare_name, within_memory

_COMMENT = re.compile(r"\s*[#%]([#%\s]|$)")


@within_memory
def read_sets(
    path: Any,
    graph: Any = None,
    *,
    named: bool | None = None,
    delimiter: str | None = None,
    skip: int | None = None,
    comments: str | None = None,
    encoding: str | None = None,
) -> list[list[Any]]:
    """Return the sets of nodes in a file that has one set a line, such as communities or casts.

    Names are typed as by `read_labels`, and a member listed twice counts once. With `named`, each
    line starts with the set's own name, which is passed over; that is the default for SNAP's
    ``.circles``. Several members of an archive are read as one file. A first line that might be
    a title is asked about, unless `skip` says how many lines to pass over.

    >>> from io import StringIO
    >>> read_sets(StringIO("1 2 3\\n3 4\\n"))
    [[1, 2, 3], [3, 4]]
    """
    options = Options(delimiter=delimiter, skip=skip or 0, comments=comments)
    sets: list[list[str]] = []
    distinct: set[str] = set()
    for source in Source(path, encoding).members("*.circles"):
        has_names = bare_name(source.name).endswith(".circles") if named is None else named
        rows = _set_rows(source, options)
        own = [row[1:] for row in rows] if has_names else rows
        others = set().union(*own[1:])
        if skip is None and others and own[0] and others.isdisjoint(own[0]):
            _refuse_title(own[0], others, source)
        check_spellings(others := others.union(*own[:1]), source)
        sets += own
        distinct |= others
    if not distinct:
        raise InputError(f"{source.name} is empty: it lists no set.")
    like = None if graph is None else as_graph(graph).names
    typed = dict(zip(distinct, typed_names(list(distinct), like), strict=True))
    return [list(map(typed.get, dict.fromkeys(members))) for members in sets if members]


def _set_rows(source: Source, options: Options) -> list[list[str]]:
    lines = source.read_text().split("\n")[options.skip :]
    delimiter = options.delimiter
    if hint := re.fullmatch(r"sep=([\t ,;|])", lines[0].strip() if lines else ""):
        delimiter, lines = delimiter or hint[1], lines[1:]
    if options.comments is None:  # "#python" is a name
        lines = [line for line in lines if not _COMMENT.match(line)]
    else:
        lines = [line for line in lines if not line.lstrip().startswith(tuple(options.comments))]
    lines = [line for line in lines if line.strip()]
    for line in lines:
        if line.count('"') % 2 and re.search(r'(^|[\s,;|])"', line):
            raise source.fault(source.line_with(line), "a quote opens and does not close.")
    if delimiter is None:
        bare = [re.sub(r'"[^"]*"', "", line) for line in lines[:1000]]
        counts = {mark: sum(mark in line for line in bare) for mark in "\t;,|"}
        delimiter = max(counts, key=counts.__getitem__)
        spaced = sum(" " in line.strip() and delimiter not in line for line in bare)
        delimiter = delimiter if counts[delimiter] >= max(1, spaced / 2) else " "
    return [cells for line in lines if (cells := [*filter(None, split_cells(line, delimiter))])]


def _refuse_title(first: list[str], others: set[str], source: Source) -> None:
    """Ask about a first set, of names that occur in no other, if it reads as a title."""
    phrase = len(first) == 1 and " " in first[0]
    if phrase or (not all(map(is_number, first)) and all(map(is_number, others))):
        raise source.fault(
            source.line_with(first[0]),
            f"{' '.join(first)[:60]!r} might be a title or a set. Pass skip= with the number of "
            "lines to pass over, or skip=0 to keep them all.",
        )
