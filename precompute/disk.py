"""How much room a run needs, so that one that cannot fit is refused before it starts."""

import shutil
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.coverage import Coverage

# Measured on the demo, and rounded up: bytes of results for each word, and for the rest.
_PER_WORD, _PER_CHECKPOINT, _PER_DEBIASED_WORD = 300, 6_000, 6_000


def lstm_bytes(words: int, width: int, layers: int) -> int:
    """Of one checkpoint, in fp16."""
    return 2 * (words * (width + 1) + layers * 4 * width * (2 * width + 1))


def bytes_needed(
    out: Path, coverage: Coverage, words: int, weights: int, checkpoints: int, debiased: int
) -> float:
    """For so many checkpoints of `weights` bytes, less what `out` holds already."""
    measured = len(coverage.targets) + len(coverage.pairs)
    each = weights + 2 * words + _PER_WORD * measured + _PER_CHECKPOINT
    debiasing = debiased * len(coverage.targets) * _PER_DEBIASED_WORD
    resuming = 4 * weights  # in fp32, and the old one stays until the new one is whole
    written = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    return max(0, checkpoints * each + debiasing + resuming - written)


def check_space(path: Path, needed: float) -> None:
    existing = next(
        folder for folder in (path.resolve(), *path.resolve().parents) if folder.exists()
    )
    if needed > (free := shutil.disk_usage(existing).free):
        raise UserError(
            f"This needs about {needed / 1e6:,.0f} MB more, and the disk of {path} has "
            f"{free / 1e6:,.0f} MB free. Make room, or choose another --out."
        )
