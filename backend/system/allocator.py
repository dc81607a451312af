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
    """Reuse freed arrays. Otherwise the system zeroes fresh pages for them at every step."""
    if _glibc:
        _glibc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)  # the most that it allows
        _glibc.mallopt(_TRIM_THRESHOLD, 256 * 2**20)
        _glibc.mallopt(_TOP_PAD, 64 * 2**20)


def share_freed_memory() -> None:
    """Give all threads one heap. Otherwise each keeps its own freed memory."""
    if _glibc:
        _glibc.mallopt(_ARENA_MAX, 1)


def return_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
