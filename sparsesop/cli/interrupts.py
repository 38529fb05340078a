"""Ctrl-C and SIGTERM end a command promptly, even while a kernel runs or compiles.

Python handles a signal only between bytecodes of the main thread. So the signal also wakes a
watchdog thread, which ends the process if the main thread has not unwound in time.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

GRACE = 0.7  # seconds for the main thread to remove its drafts and release a cluster
SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def prompt() -> Iterator[None]:
    """Within the block, a signal unwinds the stack and exits with 128 plus its number."""
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach())
    threading.Thread(target=_watch, args=(listener,), daemon=True).start()
    for number in SIGNALS:
        signal.signal(number, _unwind)
    try:
        yield
    except KeyboardInterrupt as interrupt:
        _leave(interrupt.args[0] if interrupt.args else signal.SIGINT)


def hand_over() -> None:
    """Leave the signals to a server, which stops at its own pace and then raises them again."""
    if threading.current_thread() is threading.main_thread():
        signal.set_wakeup_fd(-1)
        for number in SIGNALS:
            signal.signal(number, lambda *_: sys.exit(0))


def _unwind(number: int, frame: Any) -> None:
    raise KeyboardInterrupt(number)


def _watch(listener: socket.socket) -> None:
    while (number := listener.recv(1)[0]) not in SIGNALS:
        pass
    time.sleep(GRACE)
    _leave(number)


def _leave(number: int) -> None:
    """Exit without waiting for threads that are still inside kernels."""
    restore_line = b"\r\x1b[K\x1b[?25h" if os.isatty(2) else b""
    with suppress(OSError):
        os.write(2, restore_line + b"Interrupted.\n")
    os._exit(128 + number)
