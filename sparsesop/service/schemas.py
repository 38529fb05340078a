"""The shapes of the service's answers, as its OpenAPI document gives them."""

from typing import Any, Literal

from pydantic import BaseModel


class Problem(BaseModel):
    """Why a request was refused, and what to try."""

    detail: str


class Health(BaseModel):
    """The service answers, and its kernels are warm."""

    status: Literal["ok"]


class Scored(BaseModel):
    """A node's name, in the type that the graph gives it, and its score."""

    node: Any
    score: float


class Similar(BaseModel):
    """The nodes most like one node, best first. Only positive scores are listed."""

    node: Any
    similar: list[Scored]


class Batch(BaseModel):
    """An answer for each node, in the order asked."""

    results: list[Similar]


class Covariance(BaseModel):
    """A row for each of `nodes`, with a column for each of `others`."""

    nodes: list[Any]
    others: list[Any]
    covariance: list[list[float]]


class Correlation(BaseModel):
    """A row for each of `nodes`, with a column for each of `others`."""

    nodes: list[Any]
    others: list[Any]
    correlation: list[list[float]]


class Betweenness(BaseModel):
    """The nodes asked for, or else the top k."""

    betweenness: list[Scored]


class Facts(BaseModel):
    """The graph, the model's settings and totals, and the service's limits."""

    n_nodes: int
    n_edges: int
    directed: bool
    weights: str
    fingerprint: str
    theta: float
    reference: str
    tol: float
    solver: str
    local: bool | None
    entropy: float
    expected_cost: float
    log_partition: float
    limits: dict[str, float]
    version: str
