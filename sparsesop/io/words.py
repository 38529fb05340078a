"""Machine operations on bytes, for kernels. Buffers end with padding, which may be overrun."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sparsesop.addresses import pointer

_BYTE, _INDEX, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


@intrinsic
def load_word(typing: Any, utf8: Any, place: Any) -> Any:
    """Return eight bytes from any place; the first is the lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer(context, builder, signature, args, _WORD), align=1)

    return types.uint64(utf8, types.int64), emit


@intrinsic
def store_word(typing: Any, utf8: Any, place: Any, word: Any) -> Any:
    """Write eight bytes at any place."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer(context, builder, signature, args, _WORD), align=1)

    return types.void(utf8, types.int64, types.uint64), emit


def _comparison(operator: str) -> Any:
    """Make an intrinsic that gives a bit for each of 64 bytes: how it compares with `byte`."""

    @intrinsic
    def compare(typing: Any, utf8: Any, place: Any, byte: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = ir.VectorType(_BYTE, 64)
            loaded = builder.load(pointer(context, builder, signature, args, vector), align=1)
            one = builder.insert_element(vector(ir.Undefined), args[2], _INDEX(0))
            repeated = builder.shuffle_vector(one, one, ir.VectorType(_INDEX, 64)([0] * 64))
            return builder.bitcast(builder.icmp_unsigned(operator, loaded, repeated), _WORD)

        return types.uint64(utf8, types.int64, types.uint8), emit

    return compare


matches, exceeds = _comparison("=="), _comparison(">")


@intrinsic
def multiply_add(typing: Any, one: Any, other: Any, term: Any) -> Any:
    """Return ``one * other + term``, rounded once."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fma(*args)

    return types.float64(types.float64, types.float64, types.float64), emit
