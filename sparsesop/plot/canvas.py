"""Making figures, putting users' text on them, and saving them."""

import sys
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparsesop.errors import InputError
from sparsesop.io import atomic_write

FORMATS = ("png", "svg", "pdf")
MOST_VECTORS = 5000  # more marks than this are stored as pixels in an SVG or a PDF
LONGEST_TEXT = 30


def new_figure(width: float = 7.0, height: float = 5.6) -> Figure:
    """Return a figure, which ``pyplot.show`` will show if pyplot is in use."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    return (pyplot.figure if pyplot else Figure)(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return the given axes, or those of a new figure."""
    return new_figure().add_subplot() if ax is None else ax


def plain(name: Any) -> str:
    r"""Return a name as short text that matplotlib will not read as mathematics.

    >>> print(plain("$5 or $6"))
    \$5 or \$6
    """
    text = "".join(c if c.isprintable() else " " for c in str(name)[: LONGEST_TEXT + 1])
    text = text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 1]}…"
    return text.replace("$", r"\$")


def dot_area(n_points: int) -> float:
    """Return the area of a marker, in square points, at which this many do not blot the axes."""
    return float(np.clip(20_000 / max(n_points, 1), 0.6, 70))


def check_destination(path: str | PathLike[str]) -> str:
    """Return the format that a path's suffix names, or refuse the path."""
    format = Path(path).suffix[1:].lower()
    if format not in FORMATS:
        raise InputError(f"{path} names no picture format. End it in .png, .svg or .pdf.")
    return format


def save(axes: Any, path: str | PathLike[str], *, dpi: float = 150) -> None:
    """Write the figure of some axes, or of an array of them, whole or not at all."""
    format = check_destination(path)
    figure = np.ravel(axes)[0].figure.figure
    with atomic_write(Path(path).expanduser()) as file:
        figure.savefig(file, format=format, dpi=dpi)
