"""The decorator that compiles every hot loop."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit

_LEAN_INSIDE = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, serially and without the GIL; cache where a folder is writable.

    Division follows IEEE arithmetic, as in NumPy, so loops carry no zero checks.
    """
    return _cached(njit(nogil=True, error_model="numpy")(function))


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small step that only kernels call, and that LLVM must inline into them."""
    return njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True)(function)


def lean_kernel(function: Callable[..., Any]) -> Any:
    """Compile a `kernel` that neither allocates nor returns arrays, with no reference counts.

    Counting costs two atomic operations for each array in each inner call, which shows when
    tuples of arrays pass through short steps.
    """
    return _cached(
        njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function)
    )


def lean_part(function: Callable[..., Any]) -> Any:
    """Compile a large part of a lean kernel, without the slow-to-compile way in from Python."""
    return njit(error_model="numpy", **_LEAN_INSIDE)(function)


def lean_step(function: Callable[..., Any]) -> Any:
    """Compile a small step of lean kernels, which LLVM must inline into them."""
    return njit(error_model="numpy", forceinline=True, **_LEAN_INSIDE)(function)


def _cached(compiled: Any) -> Any:
    with suppress(RuntimeError):  # Numba's way to say that no cache folder is writable
        compiled.enable_caching()
    return compiled
