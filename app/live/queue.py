"""A cap on live work, so that threads are always left for pages and the health check."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from birth_of_bias.app.server.cache import alone, recall, remember
from birth_of_bias.backend.system.allocator import return_freed_memory

_SECONDS_TO_WAIT = 10


class Busy(Exception):
    pass


class Gate:
    def __init__(self, working: int, waiting: int) -> None:
        self._admitted = threading.BoundedSemaphore(working + waiting)
        self._pool = ThreadPoolExecutor(working)

    def run(self, compute: Callable[[], bytes], key: str | None) -> bytes:
        """With a key, the answer is cached, and identical requests wait for the first."""
        if key and (found := recall(key)) is not None:
            return found
        if not self._admitted.acquire(blocking=False):
            raise Busy
        try:
            if not key:
                return self._in_turn(compute)
            with alone(key, _SECONDS_TO_WAIT):
                return remember(key, lambda: self._in_turn(compute))
        except TimeoutError:
            raise Busy from None
        finally:
            self._admitted.release()

    def _in_turn(self, compute: Callable[[], bytes]) -> bytes:
        job = self._pool.submit(compute)
        if wait([job], _SECONDS_TO_WAIT).not_done and job.cancel():
            raise Busy
        try:
            return job.result()
        finally:
            return_freed_memory()
