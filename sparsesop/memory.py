"""How much memory this process may still take, and refusals of work that would not fit."""

import sys
from contextlib import suppress
from pathlib import Path

from sparsesop.errors import BudgetError

ALWAYS_FITS = 1 << 26  # requests below this many bytes skip the system calls
_CGROUP_LIMITS = (("", "memory.max"), ("memory", "memory.limit_in_bytes"))  # versions 2 and 1


def available_bytes() -> int:
    """Return the free memory, or less under a control group's limit or a `ulimit`."""
    import psutil

    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        room += [limit - (used.rss - used.shared) for limit in _control_group_limits()]
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - taken)
    return max(0, min(room))


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse `what` unless `n_bytes` more bytes fit in memory."""
    if n_bytes > ALWAYS_FITS and n_bytes > (room := available_bytes()):
        raise BudgetError(
            f"{what} needs {format_bytes(n_bytes)}, and {format_bytes(room)} of memory "
            f"is available. {remedy}"
        )


def format_bytes(n_bytes: float) -> str:
    """Return a size as people read it.

    >>> format_bytes(3.2e11)
    '320 GB'
    """
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if n_bytes < 999.5:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:.3g} PB"


def _control_group_limits() -> list[int]:
    """Return the memory limits that containers and batch schedulers set on this process."""
    limits = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            for controller, file in _CGROUP_LIMITS:
                if controllers == controller:
                    own = Path(group.lstrip("/"))
                    for folder in (own, *own.parents):
                        with suppress(OSError, ValueError):  # absent, or "max"
                            path = Path("/sys/fs/cgroup", controller, folder, file)
                            limits.append(int(path.read_text()))
    return limits
