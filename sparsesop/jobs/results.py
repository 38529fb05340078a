"""Reading what a job wrote. An incomplete or damaged job is refused."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.io import NamesAt, table_writer
from sparsesop.jobs.folder import JobFolder
from sparsesop.memory import require_memory
from sparsesop.progress import Progress, silent

_STREAM = "Export it, or iterate over JobFolder(folder), a chunk at a time."


def read_neighbors(folder: str | os.PathLike[str]) -> tuple[csr_array, NodeNames]:
    """Return the scores that a neighbours job wrote, and the names of the matrix's columns.

    The matrix is like ``model.kneighbors_graph``'s: it has a row for each node of the graph, or
    for each node that the job listed, which ``JobFolder(folder).nodes`` names.
    """
    job = _finished(folder, dense=False)
    size = sum(job.file(index).stat().st_size for index in range(job.n_chunks))
    require_memory(2 * size, f"Reading {job.path}", _STREAM)
    chunks = [arrays for _, arrays in job]
    counts = np.concatenate([[0], *(np.diff(chunk["indptr"]) for chunk in chunks)])
    scores, indices = (np.concatenate([c[key] for c in chunks]) for key in ("scores", "indices"))
    indptr = counts.cumsum(dtype=np.int32 if len(scores) < 2**31 else np.int64)
    shape = job.facts["rows"], job.facts["columns"]
    return csr_array((scores, indices, indptr), shape=shape), job.names


def read_rows(folder: str | os.PathLike[str]) -> tuple[np.ndarray, NodeNames]:
    """Return the array that `write_rows` wrote, as the model would, and the graph's names."""
    job = _finished(folder, dense=True)
    shape = job.facts["rows"], job.facts["columns"]
    require_memory(8 * shape[0] * shape[1], f"Reading {job.path}", _STREAM)
    values, top = np.empty(shape), 0
    for positions, arrays in job:
        values[top : top + len(positions)] = arrays["values"]
        top += len(positions)
    return values.T if job.facts["result"] == "z_columns" else values, job.names


def export(
    folder: str | os.PathLike[str],
    destination: Any,
    *,
    format: str | None = None,
    progress: Progress = silent,
) -> None:
    """Write a job's results as one table, by name, holding only one chunk in memory.

    Neighbours have the columns node, neighbor and score, best first. Rows have row, column and
    value, without zeros. `destination` and `format` are as for `sparsesop.io.write_table`.
    """
    job = JobFolder(folder)
    job.require_complete()
    with table_writer(destination, format=format) as write:
        for batch in batches(job, progress):
            write(batch)


def batches(job: JobFolder, progress: Progress = silent) -> Iterator[dict[str, Any]]:
    """Yield the table that `export` writes, in parts."""
    for done, (positions, arrays) in enumerate(job, 1):
        if not job.plan.dense:
            nodes = NamesAt(job.names, np.repeat(positions, np.diff(arrays["indptr"])))
            neighbors = NamesAt(job.names, arrays["indices"])
            yield {"node": nodes, "neighbor": neighbors, "score": arrays["scores"]}
        else:
            own, others = arrays["values"].nonzero()
            ends = [NamesAt(job.names, positions[own]), NamesAt(job.names, others)]
            row, column = ends[::-1] if job.facts["result"] == "z_columns" else ends
            yield {"row": row, "column": column, "value": arrays["values"][own, others]}
        progress("Exporting", done, job.n_chunks)


def _finished(folder: str | os.PathLike[str], *, dense: bool) -> JobFolder:
    job = JobFolder(folder)
    if job.plan.dense != dense:
        reader = "sparsesop.jobs.read_rows" if job.plan.dense else "read_neighbors"
        raise InputError(f"{job.path} holds {job.facts['result']}. Open it with {reader}.")
    job.require_complete()
    return job
