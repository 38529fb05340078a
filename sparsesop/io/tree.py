"""A nested document as flat arrays, so that reading it takes no Python object for an item."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsesop.errors import InputError
from sparsesop.io.arrow import from_numpy
from sparsesop.io.source import Source


@dataclass
class Tree:
    """Item i is a ``names[codes[i]]`` inside ``parents[i]``. Those of one name are in order."""

    source: Source
    names: list[str]
    codes: np.ndarray
    parents: np.ndarray  # -1 at the top
    values: Any  # Arrow strings
    line_of: Callable[[int], int]

    def named(self, name: str) -> np.ndarray:
        """Return the items of a name."""
        return np.flatnonzero(self.codes == (self.names.index(name) if name in self.names else -1))

    def owners(self, items: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return the position of each item's parent in `among`, or -1."""
        parents = self.parents[items]
        if np.array_equal(parents, among):
            return np.arange(len(among))
        if not len(parents) or not len(among):
            return np.full(len(parents), -1)
        position = np.full(len(self.parents) + 1, -1, self.parents.dtype)
        position[among] = np.arange(len(among))
        return position[parents]

    def child(self, items: np.ndarray, name: str, problem: str = "") -> np.ndarray:
        """Return each item's last child of a name. Lacking one is the `problem`, or else -1."""
        children, found = self.named(name), np.full(len(items) + 1, -1)
        found[self.owners(children, items)] = children
        if problem and (lacking := found[:-1] < 0).any():
            raise self.fault(items[lacking.argmax()], problem)
        return found[:-1]

    def texts(self, items: np.ndarray) -> Any:
        """Return the items' values as Arrow strings."""
        return self.values.take(from_numpy(items))

    def text(self, item: Any, default: Any = None) -> Any:
        """Return one item's value, or `default` for -1."""
        return default if item < 0 else self.values[int(item)].as_py()

    def fault(self, item: Any, problem: str) -> InputError:
        """Return the error for a problem with an item."""
        return self.source.fault(self.line_of(int(item)), problem)


def line_at(utf8: np.ndarray, place: int) -> int:
    """Return the line, from 1, that holds a byte."""
    return 1 + len(re.findall(rb"\r\n?|\n", utf8.data[:place]))
