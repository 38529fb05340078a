"""A compiled reader of the commonest XML, which gives `xml_tree` the items that expat would.

It takes elements and attributes with ASCII names, text, character references, XML's five entities,
comments and CDATA, and checks every rule of well-formedness that bears on those. At anything else
it declines the whole file. A null byte, which XML forbids, marks the end.
"""

from collections.abc import Sequence
from string import ascii_letters, digits
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import uint64

from sparsesop.graph.name_stores import Texts
from sparsesop.graph.sorting import index_type
from sparsesop.io.arrow import strings
from sparsesop.io.slices import PADDING, padded
from sparsesop.io.words import count_bits, exceeds, load_word, matches
from sparsesop.kernel import lean_kernel, lean_part, lean_step

_LESS, _GREATER, _SLASH, _BANG, _EQUALS, _QUOTE, _APOSTROPHE, _AMPERSAND = b"<>/!=\"'&"
_DASH, _BRACKET, _HASH, _SEMICOLON, _X, _TAB, _NEWLINE, _RETURN, _SPACE = b"-]#;x\t\n\r "
_MOST = 256  # open elements, and attributes of one
_ONE_BYTE_ENCODINGS = ("us-ascii", "iso-8859-1", "windows-1252")


def _among(characters: str) -> np.ndarray:
    return np.isin(np.arange(256), list(characters.encode()))


def _spelling(text: bytes) -> tuple[int, int]:
    return int.from_bytes(text, "little"), (1 << 8 * len(text)) - 1


_STARTS_NAME, _IN_NAME = _among(ascii_letters + "_:"), _among(ascii_letters + digits + "_:.-")
_BLANK, _SPECIAL = _among(" \t\n\r"), _among("\0\t\n\r<&]\"'")
_DIGIT_VALUES = np.array(["0123456789abcdef".find(chr(byte).lower()) % 99 for byte in range(256)])
_COMMENT, _DASHES, _CDATA, _CDATA_END = map(_spelling, (b"!--", b"--", b"[CDATA[", b"]]>"))
_ENTITIES = np.array(
    [
        (*_spelling(name), len(name), character)
        for name, character in zip(
            (b"amp;", b"lt;", b"gt;", b"quot;", b"apos;"), b"&<>\"'", strict=True
        )
    ]
)


class Items(NamedTuple):
    """The arrays of a `Tree`. Item i starts at byte ``places[i]`` of the file."""

    codes: np.ndarray
    parents: np.ndarray
    places: np.ndarray
    offsets: np.ndarray  # of the values in `utf8`
    utf8: np.ndarray


class _Words(NamedTuple):
    """The names wanted, in order of their codes: leaves, other tags, attributes."""

    utf8: np.ndarray
    offsets: np.ndarray
    n_leaves: int
    n_tags: int


def scan(
    utf8: np.ndarray,
    root: int,
    encoding: str,
    tags: Sequence[str],
    attributes: Sequence[str],
    n_leaves: int,
) -> Items | None:
    """Return the items of a padded file whose root starts at byte `root`, or decline."""
    body = utf8[root : -len(PADDING)]
    room, n_controls, n_wide = _survey(utf8[root:], len(body))
    if encoding.lower() != "utf-8" and (n_wide or encoding.lower() not in _ONE_BYTE_ENCODINGS):
        return None
    if n_controls or (n_wide and not _is_unicode(body)):
        return None
    packed, kind = Texts.pack([*tags, *attributes]), index_type(len(utf8), 0)
    words = _Words(padded(packed.utf8.tobytes()), packed.offsets, n_leaves, len(tags))
    codes, (parents, places) = np.empty(room, np.int8), np.empty((2, room), kind)
    offsets, values = np.zeros(room + 1, np.int64), np.empty(len(body), np.uint8)
    items = Items(codes, parents, places, offsets, values)
    count = _scan(utf8, root, words, items, *np.empty((2, _MOST, 3), np.int64))
    if count < 0:
        return None
    return Items(codes[:count], parents[:count], places[:count], offsets[: count + 1], values)


def _is_unicode(body: np.ndarray) -> bool:
    """Return whether bytes are UTF-8 without U+FFFE and U+FFFF, which XML forbids."""
    try:
        strings(Texts(body, np.array([0, len(body)]))).validate(full=True)
    except pa.ArrowInvalid:
        return False
    leads = np.flatnonzero(body == 0xEF)
    return not ((body[leads + 1] == 0xBF) & (body[leads + 2] >= 0xBE)).any()


