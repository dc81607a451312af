"""Finding the results that a run lacks or has in an older version, and storing new ones."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from uuid import uuid4

from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.manifest import Checkpoint
from birth_of_bias.backend.store.results import Result
from birth_of_bias.backend.store.schema import File, Place
from birth_of_bias.backend.system.workers import Workers, each
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.measuring.cooccurrence import count_cooccurrences
from birth_of_bias.precompute.measuring.jobs import (
    CheckpointWork,
    Job,
    Outcome,
    do_in_worker,
    weats_of,
)
from birth_of_bias.precompute.progress import progress_bar
from birth_of_bias.precompute.training.schedule import Schedule

# Does the jobs, and gives each with its outcome.
JobRunner = Callable[[Run, Sequence[Job]], Iterator[tuple[Job, Outcome]]]

# How far through the debiased checkpoints every method is precomputed.
_COMPARED_AT = (1 / 4, 1 / 2, 1)

logger = logging.getLogger(__name__)


def here(
    load: Callable[[int], Model], run: Run, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    """Does the jobs in this process."""
    for checkpoint, alike in groupby(jobs, lambda job: job.checkpoint):
        work = CheckpointWork(run, checkpoint, load(checkpoint))
        for job in alike:
            yield job, work.do(job)
        del work  # before the next model is loaded, as it may be large


def on(
    workers: Workers, device: str, run: Run, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    """Does the jobs on the workers."""
    task = partial(do_in_worker, (run.folder.path.resolve(), run.study, device, uuid4()))
    return each(workers, task, jobs)


def measure_missing(
    run: Run,
    dataset: Dataset | None,
    runner: JobRunner,
    passages_of: Callable[[int], Ints] | None,
    planned: Sequence[Checkpoint] = (),
) -> None:
    """`passages_of(n)` gives n tokens of held-out text. An import adds `planned` checkpoints."""
    folder, key = run.folder, run.study_key
    folder.settle(folder.manifest.files)
    if folder.manifest.studies[key] != run.study:  # it has gained sentences since it was stored
        folder.commit({}, studies=folder.manifest.studies | {key: run.study})
    # A lost result stays in the manifest, so that it is still reported if it cannot be replaced.
    if lost := folder.problems(f"results/{key}/"):
        logger.warning("Missing or damaged, and measured again if possible: %s", ", ".join(lost))
        if not weats_of(run.coverage, File.WEAT):  # An older run may have had one of too few words.
            unused = {place.name(key) for place in run.stored.places(File.WEAT)}
            folder.commit({}, remove=unused & lost.keys())

    def stored(place: Place) -> Result | None:
        is_whole = place.name(key) in folder and place.name(key) not in lost
        return run.stored.read(place) if is_whole else None

    def is_due(place: Place) -> bool:
        old = stored(place)
        return not old or bool(old.behind(place.versions(run.manifest.abilities)))

    def store(fresh: Result) -> None:
        old = stored(fresh.place)
        if (new := old.updated_by(fresh) if old else fresh) is not old:
            folder.commit({fresh.place.name(key): new.encode()})

    checkpoints = planned or run.manifest.checkpoints
    jobs = jobs_of(run, checkpoints, passages_of, is_complete=not folder.resume_files)
    due = [job for job in jobs if not job.file or is_due(job.place)]
    if dataset and is_due(Place(File.DATASET)):
        store(count_text(run, dataset))
    if not due:
        return
    with progress_bar("Measuring", total=len(due), unit=" tasks", smoothing=0) as bar:
        for job, outcome in runner(run, due):
            if isinstance(outcome, Result):
                store(outcome)
            elif outcome is not None:
                entries = list(folder.manifest.checkpoints)
                entries[job.checkpoint] = replace(entries[job.checkpoint], perplexity=outcome)
                folder.commit({}, checkpoints=tuple(entries))
            bar.update()


def count_text(run: Run, dataset: Dataset) -> Result:
    schedule = None
    if trained := run.manifest.trained:
        steps = dataset.batches_per_epoch(trained.batch_size, trained.sequence_length)
        schedule = Schedule(trained, steps)
    counts = count_cooccurrences(dataset, run.study, run.coverage.targets, schedule)
    return Result.of(Place(File.DATASET), counts, set())


def jobs_of(
    run: Run,
    checkpoints: Sequence[Checkpoint],
    passages_of: Callable[[int], Ints] | None,
    is_complete: bool,
) -> Iterator[Job]:
    """All that the checkpoints should have, where there are or will be weights.

    `is_complete` says that no checkpoint will follow these.
    """
    settings, passages, few = run.manifest.settings, None, None
    if passages_of and run.manifest.reads_sentences:
        passages = passages_of(settings.perplexity_tokens)
        few = passages_of(settings.debias_perplexity_tokens)
    for entry in checkpoints:
        number = entry.checkpoint
        if number < len(run.manifest.checkpoints) and number not in run.checkpoints_with_weights:
            continue
        yield Job(number, File.CHECKPOINT)
        # Training notes the perplexity as it saves a checkpoint. An import needs text for it.
        if passages is not None and entry.perplexity is None:
            yield Job(number, None, passages=passages)
        if run.coverage.agreement:
            yield Job(number, File.AGREEMENT)
        if run.coverage.has_next_words:
            yield Job(number, File.NEXT_WORDS)
        if run.coverage.benchmarks:
            yield Job(number, File.BENCHMARKS)
        for file in (File.WEAT, File.WEATS):
            if weats_of(run.coverage, file):
                yield Job(number, file)
        if not run.coverage.direction_pairs:
            continue
        yield Job(number, File.VOCABULARY)
        for method in _methods(run, checkpoints, entry, is_complete):
            yield Job(number, File.DEBIAS, method)
            if run.coverage.agreement:
                yield Job(number, File.DEBIAS_AGREEMENT, method)
            if run.coverage.benchmarks:
                yield Job(number, File.DEBIAS_BENCHMARKS, method)
            if few is not None:
                yield Job(number, File.PERPLEXITY, method, few)


def _methods(
    run: Run, checkpoints: Sequence[Checkpoint], entry: Checkpoint, is_complete: bool
) -> list[str]:
    if not entry.debiased:
        return []
    place = sum(each.debiased for each in checkpoints[: entry.checkpoint + 1])
    places = {math.ceil(at * run.manifest.settings.debiased_checkpoints) for at in _COMPARED_AT}
    is_compared = place in places or (is_complete and entry == checkpoints[-1])
    due = (method for method in ERASERS.values() if is_compared or method.at_every_checkpoint)
    return [each.name for each in due if not each.obstacle(run.coverage, run.manifest.abilities)]
