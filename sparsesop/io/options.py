"""The options that settle what a file leaves open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sparsesop.arguments import is_whole
from sparsesop.errors import InputError
from sparsesop.graph.columns import settle_kind
from sparsesop.graph.edges import EdgeList

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class Options:
    """What the caller said about a file; None leaves a question to the file. See `read_graph`."""

    weights: str | None = None
    columns: Sequence[Any] | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip: int = 0
    comments: str | None = None
    decimal: str | None = None
    variable: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.delimiter, str):
            self.delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
        delimiter, columns = self.delimiter, self.columns
        one_character = isinstance(delimiter, str) and len(delimiter) == 1 and delimiter.isascii()
        listed = isinstance(columns, list | tuple) and len(columns) in (2, 3)
        checks = {
            "columns": (listed, "two or three columns in a tuple, by name or position from 0"),
            "delimiter": (one_character and delimiter not in tuple('"\r\n\0'), "one character"),
            "header": (isinstance(self.header, bool), "True or False"),
            "skip": (is_whole(self.skip) and self.skip >= 0, "a number of lines"),
            "comments": (isinstance(self.comments, str), "the characters that start comments"),
            "decimal": (self.decimal in (".", ","), "'.' or ','"),
        }
        for name, (valid, wanted) in checks.items():
            if not valid and getattr(self, name) is not None:
                raise InputError(f"{name} is {getattr(self, name)!r}. Give {wanted}.")
        self.skip = self.skip or 0

    def weigh(self, edges: EdgeList, values: Callable[[], Any], default: str, what: str) -> None:
        """Give the edges a format's values, which are of the `default` kind unless told."""
        if self.weights != "ignore":
            kind, note = settle_kind(what, self.weights or default, edges.origin)
            edges.set_values(values(), kind)
            edges.notes.append(note.replace(repr(what), what))