@lean_kernel
def _survey(body: np.ndarray, size: int) -> tuple[int, int, int]:
    """Count the most items there can be, the forbidden controls, and the bytes beyond ASCII."""
    room = n_controls = n_wide = 0
    for base in range(0, size, 64):
        inside = ~uint64(0) >> uint64(max(0, base + 64 - size))
        blanks = (
            matches(body, base, _TAB) | matches(body, base, _NEWLINE) | matches(body, base, _RETURN)
        )
        room += count_bits(
            matches(body, base, _LESS) | matches(body, base, _EQUALS) | matches(body, base, _SLASH)
        )
        n_controls += count_bits(inside & ~blanks & ~exceeds(body, base, _SPACE - 1))
        n_wide += count_bits(exceeds(body, base, 0x7F))
    return room, n_controls, n_wide


@lean_step
def _spells(utf8: np.ndarray, place: int, spelling: tuple[int, int]) -> bool:
    return np.int64(load_word(utf8, place)) & spelling[1] == spelling[0]


@lean_step
def _past(utf8: np.ndarray, place: int, wanted: np.ndarray) -> int:
    while wanted[utf8[uint64(place)]]:
        place += 1
    return place


@lean_step
def _same(one: np.ndarray, start: int, other: np.ndarray, other_start: int, size: int) -> bool:
    while size > 8 and load_word(one, start) == load_word(other, other_start):
        start, other_start, size = start + 8, other_start + 8, size - 8
    difference = load_word(one, start) ^ load_word(other, other_start)
    return size <= 8 and not difference << uint64(64 - 8 * size)


@lean_step
def _code(utf8: np.ndarray, start: int, stop: int, words: _Words, first: int, last: int) -> int:
    """Return which of the words from `first` up to `last` a name is, or -1."""
    for code in range(first, last):
        begin, end = words.offsets[uint64(code)], words.offsets[uint64(code + 1)]
        if end - begin == stop - start and _same(utf8, start, words.utf8, begin, end - begin):
            return code
    return -1


@lean_step
def _add(items: Items, count: int, code: int, parent: int, place: int, filled: int) -> int:
    item = uint64(count)
    items.codes[item], items.parents[item], items.places[item] = code, parent, place
    items.offsets[uint64(count + 1)] = filled
    return count + 1


@lean_part
def _reference(utf8: np.ndarray, place: int, out: np.ndarray, filled: int) -> tuple[int, int]:
    """Write the character that is named after an ampersand. Return both new places, or -1."""
    for row in range(len(_ENTITIES)):
        if _spells(utf8, place, (_ENTITIES[row, 0], _ENTITIES[row, 1])):
            out[filled] = _ENTITIES[row, 3]
            return place + _ENTITIES[row, 2], filled + 1
    if utf8[place] != _HASH:
        return -1, 0
    base, place, point = (16, place + 2, 0) if utf8[place + 1] == _X else (10, place + 1, 0)
    while _DIGIT_VALUES[utf8[place]] < base and point <= 0x10FFFF:
        point, place = point * base + _DIGIT_VALUES[utf8[place]], place + 1
    low = point < 0xD800 and (point >= _SPACE or _BLANK[point])
    if utf8[place] != _SEMICOLON or not (low or 0xE000 <= point < 0xFFFE or 0 < point >> 16 <= 16):
        return -1, 0
    n_more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    out[filled] = point >> 6 * n_more | (0xFF80 >> n_more & 0xFF if n_more else 0)
    for more in range(1, n_more + 1):
        out[filled + more] = 0x80 | point >> 6 * (n_more - more) & 0x3F
    return place + 1, filled + n_more + 1


@lean_step
def _characters(
    utf8: np.ndarray, place: int, closer: int, out: np.ndarray, filled: int
) -> tuple[int, int]:
    """Write text up to `<`, a value up to its quote, or CDATA up to `]]>`, as XML reads it.

    Return the place of the `closer` and the end of what was written, or -1.
    """
    in_value = closer != _LESS and closer != _BRACKET
    while True:
        byte: Any = np.int64(utf8[uint64(place)])
        if _SPECIAL[uint64(byte)]:
            if byte == closer and (byte != _BRACKET or _spells(utf8, place, _CDATA_END)):
                return place, filled
            if byte == _AMPERSAND and closer != _BRACKET:
                place, filled = _reference(utf8, place + 1, out, filled)
                if place < 0:
                    return -1, 0
                continue
            if not byte or (byte == _LESS if in_value else _spells(utf8, place, _CDATA_END)):
                return -1, 0
            if byte == _RETURN:
                byte, place = _NEWLINE, place + (utf8[place + 1] == _NEWLINE)
            if in_value and byte < _SPACE:
                byte = _SPACE
        out[uint64(filled)] = byte
        place, filled = place + 1, filled + 1


