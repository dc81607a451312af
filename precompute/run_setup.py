"""What training, importing and measuring again have in common as they open a run."""

import logging
import platform
from importlib.metadata import version
from pathlib import Path

import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import MANIFEST, RunFolder
from birth_of_bias.backend.store.manifest import CorpusRecord, Imported, Manifest, Reading, Settings
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.precompute.corpus.split import Dataset

_LIBRARIES = ("birth-of-bias", "numpy", "pandas", "regex", "safetensors", "scikit-learn", "torch")

logger = logging.getLogger(__name__)


def require_targets(coverage: Coverage) -> Coverage:
    if not coverage.targets:
        words = ", ".join(coverage.study.target_words[:3])
        raise UserError(
            f"The vocabulary has none of the study's words to measure ({words}, …). "
            "It is fixed when a run is made: make one with this study, or with more text."
        )
    return coverage


def warn_of_gaps(coverage: Coverage) -> None:
    for note in require_targets(coverage).notes():
        logger.warning(note)


def open_run_of(out: Path, study: Study) -> RunFolder:
    if not (out / MANIFEST).is_file():
        raise UserError(f"{out} is neither an empty folder nor a run. Choose another --out.")
    folder = RunFolder(out)
    if not study.agrees_with(folder.manifest.training_study):
        cure = "Choose another --out"
        if folder.manifest.can_measure_again:
            cure += ", or add this study with `birth-of-bias measure RUN --study FILE`"
        raise UserError(f"{out} holds a run of a different study. {cure}.")
    return folder


def add_study(folder: RunFolder, study: Study) -> None:
    """A study that only adds optional parts to a stored one is merged into it, results and all."""
    key = folder.manifest.key_of(study) or study.key
    studies = folder.manifest.studies
    folder.commit({}, studies=studies | {key: studies.get(key, study).completed_by(study)})


def reading_of(folder: RunFolder, asked: Reading) -> Reading:
    """Unless told otherwise, a run's corpus is read as it was the first time."""
    record = folder.manifest.corpus
    return record.reading if record and asked == Reading() else asked


def attach_corpus(folder: RunFolder, dataset: Dataset) -> None:
    """An imported run takes the first text that it is given."""
    if not folder.manifest.corpus:
        folder.commit({}, corpus=corpus_record(dataset))
    check_same_corpus(folder, dataset.training.corpus.sha256)


def check_same_corpus(folder: RunFolder, sha256: str, other_cure: str = "") -> None:
    if (record := folder.manifest.corpus) and sha256 != record.sha256:
        names = ", ".join(file.name for file in record.files)
        verb = "measured" if folder.manifest.imported else "trained"
        raise UserError(
            f"{folder.path} was {verb} on a different corpus. "
            f"Give the text that was in {names}{other_cure}."
        )


def corpus_record(dataset: Dataset) -> CorpusRecord:
    corpus = dataset.training.corpus
    return CorpusRecord(
        files=corpus.files,
        sha256=corpus.sha256,
        articles=len(corpus.article_starts),
        training_tokens=len(dataset.training),
        heldout_tokens=0 if dataset.heldout is dataset.training else len(dataset.heldout),
        reading=corpus.reading,
    )


def environment(device: torch.device, *libraries: str) -> dict[str, str]:
    return {
        "python": platform.python_version(),
        **{library: version(library) for library in (*_LIBRARIES, *libraries)},
        "device": device.type,
        "threads": str(torch.get_num_threads()),
    }


def new_manifest(
    run_format: int,
    settings: Settings | Imported,
    corpus: CorpusRecord | None,
    study: Study,
    versions: dict[str, str],
) -> Manifest:
    return Manifest(
        format=run_format,
        finished=False,
        description="",
        settings=settings,
        corpus=corpus,
        studies={study.key: study},
        study=study.key,
        environment=versions,
        checkpoints=(),
        files={},
    )
