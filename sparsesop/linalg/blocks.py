"""Scaling a block or a vector, and moving it to a user's array."""

import numpy as np

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.lanes import load, prefetch, store
from sparsesop.linalg.prefetching import rows_ahead
from sparsesop.linalg.system import lane_scalars
from sparsesop.views import frozen


@lean_kernel
def _scale(
    x: np.ndarray, by_row: np.ndarray, scalars: np.ndarray, out: np.ndarray, add: bool
) -> None:
    by_lane, shift, last = load(scalars, 0), load(scalars, 1), len(by_row) - 1
    for i in range(len(out)):
        rows_ahead(i, 1, x, out)
        value = load(x, i) * load(by_row, min(i, last)) * by_lane + shift
        store(out, i, value + load(out, i) if add else value)


def scale(
    x: np.ndarray,
    out: np.ndarray,
    *,
    by_row: np.ndarray | None = None,
    by_lane: np.ndarray | float = 1.0,
    shift: np.ndarray | float = 0.0,
    add: bool = False,
) -> np.ndarray:
    """Scale and shift x into `out`, or `add` that to it. NumPy is slow on rows of LANES."""
    rows = frozen(np.ones(1) if by_row is None else by_row)
    _scale(x, rows, lane_scalars(x, by_lane, shift), out, add)
    return out


@lean_kernel
def _unpack(block: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    # Eight rows at a time fill whole cache lines of `out`, whichever way it is laid out.
    last = len(rows) - 1
    for start in range(0, len(rows), 8):
        stop = min(start + 8, len(rows))
        for i in range(start, stop):
            prefetch(block, load(rows, min(i + 48, last)))
        for lane in range(out.shape[0]):
            for i in range(start, stop):
                out[lane, np.uintp(i)] = block[np.uintp(load(rows, i)), lane]


def unpack(block: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Set out[lane, i] = block[rows[i], lane], for as many lanes as `out` has rows."""
    if block.ndim == 1:
        block.take(rows, out=out[0], mode="clip")  # the default mode would make a copy
    else:
        _unpack(block, rows, out)


def along_rows(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Return one value per row, shaped to broadcast against `block`."""
    return values if block.ndim == 1 else values[:, None]
