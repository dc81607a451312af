"""From somebody else's checkpoints to a run."""

import logging
from collections.abc import Callable, Iterator, Sequence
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
from birth_of_bias.backend.store.folder import (
    VOCABULARY,
    RunFolder,
    is_vacant,
    locked,
    weights_file,
)
from birth_of_bias.backend.store.manifest import (
    FORMAT,
    Checkpoint,
    Imported,
    Manifest,
    Reading,
    Settings,
)
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.precompute import disk, run_setup
from birth_of_bias.precompute.corpus.cache import Corpus, Ints, tokenised
from birth_of_bias.precompute.corpus.files import CorpusFiles, corpus_files
from birth_of_bias.precompute.corpus.formats import format_of, read_pieces
from birth_of_bias.precompute.corpus.split import Dataset, Text, choose_vocabulary
from birth_of_bias.precompute.importers.reader import Loaded, Reader
from birth_of_bias.precompute.importers.series import Source
from birth_of_bias.precompute.importers.vectors import VectorReader
from birth_of_bias.precompute.importers.word_lstm import LstmReader
from birth_of_bias.precompute.machine import placer
from birth_of_bias.precompute.measuring.plan import here, measure_missing
from birth_of_bias.precompute.presets import TRANSFORMER_TEMPLATES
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


def import_models(request: Request, out: Path, device: torch.device) -> None:
    """Start the run in `out`, or go on with it. The series may have grown since."""
    earlier = None if is_vacant(out) else _check_same_series(out, request)
    if earlier:
        request = replace(request, reading=run_setup.reading_of(earlier, request.reading))
    keep_freed_memory()
    reader = _reader(request, device)
    with corpus_files(request.corpus) as files:
        corpus = tokenised(files, None, request.reading) if request.corpus else None
        if earlier and VOCABULARY in earlier:
            vocabulary = Run(earlier).vocabulary
        else:
            vocabulary = _choose_vocabulary(reader, request, corpus)
        reads_sentences = request.series[0].kind != "vectors"
        coverage = cover(request.study, vocabulary, _templates(request), reads_sentences)
        run_setup.report(coverage)
        dataset = Dataset.of_whole(corpus, vocabulary) if corpus else None
        passages = _passages(reader, files, request, dataset)
    # The next is read before anything is written, so that a bad model changes nothing.
    done = len(earlier.manifest.checkpoints) if earlier else 0
    ahead = {done: reader.load(request.series[done], vocabulary)} if request.series[done:] else {}
    for loaded in ahead.values():
        size, count = sum(each.nbytes for each in loaded.tensors.values()), len(request.series)
        debiased = min(count, request.preset.debiased_checkpoints)
        disk.check_space(
            out, disk.bytes_needed(out, coverage, len(vocabulary.words), size, count, debiased)
        )

    with locked(out):
        if is_vacant(out):
            RunFolder.create(out, _new_manifest(request, ahead[0], device))
        folder = _check_same_series(out, request)
        for loaded in ahead.values():
            _check_same_model(folder, request.series[done].name, loaded)
        if dataset:
            run_setup.attach_corpus(folder, dataset)
        planned = _plan(request, folder.manifest.checkpoints)
        counts: dict[str, Any] = {
            "checkpoints": len(planned),
            "debiased_checkpoints": sum(e.debiased for e in planned),
        }
        folder.commit(
            {} if VOCABULARY in folder else {VOCABULARY: vocabulary.encode()},
            settings=replace(folder.manifest.settings, **counts),
            description=request.description or folder.manifest.description,
            finished=folder.manifest.finished and not ahead,
        )

        def load(number: int) -> Model:
            source = request.series[number]
            loaded = ahead.pop(number, None) or reader.load(source, vocabulary)
            if number == len(folder.manifest.checkpoints):
                _store(folder, replace(planned[number], sha256=source.sha256()), loaded)
            return loaded.model or Run(folder).model(number, placer(device))

        for study in folder.manifest.studies.values():  # `measure` may have added some
            measure_missing(Run(folder, study), dataset, partial(here, load), passages, planned)
        folder.commit({}, finished=True)


def _reader(request: Request, device: torch.device) -> Reader:
    kind = request.series[0].kind
    if request.tokenizer and kind != "transformer":
        raise UserError("--tokenizer goes with a Hugging Face model. An LSTM takes --vocabulary.")
    if request.vocabulary and kind != "lstm":
        raise UserError("--vocabulary goes with an LSTM. A Hugging Face model takes --tokenizer.")
    if kind == "vectors":
        return VectorReader(request.series)
    if kind == "lstm":
        return LstmReader(request.series, request.vocabulary)

    from birth_of_bias.precompute.importers.transformer import TransformerReader

    return TransformerReader(request.series, request.tokenizer, device)


