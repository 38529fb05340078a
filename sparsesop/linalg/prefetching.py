"""What a pass over a sparse matrix fetches early. Unaided, one core waits for memory a third of
the time, even on arrays that it reads in order.

Numba's cache does not notice edits here: delete the ``__pycache__`` folders after one.
"""

import numpy as np

from sparsesop.kernel import lean_step
from sparsesop.linalg.lanes import load, prefetch

# The distances between a prefetch and its use: about the latency of main memory.
GATHER_AHEAD = 192
ENTRIES_AHEAD = 768
ROWS_AHEAD = 48
CACHED_VECTOR = 1 << 21  # the busy part of a shorter vector stays in the cache


@lean_step
def entries_ahead(indices: np.ndarray, values: np.ndarray, p: int) -> None:
    """Fetch the entries that come well after entry p."""
    prefetch(indices, p + ENTRIES_AHEAD)
    prefetch(values, p + ENTRIES_AHEAD)


@lean_step
def gather_ahead(indices: np.ndarray, p: int, x: np.ndarray) -> None:
    """Fetch the row of x that an entry well after p will read."""
    if x.ndim == 2 or len(x) > CACHED_VECTOR:
        prefetch(x, load(indices, min(p + GATHER_AHEAD, len(indices) - 1)))


@lean_step
def rows_ahead(row: int, direction: int, *blocks: np.ndarray) -> None:
    """Fetch later rows of arrays of one type, which are read in order, forwards or backwards."""
    if blocks[0].ndim == 2 or direction < 0:  # the processor foresees a rising vector
        for block in blocks:
            prefetch(block, row + direction * ROWS_AHEAD * (1 if block.ndim == 2 else 4))
