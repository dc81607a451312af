"""Processes that do work for this one, and never outlive it."""

import multiprocessing
import os
import queue
import signal
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any, Protocol, Self, TypeVar, cast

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
    """A pipe to each process. The standard pool ends them all when it loses one, or hangs."""

    def __init__(self, count: int, start_method: str = "spawn") -> None:
        self.capacity, self._context = count, multiprocessing.get_context(start_method)
        self._started: dict[int, tuple[BaseProcess, Any]] = {}
        self._starting, self._is_closed = threading.Lock(), False
        self._idle = queue.LifoQueue[int]()
        for place in range(count):
            self._idle.put(place)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._starting:
            self._is_closed = True
            for process, _pipe in self._started.values():
                process.kill()
                process.join()

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        place = self._idle.get()
        try:
            for attempt in range(TRIES):
                pipe = self._pipe_to(place, anew=attempt > 0)
                try:
                    pipe.send((function, arguments))
                    result, error = pipe.recv()
                except (EOFError, OSError):
                    continue
                if error:
                    raise error
                return cast(R, result)
            raise UserError(LOST)
        finally:
            self._idle.put(place)

    def _pipe_to(self, place: int, anew: bool) -> Any:
        with self._starting:
            if self._is_closed:
                raise UserError("Stopped.")
            if anew:
                self._started.pop(place)[0].join()  # so that its locks are free
            if place not in self._started:
                ours, theirs = self._context.Pipe()
                process = self._context.Process(target=_work, args=(theirs,), daemon=True)  # type: ignore[attr-defined]
                process.start()
                theirs.close()
                self._started[place] = process, ours
            return self._started[place][1]


def _work(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Training that is told to stop saves, and then raises KeyboardInterrupt.
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            function, arguments = pipe.recv()
            try:
                outcome: tuple[Any, Exception | None] = function(*arguments), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                outcome = None, error
            pipe.send(outcome)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
