"""What every clique kernel shares: its integers, records and random numbers."""

from typing import Any

import numpy as np
from numba import types

from sparsesop.bits import comparison, next_random
from sparsesop.kernel import lean_step

WORK_PER_CALL = 20_000_000  # elementary steps after which a kernel returns, so that Ctrl-C lands
WINDOW = 32  # integers that `matches` compares at once
matches = comparison("==", types.int32, WINDOW)

wide: Any = np.int64  # kernels widen stored integers and literals, so that each step compiles once


def record(**fields: str) -> np.dtype:
    """Return a structured type; each keyword is a NumPy type, such as ``i8="front back"``."""
    return np.dtype([(n, kind) for kind in fields for n in fields[kind].split()], align=True)


def lengthened(records: np.ndarray, more: int) -> np.ndarray:
    """Append zeroed records. They are copied as bytes, since NumPy would go field by field."""
    longer = np.zeros(len(records) + more, records.dtype)
    longer.view(np.uint8)[: records.nbytes] = records.view(np.uint8)
    return longer


def random_state(*seed: int) -> np.ndarray:
    """Return the one word of state from which `uniform` and `below` draw."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@lean_step
def uniform(state: np.ndarray) -> float:
    """Draw from [0, 1), by the high half of the next state."""
    state[0] = next_random(state[0])
    return np.int64(state[0] >> np.uint64(32)) * 2.0**-32


@lean_step
def below(state: np.ndarray, limit: int) -> int:
    """Draw from 0, ..., limit - 1."""
    return int(uniform(state) * limit)
