"""What the service refuses, so that no client can exhaust it."""

from dataclasses import dataclass
from math import inf

from sparsesop.arguments import is_number, whole_number
from sparsesop.errors import InputError

HEAD_BYTES = 1 << 16  # of a request's URL and headers


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The service's limits.

    Parameters
    ----------
    k : int
        The most nodes in one list of similar nodes.
    batch : int
        The most nodes that one list in a request may name.
    body_bytes : int
        The largest request body.
    threads : int
        Queries computed at once. With more threads than cores, a slow query only shares a core.
    queue : int
        Queries that may wait for a thread.
    seconds : float
        The time for one query, waiting included.
    """

    k: int = 1000
    batch: int = 500
    body_bytes: int = 1 << 20
    threads: int = 8
    queue: int = 128
    seconds: float = 30.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "seconds":
                whole_number(f"The limit on {name}", value, 0 if name == "queue" else 1)
        if not (is_number(self.seconds) and 0 < float(self.seconds) < inf):
            raise InputError(
                f"The time for a query is {self.seconds!r}. Give a positive number of seconds."
            )


class Refusal(Exception):
    """A request that is turned away, with its HTTP status and any headers."""

    def __init__(self, status: int, cause: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status, self.headers = status, headers
