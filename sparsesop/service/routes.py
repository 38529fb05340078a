"""The service's paths and what each accepts. No request can name a file or change a setting."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, Literal, cast

from fastapi import FastAPI, Query, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    ProcessCollector,
    generate_latest,
)
from pydantic import BaseModel, BeforeValidator, Field, StrictStr

from sparsesop import __version__
from sparsesop.paths.settings import MEASURES
from sparsesop.service import schemas
from sparsesop.service.answers import Answers
from sparsesop.service.gate import PUBLIC, Gate, refusal
from sparsesop.service.limits import Limits, Refusal
from sparsesop.service.pool import Pool
from sparsesop.service.shortcut import Shortcut

Measure = Literal["correlation", "covariance"]
Whole = Annotated[  # in JSON, 5.0 is an integer, but "5" and true are not
    int,
    Field(strict=True),
    BeforeValidator(lambda x: int(x) if isinstance(x, float) and x.is_integer() else x),
]
_PROBLEMS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "Without a token, the host name must be loopback.",
    404: "A node is unknown.",
    408: "The body came too slowly.",
    413: "The body is too large.",
    422: "A value is not valid, is past a limit, or cannot be computed within tol.",
    503: "The queue is full.",
    504: "The query passed the time limit.",
}


class _Request(BaseModel, extra="forbid"):
    """A misspelt field is refused, since ignoring it would answer another question."""


def build(model: Any, token: str | None, limits: Limits) -> FastAPI:
    """Warm the model up, and return the application."""
    pool = Pool(limits)
    answers = Answers(model, limits, pool.checkpoint)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        pool.close()

    async def invalid(request: Any, error: Exception) -> Response:
        return refusal(error)

    async def nowhere(request: Any, error: Exception) -> Response:
        return refusal(Refusal(404, "There is no such path. /docs lists them."))

    app = FastAPI(
        title="sparsesop",
        summary="Certified sum-over-paths similarity for one graph.",
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        exception_handlers={RequestValidationError: invalid, 404: nowhere},
        responses={
            status: {"model": schemas.Problem, "description": text}
            for status, text in _PROBLEMS.items()
        },
    )
    _add_queries(app, answers, pool)
    registry = _add_monitoring(app, pool)
    methods: dict[str, set[str]] = {}
    for route in cast(list[Any], app.routes):
        methods.setdefault(route.path, set()).update(route.methods)
    app.add_middleware(Gate, token=token, limits=limits, registry=registry, methods=methods)
    if token is not None:
        _describe_token(app.openapi())
    return app


def _add_queries(app: FastAPI, answers: Answers, pool: Pool) -> None:
    limits = pool.limits
    count: Any = Field(min(10, limits.k), ge=1, le=limits.k, description="How many nodes to list.")
    some: Any = Field(min_length=1, max_length=limits.batch)

    class SimilarQuery(_Request):
        node: str
        k: int = count
        measure: Measure = "correlation"

    class BatchRequest(_Request):
        nodes: list[StrictStr | Whole] = some
        k: Whole = count
        measure: Measure = "correlation"

    class BlockQuery(_Request):
        node: list[str] = some
        other: list[str] = Field([], max_length=limits.batch)

    class BlockRequest(_Request):
        nodes: list[StrictStr | Whole] = some
        others: list[StrictStr | Whole] | None = Field(None, min_length=1, max_length=limits.batch)

    class BetweennessQuery(_Request):
        node: list[str] = Field([], max_length=limits.batch)
        k: int = count

    async def answer(work: Any, *arguments: Any) -> Response:
        return Response(await pool.run(work, *arguments), media_type="application/json")

    @app.get("/similar", response_model=schemas.Similar)
    async def similar(query: Annotated[SimilarQuery, Query()]) -> Response:
        """List the nodes that are most like a node."""
        return await answer(answers.similar, query.node, query.k, query.measure)

    app.add_middleware(Shortcut, path="/similar", query=SimilarQuery, route=similar)

    @app.post("/similar", response_model=schemas.Batch)
    async def similar_batch(request: BatchRequest) -> Response:
        """List the nodes that are most like each of several."""
        return await answer(answers.batch, request.nodes, request.k, request.measure)

    def add_block(measure: str) -> None:
        shape = getattr(schemas, measure.title())

        @app.get(f"/{measure}", response_model=shape, name=measure)
        async def by_query(query: Annotated[BlockQuery, Query()]) -> Response:
            """Compare each `node` with each `other`, or else with each other. Both repeat."""
            return await answer(answers.block, measure, query.node, query.other)

        @app.post(f"/{measure}", response_model=shape, name=measure)
        async def by_body(request: BlockRequest) -> Response:
            """Compare each of `nodes` with each of `others`, or else with each other."""
            return await answer(answers.block, measure, request.nodes, request.others)

    for measure in MEASURES:
        add_block(measure)

    @app.get("/betweenness", response_model=schemas.Betweenness)
    async def betweenness(query: Annotated[BetweennessQuery, Query()]) -> Response:
        """Give the betweenness of each `node`, which repeats, or else of the top k."""
        return await answer(answers.betweenness, query.node, query.k)

    @app.get("/model", response_model=schemas.Facts)
    async def model() -> Response:
        """Describe the graph, the model and the limits."""
        return await answer(answers.facts)


def _add_monitoring(app: FastAPI, pool: Pool) -> CollectorRegistry:
    """Add the paths that answer on the event loop, even when the queue is full."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    under_way = Gauge("sparsesop_queries", "Queries waiting or running.", registry=registry)
    under_way.set_function(lambda: pool.admitted)

    @app.get("/health")
    async def health() -> schemas.Health:
        """Say that the service is ready."""
        return schemas.Health(status="ok")

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        """Give the metrics, in Prometheus's format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return registry


def _describe_token(document: dict[str, Any]) -> None:
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in PUBLIC else [{"token": []}]
