"""Where each node is drawn."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from sparsesop.errors import InputError
from sparsesop.graph import Graph, as_graph
from sparsesop.graph.columns import words
from sparsesop.io.cells import parse_numbers, typed_names, with_decimal_points
from sparsesop.io.options import Options
from sparsesop.io.source import Source, bare_name
from sparsesop.io.table import Table
from sparsesop.learn import embed
from sparsesop.learn.affinities import reciprocal
from sparsesop.paths import SumOverPaths

SMALL = 300  # nodes that can each be given room; an embedding would draw them in tight groups
_AXES = (("x", "y"), ("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"), ("long", "lat"))


def layout(source: Any, positions: Any = None) -> np.ndarray:
    """Return (n, 2) coordinates for a graph or a model, with NaN for a node that has none.

    `positions` is an array, a dict by name, or a file of node, x and y. By default they are the
    graph's own attributes, or else computed: pass the result on to draw several figures alike.
    """
    model = source if isinstance(source, SumOverPaths) else None
    graph = model.graph if model else as_graph(source)
    if positions is None:
        if (own := _from_attributes(graph)) is not None:
            return own
        if graph.n_nodes <= SMALL:
            return _stress_layout(graph)
        return embed(model or SumOverPaths(graph, reference="uniform"))
    if isinstance(positions, str | PathLike):
        positions = _read(positions, graph)
    if isinstance(positions, Mapping):
        found, pairs = graph.names.find(list(positions)), as_points(list(positions.values()))
        points = np.full((graph.n_nodes, 2), np.nan)
        points[found[found >= 0]] = pairs[found >= 0]
    else:
        points = as_points(positions)
    if len(points) != graph.n_nodes:
        raise InputError(
            f"There are {len(points):,} positions for {graph.n_nodes:,} nodes. Give one for each, "
            "in the order of graph.names, or a dict by name."
        )
    if not np.isfinite(points).all(axis=1).any():
        raise InputError(
            f"No node has a position. The nodes have names such as {graph.names[0]!r}; check that "
            "the positions use the same."
        )
    return points


def as_points(values: Any) -> np.ndarray:
    """Return the first two columns of a table of numbers."""
    advice = "Give a row of x and y for each node."
    try:
        points = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The coordinates are not a table of numbers. {advice}") from error
    if points.ndim != 2 or points.shape[1] < 2:
        raise InputError(f"The coordinates have the shape {points.shape}. {advice}")
    return points[:, :2]


def _from_attributes(graph: Graph) -> np.ndarray | None:
    held = {key.lower(): v for key, v in graph.node_attributes.items() if v.dtype.kind in "iuf"}
    for across, up in _AXES:
        if across in held and up in held:
            points = np.column_stack([held[across], held[up]]).astype(float)
            placed = points[np.isfinite(points).all(axis=1)]
            if len(placed) and np.ptp(placed, axis=0).any():
                return points
    return None


def _stress_layout(graph: Graph) -> np.ndarray:
    """Make distances match numbers of hops: classical scaling, then stress majorisation."""
    hops = shortest_path(graph.costs.copy(), directed=False, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    n, squares = len(hops), hops**2
    gram = squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()
    points = np.random.default_rng(0).normal(0, 1e-3, (n, 2))
    points[:, : min(n, 2)] += np.linalg.eigh(gram)[1][:, :-3:-1]
    weights = reciprocal(squares)
    inverse = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / n)
    for _ in range(100):
        pulls = weights * hops * reciprocal(cdist(points, points))
        points = inverse @ (pulls.sum(axis=1)[:, None] * points - pulls @ points)
    return points


def _read(path: str | PathLike[str], graph: Graph) -> dict[Any, np.ndarray]:
    """Read names from the first column, and x and y from those so titled or else the next two."""
    source = Source(path, None).only_member()
    is_tntp = bare_name(source.name).endswith(".tntp")  # whose rows may end in a semicolon
    table = Table(source, Options(delimiter=" ", header=True) if is_tntp else Options())
    if table.layout.width < 3:
        raise InputError(f"{source.name} needs three columns: a node, its x and its y.")
    titles = ["".join(words(title)) for title in table.layout.titles or ()]
    named = ([titles.index(title) for title in pair] for pair in _AXES if set(pair) <= set(titles))
    batches = list(table.batches([0, *next(named, [1, 2])]))
    if not batches:
        raise InputError(f"{source.name} has no rows. Give one of node, x and y for each node.")
    names, *axes = (pa.chunked_array(cells) for cells in zip(*batches, strict=True))

    def fault(row: int, problem: str) -> InputError:
        return table.fault(row, problem.replace("the weight", "the coordinate"))

    axes = [with_decimal_points(cells, None, table.layout.delimiter, fault) for cells in axes]
    points = np.column_stack([parse_numbers(cells, fault) for cells in axes])
    return dict(zip(typed_names(names.to_pylist(), graph.names), points, strict=True))
