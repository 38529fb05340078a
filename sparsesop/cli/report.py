"""Summaries and progress, on standard error: bars on a terminal, and spaced lines in a log."""

import logging
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import Any

LOG_INTERVAL = 10.0  # seconds before a log's first line of progress; later lines are sparser
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff]")


class _Silence:
    """The display that shows nothing."""

    def say(self, text: str) -> None: ...
    def status(self, text: str) -> None: ...
    def progress(self, task: str, done: int, total: int) -> None: ...
    def clear(self) -> None: ...


class _Log(_Silence):
    """Whole lines, for a file or a pipe."""

    def __init__(self) -> None:
        self.starts: dict[str, tuple[float, int]] = {}
        self.under_way: set[str] = set()
        self.last_line = 0.0

    def say(self, text: str) -> None:
        sys.stderr.write(text + "\n")

    def progress(self, task: str, done: int, total: int) -> None:
        now = monotonic()
        began, done_before = self.starts.setdefault(task, (now, done))
        if done >= total or done < done_before:
            del self.starts[task]
            self.under_way.discard(task)
        elif done > done_before:
            spent, estimate = now - began, ""
            if task in self.under_way:
                estimate = f", {_time_left(spent, done - done_before, total - done)} left"
            else:  # the first step may have compiled, so the rate is taken from its end
                self.under_way.add(task)
                self.starts[task] = now, done
            if now - max(began, self.last_line) >= max(LOG_INTERVAL, spent / 20):
                self.last_line = now
                self.say(f"{task}: {done / total:.0%}{estimate}")


def _time_left(seconds: float, done: int, to_do: int) -> str:
    left = round(1000 * seconds) * to_do // (1000 * done)  # in integers, which cannot overflow
    return "over a year" if left > 365 * 86400 else f"about {timedelta(seconds=left)}"


class _Terminal(_Silence):
    """A spinner and a bar for each task under way, which vanish when it ends."""

    def __init__(self) -> None:
        from rich import progress as rich
        from rich.console import Console

        self.bars = rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.TaskProgressColumn(),
            rich.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=600,
        )
        self.tasks: dict[str, Any] = {}
        self.waiting = self.bars.add_task("", total=None, visible=False)

    def say(self, text: str) -> None:
        self.bars.console.out(text, highlight=False)

    def status(self, text: str) -> None:
        self.bars.update(self.waiting, description=text, visible=True)
        self.bars.start()

    def progress(self, task: str, done: int, total: int) -> None:
        if done < total:
            if task not in self.tasks:
                self.tasks[task] = self.bars.add_task(task, total=total, completed=done)
            self.bars.update(self.tasks[task], completed=done, total=total)
            self.bars.start()
        elif task in self.tasks:
            self.bars.remove_task(self.tasks.pop(task))
        self.bars.update(self.waiting, visible=not self.tasks)

    def clear(self) -> None:
        self.bars.stop()


class _Warnings(logging.Handler):
    """Makes the library's warnings part of the summary."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


_display = _Silence()
_lock = threading.Lock()


@contextmanager
def reporting(*, quiet: bool) -> Iterator[None]:
    """Within the block, the functions of this module reach standard error, unless `quiet`."""
    global _display
    _display = _Silence() if quiet else _Terminal() if sys.stderr.isatty() else _Log()
    logger, handler = logging.getLogger("sparsesop"), _Warnings(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        clear()
        _display = _Silence()


def say(text: str) -> None:
    """Show one line of the summary."""
    _display.say(printable(text))


def status(text: str) -> None:
    """Show what is going on, for work that reports no progress."""
    _display.status(printable(text))


def progress(task: str, done: int, total: int) -> None:
    """The progress callback that commands give to the library."""
    with _lock:
        _display.progress(printable(task), done, total)


def clear() -> None:
    """Remove the bars, before data goes to standard output."""
    _display.clear()


def printable(text: str) -> str:
    r"""Spell out control characters, so that a name can neither steer a terminal nor break a line.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
