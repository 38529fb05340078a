"""A short way for the busiest route, whose routing would cost more than its query."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError

from sparsesop.service.limits import Refusal


class Shortcut:
    """ASGI middleware that hands a valid GET of `path` straight to that route's own function.

    Anything else takes the usual way, so FastAPI still documents the route and words its errors.
    """

    def __init__(
        self, app: Any, path: str, query: type[BaseModel], route: Callable[[Any], Awaitable[Any]]
    ) -> None:
        self.app, self.path, self.query, self.route = app, path, query, route

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        query = self._valid_query(scope)
        respond = self.app if query is None else await self.route(query)
        await respond(scope, receive, send)

    def _valid_query(self, scope: Any) -> BaseModel | None:
        if scope.get("path") != self.path or scope.get("method") != "GET":
            return None
        fields = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
        if len(values := dict(fields)) < len(fields):  # the router would keep only the last
            raise Refusal(422, "A field is repeated. To ask about several nodes, use POST.")
        try:
            return self.query.model_validate(values)
        except ValidationError:
            return None
