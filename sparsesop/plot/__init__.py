"""Figures, on matplotlib. Each function draws on `ax`, or on a new figure, and returns the axes.

New figures belong to pyplot only if the program has imported it, so scripts open no windows.
"""

from sparsesop.optional import require

require("matplotlib", extra="plot", purpose="Plotting")

from sparsesop.plot.canvas import check_destination, save  # noqa: E402
from sparsesop.plot.maps import arc_flow, betweenness, node_classes, node_values, similarity  # noqa: E402
from sparsesop.plot.matrices import (  # noqa: E402
    adjacency,
    clique_matrix,
    clique_overview,
    clique_sizes,
    covariance,
    incidence,
)
from sparsesop.plot.points import embedding  # noqa: E402
from sparsesop.plot.positions import layout  # noqa: E402

__all__ = [
    "adjacency",
    "arc_flow",
    "betweenness",
    "check_destination",
    "clique_matrix",
    "clique_overview",
    "clique_sizes",
    "covariance",
    "embedding",
    "incidence",
    "layout",
    "node_classes",
    "node_values",
    "save",
    "similarity",
]
