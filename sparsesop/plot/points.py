"""An embedding, coloured by class."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from sparsesop.errors import InputError
from sparsesop.graph import as_graph
from sparsesop.graph.names import plain_values
from sparsesop.plot.canvas import MOST_VECTORS, axes_or_new, dot_area, plain
from sparsesop.plot.positions import as_points

# The strong colours, then the pale ones; grey is kept for nodes of no listed class.
COLOURS = [colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2)) if i // 2 != 7]
OTHER, UNLABELLED = "#6f6f6f", "#cdd1d6"


def embedding(
    coordinates: Any, labels: Any = None, *, graph: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the first two axes of an embedding, with a colour for each of the 18 largest classes.

    `labels` has an item for each row, where None or NaN is no label. With `graph`, it may be a
    dict by node name.
    """
    points = as_points(coordinates)
    values = _labels_by_row(labels, graph, len(points))
    counts = Counter(value for value in values if value is not None and (value == value) is True)
    listed = [value for value, _ in counts.most_common(len(COLOURS))]
    if 2 * len(listed) <= len(COLOURS):  # all get strong colours, the same in every figure
        listed.sort(key=str)
    palette = to_rgba_array([*COLOURS, OTHER, UNLABELLED if counts else COLOURS[0]])
    code = dict.fromkeys(counts, len(COLOURS)) | {value: i for i, value in enumerate(listed)}
    codes = np.array([code.get(value, len(COLOURS) + 1) for value in values], int)
    # Shuffled, so that no class hides another, but with the unlabelled nodes underneath.
    order = np.random.default_rng(0).permutation(len(points))
    order = order[np.argsort(codes[order] <= len(COLOURS), kind="stable")]
    ax, many = axes_or_new(ax), len(points) > MOST_VECTORS
    x, y = points[order].T
    ax.scatter(x, y, s=dot_area(len(x)), c=palette[codes[order]], lw=0, zorder=2, rasterized=many)
    ax.set_aspect("equal")
    ax.set_axis_off()
    if counts:
        titles = dict(enumerate(map(plain, listed)))
        titles |= {len(COLOURS): "other classes", len(COLOURS) + 1: "no label"}
        used = np.unique(codes)
        dots = [Line2D([], [], marker="o", ls="", mew=0, color=palette[i]) for i in used]
        place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        legend = ax.legend(dots, ["label"] * len(used), frameon=False, fontsize=8, **place)
        for text, i in zip(legend.get_texts(), used, strict=True):
            text.set_text(titles[i])  # legend() would drop a name that starts with an underscore
    return ax


def _labels_by_row(labels: Any, graph: Any, n: int) -> list[Any]:
    if labels is None:
        return [None] * n
    if not isinstance(labels, Mapping):
        values = plain_values(labels, "labels")
    elif graph is None:
        raise InputError("labels is a dict, so pass graph= too: it says which row is which node.")
    else:
        values = [labels.get(name) for name in as_graph(graph).names]
    if len(values) != n:
        raise InputError(f"There are {len(values):,} labels for {n:,} points. Give one for each.")
    return values
