"""``sparsesop similar``: what is most like this node?"""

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

# Arcs times solves that take a fraction of a second. Pushes take ten seconds to compile, once.
QUICK_GLOBALLY = 5e7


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
    check_plot(plot, graph, positions)
    source = open_source(graph, reading)
    names = graph_of(source).names
    asked = [names.parse(text) for text in (node, *more)]
    model = model_of(source, modelling)
    size = len(model.graph.indices) + 12 * model.graph.n_nodes  # a node costs about 12 arcs
    if model.settings.local is None and len(asked) * (k + 16) * size <= QUICK_GLOBALLY:
        model = model.with_options(local=False)
    indptr, listed, scores = model.neighbors(k, asked, measure=measure)
    say_choice(model)
    counts = np.diff(indptr)
    for name, count in zip(asked, counts, strict=True):
        if count < k:
            report.say(f"{name!r} has a positive {measure} with {count or 'none'} of the others.")
    found = NamesAt(names, listed)
    if more:
        queries = NamesAt(names, np.repeat(names.indices_of(asked), counts))
        output.write({"node": queries, "neighbor": found, "score": scores})
    else:
        output.write({"node": found, "score": scores})
    if plot is not None:
        save_plot(sop.plot.similarity(model, asked[0], positions, measure=measure, k=k), plot)
