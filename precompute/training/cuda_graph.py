"""Replaying a function as a CUDA graph.

A step of a small LSTM is hundreds of tiny kernels, which take longer to launch than to run. A graph
launches them all at once.
"""

from collections.abc import Callable

import torch
from torch import Tensor


class CudaGraph:
    """Takes tensors on the CPU, whose shapes must not change. Only the first call waits."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function, self._graph = function, torch.cuda.CUDAGraph()
        self._inputs: list[Tensor] = []

    def __call__(self, *arguments: Tensor) -> Tensor:
        if not self._inputs:
            return self._run_and_record(*arguments)
        for recorded, argument in zip(self._inputs, arguments, strict=True):
            # From pinned memory, a copy to the GPU does not hold up the host.
            recorded.copy_(argument.pin_memory(), non_blocking=True)
        self._graph.replay()
        return self._output.clone()

    def _run_and_record(self, *arguments: Tensor) -> Tensor:
        """cuDNN and cuBLAS set themselves up in the ordinary run. The recording runs nothing."""
        self._inputs, stream = [each.cuda() for each in arguments], torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            result = self._function(*self._inputs)
        # In a sweep, other threads may be measuring on the same GPU meanwhile.
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._output = self._function(*self._inputs)
        return result
