"""From a corpus to a finished run."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.report.notes import sampling_notes
from birth_of_bias.backend.report.text_changes import quoted
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder, locked
from birth_of_bias.backend.store.manifest import Manifest, Reading, Settings
from birth_of_bias.backend.study.capitals import capitalisations, forms_to_count
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.backend.system.disk import check_space
from birth_of_bias.precompute import machine, run_setup
from birth_of_bias.precompute.corpus.cache import load_corpus
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.corpus.run_corpus import (
    check_same_corpus,
    reading_of,
)
from birth_of_bias.precompute.corpus.split import Text, reading_limit, split
from birth_of_bias.precompute.corpus.word_counts import choose_vocabulary
from birth_of_bias.precompute.measuring import alongside, plan
from birth_of_bias.precompute.measuring.processes import on_this_machine
from birth_of_bias.precompute.presets import PRESETS
from birth_of_bias.precompute.training.loop import train
from birth_of_bias.precompute.training.schedule import Schedule

MIN_CORPUS_TOKENS = 5_000

_CHOSEN_SETTINGS = (
    "preset",
    "seed",
    "epochs",
    "tokens",
    "softmax",
    "swap_fraction",
    "near",
    "drop",
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    out: Path
    settings: Settings
    study: Study
    dataset: Dataset
    earlier: Manifest | None  # of the run to resume
    warnings: list[str]
    bytes_needed: float


def precompute(
    paths: Sequence[Path],
    out: Path,
    settings: Settings,
    study: Study,
    device: torch.device,
    description: str = "",
    reading: Reading = Reading(),
    keep_tokens: bool = False,
) -> None:
    """Start a run in `out`, or resume the one there if it has the same corpus and settings."""
    prepared = prepare(paths, out, settings, study, reading, keep_tokens)
    for warning in prepared.warnings:
        logger.warning(warning)
    check_space(out, prepared.bytes_needed)
    with locked(out):
        folder, dataset = begin(prepared, device, description), prepared.dataset
        with _measuring_alongside(folder, dataset, device) as measure_saved:
            train(folder, prepared.settings, dataset, device, measure_saved)
        finish(folder, dataset, partial(on_this_machine, device))


def prepare(
    paths: Sequence[Path],
    out: Path,
    settings: Settings,
    study: Study,
    reading: Reading,
    keep_tokens: bool,
) -> Prepared:
    """Read the corpus and check the request, without writing to the run."""
    if settings.swap_fraction and not study.swap:
        raise UserError("--swap-gender needs a study with swap rules. Add a [swap] table to it.")
    if settings.near and not settings.swap_fraction:
        raise UserError("--near says where --swap-gender swaps. Add --swap-gender 1, or 0.5.")
    if folder := run_setup.earlier_run(out, study):  # before the slow tokenising
        settings = _settings_to_resume(folder, settings)
        with locked(out):  # fails at once if another process is writing there
            reading = reading_of(folder, reading)
    vocabulary = run_setup.stored_vocabulary(folder)
    original = _original_dataset(paths, settings, study, vocabulary, reading, keep_tokens)
    forms = forms_to_count(study)
    uncut = choose_vocabulary(original.training, 0, forms) if forms else None
    run_setup.check_targets(study, original.vocabulary, uncut)
    check_same_corpus(folder, original.training.corpus.sha256, " or choose another --out")
    dataset = _changed_dataset(original, settings, study)
    coverage = cover(study, dataset.vocabulary, settings.max_templates)
    words, earlier = len(dataset.vocabulary.words), folder.manifest if folder else None
    if not (steps := dataset.batches_per_epoch(settings.batch_size, settings.sequence_length)):
        raise UserError("The corpus is shorter than one batch. Give more text, or a smaller batch.")
    count, width = len(Schedule(settings, steps).checkpoint_steps()), settings.width
    weights = 2 * (words * (width + 1) + settings.layers * 4 * width * (2 * width + 1))  # in fp16
    needed = machine.bytes_needed(out, coverage, words, weights, count, settings)
    if earlier and earlier.finished:
        needed = 0
    notes = coverage.notes() + sampling_notes(dataset.record(), settings)
    return Prepared(out, settings, study, dataset, earlier, notes, needed)


def begin(prepared: Prepared, device: torch.device, description: str) -> RunFolder:
    """Create the run if it is new. The caller holds the folder's lock."""
    settings, study, dataset = prepared.settings, prepared.study, prepared.dataset
    new = run_setup.new_manifest(settings, study, device, trained_on=dataset)
    manifest = prepared.earlier or new
    description = description or manifest.description
    folder = run_setup.begin(prepared.out, manifest, dataset.vocabulary, description=description)
    run_setup.add_study(folder, study)
    keep_freed_memory()
    return folder


