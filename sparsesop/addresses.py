"""Pointers into arrays for the package's intrinsics, and asking for memory before it is needed.

Numba's cache does not notice edits here: delete the ``__pycache__`` folders after one.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def pointer(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    """Emit the address of item args[1] of array args[0], unchecked, as a pointer to `kind`."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())


def fetch(builder: Any, address: Any, offset: int = 0) -> None:
    """Emit a prefetch of the cache line that is `offset` bytes past an address."""
    start = builder.gep(builder.bitcast(address, cgutils.voidptr_t), [cgutils.int32_t(offset)])
    hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read, into every cache, as data
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in (start, *hints)])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [start, *hints])


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching an item of a flat array. An index out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        fetch(builder, pointer(context, builder, signature, args, cgutils.int8_t))

    return types.void(array, types.int64), emit
