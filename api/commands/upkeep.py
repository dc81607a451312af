"""The commands that look after runs and the cache."""

import logging
import shutil
from pathlib import Path

from birth_of_bias import load_run
lazy from birth_of_bias.backend.runs.copies import write_clean_copy, write_slim_copy
lazy from birth_of_bias.backend.study.vocabulary import MIN_COUNT
lazy from birth_of_bias.backend.system.cache_folder import PARTS, cache_root
lazy from birth_of_bias.output import print_text

logger = logging.getLogger(__name__)


def verify(run: Path | None) -> None:
    """Check every file of a run against its manifest."""
    folder = load_run(run).folder
    folder.check()
    state = "finished" if folder.manifest.finished else "unfinished"
    print(f"All {len(folder.manifest.files)} files match the manifest. The run is {state}.")


def slim(run: Path, out: Path, study_weights: bool, results_only: bool) -> None:
    """Copy a run with all its results but few of its weights, for publishing."""
    if results_only:
        write_slim_copy(load_run(run), out, "none")
    else:
        write_slim_copy(load_run(run), out, "study" if study_weights else "debiased")
    logger.info("Wrote %s: %s.", out, size_of(out))


def clean(run: Path, out: Path, min_count: int | None) -> None:
    """Copy a run without the rare words and the file names of its corpus, which may be private."""
    count = write_clean_copy(load_run(run), out, min_count or MIN_COUNT)
    logger.info("Wrote %s, without %s rare words. %s is as it was.", out, f"{count:,}", run)


def cache(clear: bool) -> None:
    """Show what the cache holds, or clear it."""
    root = cache_root()
    held = [root / name for name in PARTS if any((root / name).glob("*"))]
    lines = [f"  {each.name}: {size_of(each)}, {PARTS[each.name]}" for each in held]
    if clear:
        for folder in held:
            shutil.rmtree(folder.resolve())
    state = "held this, and is now empty:" if clear else "holds:"
    print_text("\n".join([f"The cache in {root} {state if held else 'is empty.'}", *lines]))


def size_of(folder: Path) -> str:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return f"{size / 1e6:.1f} MB"
