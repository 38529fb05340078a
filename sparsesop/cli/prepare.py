"""``sparsesop prepare``: read a graph and set its model up once, for many later commands."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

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


def prepare(
    graph: GraphArgument,
    /,
    out: Annotated[Path, Parameter(alias="-o")],
    *,
    modelling: Modelling = DEFAULT_MODEL,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Save a model, which every command then takes in place of the graph.

    Parameters
    ----------
    out
        A new or empty folder, or one that holds an earlier model.
    """
    from sparsesop import store
    from sparsesop.memory import format_bytes

    store.check_destination(out, "model")
    model = open_model(graph, reading, modelling)
    model.save(out)
    say_choice(model)
    size = sum(file.stat().st_size for file in out.expanduser().glob("*.npy"))
    report.say(f"Saved {out}: {format_bytes(size)}.")
