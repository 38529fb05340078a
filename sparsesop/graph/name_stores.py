"""How names are held: integers and text in flat arrays, anything else as Python objects.

A store's `find` gives a name's position, or -1. `order` sorts a store's names, and is None if
they are sorted already.
"""

import json
from bisect import bisect_left
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from sparsesop.errors import InputError

INT64_RANGE = range(-(1 << 63), 1 << 63)
SAMPLE = 2000  # the most names that one search for near names compares


class Consecutive:
    """The integers from `first` to ``first + size - 1``."""

    def __init__(self, size: int, first: int = 0) -> None:
        self.size, self.first = size, first

    def take(self, positions: np.ndarray) -> list[Any]:
        return (positions + self.first).tolist()

    def find(self, name: Any) -> int:
        number = as_integer(name)
        inside = number is not None and 0 <= number - self.first < self.size
        return number - self.first if number is not None and inside else -1

    def find_integers(self, numbers: np.ndarray) -> np.ndarray:
        inside = (numbers >= self.first) & (numbers <= self.first + self.size - 1)
        return np.where(inside, numbers - self.first, -1)

    def near(self, text: str) -> np.ndarray:
        return np.empty(0, np.int64)

    def export(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {}, {"kind": "consecutive", "size": self.size, "first": self.first}


class Integers:
    """Any distinct 64-bit integers."""

    def __init__(self, values: np.ndarray, order: np.ndarray | None = None) -> None:
        self.values, self.order, self.size = values, order, len(values)

    def take(self, positions: np.ndarray) -> list[Any]:
        return self.values[positions].tolist()

    def find(self, name: Any) -> int:
        number = as_integer(name)
        if number is None:
            return -1
        rank = min(int(self.values.searchsorted(number, sorter=self.order)), self.size - 1)
        position = rank if self.order is None else int(self.order[rank])
        return position if self.values[position] == number else -1

    def find_integers(self, numbers: np.ndarray) -> np.ndarray:
        ranks = np.minimum(self.values.searchsorted(numbers, sorter=self.order), self.size - 1)
        positions = ranks if self.order is None else self.order[ranks]
        return np.where(self.values[positions] == numbers, positions, -1)

    def near(self, text: str) -> np.ndarray:
        number = plain_integer(text) or 0
        return _around(int(self.values.searchsorted(number, sorter=self.order)), 2, self)

    def export(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"values": self.values, "order": self.order}, {"kind": "integers"}


class Texts:
    """Strings: name i is ``utf8[offsets[i]:offsets[i + 1]]``."""

    def __init__(
        self, utf8: np.ndarray, offsets: np.ndarray, order: np.ndarray | None = None
    ) -> None:
        self.utf8, self.offsets, self.order = utf8, offsets, order
        self.size = len(offsets) - 1

    @classmethod
    def pack(cls, texts: Sequence[str], order: np.ndarray | None = None) -> "Texts":
        encoded = [_encode(text) for text in texts]
        offsets = np.zeros(len(encoded) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets, order)

    def take(self, positions: np.ndarray) -> list[Any]:
        utf8 = self.utf8.data
        starts, stops = self.offsets[positions].tolist(), self.offsets[positions + 1].tolist()
        return [
            str(utf8[start:stop], "utf-8", "surrogatepass")
            for start, stop in zip(starts, stops, strict=True)
        ]

    def find(self, name: Any) -> int:
        if not isinstance(name, str):
            return -1
        wanted = _encode(name)
        rank = min(self._rank(wanted), self.size - 1)
        position = rank if self.order is None else int(self.order[rank])
        found = self.utf8[self.offsets[position] : self.offsets[position + 1]]
        return position if found.tobytes() == wanted else -1

    def near(self, text: str) -> np.ndarray:
        """Return names that start like `text` in some case, or end like it at a like length."""
        if self.size <= SAMPLE:
            return np.arange(self.size)
        spellings = {text, text.strip(), text.lower(), text.upper(), text.title()}
        found = [_around(self._rank(_encode(spelling)), 30, self) for spelling in spellings]
        wanted = _encode(text)
        lengths = np.diff(self.offsets)
        alike = np.flatnonzero((abs(lengths - len(wanted)) <= 1) & (lengths > 0))
        for back in range(1, min(len(wanted), 64) - 1):
            if len(alike) <= SAMPLE // 10:
                break
            alike = alike[self.utf8[self.offsets[alike + 1] - back] == wanted[-back]]
        return np.unique(np.concatenate([*found, alike[:SAMPLE]]))

    def export(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"utf8": self.utf8, "offsets": self.offsets, "order": self.order}, {"kind": "texts"}

    def _rank(self, wanted: bytes) -> int:
        utf8, offsets = self.utf8.data, self.offsets.data
        ranked: Any = range(self.size) if self.order is None else self.order.data
        return bisect_left(ranked, wanted, key=lambda i: bytes(utf8[offsets[i] : offsets[i + 1]]))


class Objects:
    """Any hashable values. Saved ones stay JSON text until they are first needed."""

    def __init__(self, values: list[Any] | Texts) -> None:
        self._held = values
        self.size = values.size if isinstance(values, Texts) else len(values)

    @cached_property
    def values(self) -> list[Any]:
        if isinstance(self._held, Texts):
            return [_from_json(json.loads(text)) for text in self._held.take(np.arange(self.size))]
        return self._held

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {identity(value): position for position, value in enumerate(self.values)}

    def take(self, positions: np.ndarray) -> list[Any]:
        return [self.values[position] for position in positions.tolist()]

    def find(self, name: Any) -> int:
        try:
            return self.positions.get(identity(name), -1)
        except TypeError:  # not hashable, so not a name
            return -1

    def near(self, text: str) -> np.ndarray:
        return np.arange(min(self.size, SAMPLE))

    def export(self) -> tuple[dict[str, Any], dict[str, Any]]:
        texts = Texts.pack([json.dumps(_to_json(value)) for value in self.values])
        return texts.export()[0], {"kind": "objects"}


Store = Consecutive | Integers | Texts | Objects


def store_integers(values: np.ndarray) -> Store:
    """Return the smallest store of int64 `values`, which it may keep."""
    if (values[1:] > values[:-1]).all():
        if int(values[-1]) - int(values[0]) == len(values) - 1:
            return Consecutive(len(values), int(values[0]))
        return Integers(values)
    order = np.argsort(values)
    ranked = values[order]
    if (repeats := ranked[1:][ranked[1:] == ranked[:-1]]).size:
        raise _repeated(int(repeats[0]))
    return Integers(values, order)


def store_values(values: list[Any]) -> Store:
    """Return the smallest store of a list of plain values."""
    kinds = set(map(type, values))
    if not values:
        return Objects([])
    if kinds == {int} and min(values) in INT64_RANGE and max(values) in INT64_RANGE:
        return store_integers(np.array(values, np.int64))
    if kinds == {str}:
        order = sorted(range(len(values)), key=values.__getitem__)
        for before, after in pairwise(order):
            if values[before] == values[after]:
                raise _repeated(values[after])
        return Texts.pack(values, None if order == list(range(len(order))) else np.array(order))
    store = Objects(values)
    try:
        positions = store.positions
    except TypeError as error:
        raise InputError(f"A node's name must be hashable, such as a tuple ({error}).") from None
    if len(positions) < len(values):
        raise _repeated(next(v for i, v in enumerate(values) if positions[identity(v)] != i))
    return store


def identity(name: Any) -> Hashable:
    """Return a dictionary key for a name, under which True is not 1."""
    return (bool, bool(name)) if isinstance(name, bool | np.bool_) else name


def as_integer(name: Any) -> int | None:
    """Return the 64-bit integer that `name` equals, if there is one. True equals none."""
    whole = isinstance(name, float | np.floating) and float(name).is_integer()
    if whole or (isinstance(name, int | np.integer) and not isinstance(name, bool)):
        return int(name) if int(name) in INT64_RANGE else None
    return None


def plain_integer(text: str) -> int | None:
    """Return the 64-bit integer that prints as `text`, if there is one: 7, but not 007 or +7."""
    if len(text) <= 20 and text.removeprefix("-").isdecimal() and str(int(text)) == text:
        return as_integer(int(text))
    return None


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _around(rank: int, reach: int, store: Integers | Texts) -> np.ndarray:
    ranks = np.arange(max(0, rank - reach), min(store.size, rank + reach))
    return ranks if store.order is None else store.order[ranks]


def _repeated(name: Any) -> InputError:
    return InputError(f"Two nodes are named {name!r}. Give each node a name of its own.")


def _to_json(name: Any) -> Any:
    if isinstance(name, tuple):
        return [_to_json(part) for part in name]
    if isinstance(name, np.number | np.bool_):
        name = name.item()
    if name is None or isinstance(name, str | int | float):
        return name
    raise InputError(
        f"The node name {name!r}, a {type(name).__name__}, cannot be saved. "
        "Name the nodes by text, numbers or tuples of those."
    )


def _from_json(value: Any) -> Any:
    return tuple(map(_from_json, value)) if isinstance(value, list) else value
