"""``sparsesop betweenness``: how often paths pass through each node or along each arc."""

from typing import Annotated

from cyclopts import Parameter

import sparsesop as sop
from sparsesop.arguments import whole_number
from sparsesop.cli import report
from sparsesop.cli.inputs import (
    AS_THE_FILE_SAYS,
    DEFAULT_MODEL,
    GraphArgument,
    Modelling,
    Reading,
    open_model,
    say_choice,
)
from sparsesop.cli.output import TO_THE_SCREEN, Output, Plot, Positions, check_plot, save_plot

SCREENFUL = 20


def betweenness(
    graph: GraphArgument,
    /,
    *,
    arcs: bool = False,
    k: Annotated[int | None, Parameter(name=("-k", "--top"))] = None,
    modelling: Modelling = DEFAULT_MODEL,
    output: Output = TO_THE_SCREEN,
    plot: Plot = None,
    positions: Positions = None,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Rank the nodes by betweenness, or the arcs by flow.

    Parameters
    ----------
    arcs
        Give the flow along each arc instead. An undirected edge is two arcs.
    k
        How many to list. By default all, or 20 in a table on a terminal.
    """
    import numpy as np

    from sparsesop.io import NamesAt

    if k is not None:
        whole_number("k", k, 1)
    output.check(graph, positions)
    check_plot(plot, graph, positions=positions)
    model = open_model(graph, reading, modelling)
    flow = model.arc_flow().tocoo() if arcs else None
    values = model.betweenness() if flow is None else flow.data
    say_choice(model)
    if plot is not None:  # first, since a reader that closes the pipe ends the command
        save_plot((sop.plot.arc_flow if arcs else sop.plot.betweenness)(model, positions), plot)
    if k is None and output.on_screen and output.format == "table" and len(values) > 2 * SCREENFUL:
        k = SCREENFUL
        report.say(f"The top {k} of {len(values):,} follow; -k or --out gives more.")
    order = np.argsort(-values, kind="stable")[:k]
    names = model.graph.names
    if flow is None:
        output.write({"node": NamesAt(names, order), "betweenness": values[order]})
    else:
        ends = {"source": flow.row[order], "target": flow.col[order]}
        output.write({end: NamesAt(names, ends[end]) for end in ends} | {"flow": values[order]})