@lean_step
def _attributes(
    utf8: np.ndarray,
    place: int,
    words: _Words,
    items: Items,
    count: int,
    owner: int,
    seen: np.ndarray,
) -> tuple[int, int]:
    """Read a tag's attributes, as items if it has an `owner`. Return the place and count, or -1."""
    for index in range(_MOST):
        start = _past(utf8, place, _BLANK)
        if start == place or not _STARTS_NAME[utf8[uint64(start)]]:
            return start, count
        stop = _past(utf8, start, _IN_NAME)
        for other in range(index):
            if seen[other, 1] == stop - start and _same(
                utf8, start, utf8, seen[other, 0], stop - start
            ):
                return -1, 0
        seen[index, 0], seen[index, 1] = start, stop - start
        place = _past(utf8, stop, _BLANK)
        if utf8[uint64(place)] != _EQUALS:
            return -1, 0
        place = _past(utf8, place + 1, _BLANK)
        quote = np.int64(utf8[uint64(place)])
        if quote != _QUOTE and quote != _APOSTROPHE:
            return -1, 0
        place, filled = _characters(
            utf8, place + 1, quote, items.utf8, items.offsets[uint64(count)]
        )
        if place < 0:
            return -1, 0
        place += 1
        code = _code(utf8, start, stop, words, words.n_tags, len(words.offsets) - 1)
        if owner >= 0 and code >= 0:
            count = _add(items, count, code, owner, start, filled)
    return -1, 0


@lean_part
def _past_comment(utf8: np.ndarray, place: int) -> int:
    while utf8[place] and not _spells(utf8, place, _DASHES):
        place += 1
    return place + 3 if utf8[place] and utf8[place + 2] == _GREATER else -1


@lean_kernel
def _scan(
    utf8: np.ndarray, place: int, words: _Words, items: Items, stack: np.ndarray, seen: np.ndarray
) -> int:
    """Fill `items` and return their number, or -1.

    A row of `stack` has an open element's name, as start and size, and the innermost open item.
    """
    count = depth = filled = 0
    stack[0, 2] = -1
    while utf8[uint64(place)] == _LESS:
        second, closed = utf8[uint64(place + 1)], False
        if second == _SLASH and depth:
            size = stack[depth, 1]
            if place + size >= len(utf8) - 16 or not _same(
                utf8, place + 2, utf8, stack[depth, 0], size
            ):
                return -1
            place, closed = _past(utf8, place + 2 + size, _BLANK), True
        elif _STARTS_NAME[second] and depth + 1 < _MOST:
            stop, holder, owner = _past(utf8, place + 1, _IN_NAME), stack[depth, 2], -1
            code = _code(utf8, place + 1, stop, words, 0, words.n_tags)
            if code >= 0 and (holder < 0 or items.codes[uint64(holder)] >= words.n_leaves):
                owner, count = count, _add(items, count, code, holder, place, items.offsets[count])
            depth += 1
            stack[depth, 0], stack[depth, 1] = place + 1, stop - place - 1
            stack[depth, 2] = max(holder, owner)
            place, count = _attributes(utf8, stop, words, items, count, owner, seen)
            if place < 0:
                return -1
            filled, closed = items.offsets[uint64(count)], utf8[uint64(place)] == _SLASH
            place += closed
        elif _spells(utf8, place + 1, _COMMENT):
            place = _past_comment(utf8, place + 4) - 1
        elif second == _BANG and _spells(utf8, place + 2, _CDATA):
            place, filled = _characters(utf8, place + 9, _BRACKET, items.utf8, filled)
            place += 2 * (place >= 0)
        else:
            return -1
        if place < 0 or utf8[uint64(place)] != _GREATER:
            return -1
        if closed:
            holder, depth = stack[depth, 2], depth - 1
            if holder != stack[depth, 2] and items.codes[uint64(holder)] < words.n_leaves:
                count = _add(items, count, len(words.offsets) - 1, holder, place, filled)
            filled = items.offsets[uint64(count)]
        if not depth:
            return count if _ends_well(utf8, place + 1) else -1
        place, filled = _characters(utf8, place + 1, _LESS, items.utf8, filled)
        if place < 0:
            return -1
    return -1


@lean_part
def _ends_well(utf8: np.ndarray, place: int) -> bool:
    """Return whether only blanks and comments follow the root."""
    while place >= 0:
        place = _past(utf8, place, _BLANK)
        if utf8[place] != _LESS or not _spells(utf8, place + 1, _COMMENT):
            return not utf8[place]
        place = _past_comment(utf8, place + 4)
    return False
