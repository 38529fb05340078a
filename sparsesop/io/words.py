"""Machine operations on bytes, for kernels. Buffers end with padding, which may be overrun."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sparsesop.addresses import pointer
from sparsesop.bits import comparison

_WORD = ir.IntType(64)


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


matches, exceeds = (comparison(operator, types.uint8, 64) for operator in ("==", ">"))
