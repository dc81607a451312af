"""Whether the served runs can still be read."""

import logging
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import MANIFEST, RunFolder, stamp

_SECONDS_BETWEEN_LOOKS = 1

logger = logging.getLogger(__name__)


class Health:
    """It reads the files that are new, or whose size or time has changed."""

    def __init__(self, folders: Sequence[RunFolder], to_come: Sequence[Path]) -> None:
        """The files of `folders` have just been checked. The runs `to_come` may not exist yet."""
        self._folders = {folder.path: folder for folder in folders}
        self._paths = [*self._folders, *to_come]
        self._sound = {
            folder.path / name: stamp(folder.path / name)
            for folder in folders
            for name in folder.manifest.files
        }
        self._problem: str | None = None
        self._looked, self._looking = float("-inf"), threading.Lock()

    def is_well(self) -> bool:
        is_due = time.monotonic() - self._looked >= _SECONDS_BETWEEN_LOOKS
        if is_due and self._looking.acquire(blocking=False):
            try:
                self._look()
            finally:
                self._looked = time.monotonic()
                self._looking.release()
        return not self._problem

    def _look(self) -> None:
        try:
            for path in self._paths:
                if path in self._folders or (path / MANIFEST).exists():
                    self._check(path)
            self._problem = None
        except (UserError, OSError) as error:
            if str(error) != self._problem:
                logger.error("%s", error)
            self._problem = str(error)

    def _check(self, path: Path) -> None:
        if self._has_changed(manifest := path / MANIFEST):
            before = stamp(manifest)
            self._folders[path], self._sound[manifest] = RunFolder(path), before
        folder = self._folders[path]
        # A run that is still training replaces what it would resume from.
        for name in folder.manifest.files.keys() - folder.resume_files:
            if self._has_changed(file := path / name):
                before = stamp(file)
                try:
                    folder.read(name)
                except UserError:
                    if self._has_changed(manifest):  # `measure` has just replaced the file.
                        return
                    raise
                self._sound[file] = before

    def _has_changed(self, file: Path) -> bool:
        now = stamp(file)
        return not now or now != self._sound.get(file)
