"""GML's keys, values and lists. One loop cuts them out, and a large file has it compiled."""

from functools import cache
from string import ascii_letters, digits
from typing import Any

import numpy as np
import pyarrow as pa

from sparsesop.graph.sorting import index_type
from sparsesop.io.cells import distinct_cells
from sparsesop.io.slices import Cells, joined
from sparsesop.io.source import Source
from sparsesop.io.tree import Tree, line_at
from sparsesop.views import frozen

LIST = " ["  # ends the name of an item that is a list
ITEMS_PER_CALL = 1 << 16
_DEEPEST = 32
_OPEN, _CLOSE, _QUOTE, _HASH, _NEWLINE = b'[]"#\n'
_BARE, _QUOTED, _LISTED = range(3)
# What a byte is. Those from _IN_VALUE on may be in a bare value, and from _IN_KEY on in a key.
_BLANK, _APART, _IN_VALUE, _IN_KEY, _LETTER = range(5)
_CLASSES = np.full(256, _IN_VALUE, np.uint8)
_CLASSES[list(b" \t\n\r\v\f\x1c\x1d\x1e\x1f")], _CLASSES[list(b'[]"\0')] = _BLANK, _APART
_CLASSES[[*f"{digits}.-".encode(), *range(128, 256)]] = _IN_KEY
_CLASSES[list(f"{ascii_letters}_".encode())] = _LETTER


def read_lists(source: Source) -> tuple[Tree, np.ndarray]:
    """Return a file's items, and whether each one's value is in quotes."""
    utf8 = joined((block.encode(errors="replace") for block in source.blocks()), source.size())
    compiled, kind = source.is_large(slowness=4), index_type(len(utf8), 0)
    spaced, open_lists = _with_plain_spaces(utf8), np.full(_DEEPEST + 1, -1)
    keys: list[Any] = []
    values, columns = [], []
    place = depth = total = 0
    while total == len(keys) * ITEMS_PER_CALL:
        bounds, parents = np.empty((2, ITEMS_PER_CALL, 2), np.int64), np.empty(ITEMS_PER_CALL, kind)
        forms = np.empty(ITEMS_PER_CALL, np.int8)
        arrays: list[Any] = [spaced, _CLASSES, open_lists, bounds, parents, forms]
        if not compiled:  # Python indexes a memory view faster than an array
            arrays = [array.data for array in arrays]
        cut: Any = _compiled() if compiled else _cut
        place, depth, count = cut(*arrays, place, depth, total)
        total += count
        keys.append(Cells(utf8, bounds[0, :count], compiled).to_arrow().dictionary_encode())
        values.append(Cells(utf8, bounds[1, :count], compiled).to_arrow())
        columns.append((bounds[0, :count, 0].astype(kind), parents[:count], forms[:count]))
    if utf8[place]:
        found = str(utf8.data[place : place + 160], "utf-8", "ignore")[:40].partition("\n")[0]
        raise source.fault(
            line_at(utf8, place),
            f"expected a key and its value, but found {found!r}. If the file is truncated, "
            "copy it again; if it is not GML, pass format= (--format).",
        )
    if depth:
        problem = "the file ends inside a list, so it seems truncated."
        raise source.fault(line_at(utf8, place) - 1, problem)
    places, parents, forms = map(np.concatenate, zip(*columns, strict=True))
    words, codes = distinct_cells(pa.chunked_array(keys))
    names = [word + ending for word in words for ending in ("", LIST)]
    items = 2 * codes + (forms == _LISTED), parents, pa.concat_arrays(values)
    return Tree(source, names, *items, lambda item: line_at(utf8, places[item])), forms == _QUOTED


def _with_plain_spaces(utf8: np.ndarray) -> np.ndarray:
    """Return text in which each no-break space, as web pages have, is two spaces."""
    seconds = np.flatnonzero(utf8 == 0xA0)
    seconds = seconds[utf8[seconds - 1] == 0xC2]
    if seconds.size:
        utf8 = utf8.copy()
        utf8[seconds] = utf8[seconds - 1] = ord(" ")
    return frozen(utf8)


@cache
def _compiled() -> Any:
    from sparsesop.kernel import lean_kernel

    return lean_kernel(_cut)


def _cut(
    utf8: Any,
    classes: Any,
    open_lists: Any,
    bounds: Any,
    parents: Any,
    forms: Any,
    place: int,
    depth: int,
    total: int,
) -> tuple[int, int, int]:
    """Fill in items after the first `total`, with the bounds of their keys and of their values.

    Stop when there is no more room, at the null that ends the text, or before what is no item.
    Return that place, the number of open lists, and the number of items filled in.
    """
    count = 0
    while count < len(forms):
        while classes[utf8[place]] == _BLANK:
            place += 1
        if utf8[place] == _HASH:
            while utf8[place] != _NEWLINE:
                place += 1
        elif utf8[place] == _CLOSE and depth:
            place, depth = place + 1, depth - 1
        elif classes[utf8[place]] == _LETTER:
            start = place
            while classes[utf8[start]] >= _IN_KEY:
                start += 1
            bounds[0, count, 0], bounds[0, count, 1] = place, start
            while classes[utf8[start]] == _BLANK:
                start += 1
            stop, parents[count] = start, open_lists[depth]
            if utf8[start] == _OPEN and depth < _DEEPEST:
                form, depth = _LISTED, depth + 1
                open_lists[depth] = total + count
            elif utf8[start] == _QUOTE:
                form, start, stop = _QUOTED, start + 1, start + 1
                while utf8[stop] and utf8[stop] != _QUOTE:
                    stop += 1
            else:
                form = _BARE
                while classes[utf8[stop]] >= _IN_VALUE:
                    stop += 1
            if not utf8[stop] or (form == _BARE and stop == start):
                break
            bounds[1, count, 0], bounds[1, count, 1], forms[count] = start, stop, form
            place, count = stop + (form != _BARE), count + 1
        else:
            break
    return place, depth, count
