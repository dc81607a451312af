"""Measuring a run again: what it lacks, a further study, or a text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import VOCABULARY, RunFolder, locked
from birth_of_bias.backend.store.manifest import Manifest, Reading
from birth_of_bias.backend.study.capitals import forms_to_count
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.precompute import run_setup
from birth_of_bias.precompute.corpus.cache import Ints, tokenised
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.corpus.files import corpus_files
from birth_of_bias.precompute.corpus.run_corpus import corpus_of, dataset_of, reading_of
from birth_of_bias.precompute.corpus.stream import raw_text
from birth_of_bias.precompute.importers.at_hand import RunAtHand, store_added
from birth_of_bias.precompute.measuring import plan
from birth_of_bias.precompute.measuring.processes import on_this_machine


def measure(
    path: Path,
    study: Study | None,
    paths: Sequence[Path],
    device: torch.device,
    reading: Reading = Reading(),
    models: Sequence[str] = (),
    tokenizer: str | None = None,
) -> None:
    """Add what is missing. A new study becomes the one shown, and the old one's results stay."""
    # Check before locking, which would leave a lock file in a folder that is not a run.
    if not Run(RunFolder(path)).checkpoints_with_weights:
        raise UserError(f"{path} holds no weights, so there is nothing to measure.")
    with locked(path):
        run = Run(folder := RunFolder(path))
        manifest, at_hand = folder.manifest, None
        if models or tokenizer or _needs_the_model(run, is_update=not (study or paths)):
            run = at_hand = RunAtHand(run, models, tokenizer, device)
        study = manifest.as_read(study) if study else _shown_study(manifest)
        uncut = None
        if at_hand:
            uncut = at_hand.reader.ranked(forms_to_count(study))
            at_hand.learn(study.wanted_words())
        run_setup.check_targets(_sure_of_dropped_words(study, manifest), run.vocabulary, uncut)
        run_setup.report_coverage(manifest, study, run.vocabulary)
        dataset, passages = _text(run, paths, reading) if paths else (None, None)
        runner: plan.JobRunner = partial(on_this_machine, device)
        if at_hand:
            keep_freed_memory()
            # The model is checked before anything is written.
            at_hand.load(run.checkpoints_with_weights[0])
            folder.commit({VOCABULARY: at_hand.vocabulary.encode()})
            runner = partial(plan.here, partial(_load, at_hand))
        if dataset and not manifest.corpus:  # an imported run keeps the first text that it is given
            folder.commit({}, corpus=dataset.record())
        run_setup.add_study(folder, study)
        run = Run(folder, study)
        plan.measure_missing(run, dataset, runner, passages)
        is_whole = not folder.resume_files
        if manifest.imported:
            is_whole = len(manifest.checkpoints) == manifest.imported.checkpoints
        folder.commit({}, study=run.study_key, finished=is_whole)


def _needs_the_model(run: Run, is_update: bool) -> bool:
    """Without it, word vectors are still enough for a new eraser, or a new measure of them."""
    manifest = run.manifest
    if manifest.can_measure_again:
        return False
    return manifest.is_on_the_hub or not (is_update and manifest.finished and run.stored.outdated())


def _shown_study(manifest: Manifest) -> Study:
    shown, default = manifest.studies[manifest.study], manifest.as_read(read_study())
    return default if default.agrees_with(shown) else shown


def _text(
    run: Run, paths: Sequence[Path], asked: Reading
) -> tuple[Dataset, Callable[[int], Ints] | None]:
    """The text to count, and its passages for perplexity."""
    if not isinstance(run, RunAtHand):
        dataset = dataset_of(run.folder, corpus_of(run.folder, paths, asked), run.vocabulary)
        return dataset, dataset.heldout_passages
    reading, tokens = reading_of(run.folder, asked), run.manifest.settings.perplexity_tokens
    with corpus_files(paths, reading) as files:
        dataset = dataset_of(run.folder, tokenised(files, None, reading), run.vocabulary)
        return dataset, run.reader.passages(dataset, raw_text(files, reading), tokens)


def _load(run: RunAtHand, checkpoint: int) -> Model:
    loaded, model = run.load(checkpoint)
    store_added(run.folder, checkpoint, loaded)
    return model


def _sure_of_dropped_words(study: Study, manifest: Manifest) -> Study:
    """A dropped word's count is 0, which is no sign that its capitals are wrong."""
    if not manifest.trained or study.as_written is True:
        return study
    return replace(study, as_written=(*(study.as_written or ()), *manifest.trained.drop))
