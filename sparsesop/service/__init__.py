"""Answering queries about one model over HTTP."""

from sparsesop.service.limits import Limits
from sparsesop.service.server import Server, create_app

__all__ = ["Limits", "Server", "create_app"]
