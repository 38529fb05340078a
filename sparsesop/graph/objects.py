"""Edges from networkx and igraph graphs, neither of which is imported here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsesop.errors import InputError
from sparsesop.graph.columns import settle_kind, weight_kind
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.names import NodeNames
from sparsesop.memory import require_memory


def library_of(thing: Any) -> str | None:
    """Return which of networkx, igraph and pandas an object comes from, if any."""
    packages = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    return next((name for name in ("networkx", "igraph", "pandas") if name in packages), None)


def object_edges(graph: Any, attribute: Any, as_costs: bool, names: Any) -> EdgeList:
    """Return the edges of a graph object, with the values of `attribute` if it has them."""
    unpack = _unpack_networkx if library_of(graph) == "networkx" else _unpack_igraph
    own_names, ends, values, others, node_attributes = unpack(graph, attribute)
    if names is not None and len(names := NodeNames(names)) != len(own_names):
        raise InputError(f"There are {len(names):,} names for {len(own_names):,} nodes.")
    sources, targets = np.array(ends, np.int32).reshape(-1, 2).T
    edges = EdgeList(
        NodeNames(own_names) if names is None else names,
        sources,
        targets,
        directed=graph.is_directed(),
        two_way=not graph.is_directed(),
        node_attributes=node_attributes,
    )
    missing = [row for row, value in enumerate(values) if value is None]
    if attribute is None or (attribute == "weight" and len(missing) == len(values)):
        if attribute is not None and others:
            edges.notes.append(f"unweighted; choose among {others} with attribute=")
    elif missing:
        raise InputError(
            f"{edges.describe(missing[0])} has no {attribute!r}; {len(missing):,} of "
            f"{len(values):,} edges lack it. Set it on every edge, or pass attribute=None to "
            f"ignore weights. The edges' attributes are {others}."
        )
    else:
        kind = "cost" if as_costs else weight_kind(attribute) or "affinity"
        edges.set_values(values, kind)
        edges.notes.append(settle_kind(str(attribute), kind, "")[1])
    return edges


def attribute_array(values: Sequence[Any]) -> np.ndarray:
    """Return one node attribute as numbers if it can be, with NaN or else None where missing."""
    kinds = {type(value) for value in values}
    if all(issubclass(kind, int | float | np.number | type(None)) for kind in kinds):
        array = np.array([np.nan if value is None else value for value in values])
        if array.dtype != object:
            return array
    return np.fromiter(values, object, len(values))


def check_attribute_count(n_attributes: int, n_nodes: int) -> None:
    """Refuse more node attributes than fit in memory as an array each."""
    what = f"Holding {n_attributes:,} attributes for each of {n_nodes:,} nodes"
    require_memory(24 * n_attributes * n_nodes, what, "Remove those that few nodes have.")


def _unpack_networkx(graph: Any, attribute: Any) -> tuple[Any, ...]:
    position = {node: index for index, node in enumerate(graph)}
    ends, values, keys = [], [], set()
    for source, target, data in graph.edges(data=True):
        ends += [position[source], position[target]]
        values.append(data.get(attribute))
        keys.update(data)
    records = [data for _, data in graph.nodes(data=True)]
    titles = dict.fromkeys(title for record in records for title in record)
    check_attribute_count(len(titles), len(records))
    attributes = {str(key): attribute_array([r.get(key) for r in records]) for key in titles}
    return list(graph), ends, values, sorted(map(str, keys)), attributes


def _unpack_igraph(graph: Any, attribute: Any) -> tuple[Any, ...]:
    keys = graph.es.attributes()
    values = graph.es[attribute] if attribute in keys else [None] * graph.ecount()
    attributes = {key: attribute_array(graph.vs[key]) for key in graph.vs.attributes()}
    names = graph.vs["name"] if attributes.pop("name", None) is not None else range(graph.vcount())
    return names, graph.get_edgelist(), values, keys, attributes
