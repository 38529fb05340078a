"""Vectors at any offset of a flat array, and the processor's handling of subnormal numbers.

Numba's cache does not notice edits here: delete the ``__pycache__`` folders after one.
"""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparsesop.addresses import pointer
from sparsesop.linalg.lanes import LANES, Vector

_DOUBLES = Vector(types.float64)
_WORD = ir.IntType(32)
_FLUSH_TO_ZERO = 1 << 15  # in x86's MXCSR; other processors are not slowed by subnormals
_X86 = platform.machine().lower() in ("x86_64", "amd64")
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _lanes_below(builder: Any, bound: Any) -> Any:
    words = ir.VectorType(_WORD, LANES)
    first = builder.insert_element(words(ir.Undefined), builder.trunc(bound, _WORD), _WORD(0))
    spread = builder.shuffle_vector(first, first, words(None))
    return builder.icmp_signed("<", words(list(range(LANES))), spread)


@intrinsic
def read(typing: Any, array: Any, offset: Any) -> Any:
    """Return ``array[offset : offset + LANES]``, with no bounds check."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer(context, builder, signature, args, _VECTOR), align=8)

    return _DOUBLES(array, types.intp), emit


@intrinsic
def write(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Set ``array[offset : offset + LANES] = value``, with no bounds check."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer(context, builder, signature, args, _VECTOR), align=8)

    return types.void(array, types.intp, _DOUBLES), emit


@intrinsic
def between(typing: Any, value: Any, start: Any, stop: Any) -> Any:
    """Return a vector with its lanes outside ``range(start, stop)`` set to zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        before, within = (_lanes_below(builder, bound) for bound in args[1:])
        return builder.select(
            builder.and_(builder.not_(before), within), args[0], args[0].type(None)
        )

    return _DOUBLES(_DOUBLES, types.intp, types.intp), emit


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """Return the sum of a vector's lanes, added pairwise."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, half = args[0], LANES // 2
        while half:
            picks = (ir.VectorType(_WORD, half)(list(range(at, at + half))) for at in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, p) for p in picks))
            half //= 2
        return builder.extract_element(vector, _WORD(0))

    return types.float64(_DOUBLES), emit


@intrinsic
def any_nonzero(typing: Any, value: Any) -> Any:
    """Return whether some lane is not zero. NaN is not."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.fcmp_unordered("!=", args[0], args[0].type(None))
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(lanes, bits), bits(0))

    return types.boolean(_DOUBLES), emit


def _control(builder: Any, action: str, mode: Any) -> Any:
    """Load ("ld") the floating-point mode from `mode`, or store ("st") it, and return it."""
    if not _X86:
        return mode
    slot = cgutils.alloca_once_value(builder, mode)
    address = builder.bitcast(slot, ir.IntType(8).as_pointer())
    _call(builder, f"llvm.x86.sse.{action}mxcsr", ir.VoidType(), address)
    return builder.load(slot)


@intrinsic
def flush_subnormals(typing: Any) -> Any:
    """Round this thread's results below 2.2e-308 to zero, and return the mode to restore.

    Solutions decay exponentially, and some processors take 100 times as long over a subnormal.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mode = _control(builder, "st", _WORD(0))
        _control(builder, "ld", builder.or_(mode, _WORD(_FLUSH_TO_ZERO)))
        return mode

    return types.int32(), emit


@intrinsic
def restore_mode(typing: Any, mode: Any) -> Any:
    """Undo `flush_subnormals`. A kernel must do so before it returns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _control(builder, "ld", args[0])

    return types.void(types.int32), emit
