"""How the library reports progress without printing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called as ``progress(task, done, total)``. An exception raised in it stops the work."""


def silent(task: str, done: int, total: int) -> None:
    """The progress callback that reports nothing."""
