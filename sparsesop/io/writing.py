"""Writing a graph as an edge list."""

import os
from typing import Any

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph import NodeNames, as_graph
from sparsesop.io.reading import format_by_name
from sparsesop.io.results import NamesAt, table_writer


def write_graph(graph: Any, destination: Any, *, format: str | None = None) -> None:
    """Write a graph as an edge list, to a path or a stream, in a format that `write_table` has.

    The columns are ``source``, ``target``, ``weight`` or ``cost`` or both as they were given, and
    Gephi's ``type``, which says whether the graph is directed. A node without edges gets a loop of
    weight 0 (or of infinite cost), which is no edge, so that `read_graph` finds every node again.
    """
    is_path = isinstance(destination, str | os.PathLike)
    if is_path and not format and format_by_name(destination) not in (None, "table", "parquet"):
        raise InputError(
            f"{os.fspath(destination)} has the suffix of a format that is only read. Write .csv, "
            ".tsv, .json or .parquet, or use graph.to_networkx() and networkx's writers."
        )
    graph = as_graph(graph)
    edges = graph.edge_list()
    alone = np.diff(graph.indptr) == 0
    alone[graph.indices] = False
    isolated = np.flatnonzero(alone)
    values = {"weight": edges.affinities, "cost": edges.costs}
    if isolated.size and not graph.weighted:
        values["weight"] = np.ones(graph.n_edges)
    kind = NodeNames(["Directed" if graph.directed else "Undirected"])

    def batch(sources: np.ndarray, targets: np.ndarray, weights: dict[str, Any]) -> dict[str, Any]:
        ends = {"source": NamesAt(graph.names, sources), "target": NamesAt(graph.names, targets)}
        return ends | weights | {"type": NamesAt(kind, np.zeros(len(sources), np.int64))}

    given = {title: array for title, array in values.items() if array is not None}
    with table_writer(destination, format=format) as write:
        for start in range(0, graph.n_edges, 1 << 20):
            rows = slice(start, start + (1 << 20))
            weights = {title: array[rows] for title, array in given.items()}
            write(batch(edges.sources[rows], edges.targets[rows], weights))
        absent = {t: np.full(len(isolated), np.inf if t == "cost" else 0.0) for t in given}
        write(batch(isolated, isolated, absent))
