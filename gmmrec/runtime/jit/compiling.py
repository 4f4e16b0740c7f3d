"""How the hot loops are compiled, and how their machine code is kept between runs."""

import contextlib
import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from gmmrec.runtime.jit.background import start_background_compilation
from gmmrec.runtime.jit.pipeline import KernelCompiler, SubroutineDispatcher

# Fused multiply-adds are allowed and reordering is not, so a sum is the same on every run.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_UNREADABLE = (OSError, EOFError, pickle.UnpicklingError)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, and its machine code is kept on disk."""
    compiled = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in every process.
        compiled._cache = _KernelCache(function)
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It borrows their arrays, and can neither make nor return one."""
    options = {"nopython": True, "no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return SubroutineDispatcher(function, targetoptions=options, pipeline_class=KernelCompiler)


def inlined(function: Callable[..., Any]) -> Any:
    """A function that is pasted into its one caller. In a kernel, it may make and return arrays."""
    return numba.njit(inline="always", **_OPTIONS)(function)


class _KernelCache(FunctionCache):
    """Numba's cache, but quick to load, aware of other files' subroutines, and no obstacle on a full disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFile(self._cache_path, self._impl.filename_base, _fingerprint(function.__module__))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy with it. Loading needs only the runtime.
        rtsys.initialize(context)
        if (compiled := self._load_overload(signature, context)) is None:
            _start_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


class _CacheFile(IndexDataCacheFile):
    """The index may name the wrong machine code, if two processes wrote at once or one was killed in between."""

    def save(self, key: Any, compiled: Any) -> None:
        super().save(key, (self._source_stamp, key, compiled))

    def load(self, key: Any) -> Any:
        try:
            stored = super().load(key)
        except _UNREADABLE:
            return None
        return stored[2] if stored and stored[:2] == (self._source_stamp, key) else None

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except _UNREADABLE:  # Saving reads it too, so a damaged one would never be replaced.
            return {}


@cache
def _start_compiling() -> None:
    logging.getLogger(__name__).info("compiling for this processor, which takes some seconds and happens once")
    start_background_compilation()


@cache
def _fingerprint(module: str) -> str:
    """A hash of the module's source, and of the compiled code that it imports."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    if not re.search(rb"^(import numba|from numba|from gmmrec\.runtime\.jit\.compiling)", source, re.MULTILINE):
        return ""
    imported = re.findall(rb"^from (gmmrec\S+) import", source, re.MULTILINE)
    return hashlib.sha256(source + "".join(_fingerprint(name.decode()) for name in imported).encode()).hexdigest()
