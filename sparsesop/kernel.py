"""The decorator that compiles every hot loop."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, serially and without the GIL; cache where a folder is writable.

    Division follows IEEE arithmetic, as in NumPy, so loops carry no zero checks.
    """
    compiled = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Numba's way to say that no cache folder is writable
        compiled.enable_caching()
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small step that only kernels call, and that LLVM must inline into them."""
    return njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True)(function)
