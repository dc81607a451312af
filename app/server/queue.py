"""A cap on the work in progress, so that threads are always left for files and the health check."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from birth_of_bias.app.live.cache import alone, recall, remember
from birth_of_bias.backend.system.allocator import return_freed_memory

_SECONDS_TO_WAIT = 10


class Busy(Exception):
    """The queue is full, or the request waited too long in it."""


class Queue:
    def __init__(self, working: int, waiting: int) -> None:
        self._admitted = threading.Semaphore(working + waiting)
        self._working = threading.Semaphore(working)
        self._large = threading.Semaphore(1)

    def run(self, compute: Callable[[], bytes], key: str | None, is_large: bool = False) -> bytes:
        """With a key, the answer is cached, and identical requests wait for the first.

        Only one large request is admitted at a time, since it takes much memory.
        """
        if key and (found := recall(key)) is not None:
            return found
        with _holding(self._large) if is_large else nullcontext(), _holding(self._admitted):
            if not key:
                return self._in_turn(compute)
            try:
                with alone(key, _SECONDS_TO_WAIT):
                    return remember(key, lambda: self._in_turn(compute))
            except TimeoutError:
                raise Busy from None

    def _in_turn(self, compute: Callable[[], bytes]) -> bytes:
        with _holding(self._working, _SECONDS_TO_WAIT):
            answer = compute()
        return_freed_memory()
        return answer


@contextmanager
def _holding(places: threading.Semaphore, seconds_to_wait: float = 0) -> Iterator[None]:
    if not places.acquire(timeout=seconds_to_wait):
        raise Busy
    try:
        yield
    finally:
        places.release()
