"""Telling glibc's allocator what matters: speed in the pipeline, and size in the server.

With any other C library these do nothing.
"""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -2, -3, -8  # mallopt's parameters

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def keep_freed_memory() -> None:
    """A step asks for the same large arrays again, and the system would clear each one anew."""
    if _glibc:
        _glibc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)  # the most that it allows
        _glibc.mallopt(_TRIM_THRESHOLD, 256 * 2**20)
        _glibc.mallopt(_TOP_PAD, 64 * 2**20)


def share_freed_memory() -> None:
    """Between threads, each of which would otherwise keep its own."""
    if _glibc:
        _glibc.mallopt(_ARENA_MAX, 1)


def return_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
