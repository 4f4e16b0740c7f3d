"""How the hot loops are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba

# Fused multiply-adds are allowed and reordering is not, so a sum is the same on every run.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, and its machine code is kept on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in every process.
        compiled.enable_caching()
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It is linked into each of them."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)