def _choose_vocabulary(reader: Reader, request: Request, corpus: Corpus | None) -> Vocabulary:
    size, counts = request.preset.vocabulary_size, {}
    if corpus:
        commonest = choose_vocabulary(Text.whole(corpus), 10 * size, ())
        counts = {word: commonest.count(word) or 0 for word in commonest.real_words}
    return reader.vocabulary(request.study.all_words() + request.study.weat_words, size, counts)


def _templates(request: Request) -> int | None:
    if request.series[0].kind == "transformer":
        return TRANSFORMER_TEMPLATES[request.preset.preset]
    return request.preset.max_templates


def _passages(
    reader: Reader, files: CorpusFiles, request: Request, dataset: Dataset | None
) -> Callable[[int], Ints] | None:
    """A Transformer scores the text as it is written, and not in our tokens."""
    if not (dataset and hasattr(reader, "passages")):
        return dataset.heldout_passages if dataset else None

    def paragraphs() -> Iterator[str]:
        for file in files.files:
            form = format_of(file, request.reading)
            for text, ends_line in read_pieces(file, form, request.reading.text_field):
                yield text.rstrip("\n") + "\n" * ends_line

    rows = reader.passages(paragraphs(), request.preset.perplexity_tokens)
    return None if rows is None else lambda tokens: rows[: max(1, tokens // (rows.shape[1] - 1))]


def _plan(request: Request, done: Sequence[Checkpoint]) -> list[Checkpoint]:
    series = request.series
    times = [number if each.step is None else each.step for number, each in enumerate(series)]
    trained = times[series[0].step == 0 and len(times) > 1 :]
    debiased = spread_over(trained, request.preset.debiased_checkpoints)
    entries = [
        Checkpoint(n, each.step, each.tokens, each.epoch, None, None, time in debiased, each.name)
        for n, (each, time) in enumerate(zip(series, times, strict=True))
    ]
    return [*done, *entries[len(done) :]]


def _check_same_model(folder: RunFolder, name: str | None, loaded: Loaded) -> None:
    settings = folder.manifest.imported
    shape = loaded.architecture, loaded.tensors["embedding"].shape[1]
    if settings and shape != (settings.architecture, settings.width):
        raise UserError(
            f"{name} ({shape[0]}, {shape[1]} wide) is not a checkpoint of the same model "
            f"({settings.architecture}, {settings.width} wide). Import each into its own run."
        )


def _store(folder: RunFolder, entry: Checkpoint, loaded: Loaded) -> None:
    _check_same_model(folder, entry.source, loaded)
    known = identical_checkpoints(folder.manifest)
    files = {weights_file(entry.checkpoint): safetensors.numpy.save(loaded.tensors)}
    folder.commit(files, checkpoints=(*folder.manifest.checkpoints, entry))
    for warning in identical_checkpoints(folder.manifest):
        if warning not in known:
            logger.warning(warning)


def _check_same_series(out: Path, request: Request) -> RunFolder:
    folder = run_setup.open_own_run(out, request.study)
    settings, stored = folder.manifest.imported, folder.manifest.checkpoints
    problem = None
    if not settings or settings.kind != request.series[0].kind:
        problem = "it is of another kind of model"
    elif settings.preset != request.preset.preset:
        problem = f"its preset is {settings.preset}"
    elif len(stored) > len(request.series):
        problem = f"it has {len(stored)} checkpoints"
    elif folder.manifest.corpus and not request.corpus:
        raise UserError(f"{out} was measured with a text. Give the same --corpus again.")
    elif (
        request.corpus
        and stored
        and not (folder.manifest.corpus or folder.manifest.can_measure_again)
    ):
        problem = "it was made without a text, which would add to its vocabulary"
    for entry, source in zip(stored, request.series, strict=False):
        told = source.name, source.step, source.tokens, source.epoch
        if not problem and (
            told != (entry.source, entry.step, entry.tokens, entry.epoch)
            or (isinstance(source.place, Path) and source.sha256() != entry.sha256)
        ):
            problem = f"its checkpoint {entry.checkpoint} has other weights, steps or tokens"
    if problem:
        raise UserError(f"{out} holds a different run: {problem}. Choose another --out.")
    return folder


def _new_manifest(request: Request, first: Loaded, device: torch.device) -> Manifest:
    kind, preset = request.series[0].kind, request.preset
    settings = Imported(
        kind=kind,
        architecture=first.architecture,
        width=first.tensors["embedding"].shape[1],
        preset=preset.preset,
        checkpoints=len(request.series),
        debiased_checkpoints=0,
        perplexity_tokens=preset.perplexity_tokens,
        debias_perplexity_tokens=preset.debias_perplexity_tokens,
        max_templates=_templates(request),
    )
    environment = run_setup.environment(device, *["transformers"] * (kind == "transformer"))
    return run_setup.new_manifest(FORMAT, settings, None, request.study, environment)
