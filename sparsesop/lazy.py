"""Attributes that are computed on first use, once, however many threads ask."""

from collections.abc import Callable
from threading import Lock, RLock
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """Like ``functools.cached_property``, but other threads wait for the first one's value.

    Locks are kept outside the instance, which therefore still pickles. It must be hashable.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self._locks: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        self._guard = Lock()
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        with self._guard:
            lock = self._locks.setdefault(instance, RLock())
        with lock:
            known = vars(instance)
            if self._name not in known:
                known[self._name] = self._compute(instance)
            return known[self._name]
