"""Fitting the work to this machine: its device, its threads, its number format and its disk."""

import logging
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.lstm_cell import Array
from birth_of_bias.backend.store.manifest import Settings
from birth_of_bias.backend.study.coverage import Coverage

# Measured on the demo, and rounded up: bytes of results for each word, and for the rest.
_PER_WORD, _PER_CHECKPOINT, _PER_DEBIASED_WORD = 100, 3_000, 2_200

logger = logging.getLogger(__name__)


def limit_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    threadpool_limits(threads)  # NumPy's


@cache  # so that a worker says it once, and not for each of its tasks
def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cuda"):
        return torch.device(name)
    if not torch.cuda.is_available():
        if name == "cuda":
            raise UserError("This torch finds no CUDA device. Use --device cpu, or a CUDA build.")
        return torch.device("cpu")
    if not (problem := _gpu_problem()):
        return torch.device("cuda")
    if name == "cuda":
        raise UserError(f"{problem} Use --device cpu, or a build of torch for this GPU.")
    logger.warning("%s The CPU is used. For the GPU, install a build of torch for it.", problem)
    return torch.device("cpu")


def _gpu_problem() -> str | None:
    """torch calls a GPU available even if its wheel has no code for it, as for a V100 or P100."""
    major, minor = torch.cuda.get_device_capability()
    if f"sm_{major}{minor}" in torch.cuda.get_arch_list():
        return None  # Trying would take GPU memory, even in a sweep's process that needs none.
    try:  # Code for a related GPU may run on it.
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        return (
            f"torch {torch.__version__} cannot use the {torch.cuda.get_device_name()} ({reason})."
        )
    return None


def has_fast_bf16(device: torch.device) -> bool:
    """Without instructions for it, bf16 is emulated and slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def placer(device: torch.device) -> Callable[[Floats], Array]:
    """Puts weights on the device that measures them. A CPU uses NumPy, as the server does."""
    return np.asarray if device.type == "cpu" else partial(torch.asarray, device=device)


def bytes_needed(
    out: Path, coverage: Coverage, words: int, weights: int, checkpoints: int, preset: Settings
) -> float:
    """The disk space of a run whose checkpoints have `weights` bytes, less what `out` holds."""
    measured = len(coverage.targets) + len(coverage.pairs)
    each = weights + 4 * words + _PER_WORD * measured + _PER_CHECKPOINT
    debiased = min(checkpoints, preset.debiased_checkpoints)
    debiasing = debiased * len(coverage.targets) * _PER_DEBIASED_WORD
    resuming = 4 * weights  # in fp32, and the old one stays until the new one is whole
    written = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    return max(0, checkpoints * each + debiasing + resuming - written)
