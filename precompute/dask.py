"""The workers of a Dask cluster."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from distributed import Client, KilledWorker

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.system.workers import LOST, R

_SECONDS_TO_CONNECT = 10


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

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        # As one callable, so that Dask does not search the arguments for tasks of its own.
        work = partial(function, *arguments)
        try:
            result: R = self._client.submit(work, pure=False).result()
        except KilledWorker:
            raise UserError(LOST) from None
        return result
