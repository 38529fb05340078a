"""What a job computes. A chunk depends on its job's plan and its own index, and nothing else."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from math import ceil, inf
from typing import Any

import numpy as np

from sparsesop import __version__
from sparsesop.arguments import whole_number
from sparsesop.errors import InputError
from sparsesop.progress import silent

MATRICES = ("z_rows", "z_columns", "covariance", "correlation")
BLOCK = 16  # the solvers take this many right-hand sides at once
_CHUNKS = 256  # enough to spread over many workers, and to lose little in a crash
_SMALLEST, _LARGEST = 64, 16384  # nodes in a chunk of neighbours
_DENSE_BYTES = 1 << 25


@dataclass(frozen=True, eq=False)
class Plan:
    """A job's pinned facts, which are JSON values, and its nodes' positions (None for all)."""

    facts: dict[str, Any]
    listed: np.ndarray | None

    @classmethod
    def of(cls, model: Any, request: dict[str, Any], nodes: Any, chunk_size: int | None) -> "Plan":
        """Plan `request`, whose ``"result"`` is ``"neighbors"`` or one of `MATRICES`."""
        graph = model.graph
        listed = None if nodes is None else graph.indices_of(nodes)
        count = graph.n_nodes if listed is None else len(listed)
        if count == 0:
            raise InputError("nodes is empty. List at least one node, or leave it out for all.")
        dense, solver = request["result"] != "neighbors", model.settings.solver
        if chunk_size is None:
            chunk_size = _chunk_size(count, graph.n_nodes, dense)
        # A factor that no single chunk would repay may pay over the whole job.
        if dense and solver == "auto" and model.choose_solver(count).solver == "direct":
            solver = "direct"
        facts = {
            "graph": graph.fingerprint(),
            **request,
            **asdict(model.settings),
            "chunk_solver": solver,
            "nodes": "all" if listed is None else hashlib.sha256(listed.astype("<i8")).hexdigest(),
            "chunk_size": whole_number("chunk_size", chunk_size, 1),
            "rows": count,
            "columns": graph.n_nodes,
            "sparsesop": _build(),
        }
        return cls(facts, listed)

    @cached_property
    def identity(self) -> str:
        """A digest of the facts, which each chunk carries."""
        return hashlib.sha256(json.dumps(self.facts, sort_keys=True).encode()).hexdigest()

    @property
    def dense(self) -> bool:
        """Whether the job writes whole rows rather than neighbours."""
        return self.facts["result"] != "neighbors"

    @property
    def n_chunks(self) -> int:
        """The number of chunks."""
        return ceil(self.facts["rows"] / self.facts["chunk_size"])

    @property
    def chunk_bytes(self) -> int:
        """The most that one chunk holds."""
        rows, columns = min(self.facts["chunk_size"], self.facts["rows"]), self.facts["columns"]
        return rows * (8 * columns if self.dense else 8 + 12 * min(self.facts["k"], columns))

    def rows(self, index: int) -> range:
        """Return which of the job's rows a chunk holds."""
        size = self.facts["chunk_size"]
        return range(self.facts["rows"])[index * size : (index + 1) * size]

    def positions(self, rows: range) -> np.ndarray:
        """Return the positions in the graph of the nodes that some rows are about."""
        if self.listed is None:
            return np.arange(rows.start, rows.stop, rows.step)
        return self.listed[rows.start : rows.stop : rows.step]

    def tuned(self, model: Any) -> Any:
        """Set `model` up, and return its view for chunks: one thread each, with no time limit."""
        if self.facts["sparsesop"] != _build():
            raise InputError(
                f"The job needs sparsesop {self.facts['sparsesop']}, and a worker has "
                f"{_build()}. Install the same version everywhere."
            )
        patient = model.with_options(solver=self.facts["chunk_solver"], time_budget=inf)
        return patient.prepare().with_options(n_jobs=1, progress=silent)

    def compute(self, model: Any, rows: range) -> dict[str, np.ndarray]:
        """Return the arrays for some rows, from a `tuned` model."""
        nodes, result = model.graph.names[self.positions(rows)], self.facts["result"]
        if self.dense:
            values = getattr(model, result)(nodes)
            return {"values": np.ascontiguousarray(values.T if result == "z_columns" else values)}
        k, measure = self.facts["k"], self.facts["measure"]
        indptr, indices, scores = model.neighbors(k, nodes, measure=measure)
        indices = indices.astype("i4" if self.facts["columns"] < 2**31 else "i8")
        return {"indptr": indptr.astype("i8"), "indices": indices, "scores": scores}


def _build() -> str:
    """Name the code that computes chunks, which can change while the version number stays."""
    from sparsesop.paths.saved import CODE

    return f"{__version__}+{CODE}"


def _chunk_size(count: int, n_nodes: int, dense: bool) -> int:
    """Choose from the job's size alone, since the choice can change the last bits."""
    size = BLOCK * ceil(count / _CHUNKS / BLOCK)
    if dense:
        return min(size, BLOCK * max(1, _DENSE_BYTES // (8 * n_nodes * BLOCK)))
    return min(max(size, _SMALLEST), _LARGEST)
