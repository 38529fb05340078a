"""Checks on the plain arguments that users give. A truth value is never taken for a number."""

from numbers import Integral, Real
from typing import Any

from sparsesop.errors import InputError


def is_number(value: Any) -> bool:
    """Whether a value is a real number."""
    return isinstance(value, Real) and not isinstance(value, bool)


def is_whole(value: Any) -> bool:
    """Whether a value is an integer."""
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """Return `value` as an int, and refuse anything else, or one out of range."""
    if not is_whole(value) or value < least or (most is not None and value > most):
        span = f", {least} or more" if most is None else f" from {least} to {most}"
        raise InputError(f"{name} is {value!r}. Give a whole number{span}.")
    return int(value)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    """Refuse a value that is none of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}. Choose one of {', '.join(map(repr, choices))}.")
