"""Measuring a run's checkpoints, from the weights as stored. Only what is missing is measured."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from birth_of_bias.backend.erasure.erasers import METHODS
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store import results
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.manifest import Checkpoint
from birth_of_bias.backend.system.workers import Workers, each
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.corpus.split import Dataset
from birth_of_bias.precompute.measuring.cooccurrence import count_cooccurrences
from birth_of_bias.precompute.measuring.jobs import Job, Outcome, do_elsewhere
from birth_of_bias.precompute.progress import progress_bar
from birth_of_bias.precompute.training.schedule import Schedule

# Does the jobs, and gives each with its outcome.
Doer = Callable[[Run, Sequence[Job]], Iterator[tuple[Job, Outcome]]]

# Of the way through the debiased checkpoints: where every method is tried, and not only INLP.
_COMPARED_AT = (1 / 4, 1 / 2, 1)

logger = logging.getLogger(__name__)


def here(
    load: Callable[[int], Model], run: Run, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    for checkpoint, alike in groupby(jobs, lambda job: job.checkpoint):
        model = load(checkpoint)
        for job in alike:
            yield job, job.do(run, model)
        del model  # before the next is loaded, as it may be large


def on(
    workers: Workers, device: str, run: Run, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    # A folder of their own, as this one's manifest changes while they are sent.
    folder = RunFolder(run.folder.path.resolve())
    return each(workers, partial(do_elsewhere, folder, run.study, device), jobs)


def measure_missing(
    run: Run,
    dataset: Dataset | None,
    doer: Doer,
    passages_of: Callable[[int], Ints] | None,
    planned: Sequence[Checkpoint] = (),
) -> None:
    """`passages_of` gives so many tokens to score. An import plans checkpoints that it adds."""
    folder = run.folder
    # A lost result stays in the manifest, so that it is still reported if it cannot be replaced.
    if lost := folder.problems(f"results/{run.study_key}/"):
        logger.warning("Missing or damaged, and measured again if possible: %s", ", ".join(lost))
    whole = folder.manifest.files.keys() - lost
    outdated = {name for name in whole if run.stored.is_outdated(name)}
    done = whole - outdated

    def store(name: str, content: bytes) -> None:
        if name in outdated:  # first, so that no kill leaves a file beside another's hash
            folder.commit({}, remove=[name])
        folder.commit({name: content})

    if dataset and (name := results.dataset_file(run.study_key)) not in done:
        store(name, _count(run, dataset))
    jobs = _jobs(run, planned or run.manifest.checkpoints, passages_of)
    if not (missing := [job for job in jobs if job.file not in done]):
        return
    with progress_bar("Measuring", total=len(missing), unit=" tasks", smoothing=0) as bar:
        for job, outcome in doer(run, missing):
            if isinstance(outcome, bytes):
                store(job.file, outcome)
            elif outcome is not None:
                entries = list(folder.manifest.checkpoints)
                entries[job.checkpoint] = replace(entries[job.checkpoint], perplexity=outcome)
                folder.commit({}, checkpoints=tuple(entries))
            bar.update()


def _count(run: Run, dataset: Dataset) -> bytes:
    schedule = None
    if trained := run.manifest.trained:
        steps = dataset.batches_per_epoch(trained.batch_size, trained.sequence_length)
        schedule = Schedule(trained, steps)
    counts = count_cooccurrences(dataset, run.study, run.coverage.targets, schedule)
    return results.encode_tables(counts)


def _jobs(
    run: Run, checkpoints: Sequence[Checkpoint], passages_of: Callable[[int], Ints] | None
) -> Iterator[Job]:
    """All that the checkpoints should have, where there are or will be weights."""
    key, settings, passages, few = run.study_key, run.manifest.settings, None, None
    if passages_of and run.manifest.reads_sentences:
        passages, few = map(
            passages_of, (settings.perplexity_tokens, settings.debias_perplexity_tokens)
        )
    for entry in checkpoints:
        number = entry.checkpoint
        if number < len(run.manifest.checkpoints) and number not in run.checkpoints_with_weights:
            continue
        yield Job(number, "measures", results.measures_file(key, number))
        # Training notes it as it saves a checkpoint, and an import has none until it gets text.
        if passages is not None and entry.perplexity is None:
            yield Job(number, "perplexity", passages=passages)
        if not run.coverage.direction_pairs:
            continue
        yield Job(number, "vocabulary", results.vocabulary_bias_file(key, number))
        if run.coverage.weat:
            yield Job(number, "weat", results.weat_file(key, number))
        for method in _methods(run, checkpoints, entry):
            yield Job(number, "debias", results.debias_file(key, number, method), method)
            if few is not None:
                name = results.debias_perplexity_file(key, number, method)
                yield Job(number, "debias perplexity", name, method, few)


def _methods(run: Run, checkpoints: Sequence[Checkpoint], entry: Checkpoint) -> list[str]:
    if not entry.debiased:
        return []
    place = sum(each.debiased for each in checkpoints[: entry.checkpoint + 1])
    places = {math.ceil(at * run.manifest.settings.debiased_checkpoints) for at in _COMPARED_AT}
    is_final = entry == checkpoints[-1] and not run.folder.resume_files
    return list(METHODS) if place in places or is_final else ["inlp"]
