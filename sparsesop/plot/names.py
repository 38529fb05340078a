"""Writing nodes' names beside their dots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from sparsesop.graph import Graph
from sparsesop.plot.canvas import plain

# Offsets from the dot in points, and the side of the text that faces it, best first.
PLACES = (
    ((7, 0), "left", "center"),
    ((0, 6), "center", "bottom"),
    ((0, -7), "center", "top"),
    ((-7, 0), "right", "center"),
    ((4, 4), "left", "bottom"),
    ((-4, -4), "right", "top"),
)
CLEARANCES = (0, 2, 5)  # in points: a dot counts against a name once for each that it is within


def name_nodes(ax: Axes, graph: Graph, points: np.ndarray, nodes: np.ndarray) -> None:
    """Put each name where it covers the fewest dots, and drop one that would cover a name."""
    if engine := ax.figure.figure.get_layout_engine():
        engine.execute(ax.figure.figure)  # the axes take their final size
    ax.apply_aspect()
    dots, per_point = ax.transData.transform(points), ax.figure.dpi / 72
    halo = withStroke(linewidth=2, foreground="white")
    style: dict[str, Any] = {"fontsize": 8, "zorder": 5, "path_effects": [halo], "in_layout": False}
    taken: list[Any] = []
    for node in nodes[np.isfinite(points[nodes]).all(axis=1)]:
        name = plain(graph.names[int(node)])
        text = ax.annotate(name, points[node], (0, 0), "data", "offset points", **style)
        others, free = np.delete(dots, node, axis=0), []
        for rank, (offset, across, up) in enumerate(PLACES):
            text.set(position=offset, ha=across, va=up)
            if not (box := text.get_window_extent().padded(1)).count_overlaps(taken):
                near = (box.padded(gap * per_point).count_contains(others) for gap in CLEARANCES)
                free.append((sum(near), rank, box))
        if not free:
            text.remove()
            continue
        _, rank, box = min(free)
        offset, across, up = PLACES[rank]
        text.set(position=offset, ha=across, va=up)
        taken.append(box)
