"""Arrays whose final length is not known."""

from collections.abc import Callable
from typing import Any

import numpy as np


class Growing:
    """An array filled from the front. A good `expected` length saves copying it as it grows."""

    def __init__(self, dtype: Any, expected: Callable[[], int]) -> None:
        self.values = self._room = np.empty(0, dtype)
        self._expected = expected

    def convert(self, dtype: Any) -> None:
        """Hold the values in another type from now on."""
        self.values = self._room = self.values.astype(dtype)

    def extend(self, count: int) -> np.ndarray:
        """Return the next `count` items, for the caller to fill."""
        start, stop = len(self.values), len(self.values) + count
        if stop > len(self._room):
            self._room = np.empty(max(2 * stop, self._expected()), self._room.dtype)
            self._room[:start] = self.values
        self.values = self._room[:stop]
        return self.values[start:]
