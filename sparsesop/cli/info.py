"""``sparsesop info``: what a file or a saved folder holds."""

import json
import os
from typing import TYPE_CHECKING, Any

import sparsesop as sop
from sparsesop.cli import report
from sparsesop.cli.inputs import (
    AS_THE_FILE_SAYS,
    DEFAULT_MODEL,
    GraphArgument,
    Modelling,
    Reading,
    graph_of,
    model_of,
    open_source,
    say_choice,
)
from sparsesop.cli.output import TO_THE_SCREEN, Output

if TYPE_CHECKING:
    from sparsesop.graph import Graph


def info(
    graph: GraphArgument,
    /,
    *,
    model: bool = False,
    modelling: Modelling = DEFAULT_MODEL,
    output: Output = TO_THE_SCREEN,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Describe a graph, a model, or any folder that sparsesop wrote.

    Parameters
    ----------
    model
        Also compute the model's entropy and expected cost. Any model option implies this.
    """
    output.check(graph)
    facts = _folder_facts(os.path.expanduser(graph))
    if facts is None:
        source = open_source(graph, reading)
        facts = _graph_facts(graph_of(source))
        if model or modelling != DEFAULT_MODEL or not isinstance(source, sop.Graph):
            built = model_of(source, modelling)
            facts |= vars(built.settings)
            for name in ("entropy", "expected_cost", "log_partition"):
                facts[name] = getattr(built, name)
            say_choice(built)
    if output.format == "json":
        with output.stream() as stream:
            stream.write(json.dumps(facts, indent=2) + "\n")
    else:
        exact = output.format != "table"
        output.write({"fact": list(facts), "value": [_text(v, exact) for v in facts.values()]})


def _folder_facts(path: str) -> dict[str, Any] | None:
    """Describe a folder that holds something other than a model."""
    from sparsesop import jobs, store
    from sparsesop.jobs.folder import ranges

    if jobs.is_job(path):
        job = jobs.JobFolder(path)
        state = {"missing": job.missing(), "damaged": job.damaged(progress=report.progress)}
        counts = {"chunks": job.n_chunks, "complete": not any(state.values())}
        return {"kind": "job"} | job.facts | counts | {key: ranges(state[key]) for key in state}
    if store.is_saved(path) and (kind := store.read(path, verify=False).kind) != "model":
        return {"kind": kind, "summary": repr(sop.load(path))}
    return None


def _graph_facts(graph: "Graph") -> dict[str, Any]:
    import numpy as np
    from scipy.sparse.csgraph import connected_components

    outgoing = np.diff(graph.indptr)
    incoming = np.bincount(graph.indices, minlength=graph.n_nodes)
    matrix, costs = graph.costs, graph.arc_costs  # a stored zero counts as an arc
    count, component = connected_components(matrix, connection="weak")
    facts: dict[str, Any] = {
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "directed": graph.directed,
        "weights": graph.weights,
        "names": graph.names.kind,
        "first_names": graph.names[:5],
        "loops": int((graph.arc_sources() == graph.indices).sum()),
        "isolated": int((outgoing + incoming == 0).sum()),
        "components": int(count),
        "largest_component": int(np.bincount(component).max()),
    }
    if graph.directed:
        facts["strong_components"] = int(connected_components(matrix, connection="strong")[0])
        facts["sinks"] = int(((outgoing == 0) & (incoming > 0)).sum())
        facts["sources"] = int(((incoming == 0) & (outgoing > 0)).sum())
    facts |= {"mean_degree": float(outgoing.mean()), "max_degree": int(outgoing.max())}
    if graph.weighted:
        for name, statistic in (("min", np.min), ("median", np.median), ("max", np.max)):
            facts[f"{name}_cost"] = float(statistic(costs))
    return facts | {"notes": list(graph.notes)}


def _text(value: Any, exact: bool) -> str:
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return f"{value:.6g}" if isinstance(value, float) and not exact else str(value)
