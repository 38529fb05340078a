"""The elements of an XML file that a format asks for, with their attributes and text.

The standard library's parser, expat, defines what a file means and words every refusal. A kernel
reads the body of a large file instead, if it is well formed and has only the commonest syntax.
"""

import codecs
import re
from array import array
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from xml.parsers import expat

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.name_stores import Texts
from sparsesop.io.arrow import strings
from sparsesop.io.slices import joined
from sparsesop.io.source import Source
from sparsesop.io.tree import Tree, line_at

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


@dataclass
class _Prolog:
    size: int = 0  # in bytes
    prefix: str = ""  # of the root's name, and so of the elements in its namespace
    encoding: str = "utf-8"
    has_dtd: bool = False
    has_rules: bool = False  # an internal DTD, which may give attributes defaults


def read_xml(source: Source, wanted: Vocabulary) -> Tree:
    """Return the wanted elements. Attributes such as ``@id``, and ``text``, are their children."""
    prolog = _read_prolog(source)
    if prolog.has_dtd:
        _refuse_undeclared(source)
    tags = [prolog.prefix + tag for tag in (*wanted.leaves, *wanted.branches)]
    if source.is_large(slowness=4) and not prolog.has_rules:
        from sparsesop.io.xml_scanning import scan

        utf8 = joined(source.byte_blocks(), source.size())
        words = tags, wanted.attributes, len(wanted.leaves)
        if found := scan(utf8, prolog.size, prolog.encoding, *words):
            values, places = strings(Texts(found.utf8, found.offsets)), found.places
            items = found.codes, found.parents, values
            return Tree(source, wanted.names(), *items, lambda item: line_at(utf8, places[item]))
        del utf8
    return _parse(source, wanted, tags)


def _read_prolog(source: Source) -> _Prolog:
    prolog, parser = _Prolog(), _parser(source)

    def declare(version: str, encoding: str | None, standalone: int) -> None:
        prolog.encoding = encoding or prolog.encoding

    def start_doctype(name: str, system: str | None, public: Any, has_rules: int) -> None:
        prolog.has_rules, prolog.has_dtd = bool(has_rules), bool(has_rules or system)

    def start_root(tag: str, attributes: Any) -> None:
        prolog.size, prolog.prefix = parser.CurrentByteIndex, "".join(tag.rpartition(":")[:2])
        raise StopIteration

    parser.XmlDeclHandler, parser.StartDoctypeDeclHandler = declare, start_doctype
    parser.StartElementHandler = start_root
    with suppress(StopIteration):
        _run(parser, source)
    prolog.encoding = _stated_encoding(source) or prolog.encoding
    return prolog


def _parse(source: Source, wanted: Vocabulary, tags: list[str]) -> Tree:
    names, n_leaves = wanted.names(), len(wanted.leaves)
    tag_codes = {tag: code for code, tag in enumerate(tags)}
    attribute_codes = {name: code for code, name in enumerate(wanted.attributes, len(tags))}
    codes, parents, lines, offsets = array("b"), array("q"), array("q"), array("q", [0])
    utf8, parser = bytearray(), _parser(source)
    text: list[str] = []
    holders = [-1]  # for each open element, the innermost item that is open

    def add(code: int, parent: int, value: str) -> None:
        codes.append(code)
        parents.append(parent)
        lines.append(parser.CurrentLineNumber)
        utf8.extend(value.encode())
        offsets.append(len(utf8))

    def start(tag: str, attributes: dict[str, str]) -> None:
        text.clear()
        holder = holders[-1]
        if tag in tag_codes and (holder < 0 or codes[holder] >= n_leaves):
            add(tag_codes[tag], holder, "")
            holder = len(codes) - 1
            for name, value in attributes.items():
                if name in attribute_codes:
                    add(attribute_codes[name], holder, value)
        holders.append(holder)

    def end(tag: str) -> None:
        holder = holders.pop()
        if holder != holders[-1] and codes[holder] < n_leaves:
            add(len(names) - 1, holder, "".join(text))
        text.clear()

    parser.buffer_text, parser.CharacterDataHandler = True, text.append
    parser.StartElementHandler, parser.EndElementHandler = start, end
    _run(parser, source)
    values = strings(Texts(np.asarray(utf8), np.asarray(offsets)))
    return Tree(source, names, np.asarray(codes), np.asarray(parents), values, lines.__getitem__)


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
