"""The graph argument and the options that every command shares, and what they open."""

import csv
import os
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

import sparsesop as sop
from sparsesop.cli import report
from sparsesop.errors import InputError

if TYPE_CHECKING:
    from sparsesop.graph import Graph
    from sparsesop.paths import SumOverPaths

GraphArgument = Annotated[
    str,
    Parameter(
        help="A graph file, a folder from `prepare`, `-` for standard input, or `example`.",
    ),
]
Measure = Annotated[Literal["correlation", "covariance"], Parameter(help="What to rank by.")]
Count = Annotated[int, Parameter(name=("-k", "--top"), help="How many nodes to list.")]


@Parameter(name="*", group=Group("Reading the graph", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `read_graph`.

    Parameters
    ----------
    directed
        Whether arcs have a direction. By default, what the file says or shows.
    weights
        What the edge values mean. By default, what the format or the column's name says.
    columns
        SOURCE,TARGET or SOURCE,TARGET,WEIGHT, by name or by position from 0.
    format
        The file's format, such as table, mtx, gml or parquet. By default it is recognised.
    delimiter
        One character, or tab, space, comma or semicolon.
    header
        Whether the first row names the columns.
    skip
        How many leading lines to pass over.
    comments
        The characters that start a comment.
    decimal
        The decimal mark: a point or a comma.
    encoding
        The text's encoding, if it is not UTF-8.
    variable
        Which matrix of a .mat or .npz file to take.
    """

    directed: Annotated[bool | None, Parameter(negative="--undirected")] = None
    weights: Literal["affinity", "cost", "ignore"] | None = None
    columns: str | None = None
    format: str | None = None
    delimiter: str | None = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    skip: int | None = None
    comments: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    variable: str | None = None


@Parameter(name="*", group=Group("Model", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Modelling:
    """The options of `SumOverPaths`.

    Parameters
    ----------
    theta
        Larger values favour shorter paths. By default, 1 / median cost.
    entropy
        Choose theta so that the paths have this entropy.
    reference
        The reference walk: natural (the default) follows the affinities.
    tol
        The error that no result exceeds. By default 1e-6.
    solver
        By default, auto picks one and says why.
    local
        Whether to try local pushes before global solves. By default, where they pay.
    jobs
        How many threads to use. By default, one on every core.
    time_budget
        Refuse work predicted to take one core more seconds than this. By default 3600.
    """

    theta: float | None = None
    entropy: float | None = None
    reference: Literal["natural", "uniform"] | None = None
    tol: float | None = None
    solver: Literal["auto", "iterative", "direct", "multigrid"] | None = None
    local: Annotated[bool | None, Parameter(negative="--no-local")] = None
    jobs: Annotated[int | None, Parameter(alias="-j")] = None
    time_budget: float | None = None


AS_THE_FILE_SAYS, DEFAULT_MODEL = Reading(), Modelling()


def open_graph(graph: str, reading: Reading) -> "Graph":
    """Return the graph that the argument names, and summarise it."""
    return graph_of(open_source(graph, reading))


def open_model(graph: str, reading: Reading, modelling: Modelling) -> "SumOverPaths":
    """Return the model that the argument and the options describe, and summarise it."""
    return model_of(open_source(graph, reading), modelling)


def open_source(graph: str, reading: Reading) -> Any:
    """Return the saved model or the graph that the argument names, and summarise the graph."""
    from sparsesop.store import is_saved

    report.status(f"Reading {graph}")
    options = _given(reading)
    is_example = graph == "example" and not (os.path.isfile(graph) or is_saved(graph))
    if os.path.isdir(os.path.expanduser(graph)) and not is_example:
        source = sop.load(graph)
        if not isinstance(source, sop.SumOverPaths):
            raise InputError(f"{graph} holds a {type(source).__name__}. Give a graph or a model.")
        if options:
            raise InputError(
                f"{graph} is a saved model, whose graph has been read already. Leave out the "
                f"option for {next(iter(options))}, or give the original file."
            )
    else:
        if "columns" in options:
            options["columns"] = parse_columns(options["columns"])
        path = sop.datasets.bundled("example.csv") if is_example else graph
        source = sop.read_graph(path, **options, progress=report.progress)
    summary = repr(graph_of(source)).removeprefix("<Graph: ").removesuffix(">")
    report.say(f"Read {graph}: {summary}.")
    report.status("Computing")
    return source


def graph_of(source: Any) -> "Graph":
    """Return the graph of what `open_source` gave."""
    return source if isinstance(source, sop.Graph) else source.graph


def model_of(source: Any, modelling: Modelling) -> "SumOverPaths":
    """Return a model with the given options; a saved model supplies those that are left out."""
    options = _given(modelling)
    options |= {"n_jobs": options.pop("jobs", -1), "progress": report.progress}
    if isinstance(source, sop.Graph):
        model = sop.SumOverPaths(source, **options)
    else:
        saved = asdict(source.settings)
        walk = {
            key: options.pop(key) for key in ("theta", "entropy", "reference") if key in options
        }
        if all(saved.get(key) == value for key, value in walk.items()):
            model = source.with_options(**options)
        else:
            report.say("The saved model has other settings, so only its graph is used.")
            if "entropy" in walk:
                del saved["theta"]
            model = sop.SumOverPaths(source.graph, **saved | walk | options)
    settings = model.settings
    origin = " (from the entropy)" if modelling.entropy is not None else ""
    if isinstance(source, sop.Graph) and modelling.theta is None:
        origin = origin or " (1 / median cost)"
    report.say(
        f"Model: theta {settings.theta:.6g}{origin}, {settings.reference} walk, "
        f"tol {settings.tol:g}."
    )
    return model


def say_choice(model: "SumOverPaths", reason: str | None = None) -> None:
    """Summarise which solver did the last piece of work, and why."""
    if model.choice is not None:
        report.say(f"Solver: {model.choice.solver}: {reason or model.choice.reason}.")


def parse_columns(text: str) -> tuple[Any, ...]:
    """Split a list of columns, each a name or a position.

    >>> parse_columns('0, 1,"length, in km"')
    (0, 1, 'length, in km')
    """
    cells = next(csv.reader([report.printable(text)], skipinitialspace=True), [])
    return tuple(int(cell) if cell.isdecimal() else cell for cell in cells)


def _given(options: Reading | Modelling) -> dict[str, Any]:
    return {key: value for key, value in asdict(options).items() if value is not None}
