"""What training, importing and measuring again have in common as they open a run."""

import logging
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from birth_of_bias.backend.errors import Locked, UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import MANIFEST, VOCABULARY, RunFolder, is_vacant
from birth_of_bias.backend.store.manifest import (
    FORMAT,
    Imported,
    Manifest,
    Settings,
)
from birth_of_bias.backend.study.capitals import check_capitals
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.machine import has_fast_bf16

_LIBRARIES = ("birth-of-bias", "numpy", "pandas", "regex", "safetensors", "scikit-learn", "torch")

logger = logging.getLogger(__name__)


def earlier_run(out: Path, study: Study) -> RunFolder | None:
    """The run of this study in `out`, or None if a new one can go there."""
    if is_vacant(out):
        return None
    if not (out / MANIFEST).is_file():
        raise UserError(f"{out} is neither an empty folder nor a run. Choose another --out.")
    folder = RunFolder(out)
    if not folder.manifest.as_read(study).agrees_with(folder.manifest.training_study):
        raise UserError(
            f"{out} holds a run of a different study. Choose another --out, or add this study "
            "with `birth-of-bias measure RUN --study FILE`."
        )
    return folder


def stored_vocabulary(folder: RunFolder | None) -> Vocabulary | None:
    return Run(folder).vocabulary if folder and VOCABULARY in folder else None


def check_targets(study: Study, vocabulary: Vocabulary, uncut: Vocabulary | None = None) -> None:
    """A run's vocabulary is cut to size, and may hold "Nurse" only because the study asks for it.

    `uncut` also holds the study's `forms_to_count`, with their true counts or ranks.
    """
    check_capitals(study, uncut or vocabulary)
    if not any(word in vocabulary for word in study.target_words):
        words = ", ".join(study.target_words[:3])
        raise UserError(
            f"The vocabulary has none of the study's words to measure ({words}, …). "
            "It is fixed when a run is trained: make one with this study, or with more text. An "
            "imported run takes new words from its model, which `measure --model` names."
        )


def report_coverage(manifest: Manifest, study: Study, vocabulary: Vocabulary) -> Coverage:
    """Warn of each part of the study that this run cannot measure."""
    coverage = manifest.coverage(study, vocabulary)
    for note in coverage.notes():
        logger.warning(note)
    return coverage


def new_manifest(
    settings: Settings | Imported,
    study: Study,
    device: torch.device,
    *libraries: str,
    trained_on: Dataset | None = None,
) -> Manifest:
    environment = {
        "python": platform.python_version(),
        **{library: version(library) for library in (*_LIBRARIES, *libraries)},
        "device": device.type,
        "threads": str(torch.get_num_threads()),
    }
    if trained_on:
        environment["number_format"] = "bf16" if has_fast_bf16(device) else "fp32"
    return Manifest(
        format=FORMAT,
        finished=False,
        description="",
        settings=settings,
        corpus=trained_on.record() if trained_on else None,
        studies={study.key: study},
        study=study.key,
        environment=environment,
        checkpoints=(),
        files={},
    )


def begin(out: Path, manifest: Manifest, vocabulary: Vocabulary, **changes: Any) -> RunFolder:
    """Create the run, or reopen it. The caller holds its lock, and has checked `manifest`."""
    folder = RunFolder.create(out, manifest) if is_vacant(out) else RunFolder(out)
    if folder.manifest != manifest:
        raise Locked(f"Another process has just written to {out}. Run this command again.")
    is_stored = (stored := stored_vocabulary(folder)) and stored.added == vocabulary.added
    folder.commit({} if is_stored else {VOCABULARY: vocabulary.encode()}, **changes)
    return folder


def add_study(folder: RunFolder, study: Study) -> None:
    """A study that only adds optional parts to a stored one is merged into it, results and all."""
    key, studies = folder.manifest.key_of(study) or study.key, folder.manifest.studies
    folder.commit({}, studies=studies | {key: studies.get(key, study).completed_by(study)})
