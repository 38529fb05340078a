"""Attributes that are computed on first use, once, however many threads ask."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Memo:
    """Values by key. Other threads wait for the first one's value, and its locks never pickle."""

    def __init__(self, known: dict[Any, Any] | None = None) -> None:
        self.known = known or {}
        self._locks: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value of a key, computing it if need be."""
        with self._locks.setdefault(key, RLock()):
            if key not in self.known:
                self.known[key] = compute()
            return self.known[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self.known,)


class lazy(Generic[Value]):
    """Like ``functools.cached_property``, but kept in the instance's `memo`.

    Instances that are given one `Memo` share their values. Any other gets its own.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        attributes = vars(instance)
        memo = attributes.setdefault("memo", Memo())
        attributes[self._name] = value = memo.get(self._name, lambda: self._compute(instance))
        return value


def preset(instance: Value, **values: Any) -> Value:
    """Give lazy attributes values that are known already, and return the instance."""
    vars(instance).setdefault("memo", Memo()).known.update(values)
    return instance
