"""Processes that do work for this one, and never outlive it."""

import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, Protocol, Self, TypeVar

from birth_of_bias.backend.errors import UserError

T = TypeVar("T")
R = TypeVar("R")

TRIES = 3
LOST = f"A worker died {TRIES} times at the same work, perhaps for lack of memory."


class Workers(Protocol):
    @property
    def capacity(self) -> int:
        """How many calls at once keep them busy."""

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        """Waits for the result. Work whose worker is lost is done again."""


def each(workers: Workers, function: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Every item with its result, as they finish."""
    threads = ThreadPoolExecutor(workers.capacity)
    try:
        sent = {threads.submit(workers.call, function, item): item for item in items}
        for future in as_completed(sent):
            yield sent.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


class LocalWorkers:
    """A pool for each process, since a pool that loses one process ends them all."""

    def __init__(self, count: int, start_method: str = "spawn") -> None:
        self.capacity, self._context = count, multiprocessing.get_context(start_method)
        self._lifeline, self._held = self._context.Pipe(duplex=False)
        self._pools = [self._new_pool() for _ in range(count)]
        self._idle = queue.LifoQueue[int]()
        for place in range(count):
            self._idle.put(place)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        place = self._idle.get()
        try:
            for _ in range(TRIES):
                if self._held.closed:
                    raise UserError("Stopped.")
                with suppress(BrokenProcessPool):
                    return self._pools[place].submit(function, *arguments).result()
                self._pools[place] = self._new_pool()
            raise UserError(LOST)
        finally:
            self._idle.put(place)

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, self._context, _follow, (self._lifeline, self._held))


def _follow(lifeline: Any, held: Any) -> None:
    """The pipe ends when the parent closes it, or is killed."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    held.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    threading.Thread(target=wait, daemon=True).start()
