"""Threads that share a training step. torch's own threads are divided among them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")


class Crew:
    def __init__(self, parts: int) -> None:
        threads = torch.get_num_threads()
        size = min(parts, threads)
        self._members = [ThreadPoolExecutor(1) for _ in range(size)] if size > 1 else []
        for member in self._members:
            member.submit(_take_share, threads // size).result()
        torch.set_num_threads(threads)  # which is also what later threads start with

    def lead(self, work: Callable[[], R]) -> R:
        """Not on the caller's thread, whose idle helpers would spin on the others' cores."""
        return self._members[0].submit(work).result() if self._members else work()

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """From within `lead`, which takes its turn too."""
        size = len(self._members) or 1
        given = {
            n: self._members[n % size].submit(function, item)
            for n, item in enumerate(items)
            if n % size
        }
        own = {n: function(item) for n, item in enumerate(items) if n not in given}
        return [own[n] if n in own else given[n].result() for n in range(len(items))]


def _take_share(threads: int) -> None:
    torch.get_num_threads()  # a thread's first call gives it the default, which must come first
    torch.set_num_threads(threads)
