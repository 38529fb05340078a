"""Threads that compute answers off the event loop, behind a bounded queue and a deadline.

A local query takes less time than waking a thread and passing the GIL to and fro. So one thread
works through whatever has arrived, and hands its answers back together. The loop looks in every
PATIENCE seconds: it collects what is ready, and wakes threads for queries that are held up. Past
one for each core it wakes another only if the queue stands still, since each takes memory.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from math import inf
from queue import SimpleQueue
from time import monotonic
from typing import Any, NamedTuple

from joblib import cpu_count

from sparsesop.errors import SparseSopError
from sparsesop.service.limits import Limits, Refusal

PATIENCE = 0.002


class _Query(NamedTuple):
    answer: asyncio.Future[Any]
    arrival: float
    work: Callable[..., Any]
    arguments: tuple[Any, ...]


class Pool:
    """Runs queries for one event loop.

    A query that passes its deadline is answered at once. It keeps its place until its thread
    reaches `checkpoint`, so abandoned work cannot pile up.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits, self._cores = limits, cpu_count()
        self._waiting: deque[_Query] = deque()
        self._finished: deque[tuple[asyncio.Future[Any], Callable[[Any], None], Any]] = deque()
        self._bell: SimpleQueue[Any] = SimpleQueue()  # each item wakes one thread
        self._idle: deque[None] = deque()  # an item for each thread that waits for the bell
        self._running = threading.local()
        # Only the event loop changes these.
        self.admitted = 0  # queries, waiting or running
        self._threads = 0
        self._oldest = -inf  # the arrival of the query that was first in line at the last look
        self._watcher: Any = None  # the loop that is due to look in

    async def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Return ``work(*arguments)``, or raise a Refusal."""
        if self.admitted >= self.limits.threads + self.limits.queue:
            cause = f"The queue is full, with {self.admitted} queries under way. Try again soon."
            raise Refusal(503, cause, {"Retry-After": "1"})
        self.admitted += 1
        loop = asyncio.get_running_loop()
        answer = loop.create_future()
        timer = loop.call_later(self.limits.seconds, self._expire, answer)
        if not self._waiting:
            loop.call_soon(self._tend, loop)
        self._waiting.append(_Query(answer, monotonic(), work, arguments))
        try:
            return await answer
        finally:
            timer.cancel()

    def checkpoint(self, task: str = "", done: int = 0, total: int = 0) -> None:
        """The progress callback that stops this thread's query once its time is up."""
        if monotonic() > getattr(self._running, "deadline", inf):
            raise self._too_slow()

    def close(self) -> None:
        """End the threads, once they are idle."""
        for _ in range(self._threads):
            self._bell.put(None)
        self._bell, self._idle, self._threads = SimpleQueue(), deque(), 0

    def _tend(self, loop: Any, by_clock: bool = False) -> None:
        """Deliver answers, wake the threads that are needed, and arrange to look again."""
        while self._finished:
            answer, settle, outcome = self._finished.popleft()
            self.admitted -= 1
            if not answer.done():
                settle(outcome)
        waiting, late = list(self._waiting), monotonic() - PATIENCE
        busy = self._threads - len(self._idle)
        needed = int(bool(waiting) and not busy)
        if by_clock and waiting:
            stands_still, self._oldest = waiting[0].arrival == self._oldest, waiting[0].arrival
            held_up = sum(query.arrival < late for query in waiting)
            needed = max(needed, min(held_up, max(self._cores - busy, stands_still)))
        for _ in range(min(needed, self.limits.threads - busy)):
            if self._idle:
                self._idle.pop()
            else:
                threading.Thread(
                    target=self._work, args=(self._bell, self._idle), daemon=True
                ).start()
                self._threads += 1
            self._bell.put(loop)
        if by_clock:
            self._watcher = None
        if self.admitted and self._watcher is not loop:
            self._watcher = loop
            loop.call_later(PATIENCE, self._tend, loop, True)

    def _work(self, bell: SimpleQueue[Any], idle: deque[None]) -> None:
        for loop in iter(bell.get, None):
            with suppress(IndexError):  # none is waiting
                while True:
                    self._compute(self._waiting.popleft())
            idle.append(None)
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._tend, loop)

    def _compute(self, query: _Query) -> None:
        self._running.deadline = query.arrival + self.limits.seconds
        try:
            self.checkpoint()
            result = query.work(*query.arguments)
        except Exception as error:
            if isinstance(error, Refusal | SparseSopError):
                error = error.with_traceback(None)  # its frames may hold arrays of size n
            self._finished.append((query.answer, query.answer.set_exception, error))
        else:
            self._finished.append((query.answer, query.answer.set_result, result))

    def _expire(self, answer: Any) -> None:
        if not answer.done():
            answer.set_exception(self._too_slow())

    def _too_slow(self) -> Refusal:
        return Refusal(
            504,
            f"The query passed the time limit of {self.limits.seconds:g} seconds. Ask about fewer "
            "nodes, or serve with a looser tol or a larger time budget.",
        )
