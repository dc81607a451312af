"""Measuring checkpoints as training saves them, so that a page can follow the run.

Whatever is left when training ends, or fails here, is measured then in the usual way.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice

from threadpoolctl import threadpool_limits

from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.results import Result
from birth_of_bias.backend.store.schema import File, Place
from birth_of_bias.backend.system.workers import LocalWorkers
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.measuring import plan
from birth_of_bias.precompute.measuring.jobs import Job, Outcome

_NICENESS = 5  # Where it shares a core with training, measuring gets about a quarter of it.


class Backlog:
    """The results that the saved checkpoints lack, for the study that the run shows."""

    def __init__(self, folder: RunFolder, dataset: Dataset, with_debiasing: bool) -> None:
        self._folder, self._dataset, self._with_debiasing = folder, dataset, with_debiasing
        self._run = Run(folder)
        self._tried: set[Place] = set()  # A job may have no result to give.

    def work_off(self, runner: plan.JobRunner, batches: int | None = None) -> None:
        """Each batch is stored as one, so a reader never finds half of a checkpoint's results."""
        for jobs in islice(iter(self._next_batch, []), batches):
            self._tried.update(job.place for job in jobs)
            self._store(outcome for _, outcome in runner(self._run, jobs))
            if self._lacks(Place(File.DATASET)):
                self._store([plan.count_text(self._run, self._dataset)])

    def _next_batch(self) -> list[Job]:
        """Debiasing is slow, so it waits until every checkpoint has its other results."""
        saved = self._folder.manifest.checkpoints
        jobs = plan.jobs_of(self._run, saved, self._dataset.heldout_passages, is_complete=False)
        batches = defaultdict(list)
        for job in jobs:
            if job.file and self._lacks(job.place) and (self._with_debiasing or not job.method):
                batches[bool(job.method), job.checkpoint, job.method].append(job)
        return batches[min(batches)] if batches else []

    def _lacks(self, place: Place) -> bool:
        return place not in self._tried and place.name(self._run.study_key) not in self._folder

    def _store(self, outcomes: Iterable[Outcome]) -> None:
        results = (each for each in outcomes if isinstance(each, Result))
        self._folder.commit({r.place.name(self._run.study_key): r.encode() for r in results})


@contextmanager
def in_background(backlog: Backlog) -> Iterator[Callable[[], None]]:
    """Measures in another process. Call the function that this gives after each checkpoint."""
    is_due, has_ended = threading.Event(), threading.Event()
    workers = LocalWorkers(1, _NICENESS)

    def keep_up() -> None:
        # Training must go on. A lasting fault is met again after it, and is reported then.
        with suppress(Exception):
            while not has_ended.is_set():
                is_due.wait()
                is_due.clear()
                backlog.work_off(partial(plan.on, workers, "cpu"))

    thread = threading.Thread(target=keep_up, daemon=True)
    thread.start()
    try:
        with workers:
            yield is_due.set
    finally:
        has_ended.set()
        is_due.set()
        thread.join()


def between_steps(backlog: Backlog) -> None:
    """For a single thread: training waits while this process measures."""

    def here(run: Run, jobs: Sequence[Job]) -> Iterator[tuple[Job, Outcome]]:
        fresh = Run(run.folder, run.study)  # which knows the new checkpoint
        return plan.here(fresh.model, fresh, jobs)

    with threadpool_limits(1, "blas"):
        backlog.work_off(here, batches=2)  # Ctrl-C waits for this, so a backlog goes bit by bit.
