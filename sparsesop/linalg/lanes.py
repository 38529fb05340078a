"""Explicit SIMD vectors for kernels, since Numba does not vectorise short fixed loops.

A block of right-hand sides is a C-ordered (n, LANES) array, so one node's values are one vector:
a cache line in float32, two in float64. Inside a kernel, vectors support + - * / and abs, with
scalars broadcast. LLVM splits them to fit the processor.

Numba's cache does not notice edits here: delete the ``__pycache__`` folders after one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from sparsesop.addresses import fetch, pointer
from sparsesop.kernel import lean_step

LANES = 16
CACHE_LINE = 64


def empty_block(n: int, dtype: type = np.float64) -> np.ndarray:
    """Return an uninitialised (n, LANES) array whose rows start on cache lines."""
    size = n * LANES * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(n, LANES)


class Vector(types.Type):
    """The Numba type of LANES floats held in registers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _value_type(array: Any) -> Any:
    """A row of a block is a vector; an entry of a one-dimensional array is a scalar."""
    if array.layout != "C":
        raise TypeError("blocks must be C-contiguous")
    return Vector(array.dtype) if array.ndim == 2 else array.dtype


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Return a pointer to row args[1] of args[0], with no bounds or wraparound check."""
    array, index = signature.args[:2]
    row = context.cast(builder, args[1], index, types.intp)
    offset = builder.mul(row, row.type(LANES if array.ndim == 2 else 1))
    kind = context.get_value_type(_value_type(array))
    return pointer(context, builder, signature, (args[0], offset), kind)


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Cast a scalar or a vector to `target`, broadcasting a scalar to a vector."""
    if not isinstance(target, Vector):
        return context.cast(builder, value, source, target)
    wanted = context.get_value_type(target)
    if not isinstance(source, Vector):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(wanted(ir.Undefined), scalar, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
    if source == target:
        return value
    widen = source.dtype.bitwidth < target.dtype.bitwidth
    return builder.fpext(value, wanted) if widen else builder.fptrunc(value, wanted)


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Return ``array[row]``: a vector from a block, a scalar from a one-dimensional array.

    A kernel written with `load`, `store` and `like` therefore serves both shapes.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load(address, align=array.dtype.bitwidth // 8)

    return _value_type(array)(array, row), emit


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """Set ``array[row] = value``, converted to the array's precision."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        converted = _convert(context, builder, args[2], value, _value_type(array))
        address = _address(context, builder, signature, args)
        builder.store(converted, address, align=array.dtype.bitwidth // 8)

    return types.void(array, row, value), emit


@intrinsic
def like(typing: Any, array: Any, value: Any) -> Any:
    """Return `value` in the type that `load` gives for `array`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _convert(context, builder, args[1], value, signature.return_type)

    return _value_type(array)(array, value), emit


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Start fetching ``array[row]`` into the cache. A row out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        row_bytes = array.dtype.bitwidth // 8 * LANES if array.ndim == 2 else 1
        for offset in range(0, row_bytes, CACHE_LINE):
            fetch(builder, address, offset)

    return types.void(array, row), emit


@lean_step
def two_sum(a: Any, b: Any) -> Any:
    """Knuth's error-free sum: a + b, and what rounding took from it."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """Make an intrinsic of two operands, which takes the type of the widest vector among them."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        vectors = [side for side in (left, right) if isinstance(side, Vector)]
        result = (
            max(vectors, key=lambda vector: vector.dtype.bitwidth)
            if vectors
            else typing.unify_types(left, right)
        )

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = _convert(context, builder, args[0], left, result)
            return instruction(builder, first, _convert(context, builder, args[1], right, result))

        return result(left, right), emit

    return apply


def _larger(builder: Any, left: Any, right: Any) -> Any:
    """The larger operand, or NaN if either is: a norm must not hide one."""
    keep = builder.or_(
        builder.fcmp_ordered(">", left, right), builder.fcmp_unordered("uno", left, left)
    )
    return builder.select(keep, left, right)


maximum = _lanewise(_larger)


@intrinsic
def fma(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return ``left * right + addend`` rounded once, in the type of `right`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kinds = zip(args, signature.args, strict=True)
        operands = [_convert(context, builder, value, kind, right) for value, kind in kinds]
        shape = f"v{LANES}f{right.dtype.bitwidth}" if isinstance(right, Vector) else None
        kind = ir.FunctionType(operands[0].type, [operands[0].type] * 3)
        name = f"llvm.fma.{shape or f'f{right.bitwidth}'}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

    return right(left, right, addend), emit


def _define(operators: tuple[Any, ...], name: str) -> None:
    # "contract" lets a product and a sum fuse, and assumes nothing about NaN.
    apply = _lanewise(lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",)))

    def choose(left: Any, right: Any) -> Any:
        def on_vectors(left: Any, right: Any) -> Any:
            return apply(left, right)

        return on_vectors if isinstance(left, Vector) or isinstance(right, Vector) else None

    for symbol in operators:
        overload(symbol, jit_options={"forceinline": True})(choose)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv, operator.itruediv), "fdiv")


@overload(abs, jit_options={"forceinline": True})
def _absolute(value: Any) -> Any:
    def on_vector(value: Any) -> Any:
        return maximum(value, 0.0 - value)

    return on_vector if isinstance(value, Vector) else None
