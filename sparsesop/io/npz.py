"""SciPy's and NumPy's binary files, and what all stored matrices share. Nodes are positions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import numpy as np
from scipy.sparse import issparse, load_npz

from sparsesop.errors import InputError, SparseSopError
from sparsesop.graph.edges import EdgeList
from sparsesop.graph.matrices import matrix_edges
from sparsesop.io.options import Options
from sparsesop.io.source import Source


def read_npz(source: Source, options: Options) -> EdgeList:
    """Read what `scipy.sparse.save_npz`, `numpy.savez` or `numpy.save` wrote. Never unpickles."""
    data = source.read_bytes()
    with library_errors(source, "NumPy or SciPy"):
        loaded = np.load(BytesIO(data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            variables = {"array": loaded}
        elif "format" in loaded and "shape" in loaded:
            variables = {"matrix": load_npz(BytesIO(data))}
        else:
            variables = dict(loaded)
    return variable_edges(variables, source, options)


@contextmanager
def library_errors(source: Source, format: str) -> Iterator[None]:
    """Report a failure of a binary reader, which on bad bytes may be of any type."""
    try:
        yield
    except (SparseSopError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{source.name} is truncated, corrupt or not a {format} file that can be read "
            f"({str(error)[:200] or type(error).__name__}). Save or copy it again."
        ) from None


def variable_edges(variables: Mapping[str, Any], source: Source, options: Options) -> EdgeList:
    """Return the edges of the one square matrix; vectors as long become node attributes."""
    square = [
        name
        for name, value in variables.items()
        if value.ndim == 2 and value.shape[0] == value.shape[1] and value.dtype.kind in "biufc"
        if value.shape[0] > 1 or len(variables) == 1
    ]
    chosen = options.variable or (square[0] if len(square) == 1 else "")
    if chosen not in variables:
        shapes = ", ".join(f"{name} {value.shape}" for name, value in variables.items())
        raise InputError(
            f"{source.name} holds {shapes[:400] or 'nothing'}. A graph is one square matrix: "
            "name it with variable= (--variable)."
        )
    edges = stored_matrix_edges(variables[chosen], source, options)
    if len(variables) > 1:
        edges.notes.insert(0, f"took the matrix {chosen!r}")
    for name, value in variables.items():
        one_each = value.ndim and max(value.shape) == np.prod(value.shape) == len(edges.names)
        if one_each and name != chosen and not issparse(value) and value.dtype.kind in "biufU":
            edges.node_attributes[name] = value.flatten()
    return edges


def stored_matrix_edges(
    matrix: Any, source: Source, options: Options, names: Any = None
) -> EdgeList:
    """Return the edges of a matrix, whose entries mean what the options say."""
    if options.weights == "cost":
        return matrix_edges(None, matrix, names, source.name)
    edges = matrix_edges(matrix, None, names, source.name)
    if options.weights == "ignore" and edges.affinities is not None:
        present = edges.affinities != 0
        edges.sources, edges.targets = edges.sources[present], edges.targets[present]
        edges.affinities = None
    return edges
