"""An engine's set-up as plain arrays, so that a loaded model answers at once.

All of it follows from the graph and the settings. Kernels trust these arrays, so those that any
other code prepared are left unread, and computed afresh.
"""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sparsesop import __version__
from sparsesop.graph import Graph
from sparsesop.lazy import preset
from sparsesop.linalg.dense import DenseFactor
from sparsesop.linalg.factored import DirectSystem
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.ordering import Numbering
from sparsesop.linalg.residual import Diagonal
from sparsesop.linalg.runner import Runner
from sparsesop.linalg.sweeps import Sweeps, Triangle
from sparsesop.paths.engine import Dominant, Engine, Shared
from sparsesop.paths.marginals import Marginals, Sums
from sparsesop.paths.settings import Settings
from sparsesop.paths.tables import Bounds
from sparsesop.paths.walk import Walk

_CSR = ("data", "indices", "indptr")
_BY_NODE = ("arriving", "per_arrival", "betweenness", "log_betweenness")  # of Marginals
_BY_ROW = ("per_pivot", "overlap", "weight")  # of Sweeps

logger = logging.getLogger(__name__)


def code_digest(package: Path) -> str:
    """Identify the code that prepares and reads the arrays. A number would be left unchanged."""
    digest = hashlib.sha256(__version__.encode())
    for file in sorted([*package.glob("paths/**/*.py"), *package.glob("linalg/**/*.py")]):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


CODE = code_digest(Path(__file__).parents[1])


def engine_arrays(engine: Engine) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return what queries need, preparing it first."""
    matrix, marginals = engine.walk.matrix, engine.marginals
    arrays = engine.walk.numbering._asdict() | engine.bounds._asdict()
    arrays |= {"leak": matrix.leak, "inflow": matrix.inflow}
    arrays |= {name: getattr(marginals, name) for name in _BY_NODE}
    arrays |= prefixed("diagonal_", engine.inverse.diagonal._asdict())
    if engine.settings.solver in ("auto", "iterative") and not matrix.is_small:
        arrays |= _sweep_arrays(engine.inverse)
    arrays |= {"leaving": marginals.sums.leaving, "ending": marginals.sums.ending}
    arrays |= {f"walk_{part}": getattr(matrix.walk, part) for part in _CSR}
    if matrix.balance is None:
        arrays |= {f"transposed_{part}": getattr(matrix.transposed, part) for part in _CSR}
    else:
        arrays["balance"] = matrix.balance
    arrays["scalars_of_paths"] = np.array([marginals.partition, *engine.dominant])
    facts: dict[str, Any] = {"code": CODE, "factored": marginals.sums.factored}
    if marginals.sums.factored and not isinstance(
        factor := engine.inverse.direct.factor, DenseFactor
    ):
        from sparsesop.linalg.direct import Cost

        cost = engine.inverse.planner.required_analysis()
        arrays |= prefixed("factor_", factor.to_arrays())
        arrays["all_returns"] = engine.all_returns
        sizes = (getattr(cost, field.name) for field in fields(Cost))
        facts["factor"] = [np.asarray(size).item() for size in sizes]
    return arrays, facts


def restore(
    graph: Graph, settings: Settings, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]
) -> Shared:
    """Undo `engine_arrays` without reading the arrays, or start afresh if they are foreign."""
    if facts.get("code") != CODE:
        if facts:
            logger.warning(
                "Another version of sparsesop prepared this model, so it is set up afresh. "
                "Save or prepare it again to spare that time."
            )
        return Shared.of(Walk.of(graph, settings.reference, settings.theta))

    def sparse(name: str) -> csr_array:
        return csr_array(tuple(arrays[f"{name}_{part}"] for part in _CSR), (graph.n_nodes,) * 2)

    matrix = MMatrix(sparse("walk"), arrays["leak"], arrays.get("balance"))
    preset(matrix, inflow=arrays["inflow"])
    if matrix.balance is None:
        preset(matrix, transposed=sparse("transposed"))
    numbering = Numbering(arrays["order"], arrays["rank"])
    walk = preset(Walk(graph, settings.reference, settings.theta, numbering), matrix=matrix)
    engine = Engine(Shared.of(walk), settings, Runner())
    sums = Sums(arrays["leaving"], arrays["ending"], engine.error, facts["factored"])
    partition, node, log_spread = arrays["scalars_of_paths"].tolist()
    by_node = {name: arrays[name] for name in _BY_NODE}
    preset(engine.inverse, diagonal=Diagonal(**with_prefix("diagonal_", arrays)))
    _restore_sweeps(engine.inverse, arrays)
    preset(
        engine,
        marginals=preset(Marginals(walk, sums), partition=partition, **by_node),
        bounds=Bounds(*(arrays[name] for name in Bounds._fields)),
        dominant=Dominant(int(node), log_spread),
    )
    if "factor" in facts:
        from sparsesop.linalg.direct import Cost, Factor

        factor = Factor.from_arrays(with_prefix("factor_", arrays))
        preset(engine, all_returns=arrays["all_returns"])
        preset(engine.inverse, direct=DirectSystem(factor))
        engine.inverse.planner.remember(Cost(*facts["factor"]))
    return engine.shared


def _sweep_arrays(inverse: Inverse) -> dict[str, np.ndarray]:
    """Return the iterative solver's copy of the arcs, which each process would otherwise make."""
    arrays: dict[str, np.ndarray] = {}
    for way in ("columns", "rows") if inverse.matrix.balance is None else ("columns",):
        sweeps = getattr(inverse.iterative, way)
        arrays |= {f"{way}_{name}": getattr(sweeps, name) for name in _BY_ROW}
        arrays |= prefixed(f"{way}_lower_", sweeps.lower._asdict())
        arrays |= prefixed(f"{way}_upper_", sweeps.upper._asdict())
    return arrays


def _restore_sweeps(inverse: Inverse, arrays: Mapping[str, np.ndarray]) -> None:
    for way in ("columns", "rows"):
        if held := with_prefix(f"{way}_", arrays):
            lower, upper = (Triangle(**with_prefix(side, held)) for side in ("lower_", "upper_"))
            sweeps = Sweeps(lower, upper, *(held[name] for name in _BY_ROW))
            preset(inverse.iterative, **{way: sweeps})


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the arrays with `prefix` before each name."""
    return {prefix + name: array for name, array in arrays.items()}


def with_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the arrays whose names start with `prefix`, under the rest of their names."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
