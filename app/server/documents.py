"""Each run's page and bundle, compressed. Built before anybody asks, and kept between starts."""

import gc
import gzip
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from birth_of_bias.app.content.bundle import build_bundle
from birth_of_bias.app.content.displayed_run import Shown, arrange
from birth_of_bias.app.live.questions import encode
from birth_of_bias.app.server.cache import fingerprint, recall, store
from birth_of_bias.app.views.page import page
from birth_of_bias.backend.errors import reading
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.manifest import encode_manifest
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.system.workers import LocalWorkers

logger = logging.getLogger(__name__)

_served: dict[str, Shown] = {}  # while pages are built


class Pair(NamedTuple):
    page: bytes
    bundle: bytes


@dataclass(frozen=True)
class Documents:
    served: dict[str, Shown]
    key: str  # changes with the runs' content
    by_run: dict[str, Pair]

    @property
    def folder(self) -> str:
        return f"data/runs-{self.key}/"

    @property
    def aliases(self) -> dict[str, str]:
        return {name: shown.id for name, shown in self.served.items()}


def prepare(runs: Sequence[Run], is_live: bool) -> Documents:
    served = arrange(runs, is_live)
    key = fingerprint(
        [encode_manifest(run.manifest).decode() + run.study_key for run in runs],
        [shown.name for shown in served.values()],
        is_live,
    )[:16]
    names = {shown.id: shown.name for shown in served.values()}
    by_run = {}
    for run_id in names:
        kept = [recall(fingerprint(key, run_id, part)) for part in Pair._fields]
        if kept[0] and kept[1]:
            by_run[run_id] = Pair(kept[0], kept[1])
    missing = [run_id for run_id in names if run_id not in by_run]
    with _builder([(run.folder, run.study) for run in runs], is_live) as build:
        for number, run_id in enumerate(missing, 1):
            logger.info("Preparing %s, once (%d of %d).", names[run_id], number, len(missing))
            by_run[run_id] = build(run_id)
            for part, content in by_run[run_id]._asdict().items():
                store(fingerprint(key, run_id, part), content)
    return Documents(served, key, by_run)


@contextmanager
def _builder(
    runs: Sequence[tuple[RunFolder, Study]], is_live: bool
) -> Iterator[Callable[[str], Pair]]:
    """On Linux in a process of its own, as the tables take more memory than all of serving."""
    _served.update(arrange([Run(*each) for each in runs], is_live))  # a fork inherits them
    try:
        if sys.platform != "linux":
            yield _build
            return
        gc.freeze()  # or collecting would copy the memory that the two share
        with LocalWorkers(1, "fork") as workers:
            yield partial(workers.call, _build)
    finally:
        gc.unfreeze()
        _served.clear()


def _build(run_id: str) -> Pair:
    shown = _served[run_id]
    with reading(shown.seeds.lead.folder.path), threadpool_limits(1):
        contents = encode(page(shown, _served)), build_bundle(shown)
    return Pair(*(gzip.compress(content, 6, mtime=0) for content in contents))
