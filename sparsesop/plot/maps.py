"""Values on the nodes or the edges of a graph, over map coordinates or a layout."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from scipy.sparse import triu

from sparsesop.arguments import check_choice
from sparsesop.errors import InputError
from sparsesop.graph import Graph, as_graph
from sparsesop.paths import as_model
from sparsesop.paths.settings import MEASURES
from sparsesop.plot.canvas import MOST_VECTORS, axes_or_new, dot_area, plain
from sparsesop.plot.names import name_nodes
from sparsesop.plot.points import embedding
from sparsesop.plot.positions import layout

HEAT = ListedColormap(colormaps["inferno_r"](np.linspace(0.08, 0.95, 256)))
GREY = "#b9bec5"
MOST_INK = 1500  # the total length of background edges, in widths of the picture
MOST_NAMED = 60
SHADES = 32
SEGMENTS_PER_LINE = 2000  # longer paths can overflow the renderer
DECADES = 4  # of similarity below the best score that get a colour


def node_values(
    graph: Any,
    values: Any,
    positions: Any = None,
    *,
    label: str = "",
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Colour each node by a value, in the order of ``graph.names``, with the largest on top.

    `positions` is an (n, 2) array, a dict by name, or a file of node, x and y. By default it is
    the graph's own x and y or longitude and latitude, or else a layout. A node that has no
    position is left out. NaN is grey, and with `log` so is any value that is not positive.
    """
    graph = as_graph(graph)
    values = np.asarray(values)
    if values.shape != (graph.n_nodes,) or values.dtype.kind not in "biuf":
        raise InputError(
            f"values holds {values.dtype} in the shape {values.shape}. Give a number for each of "
            f"the {graph.n_nodes:,} nodes, in the order of graph.names."
        )
    values = np.where((values > 0) | (not log), values, np.nan)
    points = layout(graph, positions)
    return _colour_nodes(axes_or_new(ax), graph, points, values, _scale(values, log), label)


def node_classes(graph: Any, labels: Any, positions: Any = None, *, ax: Axes | None = None) -> Axes:
    """Colour each node by its class, and name the nodes of a small graph where there is room.

    `labels` is a dict by name, or has an item for each node. See `node_values` for `positions`.
    """
    graph = as_graph(graph)
    points = layout(graph, positions)
    ax = embedding(points, labels, graph=graph, ax=ax)
    _draw_background(ax, graph, points)
    if graph.n_nodes <= MOST_NAMED:
        ax.margins(0.15, 0.06)
        name_nodes(ax, graph, points, np.arange(graph.n_nodes))
    return ax


