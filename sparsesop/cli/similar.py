"""``sparsesop similar``: what is most like this node?"""

from typing import TYPE_CHECKING

import sparsesop as sop
from sparsesop.cli import report
from sparsesop.cli.inputs import (
    AS_THE_FILE_SAYS,
    DEFAULT_MODEL,
    Count,
    GraphArgument,
    Measure,
    Modelling,
    Reading,
    graph_of,
    model_of,
    open_source,
    say_choice,
)
from sparsesop.cli.output import TO_THE_SCREEN, Output, Plot, Positions, check_plot, save_plot
from sparsesop.errors import BudgetError, ConvergenceError

if TYPE_CHECKING:
    from sparsesop.paths import SumOverPaths

QUICK_WORK, QUICK_SECONDS = 5e7, 0.3  # arcs times solves, and the predicted time of any one step


def similar(
    graph: GraphArgument,
    node: str,
    /,
    *more: str,
    k: Count = 10,
    measure: Measure = "correlation",
    modelling: Modelling = DEFAULT_MODEL,
    output: Output = TO_THE_SCREEN,
    plot: Plot = None,
    positions: Positions = None,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """List the nodes that are most like a node, best first.

    Parameters
    ----------
    node
        Its name. Put `--` before a name that starts with a hyphen.
    more
        Further nodes to ask about. A plot shows the first.
    """
    import numpy as np

    from sparsesop.io import NamesAt

    output.check(graph, positions)
    check_plot(plot, graph, positions=positions)
    source = open_source(graph, reading)
    names = graph_of(source).names
    asked = [names.parse(text) for text in (node, *more)]
    model = model_of(source, modelling)
    view = _quick_to_start(model, len(asked), k, saved=source is not model.graph)
    try:
        indptr, listed, scores = view.neighbors(k, asked, measure=measure)
    except (BudgetError, ConvergenceError):
        if view is model:
            raise
        view = model
        indptr, listed, scores = view.neighbors(k, asked, measure=measure)
    say_choice(view, None if view.settings.solver == model.settings.solver else "the work is small")
    counts = np.diff(indptr)
    for name, count in zip(asked, counts, strict=True):
        if count < k:
            report.say(f"{name!r} has a positive {measure} with {count or 'none'} of the others.")
    if plot is not None:  # first, since a reader that closes the pipe ends the command
        save_plot(sop.plot.similarity(model, asked[0], positions, measure=measure, k=k), plot)
    found = NamesAt(names, listed)
    if more:
        queries = NamesAt(names, np.repeat(names.indices_of(asked), counts))
        output.write({"node": queries, "neighbor": found, "score": scores})
    else:
        output.write({"node": found, "score": scores})


def _quick_to_start(model: "SumOverPaths", count: int, k: int, *, saved: bool) -> "SumOverPaths":
    """Leave a small question to iteration alone: pushes and factors take 10 s to compile."""
    from sparsesop.linalg.matrix import SMALL

    graph, settings = model.graph, model.settings
    size = len(graph.indices) + 12 * graph.n_nodes  # a node costs about 12 arcs
    if graph.n_nodes <= SMALL or settings.local is not None or count * (k + 16) * size > QUICK_WORK:
        return model
    solver = "iterative" if settings.solver == "auto" and not saved else None
    budget = min(QUICK_SECONDS, model.runner.time_budget)
    return model.with_options(local=False, solver=solver, time_budget=budget)
