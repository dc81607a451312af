"""Threads that share the parts of a training step on a CPU.

No operation is itself divided between threads. The order of its sums would depend on their number,
and so would the trained weights.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch


class StepThreads:
    """One for each part, as far as torch's threads go. With only one of those, it starts none."""

    def __init__(self, parts: int) -> None:
        cores = torch.get_num_threads()
        count = min(parts, cores) if cores > 1 else 0
        self._threads = [ThreadPoolExecutor(1) for _ in range(count)]
        for thread in self._threads:
            thread.submit(_work_alone).result()
        torch.set_num_threads(cores)  # restores the default for threads that start later

    def run[R](self, step: Callable[..., R], *arguments: object) -> R:
        """Run the step on the first thread, as the caller's would divide its operations."""
        if not self._threads:
            return step(*arguments)
        return self._threads[0].submit(step, *arguments).result()

    def map[T, R](self, function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
        """Call this from within `run`, whose thread does its share of the parts too."""
        count = len(self._threads) or 1
        others = [n for n in range(len(parts)) if n % count]
        sent = {n: self._threads[n % count].submit(function, parts[n]) for n in others}
        own = {n: function(part) for n, part in enumerate(parts) if n not in sent}
        return [own[n] if n in own else sent[n].result() for n in range(len(parts))]


def _work_alone() -> None:
    torch.get_num_threads()  # a thread's first call applies the default, so it must come first
    torch.set_num_threads(1)
