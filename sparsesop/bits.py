"""Operations on the bits of a word, for kernels.

Numba's cache does not notice edits here: delete the ``__pycache__`` folders after one.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sparsesop.addresses import pointer
from sparsesop.kernel import lean_step


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """Return how many bits are set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """Return the place of the lowest bit that is set, or 64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


def comparison(operator: str, item: Any, count: int) -> Any:
    """Make an intrinsic that gives a bit for each of `count` items: how it compares with a value.

    It takes an array of the unsigned or non-negative type `item`, a first place and the value.
    """

    @intrinsic
    def compare(typing: Any, array: Any, place: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector, index = ir.VectorType(args[2].type, count), ir.IntType(32)
            address = pointer(context, builder, signature, args, vector)
            loaded = builder.load(address, align=item.bitwidth // 8)
            one = builder.insert_element(vector(ir.Undefined), args[2], index(0))
            repeated = builder.shuffle_vector(one, one, ir.VectorType(index, count)([0] * count))
            bits = builder.icmp_unsigned(operator, loaded, repeated)
            return builder.zext(builder.bitcast(bits, ir.IntType(count)), ir.IntType(64))

        return types.uint64(array, types.int64, item), emit

    return compare


@lean_step
def next_random(state: np.uint64) -> np.uint64:
    """Step Knuth's 64-bit linear congruence, of which only the high bits are of use."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
