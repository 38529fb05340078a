"""Threads that compute answers off the event loop, behind a bounded queue and a deadline."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic
from typing import Any

from sparsesop.service.limits import Limits, Refusal


class Pool:
    """Runs queries for one event loop.

    A query that passes its deadline is answered at once. It keeps its place until its thread
    reaches `checkpoint`, so abandoned work cannot pile up.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.admitted = 0  # waiting or running; only the event loop changes it
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._threads = 0
        self._running = threading.local()

    async def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Return ``work(*arguments)``, or raise a Refusal."""
        if self.admitted >= self.limits.threads + self.limits.queue:
            cause = f"The queue is full, with {self.admitted} queries under way. Try again soon."
            raise Refusal(503, cause, {"Retry-After": "1"})
        if self._threads <= self.admitted and self._threads < self.limits.threads:
            threading.Thread(target=self._work, name="sparsesop query", daemon=True).start()
            self._threads += 1
        self.admitted += 1
        loop = asyncio.get_running_loop()
        answer = loop.create_future()
        timer = loop.call_later(self.limits.seconds, self._expire, answer)
        self._queue.put((answer, monotonic() + self.limits.seconds, work, arguments))
        try:
            return await answer
        finally:
            timer.cancel()

    def checkpoint(self, task: str = "", done: int = 0, total: int = 0) -> None:
        """The progress callback that stops this thread's query once its time is up."""
        if monotonic() > getattr(self._running, "deadline", float("inf")):
            raise self._too_slow()

    def close(self) -> None:
        """End the threads, once they are idle."""
        for _ in range(self._threads):
            self._queue.put(None)
        self._threads = 0

    def _work(self) -> None:
        for answer, deadline, work, arguments in iter(self._queue.get, None):
            self._running.deadline = deadline
            try:
                self.checkpoint()
                settle, outcome = answer.set_result, work(*arguments)
            except Exception as error:
                settle, outcome = answer.set_exception, error
            with suppress(RuntimeError):  # the loop has closed
                answer.get_loop().call_soon_threadsafe(self._finish, answer, settle, outcome)
            del outcome, settle, answer  # an error's frames may hold arrays of size n

    def _finish(self, answer: Any, settle: Callable[[Any], None], outcome: Any) -> None:
        self.admitted -= 1
        if not answer.done():
            settle(outcome)

    def _expire(self, answer: Any) -> None:
        if not answer.done():
            answer.set_exception(self._too_slow())

    def _too_slow(self) -> Refusal:
        return Refusal(
            504,
            f"The query passed the time limit of {self.limits.seconds:g} seconds. Ask about fewer "
            "nodes, or serve with a looser tol or a larger time budget.",
        )
