"""MATLAB's ``.mat`` files up to version 7, through SciPy."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from scipy.io import loadmat

from sparsesop.errors import InputError
from sparsesop.graph.edges import EdgeList
from sparsesop.io.npz import library_errors, variable_edges
from sparsesop.io.options import Options
from sparsesop.io.source import Source


def read_matlab(source: Source, options: Options) -> EdgeList:
    """Read the file's one square matrix, which may sit in a struct, as SuiteSparse's do."""
    data = source.read_bytes()
    if data.startswith(b"MATLAB 7.3"):
        raise InputError(f"{source.name} is in MATLAB's HDF5 format. Save it again with -v7.")
    with library_errors(source, "MATLAB"):
        variables = dict(pair for item in loadmat(BytesIO(data)).items() for pair in _leaves(*item))
    return variable_edges(variables, source, options)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(value, "dtype") or name.startswith("__"):
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _leaves(f"{name}.{field}", value[field].item())
    else:
        yield name, value
