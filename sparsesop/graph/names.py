"""The names of a graph's nodes, and the way from a name to its position."""

import ast
import reprlib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import numpy as np

from sparsesop.errors import InputError, UnknownNodeError
from sparsesop.graph.name_stores import (
    Consecutive,
    Integers,
    Objects,
    Store,
    Texts,
    plain_integer,
    store_integers,
    store_values,
)

_BATCH = 1 << 16
_LONGEST_QUOTED = 200  # characters of an unknown name that are compared and shown


class NodeNames(Sequence[Any]):
    """A read-only sequence of distinct names, with a fast look-up of their positions.

    Integers and text are held in flat arrays, so millions of names cost no Python objects.

    Examples
    --------
    >>> names = NodeNames(["pear", "fig", "lime"])
    >>> names.index("fig"), names[2], names.at([2, 0])
    (1, 'lime', ['lime', 'pear'])
    """

    __slots__ = ("store",)
    store: Store

    def __init__(self, names: Iterable[Any] | Store) -> None:
        if isinstance(names, Store):
            self.store = names
        elif isinstance(names, NodeNames):
            self.store = names.store
        elif isinstance(names, range) and names.step == 1:
            self.store = Consecutive(len(names), names.start)
        elif (numbers := integer_array(names)) is not None and numbers.size:
            self.store = store_integers(numbers.astype(np.int64))
        else:
            self.store = store_values(plain_values(names, "names"))

    def __len__(self) -> int:
        return self.store.size

    def __getitem__(self, where: Any) -> Any:
        """Return one name, a list for a slice, or an array for positions or a mask."""
        if isinstance(where, int | np.integer):
            return self.store.take(np.array([range(len(self))[where]]))[0]
        if isinstance(where, slice):
            return self.store.take(np.arange(*where.indices(len(self))))
        where = np.asarray(where)
        if where.dtype == bool:
            where = np.arange(len(self))[where]
        return self._as_array(self.at(where.ravel())).reshape(where.shape)

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _BATCH):
            yield from self[start : start + _BATCH]

    def __contains__(self, name: object) -> bool:
        return _find(self.store, name) >= 0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NodeNames | list | tuple | range):
            return NotImplemented
        return self is other or (len(self) == len(other) and self.tolist() == list(other))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if isinstance(self.store, Consecutive):
            return np.asarray(np.arange(len(self)) + self.store.first, dtype)
        if isinstance(self.store, Integers):
            return np.array(self.store.values, dtype)
        return np.asarray(self._as_array(self.tolist()), dtype)

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self[:8]))
        return f"NodeNames([{shown}{f', ... {len(self):,} in all' if len(self) > 8 else ''}])"

    @property
    def kind(self) -> str:
        """``"integer"``, ``"text"`` or ``"object"``."""
        return {Texts: "text", Objects: "object"}.get(type(self.store), "integer")

    def tolist(self) -> list[Any]:
        """Return all the names as plain Python values."""
        return self[:]

    def at(self, positions: Any) -> list[Any]:
        """Return the names at `positions`, as plain Python values."""
        positions = np.asarray(positions, np.int64)
        if positions.size and (positions.min() < 0 or positions.max() >= len(self)):
            positions = np.arange(len(self))[positions]  # counts from the end, or raises
        return self.store.take(positions)

    def index(self, name: Any) -> int:  # type: ignore[override]
        """Return the position of a name, or raise an UnknownNodeError that suggests near ones."""
        position = _find(self.store, name)
        if position < 0:
            raise self._unknown(name)
        return position

    def find(self, names: Iterable[Any]) -> np.ndarray:
        """Return the position of each name, with -1 for a name that is not a node."""
        store = self.store
        if isinstance(store, Consecutive | Integers):
            numbers = integer_array(names)
            if numbers is not None:
                return store.find_integers(numbers.astype(np.int64, copy=False))
        values = plain_values(names, "nodes")
        # A hash table of every name pays for itself against many binary searches.
        if isinstance(store, Texts) and len(values) > len(self) // 16 + 8:
            store = Objects(self.tolist())
        return np.fromiter((_find(store, value) for value in values), np.int64, len(values))

    def indices_of(self, names: Iterable[Any]) -> np.ndarray:
        """Return the positions of `names` as an int64 array; each must be a node."""
        if isinstance(names, Iterator):
            names = list(names)
        positions = self.find(names)
        if positions.size and positions.min() < 0:
            raise self._unknown(plain_values(names, "nodes")[positions.argmin()])
        return positions

    def parse(self, text: str) -> Any:
        """Return the name that a user means by `text`, so that ``"7"`` finds the integer 7."""
        readings: list[Any] = [text, text.strip()]
        if (number := plain_integer(text.strip())) is not None:
            readings.append(number)
        if self.kind == "object" and len(text) <= 10 * _LONGEST_QUOTED:
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                readings.append(ast.literal_eval(text.strip()))
        for reading in readings:
            if (position := _find(self.store, reading)) >= 0:
                return self[position]
        raise self._unknown(readings[-1] if self.kind == "integer" else text)

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the names as arrays of plain numbers and facts that JSON can hold."""
        arrays, facts = self.store.export()
        return {f"names_{key}": array for key, array in arrays.items() if array is not None}, facts

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> "NodeNames":
        """Undo `to_arrays` without checking or reading the arrays, which may be memory maps."""
        held = {
            key: np.asarray(arrays[f"names_{key}"])
            for key in ("values", "utf8", "offsets", "order")
            if f"names_{key}" in arrays
        }
        if facts["kind"] == "consecutive":
            return cls(Consecutive(facts["size"], facts["first"]))
        if facts["kind"] == "integers":
            return cls(Integers(**held))
        return cls(Texts(**held) if facts["kind"] == "texts" else Objects(Texts(**held)))

    def _as_array(self, values: list[Any]) -> np.ndarray:
        return np.fromiter(values, np.int64 if self.kind == "integer" else object, len(values))

    def _unknown(self, name: Any) -> UnknownNodeError:
        if isinstance(name, np.generic):
            name = name.item()
        text = str(name)[:_LONGEST_QUOTED]
        shown = repr(text) if isinstance(name, str) else reprlib.repr(name)
        nearby = self.at(self.store.near(text))
        retyped = [reading for reading in (text, plain_integer(text)) if reading in self]
        if retyped or self.kind == "integer":
            close = retyped or (nearby if plain_integer(text) is not None else [])
        else:
            spelled = {str(value)[:_LONGEST_QUOTED].casefold(): value for value in nearby}
            matches = get_close_matches(text.casefold(), spelled)
            matches += [key for key in spelled if text and text.casefold() in key]
            close = [spelled[key] for key in dict.fromkeys(matches)][:3]
        if close:
            advice = f"Did you mean {' or '.join(map(repr, close))}?"
        elif isinstance(self.store, Consecutive):
            advice = f"The nodes are the integers from {self[0]} to {self[-1]}."
        else:
            advice = f"Its nodes have names such as {', '.join(map(repr, self[:3]))}."
        return UnknownNodeError(f"The graph has no node {shown}. {advice}")


def _find(store: Store, name: Any) -> int:
    """Return a name's position or -1, trying its accents composed too, as files are read."""
    position = store.find(name)
    if position < 0 and isinstance(name, str) and not name.isascii():
        return store.find(unicodedata.normalize("NFC", name))
    return position


def integer_array(values: Any) -> np.ndarray | None:
    """Return `values` as a 1-D array that int64 can hold, or None if they are not integers."""
    if isinstance(values, list | tuple | range):
        if set(map(type, values)) != {int}:
            return None
    elif not hasattr(values, "__array__") or getattr(values, "kind", "integer") != "integer":
        return None
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        return None
    return None if array.dtype == np.uint64 and array.max(initial=0) >> 63 else array


def plain_values(values: Any, what: str) -> list[Any]:
    """Return the items of a collection as Python's own values rather than NumPy's."""
    scalar_array = isinstance(values, np.ndarray) and values.ndim == 0
    if isinstance(values, str | bytes) or not isinstance(values, Iterable) or scalar_array:
        raise InputError(f"{what} must be a list of names, such as [{reprlib.repr(values)}].")
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        return list(values)
    convert = getattr(values, "to_pylist", None) or getattr(values, "tolist", None)
    items = convert() if convert else list(values)
    numpy_scalars = (np.number, np.bool_, np.str_)
    if any(issubclass(kind, numpy_scalars) for kind in set(map(type, items))):
        return [item.item() if isinstance(item, numpy_scalars) else item for item in items]
    return items
