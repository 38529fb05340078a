"""Listening on an address. Any address but loopback needs a token."""

import re
import socket
from importlib.util import find_spec
from ipaddress import ip_address
from math import ceil
from typing import Any

from sparsesop.arguments import is_whole
from sparsesop.errors import InputError
from sparsesop.optional import require
from sparsesop.service.limits import HEAD_BYTES, Limits


def create_app(model: Any, *, token: str | None = None, limits: Limits | None = None) -> Any:
    """Warm `model` up, and return the FastAPI application that answers queries about it.

    Without a `token` it answers only requests that are addressed to loopback.

    Examples
    --------
    >>> import sparsesop as sop
    >>> from fastapi.testclient import TestClient
    >>> app = create_app(sop.SumOverPaths(sop.datasets.example()))
    >>> with TestClient(app, base_url="http://localhost") as client:
    ...     client.get("/similar?node=tomato&k=1").json()
    {'node': 'tomato', 'similar': [{'node': ..., 'score': 0...}]}
    """
    _check_token(token)
    _require_packages()
    from sparsesop.service.routes import build

    return build(model, token, limits or Limits())


class Server:
    """An address, which is checked and claimed at once, before any model is read or warmed.

    Parameters
    ----------
    host : str
        The address to bind.
    port : int
        With 0, the system picks a free one, which `url` then shows.
    token : str, optional
        What clients must send as ``Authorization: Bearer TOKEN``.
    """

    def __init__(self, host: str = "127.0.0.1", port: int = 8000, token: str | None = None) -> None:
        family, address = check_address(host, port, token)
        _require_packages()
        self.token = token
        self._socket = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            self._socket.bind(address)
        except OSError as error:
            self._socket.close()
            raise _unusable(host, port, error) from error

    @property
    def url(self) -> str:
        """Where the service answers."""
        host, port = self._socket.getsockname()[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def run(self, model: Any, limits: Limits | None = None, ready: Any = None) -> None:
        """Serve until SIGTERM or Ctrl-C, then finish the requests in flight.

        Connections are refused until the model is warm; then `ready` is called, if given.
        """
        import uvicorn

        limits = limits or Limits()
        with self._socket:
            config = uvicorn.Config(
                create_app(model, token=self.token, limits=limits),
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                ws="none",
                http=_protocol(),
                h11_max_incomplete_event_size=HEAD_BYTES,
                timeout_graceful_shutdown=ceil(2 * limits.seconds + 1),
            )
            config.load()
            server = uvicorn.Server(config)
            try:
                self._socket.listen(config.backlog)
            except OSError as error:
                host, port = self._socket.getsockname()[:2]
                raise _unusable(host, port, error) from error
            if ready is not None:
                ready()
            server.run([self._socket])


def check_address(host: str, port: int, token: str | None) -> tuple[int, Any]:
    """Return the family and address to bind, unless it is open to others without a token."""
    _check_token(token)
    if not is_whole(port) or not 0 <= port < 65536:
        raise InputError(f"port is {port!r}. Give a whole number from 0 to 65535.")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise _unusable(host, port, error) from error
    family, _, _, _, address = min(found, key=lambda entry: entry[0])  # IPv4 before IPv6
    if token is None and not ip_address(address[0]).is_loopback:
        raise InputError(
            f"Other machines could reach {host}, so it needs a token. Set SPARSESOP_TOKEN or "
            "--token to a long random text, or leave the host at 127.0.0.1."
        )
    return family, address


def _check_token(token: str | None) -> None:
    if token is not None and not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
        raise InputError("The token is not usable. Give printable ASCII text without spaces.")


def _protocol() -> Any:
    if find_spec("httptools") is None:
        return "h11"
    from sparsesop.service.protocol import BoundedProtocol

    return BoundedProtocol


def _require_packages() -> None:
    for package in ("fastapi", "prometheus_client", "uvicorn"):
        require(package, extra="serve", purpose="The service")


def _unusable(host: str, port: int, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(
        f"Cannot listen on {host!r}, port {port}: {cause}. Give another host or port."
    )
