"""Pictures of sparse matrices: adjacency, incidence, cliques and covariances."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap, LogNorm
from matplotlib.ticker import MaxNLocator
from scipy.sparse import coo_array

from sparsesop.cliques import CliqueMatrix
from sparsesop.errors import InputError
from sparsesop.graph import Graph, as_graph
from sparsesop.plot.canvas import axes_or_new, new_figure

MOST_CELLS = 450  # along each side, so that every cell gets a pixel; larger matrices are binned
INK = LinearSegmentedColormap.from_list("ink", ["#a9b2bd", "black"])


def adjacency(graph: Any, *, ax: Axes | None = None) -> Axes:
    """Draw which pairs are joined. Where a cell stands for many pairs, darker means more edges."""
    graph = as_graph(graph)
    title = f"Adjacency: {graph.n_edges:,} {'arcs' if graph.directed else 'edges'}"
    return _pattern(graph.costs.tocoo(), ax, title, "node")


def incidence(graph: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the incidence matrix, which has a column for each edge."""
    matrix = CliqueMatrix.from_incidence(as_graph(graph).to_undirected()).matrix
    return _pattern(matrix.tocoo(), ax, f"Incidence: {matrix.nnz:,} non-zeros", "edge")


def clique_matrix(cliques: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a `CliqueMatrix`, or a nodes-by-cliques matrix of zeros and ones."""
    matrix = _as_cliques(cliques).matrix
    return _pattern(matrix.tocoo(), ax, f"Clique matrix: {matrix.nnz:,} non-zeros", "clique")


def clique_sizes(cliques: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how many cliques there are of each size, on a logarithmic scale."""
    counts, ax = _as_cliques(cliques).size_histogram(), axes_or_new(ax)
    # An outline keeps a bar visible when sizes run into the thousands.
    ax.bar(list(counts), list(counts.values()), color="#3b6ea5", edgecolor="#3b6ea5", lw=0.5)
    ax.set_ylim(0.5, 2 * max(counts.values(), default=1))
    ax.set_yscale("log", base=2)
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.set_ylim(bottom=0.6)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(title=f"Sizes of {sum(counts.values()):,} cliques", xlabel="nodes", ylabel="cliques")
    return ax


def clique_overview(
    graph: Any, cliques: Any, *, grouped: bool = False, ax: Any = None
) -> np.ndarray:
    """Draw `adjacency`, `clique_matrix` and `clique_sizes` on three axes, and return those.

    `grouped` sorts the nodes by their first clique, so that clusters show as blocks.
    """
    axes = np.ravel(new_figure(13, 4.4).subplots(1, 3) if ax is None else ax)
    if len(axes) != 3:
        raise InputError(f"ax holds {len(axes)} axes. Give three, or none.")
    if grouped:
        graph, cliques = _by_first_clique(as_graph(graph), _as_cliques(cliques))
    adjacency(graph, ax=axes[0])
    clique_matrix(cliques, ax=axes[1])
    clique_sizes(cliques, ax=axes[2])
    return axes


def covariance(matrix: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a sparse or dense covariance: red is positive, blue negative and white zero.

    The entries off the diagonal set the scale. A cell that stands for many shows the largest.
    """
    try:
        entries = coo_array(matrix, dtype=float, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError("A covariance is a matrix of numbers, such as fit.covariance_.") from error
    if entries.ndim != 2 or entries.shape[0] != entries.shape[1] or not entries.shape[0]:
        raise InputError(f"A covariance is square, and this has the shape {entries.shape}.")
    if not np.isfinite(entries.data).all():
        raise InputError("This covariance holds NaN or inf. Give finite numbers.")
    entries = entries.tocsr().tocoo()  # adds repeated entries
    cells, shape = _cells(entries)
    highest, lowest = np.zeros((2, shape[0] * shape[1]))
    np.maximum.at(highest, cells, entries.data)
    np.minimum.at(lowest, cells, entries.data)
    image = np.where(highest >= -lowest, highest, lowest).reshape(shape)
    sizes = abs(entries.data[(entries.row != entries.col) & (entries.data != 0)])
    limit = np.quantile(sizes, 0.98) if len(sizes) else abs(image).max() or 1.0
    ax = axes_or_new(ax)
    shown = _show(ax, image, entries.shape, "RdBu_r", CenteredNorm(0, limit))
    ax.figure.colorbar(shown, ax=ax, shrink=0.7, aspect=30, extend="both")
    ax.set(title="Covariance", xlabel="node", ylabel="node")
    return ax


def _by_first_clique(graph: Graph, cliques: CliqueMatrix) -> tuple[Graph, CliqueMatrix]:
    members = cliques.matrix.tocoo()
    first = np.full(members.shape[0], members.shape[1])
    np.minimum.at(first, members.row, members.col)
    order = np.argsort(first, kind="stable")
    nodes = graph.indices_of(cliques.names)[order]
    grouped = Graph(graph.pattern()[nodes][:, nodes], directed=graph.directed)
    return grouped, CliqueMatrix(members.tocsr()[order])


def _as_cliques(cliques: Any) -> CliqueMatrix:
    return cliques if isinstance(cliques, CliqueMatrix) else CliqueMatrix(cliques)


def _cells(entries: coo_array) -> tuple[np.ndarray, tuple[int, int]]:
    """Return each entry's cell, numbered row by row, and the shape of the picture."""
    n_rows, n_columns = (max(size, 1) for size in entries.shape)
    height, width = min(n_rows, MOST_CELLS), min(n_columns, MOST_CELLS)
    rows = entries.row.astype(np.int64) * height // n_rows
    return rows * width + entries.col.astype(np.int64) * width // n_columns, (height, width)


def _pattern(entries: coo_array, ax: Axes | None, title: str, column: str) -> Axes:
    cells, shape = _cells(entries)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    darkest = np.quantile(counts[counts > 0], 0.95) if entries.nnz else 1
    ax, scale = axes_or_new(ax), LogNorm(1 if darkest > 4 else 0.5, darkest if darkest > 4 else 1)
    _show(ax, np.ma.masked_equal(counts, 0), entries.shape, INK, scale)
    ax.set(title=title, xlabel=column, ylabel="node")
    return ax


def _show(ax: Axes, image: np.ndarray, shape: tuple[int, ...], colours: Any, scale: Any) -> Any:
    extent = (-0.5, max(shape[1], 1) - 0.5, shape[0] - 0.5, -0.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    aspect: Any = "equal" if shape[0] == shape[1] else "auto"
    return ax.imshow(
        image, colours, scale, aspect=aspect, extent=extent, interpolation_stage="rgba"
    )
