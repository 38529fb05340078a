"""Sorting by small keys."""

import numpy as np


def stable_order(keys: np.ndarray) -> np.ndarray:
    """Return a stable argsort of 32-bit keys, by sorting whole words, which NumPy vectorises."""
    return np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF
