"""Keeping freed memory, since a step asks for the same large arrays again and again."""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # glibc's names for these


@cache
def keep_freed_memory() -> None:
    """Otherwise glibc hands each back, and the system clears it anew on every use."""
    if platform.libc_ver()[0] == "glibc":
        tune = ctypes.CDLL(None).mallopt
        tune(_MMAP_THRESHOLD, 32 * 2**20)  # the most that it allows
        tune(_TRIM_THRESHOLD, 256 * 2**20)
        tune(_TOP_PAD, 64 * 2**20)
