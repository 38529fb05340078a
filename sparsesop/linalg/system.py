"""What every solver offers, and the working memory that it borrows."""

from abc import ABC, abstractmethod

import numpy as np

from sparsesop.linalg.lanes import LANES, empty_block
from sparsesop.memory import require_memory

FEWER = "Lower n_jobs, or ask for at most two nodes at a time."


class Scratch:
    """Named work arrays of one thread, reused from solve to solve to spare page faults.

    Parameters
    ----------
    n
        The number of rows.
    wide
        Whether arrays are (n, LANES) blocks or (n,) vectors.
    """

    def __init__(self, n: int, *, wide: bool) -> None:
        self.n, self.wide = n, wide
        self._arrays: dict[tuple[str, type], np.ndarray] = {}

    def empty(self, name: str, dtype: type = np.float64) -> np.ndarray:
        """Return the array of that name, holding whatever its last user left."""
        if (name, dtype) not in self._arrays:
            size = self.n * (LANES if self.wide else 1) * np.dtype(dtype).itemsize
            require_memory(size, "A solver's work array", FEWER)
            fresh = empty_block(self.n, dtype) if self.wide else np.empty(self.n, dtype)
            self._arrays[name, dtype] = fresh
        return self._arrays[name, dtype]

    def zeros(self, name: str, dtype: type = np.float64) -> np.ndarray:
        """Return the array of that name, cleared."""
        array = self.empty(name, dtype)
        array.reshape(-1).view(np.uint8).fill(0)  # bytes are filled by memset
        return array

    def units(self, rows: np.ndarray, values: np.ndarray | float = 1.0) -> np.ndarray:
        """Return right-hand sides whose j-th lane is zero but for values[j] at rows[j]."""
        rhs = self.zeros("rhs")
        rhs.reshape(self.n, -1)[rows, np.arange(len(rows))] = values
        return rhs

    def scaled(self, name: str, columns: np.ndarray, factors: np.ndarray | None) -> np.ndarray:
        """Return the array of that name, with `columns` in its first lanes, scaled by row."""
        block = self.zeros(name)
        used = block.reshape(self.n, -1)[:, : columns.shape[1]]
        np.multiply(columns, 1.0 if factors is None else factors[:, None], out=used)
        return block

    def per_lane(self, values: np.ndarray, unused: float = 1.0) -> np.ndarray:
        """Return one value for each lane, given those of the lanes in use."""
        if not self.wide:
            return values[0]
        return np.concatenate([values, np.full(LANES - len(values), unused)])


def lane_scalars(block: np.ndarray, *rows: np.ndarray | float) -> np.ndarray:
    """Return an array shaped like a few rows of `block`: how scalars pass to and from kernels."""
    values = np.empty((len(rows), *block.shape[1:]))
    for position, row in enumerate(rows):
        values[position] = row
    return values


class System(ABC):
    """I - W, prepared by one solver. Threads may share it."""

    @property
    def remedy(self) -> str:
        """What to try if it stalls."""
        return "raise theta or tol, or use solver='direct' if the factor fits in memory"

    @abstractmethod
    def correct(
        self,
        residual: np.ndarray,
        unit: np.ndarray,
        reduction: np.ndarray,
        transpose: bool,
        scratch: Scratch,
    ) -> np.ndarray:
        """Solve approximately for residual / unit, aiming to shrink each lane by `reduction`.

        A lane that needs no work has an infinite `reduction`. The result is a scratch array of any
        precision. Nothing trusts it: `refine` does the certifying.
        """

    def sturdier(self) -> "System | None":
        """Return a slower form of this solver to try after a stall, if there is one."""
        return None
