"""What every clique kernel shares: its integers, records and random numbers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sparsesop.addresses import pointer
from sparsesop.kernel import lean_step

WORK_PER_CALL = 20_000_000  # elementary steps after which a kernel returns, so that Ctrl-C lands
WINDOW = 32  # integers that `matches` compares at once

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


@intrinsic
def matches(context: Any, array: Any, start: Any, value: Any) -> Any:
    """Return a bit for each of the WINDOW int32s from ``array[start]`` that equals `value`."""

    def emit(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = ir.IntType(32)
        vector = ir.VectorType(narrow, WINDOW)
        window = builder.load(pointer(target, builder, signature, args, vector), align=4)
        one = builder.insert_element(vector(None), builder.trunc(args[2], narrow), narrow(0))
        equal = builder.icmp_signed("==", window, builder.shuffle_vector(one, one, vector(None)))
        return builder.zext(builder.bitcast(equal, ir.IntType(WINDOW)), ir.IntType(64))

    return types.int64(array, types.int64, types.int64), emit


@lean_step
def uniform(state: np.ndarray) -> float:
    """Draw from [0, 1): the high half of Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(32)) * 2.0**-32


@lean_step
def below(state: np.ndarray, limit: int) -> int:
    """Draw from 0, ..., limit - 1."""
    return int(uniform(state) * limit)