def similarity(
    model: Any,
    node: Any,
    positions: Any = None,
    *,
    measure: str = "correlation",
    k: int = 10,
    zoom: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour the nodes by their similarity to one, and name the top `k` where there is room.

    Colours span four decades below the best score, over the 1,000 most similar nodes at most; the
    rest are grey. `zoom` frames those that are coloured: by default, if they span under a tenth of
    the picture. See `node_values` for `positions`.
    """
    check_choice("measure", measure, MEASURES)
    model = as_model(model)
    graph, source = model.graph, model.graph.index(node)
    points = layout(model, positions)
    # A colour shows two digits at best, and a loose tolerance keeps long lists cheap.
    rough = model.with_options(tol=max(model.settings.tol, 1e-4))
    _, found, scores = rough.neighbors(1000, [node], measure=measure)
    shown = scores > scores.max(initial=0) / 10**DECADES
    found, values = found[shown], np.full(graph.n_nodes, np.nan)
    values[found] = scores[shown]
    scale = _scale(values, True, 0)
    ax = _colour_nodes(axes_or_new(ax), graph, points, values, scale, measure)
    (x, y), coloured = points[source], ax.collections[-1]
    ax.scatter(x, y, s=170, c="#1479d1", marker="*", edgecolors="white", lw=0.6, zorder=4)
    ax.margins(0.1, 0.05)  # room for names
    ax.set_title(f"{measure.capitalize()} with {plain(node)}")
    framed = points[np.append(source, found)]
    framed = framed[np.isfinite(framed).all(axis=1)]
    reach = 0.55 * _width(framed) if len(framed) else 0.0
    if reach > 0 and (20 * reach < _width(points) if zoom is None else zoom):
        x, y = (framed.min(axis=0) + framed.max(axis=0)) / 2
        ax.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach))
        for line in ax.lines:
            line.set_linewidth(_line_width(4 * len(framed)))
        coloured.set(sizes=[dot_area(3 * len(framed))])
    name_nodes(ax, graph, points, np.append(source, found[:k]) if k > 0 else found[:0])
    return ax


def betweenness(model: Any, positions: Any = None, *, ax: Axes | None = None) -> Axes:
    """Colour the nodes by betweenness, on a logarithmic scale. See `node_values`."""
    model = as_model(model)
    graph, points = model.graph, layout(model, positions)
    values = model.betweenness()
    values = np.where(values > 0, values, np.nan)
    ax = _colour_nodes(axes_or_new(ax), graph, points, values, _scale(values, True), "betweenness")
    ax.set_title(f"Betweenness at theta {model.theta:.3g}")
    return ax


def arc_flow(model: Any, positions: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw each edge darker and wider for more flow, both ways together. See `node_values`."""
    model = as_model(model)
    points, flow = layout(model, positions), model.arc_flow()
    edges = triu(flow + flow.T, 1, format="coo")
    used = edges.data > 0
    ends, values = np.column_stack([edges.row, edges.col])[used], edges.data[used]
    ax, scale = _frame(axes_or_new(ax), points), _scale(values, True)
    # One line of many pieces for each shade draws far faster than a collection of segments.
    levels = np.asarray(scale(values)).clip(0, 1) if len(values) else values
    shades = np.rint(levels * (SHADES - 1))
    heaviest = np.argsort(-values, kind="stable")
    drawn = heaviest[: _affordable(points, ends[heaviest], 10 * MOST_INK)]
    for shade in np.unique(shades[drawn]):
        level = shade / (SHADES - 1)
        width = _line_width(len(ends)) * (0.6 + 3 * level**2)
        _draw_edges(ax, points, ends[drawn[shades[drawn] == shade]], HEAT(level), width)
    _colour_bar(ax, scale, "flow")
    part = f", heaviest {len(drawn):,} edges" if len(drawn) < len(ends) else ""
    ax.set_title(f"Arc flow at theta {model.theta:.3g}{part}")
    return ax


def _draw_background(ax: Axes, graph: Graph, points: np.ndarray) -> None:
    pattern = graph.pattern()
    edges = triu(pattern + pattern.T if graph.directed else pattern, 1, format="coo")
    ends = np.column_stack([edges.row, edges.col])[np.random.default_rng(0).permutation(edges.nnz)]
    ends = ends[: _affordable(points, ends, MOST_INK)]
    _draw_edges(_frame(ax, points), points, ends, "#d5d9de", 0.7 * _line_width(len(ends)))


def _colour_nodes(
    ax: Axes, graph: Graph, points: np.ndarray, values: np.ndarray, scale: Normalize, label: str
) -> Axes:
    _draw_background(ax, graph, points)
    known = np.isfinite(values)
    order = np.flatnonzero(known)[np.argsort(values[known], kind="stable")]
    (x, y), area = points.T, dot_area(len(points))
    style: dict[str, Any] = {"lw": 0, "rasterized": len(points) > MOST_VECTORS}
    ax.scatter(x[~known], y[~known], area / 2, GREY, zorder=2, **style)
    area = min(dot_area(len(order)), 6 * area)
    ax.scatter(x[order], y[order], area, values[order], cmap=HEAT, norm=scale, zorder=3, **style)
    _colour_bar(ax, scale, label)
    return ax


def _scale(values: np.ndarray, log: bool, trim: float = 0.01) -> Normalize:
    """Return a colour scale that a few extreme values cannot flatten."""
    known = values[np.isfinite(values)].astype(float)
    trim = trim if len(known) > 200 else 0
    low, high = np.quantile(known, [trim, 1 - trim / 10]) if len(known) else (1.0, 1.0)
    if not log:
        return Normalize(low, high)
    low = max(low, high * 1e-6)
    return LogNorm(low, high) if high > 1.001 * low else LogNorm(low / 2, high * 2)


def _colour_bar(ax: Axes, scale: Normalize, label: str) -> None:
    bar = ax.figure.colorbar(ScalarMappable(scale, HEAT), ax=ax, label=label, shrink=0.7, aspect=30)
    if isinstance(scale, LogNorm) and scale.inverse(1.0) < 10 * scale.inverse(0.0):
        bar.ax.yaxis.set_major_formatter("{x:g}")  # within a decade, powers of ten only clutter
        bar.ax.yaxis.set_minor_formatter("{x:g}")


def _frame(ax: Axes, points: np.ndarray) -> Axes:
    ax.update_datalim(points[np.isfinite(points).all(axis=1)])
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def _affordable(points: np.ndarray, ends: np.ndarray, ink: float) -> int:
    """Return how many of the first edges can be drawn. Time follows their length, not number."""
    lengths = np.nan_to_num(np.hypot(*(points[ends[:, 0]] - points[ends[:, 1]]).T))
    return int(np.searchsorted(np.cumsum(lengths), ink * _width(points), side="right"))


def _width(points: np.ndarray) -> float:
    return float(np.ptp(points[np.isfinite(points).all(axis=1)], axis=0).max())


def _line_width(n_edges: int) -> float:
    return float(np.clip(50 / np.sqrt(max(n_edges, 1)), 0.25, 1.2))


def _draw_edges(ax: Axes, points: np.ndarray, ends: np.ndarray, colour: Any, width: float) -> None:
    pieces = np.full((len(ends), 3, 2), np.nan)  # NaN lifts the pen
    pieces[:, :2] = points[ends]
    style = {"color": colour, "lw": width, "rasterized": len(points) > MOST_VECTORS / 2}
    for start in range(0, len(ends), SEGMENTS_PER_LINE):
        x, y = pieces[start : start + SEGMENTS_PER_LINE].reshape(-1, 2).T
        ax.plot(x, y, solid_capstyle="round", zorder=1, **style)
