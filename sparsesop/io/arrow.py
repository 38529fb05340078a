"""Moving columns between Arrow and NumPy through their buffers.

``pyarrow.array``, ``pyarrow.scalar`` and ``to_numpy`` import pandas, which takes longer than
reading a small graph, so they are avoided throughout this package.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sparsesop.graph.name_stores import Texts
from sparsesop.views import frozen


def to_numpy(array: Any) -> np.ndarray:
    """Return an Arrow array of numbers or booleans, with no nulls, as a read-only view."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    dtype = np.dtype(array.type.to_pandas_dtype())  # a NumPy type, despite the name
    if not len(array):
        return np.empty(0, dtype)
    return frozen(
        np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    )


def from_numpy(values: np.ndarray) -> Any:
    """Return a 1-D array of numbers or booleans as an Arrow array."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def strings(texts: Sequence[str] | Texts) -> Any:
    """Return strings as an Arrow array."""
    packed = texts if isinstance(texts, Texts) else Texts.pack(texts)
    buffers = [None, pa.py_buffer(packed.offsets), pa.py_buffer(packed.utf8)]
    return pa.Array.from_buffers(pa.large_string(), packed.size, buffers)


def string_buffers(array: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return an Arrow array of large strings as its own bytes alone, and offsets from 0 in them."""
    _, stored, utf8 = array.buffers()
    if not len(array):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    offsets = np.frombuffer(stored, np.int64, len(array) + 1, array.offset * 8)
    own = np.frombuffer(utf8 or b"", np.uint8)[offsets[0] : offsets[-1]]
    return own, offsets - offsets[0] if offsets[0] else offsets
