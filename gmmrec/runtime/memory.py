"""Giving freed memory back to the system."""

import contextlib
import ctypes


def release_freed_memory() -> None:
    """glibc keeps what was freed between small arrays, and cannot reuse it for a large one. Others lack this call."""
    with contextlib.suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(ctypes.c_size_t(0))
