"""The elements of an XML file that a format asks for, with their attributes and text.

The standard library's parser, expat, reads the file. Its callbacks do the least that they can.
"""

import codecs
import re
from array import array
from contextlib import suppress
from typing import Any, NamedTuple
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph.name_stores import Texts
from sparsesop.io.arrow import strings, to_numpy
from sparsesop.io.slices import Cells
from sparsesop.io.source import Source
from sparsesop.io.tree import Tree

_TEXT = "#"  # stands for a leaf's text, and is no attribute's name
_ENTITY = re.compile(  # outside comments and CDATA, of which an open one runs to the end
    rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|(&(?!#|(?:amp|lt|gt|quot|apos);)[^\s&;<]++;)",
    re.DOTALL,
)


class Vocabulary(NamedTuple):
    """What to keep. Any other element is passed over, and its children count as its parent's."""

    leaves: tuple[str, ...]  # elements that hold only text: what follows the last tag inside them
    branches: tuple[str, ...]
    attributes: tuple[str, ...]

    def names(self) -> list[str]:
        """Return the names of a tree's items."""
        return [*self.leaves, *self.branches, *(f"@{name}" for name in self.attributes), "text"]


def read_xml(source: Source, wanted: Vocabulary) -> Tree:
    """Return the wanted elements, then their children ``text`` and attributes such as ``@id``."""
    prefix, has_dtd = _read_prolog(source)
    if has_dtd:
        _refuse_undeclared(source)
    tags = [prefix + tag for tag in (*wanted.leaves, *wanted.branches)]
    elements, counts, utf8 = _parse(source, tags, len(wanted.leaves))
    ends = np.flatnonzero(utf8 == 0)
    bounds = np.column_stack([np.append(0, ends + 1)[:-1], ends])
    keys, values = (Cells(utf8, bounds[side::2], False).to_arrow() for side in (0, 1))
    fields = pc.index_in(keys, strings([*wanted.attributes, _TEXT]))
    known = pc.is_valid(fields)
    owners = np.repeat(counts[:, 0], counts[:, 1] // 2)[to_numpy(known)]
    codes = np.append(elements[:, 0], len(tags) + to_numpy(fields.filter(known)))
    no_values = strings(Texts(utf8[:0], np.zeros(len(elements) + 1, np.int64)))
    values = pa.concat_arrays([no_values, values.filter(known)])
    parents = np.append(elements[:, 1], owners)
    lines = np.append(elements[:, 2], elements[owners, 2])
    return Tree(source, wanted.names(), codes, parents, values, lines.item)


def _read_prolog(source: Source) -> tuple[str, bool]:
    """Return the prefix of the root's namespace, and whether there is a DTD."""
    prefix, has_dtd, parser = "", False, _parser(source)

    def start_doctype(name: str, system: str | None, public: Any, has_rules: int) -> None:
        nonlocal has_dtd
        has_dtd = bool(has_rules or system)

    def start_root(tag: str, attributes: Any) -> None:
        nonlocal prefix
        prefix = "".join(tag.rpartition(":")[:2])
        raise StopIteration

    parser.StartDoctypeDeclHandler, parser.StartElementHandler = start_doctype, start_root
    with suppress(StopIteration):
        _run(parser, source)
    return prefix, has_dtd


def _parse(source: Source, tags: list[str], n_leaves: int) -> tuple[np.ndarray, ...]:
    """Return each element's (tag, parent, line), runs of (element, words), and the words.

    Words are a name and its value in turn. Each ends in a null, which XML cannot hold.
    """
    codes, parser = {tag: code for code, tag in enumerate(tags)}, _parser(source)
    elements, counts, utf8 = array("q"), array("q"), bytearray()
    text: list[str] = []
    holders = [-1]  # for each open element, the innermost wanted one that is open
    count, leaf = 0, -1

    def start(tag: str, words: list[str]) -> None:
        nonlocal count, leaf
        text.clear()
        if leaf >= 0 or tag not in codes:
            holders.append(holders[-1])
            return
        elements.fromlist([codes[tag], holders[-1], parser.CurrentLineNumber])
        holders.append(count)
        if words:
            counts.fromlist([count, len(words)])
            utf8.extend(("\0".join(words) + "\0").encode())
        leaf = count if codes[tag] < n_leaves else -1
        count += 1

    def end(tag: str) -> None:
        nonlocal leaf
        if holders.pop() == leaf != holders[-1] and leaf >= 0:
            counts.fromlist([leaf, 2])
            utf8.extend(f"{_TEXT}\0{''.join(text)}\0".encode())
            leaf = -1
        text.clear()

    parser.ordered_attributes = parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text.append
    _run(parser, source)
    return np.reshape(elements, (-1, 3)), np.reshape(counts, (-1, 2)), np.asarray(utf8)


def _stated_encoding(source: Source) -> str | None:
    return source.encoding and codecs.lookup(source.encoding).name.removesuffix("-sig")


def _parser(source: Source) -> Any:
    def refuse_entity(*declaration: Any) -> None:
        problem = "the file declares XML entities, which are not read. Expand them first."
        raise source.fault(parser.CurrentLineNumber, problem)

    parser = expat.ParserCreate(_stated_encoding(source))
    parser.EntityDeclHandler = refuse_entity
    return parser


def _run(parser: Any, source: Source) -> None:
    try:
        for block in source.byte_blocks():
            parser.Parse(block)
        parser.Parse(b"", True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # or an unknown encoding
        problem = f"the XML is truncated or malformed ({error}). Save it again."
        raise source.fault(parser.CurrentLineNumber, problem) from None


def _refuse_undeclared(source: Source) -> None:
    """Refuse an entity that a DTD elsewhere might declare, which expat would silently drop."""
    data = source.read_bytes().replace(b"\0", b"")  # so that UTF-16 reads alike
    for found in _ENTITY.finditer(data):
        if found[1]:
            raise source.fault(
                data.count(b"\n", 0, found.start()) + 1,
                f"{found[1].decode(errors='replace')[:60]} is not among XML's own entities, and "
                "others are not read. Expand them first.",
            )
