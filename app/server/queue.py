"""A cap on the work in progress, so that threads are always left for files and the health check."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from birth_of_bias.app.live.cache import alone, recall, remember
from birth_of_bias.app.server.cores import on_any_core
from birth_of_bias.backend.system.allocator import return_freed_memory

# Computes an answer. If that takes many steps, it calls its argument before each.
Work = Callable[[Callable[[], None]], bytes]

_SECONDS_TO_WAIT = 10
# So that a stream of small work does not stop large work for good, it pauses for so long at most,
# and then goes on beside the small work for a moment.
_SECONDS_TO_GIVE_WAY, _SECONDS_TO_GO_ON = 3, 1


class Busy(Exception):
    """The queue is full, or the request waited too long in it."""


class Abandoned(Exception):
    """The visitor no longer waits for the answer."""


class Queue:
    """Large work has a lane of its own, with one request at a time, since it takes much memory.

    It may fill only some of the waiting places, and it pauses while there is small work.
    """

    def __init__(self, name: str, working: int, waiting: int) -> None:
        self._name = name
        self._admitted = threading.Semaphore(working + waiting)
        self._working = threading.Semaphore(working)
        self._large_admitted = threading.Semaphore(max(1, waiting // 2))
        self._large_working = threading.Semaphore(1)
        self._small = 0  # how many small requests are working or waiting
        self._small_ended = threading.Condition()
        self._large_goes_on_until = float("-inf")

    def run(
        self, work: Work, key: str | None, is_large: bool, has_left: Callable[[], bool]
    ) -> bytes:
        """With a key, the answer is cached, and identical requests wait for the first.

        Work stops at its next step once its visitor has left. If an identical request is waiting,
        that one then does the work.
        """
        if key and (found := recall(key)) is not None:
            return found

        def before_step() -> None:
            if is_large and not has_left():
                self._give_way()
            if has_left():
                raise Abandoned

        def in_turn() -> bytes:
            with _holding(self._large_working if is_large else self._working, _SECONDS_TO_WAIT):
                before_step()
                with on_any_core():
                    answer = work(before_step)
            return_freed_memory()
            return answer

        lane = _holding(self._large_admitted) if is_large else self._counted_as_small()
        with lane, _holding(self._admitted):
            if not key:
                return in_turn()
            # Keys share lock files, but only within a lane, so no quick work waits for slow work.
            lock_name = f"{'large' if is_large else self._name}-{key[:3]}"
            try:
                with alone(lock_name, _SECONDS_TO_WAIT):
                    return remember(key, in_turn)
            except TimeoutError:
                raise Busy from None

    def _give_way(self) -> None:
        if time.monotonic() < self._large_goes_on_until:
            return
        with self._small_ended:
            if not self._small_ended.wait_for(lambda: not self._small, _SECONDS_TO_GIVE_WAY):
                self._large_goes_on_until = time.monotonic() + _SECONDS_TO_GO_ON

    @contextmanager
    def _counted_as_small(self) -> Iterator[None]:
        with self._small_ended:
            self._small += 1
        try:
            yield
        finally:
            with self._small_ended:
                self._small -= 1
                self._small_ended.notify_all()


@contextmanager
def _holding(places: threading.Semaphore, seconds_to_wait: float = 0) -> Iterator[None]:
    if not places.acquire(timeout=seconds_to_wait):
        raise Busy
    try:
        yield
    finally:
        places.release()
