"""What every clique kernel shares: its integers, bits, records and random numbers."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from sparsesop.kernel import lean_step

WORK_PER_CALL = 20_000_000  # elementary steps after which a kernel returns, so that Ctrl-C lands

wide: Any = np.int64  # kernels widen stored integers and literals, so that each step compiles once


def record(**fields: str) -> np.dtype:
    """Return a structured type; each keyword is a NumPy type, such as ``i8="front back"``."""
    return np.dtype([(n, kind) for kind in fields for n in fields[kind].split()], align=True)


def random_state(*seed: int) -> np.ndarray:
    """Return the one word of state from which `uniform` and `below` draw."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@intrinsic
def popcount(context: Any, word: Any) -> Any:
    """Count the bits that are set in a word."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@lean_step
def lowest_bit(word: int) -> int:
    return popcount(~word & (word - 1))


@lean_step
def uniform(state: np.ndarray) -> float:
    """Draw from [0, 1): the high half of Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(32)) * 2.0**-32


@lean_step
def below(state: np.ndarray, limit: int) -> int:
    """Draw from 0, ..., limit - 1."""
    return int(uniform(state) * limit)
