"""What every request passes through: who may ask, how much they may send, and the metrics."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from hmac import compare_digest
from time import perf_counter
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CollectorRegistry, Counter, Histogram

from sparsesop.errors import SparseSopError, UnknownNodeError
from sparsesop.service.limits import Limits, Refusal

PUBLIC = ("/health", "/openapi.json", "/docs")  # these tell nothing about the graph
REFUSED = (Refusal, SparseSopError, RequestValidationError)
_LOOPBACK = re.compile(rb"(localhost\.?|127(\.\d{1,3}){3}|\[::1\])(:\d*)?", re.IGNORECASE)
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
Receive = Callable[[], Awaitable[Any]]


def refusal(error: Any) -> JSONResponse:
    """Return the response for one of `REFUSED`: a status, and the cause as ``detail``."""
    if isinstance(error, Refusal):
        return JSONResponse({"detail": str(error)}, error.status, error.headers)
    cause = str(error) if isinstance(error, SparseSopError) else _faults(error.errors())
    cause = cause.encode(errors="backslashreplace").decode()
    return JSONResponse({"detail": cause}, 404 if isinstance(error, UnknownNodeError) else 422)


class Gate:
    """ASGI middleware that checks the token and the body's size, and counts requests."""

    def __init__(
        self,
        app: Any,
        token: str | None,
        limits: Limits,
        registry: CollectorRegistry,
        methods: Mapping[str, set[str]],
    ) -> None:
        self.app, self.limits, self.methods = app, limits, methods
        self.token = None if token is None else token.encode()
        self.requests = Counter(
            "sparsesop_requests", "Requests answered.", ["path", "status"], registry=registry
        )
        self.seconds = Histogram(
            "sparsesop_request_seconds", "Time to answer.", ["path"], registry=registry,
            buckets=_BUCKETS,
        )  # fmt: skip

    async def __call__(self, scope: Any, receive: Receive, send: Any) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start, status, headers = perf_counter(), 500, dict(scope["headers"])
        path = scope["path"].removeprefix(scope.get("root_path", ""))

        def noting_status(message: Any) -> Any:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            if path not in PUBLIC:
                self._authorise(headers)
            # The router would list the methods of only one of a path's routes.
            if path in self.methods and scope["method"] not in (*self.methods[path], "HEAD"):
                allowed = ", ".join(sorted(self.methods[path]))
                raise Refusal(405, f"This path takes only {allowed}.", {"Allow": allowed})
            if scope["method"] == "POST":
                receive = await self._buffered(headers, receive)
            await self.app(scope, receive, noting_status)
        except REFUSED as error:
            await refusal(error)(scope, receive, noting_status)
        finally:
            label = path if path in self.methods else "other"  # clients cannot add series
            self.requests.labels(label, status).inc()
            self.seconds.labels(label).observe(perf_counter() - start)

    def _authorise(self, headers: dict[bytes, bytes]) -> None:
        if self.token is not None:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not compare_digest(given.strip(), self.token):
                cause = "Send the service's token, in the header Authorization: Bearer TOKEN."
                raise Refusal(401, cause, {"WWW-Authenticate": "Bearer"})
        elif not _LOOPBACK.fullmatch(headers.get(b"host", b"localhost")):
            # A web page could otherwise read the graph by pointing its own name at loopback.
            raise Refusal(403, "Without a token, ask for localhost. Other host names need a token.")

    async def _buffered(self, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        """Read the body within the limits, and return a `receive` that gives it again."""
        most, body = self.limits.body_bytes, bytearray()
        declared = headers.get(b"content-length", b"")
        fits, more = not declared.isdigit() or int(declared[:20]) <= most, True
        try:
            async with asyncio.timeout(self.limits.seconds):
                while fits and more:
                    message = await receive()
                    body += message.get("body", b"")
                    fits, more = len(body) <= most, message.get("more_body", False)
        except TimeoutError:
            raise Refusal(408, "The request's body did not arrive in time.") from None
        if not fits:
            raise Refusal(413, f"The body is over the limit of {most:,} bytes. Split the request.")
        unread = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Any:
            return unread.pop() if unread else await receive()

        return replay


def _faults(errors: Any) -> str:
    """Say which values are wrong and why, without repeating them."""
    causes: dict[str, None] = {}
    for error in errors[:5]:
        place = [part for part in error["loc"] if part not in ("query", "body")]
        if place and error["type"] != "json_invalid":
            causes[f"{str(place[0])[:100]}: {error['msg']}."] = None
        else:
            causes["Send a JSON object as the body, with Content-Type: application/json."] = None
    return " ".join(causes)
