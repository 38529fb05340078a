"""The service's answers, as JSON bytes. They run on the pool's threads and know nothing of HTTP."""

from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
from pydantic_core import to_json

from sparsesop import __version__
from sparsesop.errors import SparseSopError
from sparsesop.lazy import lazy
from sparsesop.paths.settings import MEASURES
from sparsesop.progress import Progress
from sparsesop.service.limits import Limits


class Answers:
    """Queries of one model. `checkpoint` is the progress callback that can stop one."""

    def __init__(self, model: Any, limits: Limits, checkpoint: Progress) -> None:
        self.limits, self.names = limits, model.graph.names
        # Set-up may take as long as it needs; a trial query, only about as long as a real one.
        self._patient = model.with_options(time_budget=inf)
        self._warm_up(model.with_options(time_budget=60 + 10 * limits.seconds))
        self.model = model.with_options(n_jobs=1, time_budget=limits.seconds, progress=checkpoint)

    def similar(self, node: str, k: int, measure: str) -> bytes:
        """The nodes most like one."""
        name = self.names.parse(node)
        return _similar(name, self.model.most_similar(name, k, measure=measure))

    def batch(self, nodes: list[Any], k: int, measure: str) -> bytes:
        """The nodes most like each of several."""
        asked = self._named(nodes)
        indptr, positions, scores = self.model.neighbors(k, asked, measure=measure)
        parts = [  # a list at a time, since encoding holds the GIL
            _similar(name, zip(self.names.at(positions[a:b]), scores[a:b].tolist(), strict=True))
            for name, (a, b) in zip(asked, pairwise(indptr.tolist()), strict=True)
        ]
        return b'{"results":[%b]}' % b",".join(parts)

    def block(self, measure: str, nodes: list[Any], others: list[Any] | None) -> bytes:
        """The covariance or correlation of each of `nodes` with each of `others`."""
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
        values = self._patient.betweenness()
        return values, np.argsort(-values, kind="stable")[: self.limits.k].copy()

    @lazy
    def _facts(self) -> bytes:
        graph = self._patient.graph
        facts = {key: getattr(graph, key) for key in ("n_nodes", "n_edges", "directed", "weights")}
        facts |= {"fingerprint": graph.fingerprint(), **asdict(self._patient.settings)}
        for key in ("entropy", "expected_cost", "log_partition"):
            facts[key] = getattr(self._patient, key)
        return to_json(facts | {"limits": asdict(self.limits), "version": __version__})

    def _warm_up(self, model: Any) -> None:
        """Run each kind of query, so that no request waits for set-up or for the compiler."""
        graph = self._patient.prepare().graph
        ordinary, hub = graph.indices[len(graph.indices) // 2], np.diff(graph.indptr).argmax()
        nodes = self.names.at([ordinary, hub]) + self.names[:2]

        def as_in_a_full_batch(asked: list[Any]) -> None:
            model.with_options(solver=model.choose_solver(self.limits.batch).solver).z_rows(asked)

        queries: list[Any] = [self.facts, lambda: self._betweenness]
        for asked in (nodes[:1], nodes[1:2], nodes):  # solvers take one vector, or a block
            queries += [partial(model.z_rows, asked), partial(as_in_a_full_batch, asked)]
            for measure in MEASURES:
                queries.append(partial(model.neighbors, 10, asked, measure=measure))
                queries.append(partial(getattr(model, measure), asked, nodes))
        for query in queries:
            with suppress(SparseSopError):  # a request for it will get this same error
                query()

    def _named(self, nodes: list[Any]) -> list[Any]:
        return [self.names.parse(str(node)) for node in nodes]


def _scored(pairs: Any) -> list[dict[str, Any]]:
    return [{"node": name, "score": score} for name, score in pairs]


def _similar(name: Any, pairs: Any) -> bytes:
    return to_json({"node": name, "similar": _scored(pairs)})
