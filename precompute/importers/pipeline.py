"""From somebody else's checkpoints to a run."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.numpy
import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.report.notes import identical_checkpoints
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder, locked, weights_file
from birth_of_bias.backend.store.manifest import Checkpoint, Imported, Manifest, Reading, Settings
from birth_of_bias.backend.study.capitals import check_capitals, forms_to_count
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.backend.system.disk import check_space
from birth_of_bias.precompute import machine, run_setup
from birth_of_bias.precompute.corpus.cache import Corpus, tokenised
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.corpus.files import corpus_files
from birth_of_bias.precompute.corpus.run_corpus import check_same_corpus, reading_of
from birth_of_bias.precompute.corpus.split import Text
from birth_of_bias.precompute.corpus.stream import raw_text
from birth_of_bias.precompute.corpus.word_counts import choose_vocabulary
from birth_of_bias.precompute.importers.at_hand import pinned, store_added
from birth_of_bias.precompute.importers.kinds import reader_of
from birth_of_bias.precompute.importers.reader import Loaded, Reader
from birth_of_bias.precompute.importers.series import Source
from birth_of_bias.precompute.measuring.plan import here, measure_missing
from birth_of_bias.precompute.training.schedule import spread_over

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    series: Sequence[Source]
    study: Study
    preset: Settings  # for how much to measure
    corpus: Sequence[Path] = ()
    reading: Reading = Reading()
    tokenizer: str | None = None
    vocabulary: Path | None = None
    description: str = ""
    every_step: bool = False


def import_models(request: Request, out: Path, device: torch.device) -> None:
    """Start a run in `out`, or resume the one there. The series may have grown since."""
    series, preset = request.series, request.preset
    if earlier := run_setup.earlier_run(out, request.study):
        _check_same_series(earlier, request)
        stored = earlier.manifest.checkpoints
        series = [*map(pinned, series, stored, strict=False), *series[len(stored) :]]
    reading = reading_of(earlier, request.reading)
    keep_freed_memory()
    reader = reader_of(series, request.tokenizer, request.vocabulary, device)
    ignores_case = (earlier.manifest.settings if earlier else reader).ignores_case
    if ignores_case:
        request = replace(request, study=request.study.in_lower_case())
    dataset, passages = None, None
    with corpus_files(request.corpus, reading) as files:
        corpus = tokenised(files, None, reading) if request.corpus else None
        vocabulary = run_setup.stored_vocabulary(earlier) or _vocabulary(reader, request, corpus)
        if earlier:  # Optional parts of the study may be new.
            vocabulary = reader.extended(vocabulary, request.study.wanted_words())
        uncut = _uncut_vocabulary(reader, request.study, corpus)
        run_setup.check_targets(request.study, vocabulary, uncut)
        if corpus:
            check_same_corpus(earlier, corpus.sha256)
            dataset = Dataset.of_whole(corpus, vocabulary, ignores_case)
            passages = reader.passages(dataset, raw_text(files, reading), preset.perplexity_tokens)

    # Read the first new checkpoint before writing anything, so that a bad model changes nothing.
    done = len(earlier.manifest.checkpoints) if earlier else 0
    first_new = None
    if done < len(series):
        first_new = reader.load(
            series[done], vocabulary, _scale(earlier, done) if earlier else None
        )
    manifest = earlier.manifest if earlier else _new_manifest(request, reader, first_new, device)
    coverage = run_setup.report_coverage(manifest, request.study, vocabulary)
    if first_new:
        _check_same_model(manifest, series[done].name, first_new)
        size, words = sum(t.nbytes for t in first_new.tensors.values()), len(vocabulary.words)
        needed = machine.bytes_needed(out, coverage, words, size, len(series), preset)
        check_space(out, needed)

    planned = _plan(request, manifest.checkpoints)
    counts: dict[str, Any] = {"checkpoints": len(planned)}
    counts["debiased_checkpoints"] = sum(entry.debiased for entry in planned)
    with locked(out):
        folder = run_setup.begin(
            out,
            manifest,
            vocabulary,
            settings=replace(manifest.settings, **counts),
            corpus=manifest.corpus or (dataset and dataset.record()),
            description=request.description or manifest.description,
            finished=manifest.finished and not first_new,
        )
        run_setup.add_study(folder, request.study)

        def load(number: int) -> Model:
            nonlocal first_new
            if first_new and number == done:
                loaded, first_new = first_new, None  # a model may be large, so keep none
            else:
                loaded = reader.load(series[number], vocabulary, _scale(folder, number))
            if number == len(folder.manifest.checkpoints):
                _store(folder, planned[number], series[number], loaded)
            store_added(folder, number, loaded)
            return loaded.model or Run(folder).model(number, machine.placer(device))

        for study in folder.manifest.studies.values():  # `measure` may have added some
            measure_missing(Run(folder, study), dataset, partial(here, load), passages, planned)
        folder.commit({}, finished=True)


def _vocabulary(reader: Reader, request: Request, corpus: Corpus | None) -> Vocabulary:
    size, counts = request.preset.vocabulary_size, Counter[str]()
    if corpus:
        commonest = choose_vocabulary(Text.whole(corpus), 10 * size, ())
        for word in commonest.real_words:
            counts[word.lower() if reader.ignores_case else word] += commonest.count(word) or 0
    return reader.vocabulary(request.study.wanted_words(), size, counts)


def _uncut_vocabulary(reader: Reader, study: Study, corpus: Corpus | None) -> Vocabulary | None:
    forms = forms_to_count(study)
    if corpus and forms:  # its counts are better evidence than ranks, but it may lack the words
        check_capitals(study, choose_vocabulary(Text.whole(corpus), 0, forms))
    return reader.ranked(forms)


def _plan(request: Request, done: Sequence[Checkpoint]) -> list[Checkpoint]:
    series = request.series
    times = [number if each.step is None else each.step for number, each in enumerate(series)]
    trained = times[1:] if series[0].step == 0 and len(times) > 1 else times
    debiased = spread_over(trained, request.preset.debiased_checkpoints)
    entries = [
        Checkpoint(n, each.step, each.tokens, each.epoch, None, None, time in debiased, each.name)
        for n, (each, time) in enumerate(zip(series, times, strict=True))
    ]
    return [*done, *entries[len(done) :]]


def _check_same_model(manifest: Manifest, name: str | None, loaded: Loaded) -> None:
    settings = manifest.imported
    shape = loaded.architecture, loaded.tensors["embedding"].shape[1]
    if settings and shape != (settings.architecture, settings.width):
        raise UserError(
            f"{name} ({shape[0]}, {shape[1]} wide) is not a checkpoint of the same model "
            f"({settings.architecture}, {settings.width} wide). Import each into its own run."
        )


def _scale(folder: RunFolder, number: int) -> float | None:
    """None lets the reader choose it. All checkpoints of a run are scaled, or none."""
    if number < len(folder.manifest.checkpoints):
        return folder.manifest.checkpoints[number].scale
    return None if folder.manifest.imported and folder.manifest.imported.is_scaled else 1.0


def _store(folder: RunFolder, entry: Checkpoint, source: Source, loaded: Loaded) -> None:
    entry = replace(entry, sha256=source.sha256(), commit=source.commit(), scale=loaded.scale)
    _check_same_model(folder.manifest, entry.source, loaded)
    known = identical_checkpoints(folder.manifest)
    files = {weights_file(entry.checkpoint): safetensors.numpy.save(loaded.tensors)}
    folder.commit(files, checkpoints=(*folder.manifest.checkpoints, entry))
    for warning in identical_checkpoints(folder.manifest):
        if warning not in known:
            logger.warning(warning)


def _check_same_series(folder: RunFolder, request: Request) -> None:
    """The run's checkpoints must be the first ones of the series."""
    manifest, problem = folder.manifest, None
    settings, stored = manifest.imported, manifest.checkpoints
    if not settings or settings.kind != request.series[0].kind:
        problem = "it is of another kind of model"
    elif settings.preset != request.preset.preset:
        problem = f"its preset is {settings.preset}"
    elif request.every_step and settings.read_steps:
        problem = "it was made without --every-step"
    elif len(stored) > len(request.series):
        problem = f"it has {len(stored)} checkpoints"
    elif manifest.corpus and not request.corpus:
        raise UserError(f"{folder.path} was measured with a text. Give the same --corpus again.")
    elif request.corpus and stored and not (manifest.corpus or manifest.can_measure_again):
        problem = "it was made without a text, which would add to its vocabulary"
    for entry, source in zip(stored, request.series, strict=False):
        told = source.name, source.step, source.tokens, source.epoch
        if not problem and (
            told != (entry.source, entry.step, entry.tokens, entry.epoch)
            or (isinstance(source.place, Path) and source.sha256() != entry.sha256)
        ):
            problem = f"its checkpoint {entry.checkpoint} has other weights, steps or tokens"
    if problem:
        raise UserError(f"{folder.path} holds a different run: {problem}. Choose another --out.")


def _new_manifest(
    request: Request, reader: Reader, first: Loaded | None, device: torch.device
) -> Manifest:
    assert first  # a new run's series is not empty
    preset = request.preset
    settings = Imported(
        kind=request.series[0].kind,
        architecture=first.architecture,
        width=first.tensors["embedding"].shape[1],
        preset=preset.preset,
        checkpoints=len(request.series),
        debiased_checkpoints=0,
        perplexity_tokens=preset.perplexity_tokens,
        debias_perplexity_tokens=preset.debias_perplexity_tokens,
        max_templates=reader.max_templates(preset),
        max_sets=reader.max_sets(preset),
        read_steps=None if request.every_step else reader.read_steps(preset),
        is_masked=reader.is_masked,
        ignores_case=reader.ignores_case,
        is_scaled=True,
    )
    return run_setup.new_manifest(settings, request.study, device, *reader.libraries)
