"""From a corpus to a finished run, and measuring a run again."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from birth_of_bias.backend.coverage import Coverage, cover
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.manifest import TRAINED_FORMAT, Manifest, Reading, Settings
from birth_of_bias.backend.run import Run
from birth_of_bias.backend.run_folder import VOCABULARY, RunFolder, is_vacant, locked
from birth_of_bias.backend.study import Study
from birth_of_bias.backend.study_file import read_study
from birth_of_bias.backend.vocabulary import Vocabulary
from birth_of_bias.precompute import disk, run_setup
from birth_of_bias.precompute.corpus import load_corpus
from birth_of_bias.precompute.hardware import has_fast_bf16, placer
from birth_of_bias.precompute.measuring import measure_missing
from birth_of_bias.precompute.schedule import Schedule
from birth_of_bias.precompute.split import Dataset, choose_vocabulary, reading_limit, split
from birth_of_bias.precompute.training import train

MIN_CORPUS_TOKENS = 5_000

_CHOSEN_SETTINGS = ("preset", "seed", "epochs", "tokens", "softmax", "swap_fraction")


def precompute(
    paths: Sequence[Path],
    out: Path,
    settings: Settings,
    study: Study,
    device: torch.device,
    description: str = "",
    reading: Reading = Reading(),
) -> None:
    """Start the run in `out`, or go on with it if it is this very run."""
    if settings.swap_fraction and not study.swap:
        raise UserError("--swap-gender needs a study with swap rules. Add a [swap] table to it.")
    vocabulary = None
    if not is_vacant(out):
        # Before the long work of tokenising. A preset may have changed since the run began.
        folder, settings = _check_same_recipe(out, settings, study)
        with locked(out):  # only to tell at once if another process has it
            reading = run_setup.reading_of(folder, reading)
        vocabulary = Run(folder).vocabulary if VOCABULARY in folder else None
    dataset = prepare_dataset(paths, settings, study, vocabulary, reading)
    run_setup.report(coverage := cover(study, dataset.vocabulary, settings.max_templates))
    if is_vacant(out) or not RunFolder(out).manifest.finished:
        _check_room(out, settings, dataset, coverage)
    with locked(out):
        if is_vacant(out):
            RunFolder.create(out, _new_manifest(dataset, settings, study, device))
        folder, settings = _check_same_recipe(out, settings, study)
        run_setup.check_same_corpus(
            folder, dataset.training.corpus.sha256, " or choose another --out"
        )
        files = {} if VOCABULARY in folder else {VOCABULARY: dataset.vocabulary.encode()}
        folder.commit(files, description=description or folder.manifest.description)
        run_setup.register(folder, study)
        train(folder, settings, dataset, device)
        for each in folder.manifest.studies.values():  # `measure` may have added some meanwhile
            _measure(Run(folder, each), dataset, device)
        folder.commit({}, finished=True)


def measure(
    path: Path,
    study: Study | None,
    paths: Sequence[Path],
    device: torch.device,
    reading: Reading = Reading(),
) -> None:
    """Add what is missing. A new study becomes the one shown, and the old one's results stay."""
    # Before the lock, so that none is made in a folder that is not a run.
    if not (run := Run(RunFolder(path))).checkpoints_with_weights:
        raise UserError(f"{path} holds no weights, so there is nothing to measure.")
    if not run.manifest.can_measure_again:
        raise UserError(
            f"{path} holds the model's word vectors, and not its layers. Run `import` "
            "on the model again, into a new folder."
        )
    with locked(path):
        folder = RunFolder(path)
        manifest, vocabulary = folder.manifest, Run(folder).vocabulary
        if not study:
            shown, default = manifest.studies[manifest.study], read_study()
            study = default if default.agrees_with(shown) else shown
        limit = manifest.settings.max_templates
        run_setup.report(cover(study, vocabulary, limit, manifest.reads_sentences))
        dataset, reading = None, run_setup.reading_of(folder, reading)
        if paths and (settings := manifest.trained):
            corpus = load_corpus(paths, reading_limit(settings), reading)
            run_setup.check_same_corpus(folder, corpus.sha256)
            dataset = Dataset(*split(corpus, settings), vocabulary)
            dataset = dataset.swapped(manifest.training_study, settings.swap_fraction)
        elif paths:
            dataset = Dataset.of_whole(load_corpus(paths, None, reading), vocabulary)
            run_setup.attach_corpus(folder, dataset)
        run_setup.register(folder, study)
        run = Run(folder, study)
        _measure(run, dataset, device)
        is_whole = not folder.resume_files
        if manifest.imported:
            is_whole = len(manifest.checkpoints) == manifest.imported.checkpoints
        folder.commit({}, study=run.study_key, finished=is_whole)


def prepare_dataset(
    paths: Sequence[Path],
    settings: Settings,
    study: Study,
    vocabulary: Vocabulary | None = None,
    reading: Reading = Reading(),
) -> Dataset:
    if settings.tokens is not None and settings.tokens < MIN_CORPUS_TOKENS:
        raise UserError(f"--tokens is too small: training needs {MIN_CORPUS_TOKENS:,} or more.")
    corpus = load_corpus(paths, reading_limit(settings), reading)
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


def _check_room(out: Path, settings: Settings, dataset: Dataset, coverage: Coverage) -> None:
    words = len(dataset.vocabulary.words)
    steps = dataset.batches_per_epoch(settings.batch_size, settings.sequence_length)
    count = len(Schedule(settings, steps).checkpoint_steps())
    weights = disk.lstm_bytes(words, settings.width, settings.layers)
    disk.check_room(out, coverage, words, weights, count, settings.debiased_checkpoints)


def _measure(run: Run, dataset: Dataset | None, device: torch.device) -> None:
    load = partial(run.model, place=placer(device))
    measure_missing(run, dataset, load, dataset.heldout_passages if dataset else None)


def _check_same_recipe(out: Path, settings: Settings, study: Study) -> tuple[RunFolder, Settings]:
    folder = run_setup.open_own_run(out, study)
    if not (stored := folder.manifest.trained):
        raise UserError(f"{out} holds an imported model. Choose another --out.")
    for name in _CHOSEN_SETTINGS:
        if (old := getattr(stored, name)) != (new := getattr(settings, name)):
            raise UserError(
                f"{out} holds a different run: its {name} is {old}, not {new}. "
                "Choose another --out."
            )
    return folder, stored


def _new_manifest(
    dataset: Dataset, settings: Settings, study: Study, device: torch.device
) -> Manifest:
    environment = run_setup.environment(device)
    environment["number_format"] = "bf16" if has_fast_bf16(device) else "fp32"
    corpus = run_setup.corpus_record(dataset)
    return run_setup.new_manifest(TRAINED_FORMAT, settings, corpus, study, environment)
