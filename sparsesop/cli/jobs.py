"""``sparsesop neighbors``, ``rows`` and ``export``: long jobs that resume, and their results."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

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
)
from sparsesop.cli.output import TO_THE_SCREEN, Output
from sparsesop.errors import InputError


@Parameter(name="*", group=Group("Job", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Running:
    """Where and how a job runs.

    Parameters
    ----------
    out
        The job's folder: a new or empty one, or that of this same job.
    nodes
        A text file that names one node on each line. By default, every node.
    shard
        I/N does every Nth chunk, with I from 0. Shards may run at the same time.
    scheduler
        The address of a Dask scheduler, whose workers then do the work.
    chunk_size
        Nodes in a chunk. By default there are about 256 chunks.
    """

    out: Annotated[Path, Parameter(alias="-o")]
    nodes: str | None = None
    shard: str = "0/1"
    scheduler: str | None = None
    chunk_size: int | None = None


def neighbors(
    graph: GraphArgument,
    /,
    *,
    running: Running,
    k: Count = 10,
    measure: Measure = "correlation",
    modelling: Modelling = DEFAULT_MODEL,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Write every node's most similar nodes to a folder; a rerun resumes."""
    from sparsesop.jobs import write_neighbors

    _run(write_neighbors, graph, reading, modelling, running, k=k, measure=measure)


def rows(
    graph: GraphArgument,
    /,
    *,
    running: Running,
    matrix: Literal["z-rows", "z-columns", "covariance", "correlation"] = "z-rows",
    modelling: Modelling = DEFAULT_MODEL,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Write whole rows or columns for the nodes of a list; a rerun resumes.

    Parameters
    ----------
    matrix
        What to write for each node. The last two are symmetric.
    """
    from sparsesop.jobs import write_rows

    _run(write_rows, graph, reading, modelling, running, matrix=matrix.replace("-", "_"))


def export(folder: Path, /, *, output: Output = TO_THE_SCREEN) -> None:
    """Turn a finished job into one table, such as Parquet or CSV.

    Parameters
    ----------
    folder
        What `neighbors` or `rows` wrote.
    """
    from sparsesop.jobs import JobFolder
    from sparsesop.jobs.results import batches
    from sparsesop.progress import silent

    output.check()
    job = JobFolder(folder)
    job.require_complete()
    if output.path is None:  # what has been printed cannot be taken back
        job.require_sound()
    with output.writer() as write:
        for batch in batches(job, silent if output.on_screen else report.progress):
            write(batch)


def _run(
    write: Callable[..., Any],
    graph: str,
    reading: Reading,
    modelling: Modelling,
    running: Running,
    **request: Any,
) -> None:
    from sparsesop.io import read_nodes
    from sparsesop.io.results import FORMATS
    from sparsesop.jobs.folder import check_destination

    shard = _parse_shard(running.shard)
    like_table = re.search(rf"(?i)\.({'|'.join(FORMATS)}|xlsx)(\.(gz|bz2|xz))?$", running.out.name)
    if like_table and not running.out.is_dir():
        raise InputError(
            f"--out names the job's folder, but {running.out} looks like a file. Give a folder, "
            f"then run `sparsesop export FOLDER --out {running.out}`."
        )
    check_destination(running.out)
    source = open_source(graph, reading)
    names, encoding = graph_of(source).names, reading.encoding
    nodes = None if running.nodes is None else read_nodes(running.nodes, names, encoding=encoding)
    model = model_of(source, modelling)
    if running.scheduler is not None:
        for noisy in ("distributed.client", "tornado.application"):
            logging.getLogger(noisy).disabled = True  # its tracebacks repeat our errors
        report.say(f"Running on the workers of {running.scheduler}.")
    outcome = write(
        model,
        running.out,
        nodes=nodes,
        shard=shard,
        chunk_size=running.chunk_size,
        scheduler=running.scheduler,
        **request,
    )
    repaired = f" ({outcome.repaired} had been damaged)" if outcome.repaired else ""
    report.say(f"Chunks: {outcome.computed} computed{repaired}, {outcome.kept} done already.")
    if outcome.missing:
        report.say(f"Other shards still owe {outcome.missing} of {outcome.total} chunks.")
    else:
        report.say(f"{running.out} is complete; `sparsesop export` turns it into a table.")


def _parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,18})\s*/\s*(\d{1,18})\s*", text)
    if not found or int(found[1]) >= int(found[2]):
        raise InputError(f"--shard is {text!r}. Give I/N with I from 0 to N - 1, such as 0/4.")
    return int(found[1]), int(found[2])
