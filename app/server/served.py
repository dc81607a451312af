"""The runs that a server shows, opened anew when they change on disk.

Every worker looks at the manifests by itself, and nothing is kept for a visitor.
"""

import gc
import threading
import time
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from birth_of_bias.app.content.displayed_run import DisplayedRun, arrange
from birth_of_bias.app.content.progress import Progress, progress_of
from birth_of_bias.app.live import cache
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.passages import PassageSource
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import MANIFEST, RunFolder, is_locked, stamp, weights_file
from birth_of_bias.backend.store.manifest import Manifest

# Training replaces the manifest at least once a minute.
_SECONDS_OF_SILENCE = 120


@dataclass(frozen=True)
class Snapshot:
    """The runs at one moment. It has none until each unfinished run has a result."""

    runs: Mapping[str, DisplayedRun]
    key: str  # changes with anything that the page shows
    is_final: bool  # whether every run has finished


class Served:
    def __init__(
        self,
        runs: Sequence[Run | Path],
        is_live: bool,
        passages: Mapping[Path, PassageSource],
        with_weights: bool = False,
    ) -> None:
        """A path is the folder of a run that the parent process trains. It need not exist yet."""
        self._watched = [_Watched(run) for run in runs]
        self._arrange = partial(
            arrange, is_live=is_live, passages=passages, with_weights=with_weights
        )
        self.names = {str(n): each.path.resolve().name for n, each in enumerate(self._watched)}
        # Unlike a snapshot's key, this stays the same while the runs grow.
        self.key = cache.fingerprint(self.names, is_live)[:16]
        self._looking = threading.Lock()
        self.snapshot = self._take_snapshot()

    def look(self) -> Snapshot:
        """The runs as they are now. If nothing has changed, this is one `stat` for each."""
        with self._looking:
            have_changed = [each.look() for each in self._watched]
            if any(have_changed):
                self.snapshot = self._take_snapshot()
                gc.collect()  # Former runs refer to themselves, and would otherwise pile up.
            return self.snapshot

    def progress(self, run_id: str) -> Progress:
        """That of the run which the page waits for or, once there is none, of the one it shows."""
        own = self._watched[int(run_id.removesuffix("-alone"))]
        watched = next((each for each in self._watched if each.is_awaited), own)
        progress = progress_of(watched.manifest, watched.is_running)
        if watched is own:
            return progress
        return progress._replace(text=f"Waiting for {watched.path.resolve().name}. {progress.text}")

    def _take_snapshot(self) -> Snapshot:
        runs = [each.run for each in self._watched if each.run and not each.is_awaited]
        if len(runs) < len(self._watched):
            return Snapshot({}, "", is_final=False)
        served = self._arrange(runs)
        return Snapshot(served, cache.key_of_runs(served), all(r.manifest.finished for r in runs))


class _Watched:
    """One run's folder."""

    def __init__(self, run: Run | Path) -> None:
        self.manifest: Manifest | None = None  # the latest, and whole
        self.run: Run | None = None  # as far as it is measured
        self._stamp: tuple[int, ...] = ()
        self._is_parents = isinstance(run, Path)
        if isinstance(run, Path):
            self.path = run
            return
        self.path, self.manifest = run.folder.path, run.manifest
        self.run = run if run.manifest.finished else _as_far_as_measured(run)

    @property
    def is_awaited(self) -> bool:
        return not (self.run and (self.run.manifest.finished or self.run.measured_checkpoints))

    @property
    def is_running(self) -> bool:
        if self._is_parents:  # This server would have ended with it.
            return True
        if (is_held := is_locked(self.path)) is not None:
            return is_held
        return bool(self._stamp) and time.time() - self._stamp[-1] / 1e9 < _SECONDS_OF_SILENCE

    def look(self) -> bool:
        """Whether there is something new to show."""
        if (now := stamp(self.path / MANIFEST)) == self._stamp:
            return False
        self._stamp = now
        try:
            run = Run(RunFolder(self.path))
        except UserError, OSError:  # The health check reports it, and the page keeps what it has.
            return False
        if run.manifest == self.manifest:
            return False
        self.manifest = run.manifest
        if not run.manifest.finished:
            run = _as_far_as_measured(run)
        if self.run and self.run.manifest == run.manifest:
            return False
        self.run = run
        return True


def _as_far_as_measured(run: Run) -> Run:
    """Without the state to resume from and unmeasured weights, so only results change the page."""
    manifest, count = run.manifest, max(run.measured_checkpoints, default=-1) + 1
    later = map(weights_file, range(count, len(manifest.checkpoints)))
    left_out = {*later, *run.folder.resume_files}
    files = {name: sha for name, sha in manifest.files.items() if name not in left_out}
    folder = copy(run.folder)
    folder.manifest = replace(manifest, checkpoints=manifest.checkpoints[:count], files=files)
    return Run(folder)
