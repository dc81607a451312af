"""From a corpus to a finished run, and measuring a run again."""

import logging
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import torch

from birth_of_bias.backend.coverage import Coverage, cover
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.manifest import FORMAT, CorpusRecord, Manifest, Settings
from birth_of_bias.backend.run import Run
from birth_of_bias.backend.run_folder import MANIFEST, VOCABULARY, RunFolder, is_vacant, locked
from birth_of_bias.backend.study import Study
from birth_of_bias.backend.study_file import read_study
from birth_of_bias.backend.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus import load_corpus
from birth_of_bias.precompute.hardware import has_fast_bf16, placer
from birth_of_bias.precompute.measuring import measure_missing
from birth_of_bias.precompute.split import Dataset, choose_vocabulary, reading_limit, split
from birth_of_bias.precompute.training import train

MIN_CORPUS_TOKENS = 5_000

_CHOSEN_SETTINGS = ("preset", "seed", "epochs", "tokens", "softmax", "swap_fraction")
_LIBRARIES = ("birth-of-bias", "numpy", "pandas", "regex", "safetensors", "scikit-learn", "torch")

logger = logging.getLogger(__name__)


def precompute(
    paths: Sequence[Path],
    out: Path,
    settings: Settings,
    study: Study,
    device: torch.device,
    description: str = "",
) -> None:
    """Start the run in `out`, or go on with it if it is this very run."""
    if settings.swap_fraction and not study.swap:
        raise UserError("--swap-gender needs a study with swap rules. Add a [swap] table to it.")
    vocabulary = None
    if not is_vacant(out):
        folder = _check_same_recipe(out, settings, study)  # before the long work of tokenising
        settings = folder.manifest.settings  # a preset may have changed since the run began
        vocabulary = Run(folder).vocabulary if VOCABULARY in folder else None
    dataset = prepare_dataset(paths, settings, study, vocabulary)
    _report(cover(study, dataset.vocabulary, settings.max_templates))
    with locked(out):
        if is_vacant(out):
            RunFolder.create(out, _new_manifest(dataset, settings, study, device))
        folder = _check_same_recipe(out, settings, study)
        _check_same_corpus(folder, dataset.training.corpus.sha256, " or choose another --out")
        files = {} if VOCABULARY in folder else {VOCABULARY: dataset.vocabulary.encode()}
        folder.commit(files, description=description or folder.manifest.description)
        _register(folder, study)
        train(folder, dataset, device)
        for each in folder.manifest.studies.values():  # `measure` may have added some meanwhile
            measure_missing(Run(folder, each), dataset, placer(device))
        folder.commit({}, finished=True)


def measure(path: Path, study: Study | None, paths: Sequence[Path], device: torch.device) -> None:
    """Add what is missing. A new study becomes the one shown, and the old one's results stay."""
    # Before the lock, so that none is made in a folder that is not a run.
    if not Run(RunFolder(path)).checkpoints_with_weights:
        raise UserError(f"{path} holds no weights, so there is nothing to measure.")
    with locked(path):
        folder = RunFolder(path)
        manifest, vocabulary = folder.manifest, Run(folder).vocabulary
        if not study:
            shown, default = manifest.studies[manifest.study], read_study()
            study = default if default.agrees_with(shown) else shown
        _report(cover(study, vocabulary, manifest.settings.max_templates))
        dataset = None
        if paths:
            corpus = load_corpus(paths, reading_limit(manifest.settings))
            _check_same_corpus(folder, corpus.sha256)
            dataset = Dataset(*split(corpus, manifest.settings), vocabulary)
            dataset = dataset.swapped(manifest.training_study, manifest.settings.swap_fraction)
        _register(folder, study)
        run = Run(folder, study)
        measure_missing(run, dataset, placer(device))
        is_trained = bool(manifest.checkpoints) and not folder.resume_files
        folder.commit({}, study=run.study_key, finished=is_trained)


def prepare_dataset(
    paths: Sequence[Path], settings: Settings, study: Study, vocabulary: Vocabulary | None = None
) -> Dataset:
    if settings.tokens is not None and settings.tokens < MIN_CORPUS_TOKENS:
        raise UserError(f"--tokens is too small: training needs {MIN_CORPUS_TOKENS:,} or more.")
    corpus = load_corpus(paths, reading_limit(settings))
    if len(corpus.ids) < MIN_CORPUS_TOKENS:
        raise UserError(
            f"The corpus is too short: it has {len(corpus.ids):,} tokens, and training needs "
            f"{MIN_CORPUS_TOKENS:,} or more."
        )
    training, heldout = split(corpus, settings)
    if vocabulary is None:
        words = study.all_words() + study.weat_words
        vocabulary = choose_vocabulary(training, settings.vocabulary_size, words)
    return Dataset(training, heldout, vocabulary).swapped(study, settings.swap_fraction)


def _register(folder: RunFolder, study: Study) -> None:
    """A study that only adds optional parts to a stored one completes it, and has its results."""
    key = folder.manifest.key_of(study) or study.key
    studies = folder.manifest.studies
    folder.commit({}, studies=studies | {key: studies.get(key, study).completed_by(study)})


def _report(coverage: Coverage) -> None:
    if not coverage.targets:
        words = ", ".join(coverage.study.target_words[:3])
        raise UserError(
            f"The model's text has none of the study's words to measure ({words}, …). "
            "Give more text, or a --study with words that it has."
        )
    for note in coverage.notes():
        logger.warning(note)


def _check_same_recipe(out: Path, settings: Settings, study: Study) -> RunFolder:
    if not (out / MANIFEST).is_file():
        raise UserError(f"{out} is neither an empty folder nor a run. Choose another --out.")
    folder = RunFolder(out)
    for name in _CHOSEN_SETTINGS:
        if (old := getattr(folder.manifest.settings, name)) != (new := getattr(settings, name)):
            raise UserError(
                f"{out} holds a different run: its {name} is {old}, not {new}. "
                "Choose another --out."
            )
    if not study.agrees_with(folder.manifest.training_study):
        raise UserError(
            f"{out} holds a run of a different study. Choose another --out, or add this study "
            "with `birth-of-bias measure RUN --study FILE`."
        )
    return folder


def _check_same_corpus(folder: RunFolder, sha256: str, other_cure: str = "") -> None:
    record = folder.manifest.corpus
    if sha256 != record.sha256:
        names = ", ".join(file.name for file in record.files)
        raise UserError(
            f"{folder.path} was trained on a different corpus. "
            f"Give the text that was in {names}{other_cure}."
        )


def _new_manifest(
    dataset: Dataset, settings: Settings, study: Study, device: torch.device
) -> Manifest:
    corpus = dataset.training.corpus
    environment = {
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
        "device": device.type,
        "number_format": "bf16" if has_fast_bf16(device) else "fp32",
        "threads": str(torch.get_num_threads()),
    }
    return Manifest(
        format=FORMAT,
        finished=False,
        description="",
        settings=settings,
        corpus=CorpusRecord(
            files=corpus.files,
            sha256=corpus.sha256,
            articles=len(corpus.article_starts),
            training_tokens=len(dataset.training),
            heldout_tokens=len(dataset.heldout),
        ),
        studies={study.key: study},
        study=study.key,
        environment=environment,
        checkpoints=(),
        files={},
    )
