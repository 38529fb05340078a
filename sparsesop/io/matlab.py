"""MATLAB's ``.mat`` files up to version 7.

SciPy's compiled reader of versions 5 to 7 can crash the process on a damaged file, so those are
read here. Every size that a file claims is checked by NumPy against the bytes that it has.
"""

import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from sparsesop.errors import InputError
from sparsesop.graph.edges import EdgeList
from sparsesop.io.npz import library_errors, variable_edges
from sparsesop.io.options import Options
from sparsesop.io.source import Source

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"IM": "<", b"MI": ">"}
_DTYPES = {
    1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8",
    16: "u1", 17: "u2", 18: "u4",
}  # fmt: skip
_COMPRESSED, _UTF8 = 15, 16  # types of element
_STRUCT, _CHARACTERS, _SPARSE, _NUMERIC = 2, 4, 5, range(6, 16)  # classes of array
_LOGICAL, _COMPLEX = 0x200, 0x800


def read_matlab(source: Source, options: Options) -> EdgeList:
    """Read the file's one square matrix, which may sit in a struct, as SuiteSparse's do."""
    data = source.read_bytes()
    if data.startswith(b"MATLAB 7.3"):
        raise InputError(f"{source.name} is in MATLAB's HDF5 format. Save it again with -v7.")
    with library_errors(source, "MATLAB"):
        if 0 in data[:4]:  # version 4, which SciPy reads in Python
            from scipy.io import loadmat

            variables = loadmat(BytesIO(data))
        elif order := _BYTE_ORDERS.get(data[_HEADER_BYTES - 2 : _HEADER_BYTES]):
            arrays = _elements(memoryview(data)[_HEADER_BYTES:], order)
            variables = dict(pair for _, body in arrays for pair in _variables(body, order))
        else:
            raise ValueError("it has no header; Octave must save with -v7")
    return variable_edges(variables, source, options)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """Yield the type and bytes of each element in a sequence."""
    while len(data):
        kind, size = np.frombuffer(data, order + "u4", 2).tolist()
        start, step = 8, 8 + size + (kind != _COMPRESSED) * (-size % 8)
        if kind >> 16:  # up to four bytes fit in the tag
            kind, size, start, step = kind & 0xFFFF, kind >> 16, 4, 8
        if start + size > min(step, len(data)):
            raise ValueError("it ends inside a variable")
        body, data = data[start : start + size], data[step:]
        if kind == _COMPRESSED:
            yield from _elements(memoryview(zlib.decompress(body)), order)
        else:
            yield kind, body


def _variables(body: memoryview, order: str, field: str = "") -> Iterator[tuple[str, Any]]:
    """Yield an array under its name, or a struct's arrays. Cells and objects are passed over."""
    parts = list(_elements(body, order))

    def numbers(index: int) -> np.ndarray:
        return np.frombuffer(parts[index][1], order + _DTYPES[parts[index][0]])

    flags = int(numbers(0)[0]) if parts else 0
    category = flags & 0xFF
    if category not in (_STRUCT, _CHARACTERS, _SPARSE, *_NUMERIC):
        return
    shape, name = tuple(numbers(1).tolist()), field or str(parts[2][1], "latin-1")
    if not name or min(shape) <= 0:
        return
    if category == _STRUCT:
        keys: Any = np.frombuffer(parts[4][1], f"S{numbers(3)[0]}") if set(shape) == {1} else []
        for key, (_, member) in zip(keys, parts[5:], strict=False):
            yield from _variables(member, order, f"{name}.{key.decode('latin-1')}")
    elif category == _SPARSE:
        starts = numbers(4).astype(np.int64)
        rows = numbers(3)[: starts[-1]].astype(np.int64)
        values = np.ones(len(rows)) if flags & _LOGICAL else numbers(5)[: starts[-1]]
        values = values.astype(complex if flags & _COMPLEX else float)
        yield name, csc_array((values, rows, starts), shape=shape)
    elif category == _CHARACTERS:
        utf8 = parts[3][0] == _UTF8
        letters = str(parts[3][1], "utf-8") if utf8 else "".join(map(chr, numbers(3).tolist()))
        if len(letters) == np.prod(shape):  # a padded text in each row
            yield name, np.array([letters[row :: shape[0]].rstrip() for row in range(shape[0])])
    else:
        matrix = numbers(3).reshape(shape, order="F")
        yield name, matrix.astype(complex) if flags & _COMPLEX else matrix
