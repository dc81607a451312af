"""Worker processes that are replaced when they die, and never outlive their parent."""

import multiprocessing
import os
import queue
import signal
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from multiprocessing.process import BaseProcess
from typing import Any, Protocol, cast

from birth_of_bias.backend.errors import UserError

TRIES = 3
LOST = f"A worker died {TRIES} times at the same work, perhaps for lack of memory."

# On a worker that outlives the command, this has an event that is set once the work is cancelled.
CANCELLED = ContextVar[threading.Event | None]("cancelled", default=None)

_CONTEXT = multiprocessing.get_context("spawn")  # torch's threads and CUDA do not survive a fork


class Workers(Protocol):
    capacity: int  # how many simultaneous calls keep all workers busy

    def call[R](self, function: Callable[..., R], *arguments: Any) -> R:
        """Waits for the result. Work whose worker is lost is done again."""


def each[T, R](
    workers: Workers, function: Callable[[T], R], items: Iterable[T]
) -> Iterator[tuple[T, R]]:
    """Start the work at once, and give every item with its result as they finish."""
    threads = ThreadPoolExecutor(workers.capacity)
    sent = {threads.submit(workers.call, function, item): item for item in items}

    def finished() -> Iterator[tuple[T, R]]:
        try:
            for future in as_completed(sent):
                yield sent.pop(future), future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    return finished()


class LocalWorkers(AbstractContextManager["LocalWorkers"]):
    """Processes on this machine, started when first needed, each with a pipe of its own.

    The pools of the standard library and of loky fail every task when one worker dies, and hang if
    it dies while sending a result. pebble's breaks when an idle worker dies.
    """

    def __init__(self, count: int, niceness: int = 0) -> None:
        self.capacity, self._niceness = count, niceness
        self._started: dict[int, tuple[BaseProcess, Any]] = {}
        self._starting, self._is_closed = threading.Lock(), False
        self._idle = queue.LifoQueue[int]()
        for slot in range(count):
            self._idle.put(slot)

    def __exit__(self, *_: object) -> None:
        with self._starting:
            self._is_closed = True
            for process, _pipe in self._started.values():
                process.kill()
                process.join()

    def call[R](self, function: Callable[..., R], *arguments: Any) -> R:
        slot = self._idle.get()
        try:
            for attempt in range(TRIES):
                pipe = self._pipe_to(slot, restart=attempt > 0)
                try:
                    pipe.send((function, arguments))
                    result, error = pipe.recv()
                except EOFError, OSError:
                    continue
                if error:
                    raise error
                return cast(R, result)
            raise UserError(LOST)
        finally:
            self._idle.put(slot)

    def _pipe_to(self, slot: int, restart: bool) -> Any:
        with self._starting:
            if self._is_closed:
                raise UserError("Stopped.")
            if restart:
                self._started.pop(slot)[0].join()  # once it has ended, its file locks are free
            if slot not in self._started:
                ours, theirs = _CONTEXT.Pipe()
                process = _CONTEXT.Process(target=_work, args=(theirs, self._niceness), daemon=True)
                process.start()
                theirs.close()
                self._started[slot] = process, ours
            return self._started[slot][1]


def lower_priority(niceness: int) -> None:
    if hasattr(os, "nice"):  # Windows lacks it.
        os.nice(niceness)


def _work(pipe: Any, niceness: int) -> None:
    lower_priority(niceness)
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
