"""The service's answers, as JSON bytes. They run on the pool's threads and know nothing of HTTP."""

from contextlib import suppress
from dataclasses import asdict
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
from pydantic_core import to_json

from sparsesop import __version__
from sparsesop.errors import BudgetError, SparseSopError
from sparsesop.lazy import lazy
from sparsesop.progress import Progress
from sparsesop.service.limits import Limits

MEASURES = ("correlation", "covariance")


class Answers:
    """Queries of one model. `checkpoint` is the progress callback that can stop one."""

    def __init__(self, model: Any, limits: Limits, checkpoint: Progress) -> None:
        self.limits, self.names = limits, model.graph.names
        self.model = model.with_options(time_budget=inf)
        self._warm_up()
        self.model = model.with_options(n_jobs=1, time_budget=limits.seconds, progress=checkpoint)

    def similar(self, node: str, k: int, measure: str) -> bytes:
        """The nodes most like one."""
        name = self.names.parse(node)
        found = self.model.most_similar(name, k, measure=measure)
        return to_json({"node": name, "similar": _scored(found)})

    def batch(self, nodes: list[Any], k: int, measure: str) -> bytes:
        """The nodes most like each of several."""
        self._require_room(len(nodes) * min(k, len(self.names)))
        asked = self._named(nodes)
        indptr, positions, scores = self.model.neighbors(k, asked, measure=measure)
        found = _scored(zip(self.names.at(positions), scores.tolist(), strict=True))
        lists = zip(asked, pairwise(indptr.tolist()), strict=True)
        return to_json({"results": [{"node": n, "similar": found[a:b]} for n, (a, b) in lists]})

    def block(self, measure: str, nodes: list[Any], others: list[Any] | None) -> bytes:
        """The covariance or correlation of each of `nodes` with each of `others`."""
        self._require_room(len(nodes) * len(others or nodes))
        rows, columns = self._named(nodes), self._named(others or nodes)
        values = getattr(self.model, measure)(rows, columns)
        return to_json({"nodes": rows, "others": columns, measure: values.tolist()})

    def betweenness(self, nodes: list[Any] | None, k: int) -> bytes:
        """The betweenness of some nodes, or else of the top `k`."""
        values, top = self._betweenness
        positions = self.names.indices_of(self._named(nodes)) if nodes else top[:k]
        found = zip(self.names.at(positions), values[positions].tolist(), strict=True)
        return to_json({"betweenness": _scored(found)})

    def facts(self) -> bytes:
        """What is served, and within what limits."""
        return self._facts

    @lazy
    def _betweenness(self) -> tuple[np.ndarray, np.ndarray]:
        values = self.model.betweenness()
        return values, np.argsort(-values, kind="stable")[: self.limits.k].copy()

    @lazy
    def _facts(self) -> bytes:
        graph = self.model.graph
        facts = {key: getattr(graph, key) for key in ("n_nodes", "n_edges", "directed", "weights")}
        facts |= {"fingerprint": graph.fingerprint(), **asdict(self.model.settings)}
        for key in ("entropy", "expected_cost", "log_partition"):
            facts[key] = getattr(self.model, key)
        return to_json(facts | {"limits": asdict(self.limits), "version": __version__})

    def _warm_up(self) -> None:
        """Run each kind of query, so that no request waits for set-up or for the compiler."""
        self.model.prepare()
        degrees = np.diff(self.model.graph.indptr)
        ordinary = self.model.graph.indices[len(self.model.graph.indices) // 2]
        nodes = self.names.at([ordinary, degrees.argmax()])  # a hub takes the global solver
        queries: list[Any] = [self.facts, lambda: self._betweenness]
        for measure in MEASURES:
            queries.append(lambda m=measure: self.model.most_similar(nodes[0], 10, measure=m))
            queries.append(lambda m=measure: self.model.neighbors(10, nodes, measure=m))
            for rows in (nodes[:1], nodes + self.names[:2]):  # one vector, and one block
                queries.append(lambda m=measure, rows=rows: getattr(self.model, m)(rows, rows))
        for query in queries:
            with suppress(SparseSopError):  # a request for it will get this same error
                query()

    def _named(self, nodes: list[Any]) -> list[Any]:
        return [self.names.parse(str(node)) for node in nodes]

    def _require_room(self, count: int) -> None:
        if count > self.limits.values:
            raise BudgetError(
                f"The answer would hold {count:,} numbers, and the limit is "
                f"{self.limits.values:,}. Split the request."
            )


def _scored(pairs: Any) -> list[dict[str, Any]]:
    return [{"node": name, "score": score} for name, score in pairs]
