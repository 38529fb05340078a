"""``sparsesop embed``: coordinates for every node."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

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
)
from sparsesop.cli.labels import AS_THE_LABELS_SAY, LabelReading, open_labels
from sparsesop.cli.output import TO_THE_SCREEN, Output, Plot, check_plot, save_plot
from sparsesop.errors import InputError


def embed(
    graph: GraphArgument,
    /,
    *,
    dimensions: Annotated[int, Parameter(alias="-d")] = 2,
    method: Literal["paths", "kernel"] = "paths",
    seed: int = 0,
    labels: Path | None = None,
    modelling: Modelling = DEFAULT_MODEL,
    output: Output = TO_THE_SCREEN,
    plot: Plot = None,
    label_reading: LabelReading = AS_THE_LABELS_SAY,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Give each node coordinates, so that nodes on the same paths are close.

    Parameters
    ----------
    dimensions
        How many axes.
    method
        paths draws nodes that share paths together; kernel is kernel PCA of the correlation.
    seed
        The same seed gives the same coordinates.
    labels
        For --plot: a table of node and label, to colour by.
    """
    if plot is not None and dimensions == 1:
        raise InputError("--plot draws two axes. Give --dimensions 2 or more.")
    if plot is None and labels is not None:
        raise InputError("--labels only colours the picture. Add --plot FILE.")
    output.check(graph, labels)
    check_plot(plot, graph, labels)
    source = open_source(graph, reading)
    known = None if labels is None else open_labels(labels, graph_of(source), label_reading)
    model = model_of(source, modelling)
    report.status("Embedding")
    coordinates = sop.embed(model, dimensions, method=method, seed=seed)
    axes = {f"x{axis}": values for axis, values in enumerate(coordinates.T.copy(), 1)}
    if plot is not None:  # first, since a pipe such as `head` may end the output
        save_plot(sop.plot.embedding(coordinates, known, graph=model.graph), plot)
    output.write({"node": model.graph.names} | axes)
