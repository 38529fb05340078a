"""uvicorn's fast HTTP parser, with the bound on a request's head that its slow one has."""

from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from sparsesop.service.limits import HEAD_BYTES


class BoundedProtocol(HttpToolsProtocol):
    """The parser would hold a URL or headers of any length, before any token is checked."""

    _held = 0  # bytes since the parser last handed something over

    def data_received(self, data: Any) -> None:
        """Parse, and close a connection whose head has grown too long."""
        self._held += len(data)
        super().data_received(data)
        if self._held > HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The URL and headers are over {HEAD_BYTES:,} bytes. Use POST.")

    def on_body(self, body: bytes) -> None:
        """The gate bounds a body."""
        self._held = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        """Count afresh for the next request."""
        self._held = 0
        super().on_message_complete()
