"""Choosing the device, the threads and the number format."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.lstm_cell import Array


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("This torch finds no CUDA device. Use --device cpu, or a CUDA build.")
    return torch.device(name)


def limit_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    threadpool_limits(threads)  # NumPy's


def has_fast_bf16(device: torch.device) -> bool:
    """Without instructions for it, bf16 is emulated and slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def placer(device: torch.device) -> Callable[[Floats], Array]:
    """Puts a checkpoint's weights where they are measured. On a CPU that is NumPy, as live."""
    return np.asarray if device.type == "cpu" else partial(torch.asarray, device=device)
