"""Keeping a worker's light requests on one core, on Linux.

Python runs one thread at a time, and hands over at every call to the system. In a crowd, handing
over between cores takes as long as the requests themselves.
"""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_FIRST_CORE = random.randrange(2**16)  # so that the servers of one machine spread over its cores

_all_cores: set[int] = set()  # those of the process, once it keeps to one


def keep_to_one_core(worker: int) -> None:
    """For this thread, and those that it starts. Workers with consecutive numbers differ."""
    if sys.platform == "linux":
        _all_cores.update(os.sched_getaffinity(0))
        _run_on({sorted(_all_cores)[(_FIRST_CORE + worker) % len(_all_cores)]})


@contextmanager
def on_any_core() -> Iterator[None]:
    """For computing: NumPy does run side by side. Threads that start within this stay free."""
    if sys.platform != "linux" or not _all_cores:
        yield
        return
    own = os.sched_getaffinity(0)
    _run_on(_all_cores)
    try:
        yield
    finally:
        _run_on(own)


def _run_on(cores: set[int]) -> None:
    with suppress(OSError):  # A sandbox may forbid it, which only makes the server slower.
        os.sched_setaffinity(0, cores)
