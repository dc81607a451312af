"""The workers of a Dask cluster."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from distributed import Client, KilledWorker, get_worker

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.system.workers import CANCELLED, LOST

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_LOOKS = 0.2


class DaskWorkers(AbstractContextManager["DaskWorkers"]):
    """The scheduler itself gives a lost worker's task to another."""

    capacity = 64  # more may join at any time, and the scheduler queues the rest

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {address}: {error}") from None

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def call[R](self, function: Callable[..., R], *arguments: Any) -> R:
        # As one callable, so that Dask does not search the arguments for tasks of its own.
        work = partial(_until_cancelled, function, *arguments)
        try:
            result: R = self._client.submit(work, pure=False).result()
        except KilledWorker:
            raise UserError(LOST) from None
        return result


def _until_cancelled[R](function: Callable[..., R], *arguments: Any) -> R:
    """Runs on a worker, and tells the function when the command that sent it has ended.

    The scheduler then cancels the task, but Dask cannot stop its thread, and only marks it.
    """
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    cancelled, ended = threading.Event(), threading.Event()

    def watch() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            if task.state == "cancelled":
                cancelled.set()

    threading.Thread(target=watch, daemon=True).start()
    earlier = CANCELLED.set(cancelled)
    try:
        return function(*arguments)
    except KeyboardInterrupt:  # Training raises it once it has saved. Dask would end the worker.
        raise UserError("Stopped.") from None
    finally:
        ended.set()
        CANCELLED.reset(earlier)