def finish(folder: RunFolder, dataset: Dataset, runner: plan.JobRunner) -> None:
    for study in folder.manifest.studies.values():  # `measure` may have added some meanwhile
        plan.measure_missing(Run(folder, study), dataset, runner, dataset.heldout_passages)
    folder.commit({}, finished=True)


def prepare_dataset(paths: Sequence[Path], settings: Settings, study: Study) -> Dataset:
    """The text that a new run would be trained on."""
    original = _original_dataset(paths, settings, study, None, Reading(), keep_tokens=False)
    return _changed_dataset(original, settings, study)


def _original_dataset(
    paths: Sequence[Path],
    settings: Settings,
    study: Study,
    vocabulary: Vocabulary | None,
    reading: Reading,
    keep_tokens: bool,
) -> Dataset:
    if settings.tokens is not None and settings.tokens < MIN_CORPUS_TOKENS:
        raise UserError(f"--tokens is too small: training needs {MIN_CORPUS_TOKENS:,} or more.")
    corpus = load_corpus(paths, reading_limit(settings, reading), reading, keep_tokens)
    if len(corpus.ids) < MIN_CORPUS_TOKENS:
        raise UserError(
            f"The corpus is too short: it has {len(corpus.ids):,} tokens, and training needs "
            f"{MIN_CORPUS_TOKENS:,} or more."
        )
    training, heldout = split(corpus, settings)
    if vocabulary is None:
        words = study.wanted_words()
        vocabulary = choose_vocabulary(training, settings.vocabulary_size, words)
    return Dataset(training, heldout, vocabulary)


def _changed_dataset(original: Dataset, settings: Settings, study: Study) -> Dataset:
    """Refuses a --near or --drop that would change nothing, or leave too little."""
    _check_occur("--near", settings.near, original.training)
    _check_occur("--drop", settings.drop, original.training)
    dataset = original.changed(study, settings)
    if settings.drop and len(dataset.training) < MIN_CORPUS_TOKENS:
        raise UserError(
            f"--drop leaves {len(dataset.training):,} tokens, and training needs "
            f"{MIN_CORPUS_TOKENS:,} or more. Name rarer words, or give more text."
        )
    if settings.near and not dataset.near_tokens:
        cure = "Leave out --drop" if settings.drop else "Raise --swap-gender"
        raise UserError(f"No swapped article of the training text holds a word of --near. {cure}.")
    return dataset


def _check_occur(option: str, words: Sequence[str], training: Text) -> None:
    if not words:
        return
    found = choose_vocabulary(training, 0, [form for w in words for form in capitalisations(w)])
    if missing := [word for word in words if word not in found]:
        others = [form for word in missing for form in capitalisations(word) if form in found]
        cure = "Check the spelling, or train on more of the corpus."
        if others:
            cure = f"Capitals make another word, and it does have {quoted(others)}."
        raise UserError(f"{option}: the training text lacks {quoted(missing)}. {cure}")


def _measuring_alongside(
    folder: RunFolder, dataset: Dataset, device: torch.device
) -> AbstractContextManager[Callable[[], None]]:
    """Debiasing is left for the end where it would stop training, or keep a GPU's run waiting."""
    is_alone = torch.get_num_threads() == 1
    backlog = alongside.Backlog(folder, dataset, device.type == "cpu" and not is_alone)
    if is_alone:
        return nullcontext(partial(alongside.between_steps, backlog))
    return alongside.in_background(backlog)


def _settings_to_resume(folder: RunFolder, asked: Settings) -> Settings:
    """The run's own settings, even if its preset has changed since it began."""
    if not (stored := folder.manifest.trained):
        raise UserError(f"{folder.path} holds an imported model. Choose another --out.")
    preset = PRESETS.get(asked.preset, stored)
    asks_no_length = (asked.epochs, asked.tokens) == (preset.epochs, preset.tokens)
    # A length in both units came from the preset, which may have another by now.
    if asks_no_length and stored.epochs and stored.tokens:
        asked = replace(asked, epochs=stored.epochs, tokens=stored.tokens)
    for name in _CHOSEN_SETTINGS:
        if (old := getattr(stored, name)) != (new := getattr(asked, name)):
            raise UserError(
                f"{folder.path} holds a different run: its {name} is {_shown(old)}, "
                f"not {_shown(new)}. Choose another --out."
            )
    return stored


def _shown(setting: object) -> str:
    if isinstance(setting, tuple):  # of words
        return ",".join(setting) or "empty"
    return str(setting)
