"""Whether the served runs can still be read."""

import logging
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import MANIFEST, RunFolder

_SECONDS_BETWEEN_LOOKS = 1

logger = logging.getLogger(__name__)


class Health:
    """Create this just after checking every file. It rereads those whose size or time changes."""

    def __init__(self, folders: Sequence[RunFolder]) -> None:
        # A run that is still training replaces what it would resume from.
        self._files = [
            (folder, name)
            for folder in folders
            for name in (MANIFEST, *folder.manifest.files)
            if name not in folder.resume_files
        ]
        self._sound = {
            folder.path / name: _looks(folder.path / name) for folder, name in self._files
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
            for folder, name in self._files:
                path = folder.path / name
                if (now := _looks(path)) != self._sound[path] or not now:
                    RunFolder(folder.path) if name == MANIFEST else folder.read(name)
                    self._sound[path] = now
            self._problem = None
        except (UserError, OSError) as error:
            if str(error) != self._problem:
                logger.error("%s", error)
            self._problem = str(error)


def _looks(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
