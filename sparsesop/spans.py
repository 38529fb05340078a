"""Many ranges of positions as one array."""

import numpy as np


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the ranges with these starts and sizes, one after another.

    >>> spans(np.array([7, 0, 2]), np.array([2, 0, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
