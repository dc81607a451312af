"""Replaying a function as a CUDA graph.

A step of a small LSTM is hundreds of tiny kernels, which take longer to launch than to run. A graph
launches them all at once.
"""

import gc
from collections.abc import Callable

import torch
from torch import Tensor


class CudaGraph:
    def __init__(self) -> None:
        self._graph = torch.cuda.CUDAGraph()
        self._inputs: list[Tensor] = []

    def run(self, function: Callable[..., Tensor], *arguments: Tensor) -> Tensor:
        """Always give the same function, and CPU tensors of the same shapes."""
        if not self._inputs:
            return self._run_and_record(function, *arguments)
        for recorded, argument in zip(self._inputs, arguments, strict=True):
            # From pinned memory, a copy to the GPU does not hold up the host.
            recorded.copy_(argument.pin_memory(), non_blocking=True)
        self._graph.replay()
        return self._output.clone()

    def _run_and_record(self, function: Callable[..., Tensor], *arguments: Tensor) -> Tensor:
        """The ordinary run lets cuDNN and cuBLAS set themselves up. Recording computes nothing."""
        self._inputs, stream = [each.cuda() for each in arguments], torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            result = function(*self._inputs)
        gc.collect()  # freeing an earlier graph during the recording would spoil it
        # In a sweep, other threads may be measuring on the same GPU meanwhile.
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._output = function(*self._inputs)
        return result
