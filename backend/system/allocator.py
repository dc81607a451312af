"""Telling the memory allocators what matters: speed in the pipeline, and size in the server.

The calls to glibc are skipped with any other C library.
"""

import ctypes
import os
import platform
from functools import cache

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -2, -3, -8  # mallopt's parameters

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def keep_freed_memory() -> None:
    """Reuse freed arrays. Otherwise the system zeroes fresh pages for them at every step."""
    if _glibc:
        _glibc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)  # the most that it allows
        _glibc.mallopt(_TRIM_THRESHOLD, 256 * 2**20)
        _glibc.mallopt(_TOP_PAD, 64 * 2**20)


def keep_memory_small() -> None:
    """For the server. Call it before NumPy and pandas are imported, which read these settings."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # pandas' strings live there
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # Requests already run side by side.
    if _glibc:
        _glibc.mallopt(_ARENA_MAX, 1)  # Otherwise each thread keeps the memory that it has freed.
        # Left to itself, glibc raises both limits until whole embeddings leave holes in the heap.
        _glibc.mallopt(_MMAP_THRESHOLD, 3 * 2**20)  # which is above an LSTM's work arrays
        _glibc.mallopt(_TRIM_THRESHOLD, 8 * 2**20)


def return_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
