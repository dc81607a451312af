"""Where things go that can be computed again: a corpus's tokens, and the server's results."""

import io
import os
import tempfile
from pathlib import Path

import platformdirs

# The cache's folders, and what each holds. Its root may be a folder that holds other things too.
PARTS = {
    "corpora": "tokens, from which the text can be read back",
    "pipes": "piped text that an earlier version left behind",
    "downloads": "a checkpoint from the hub that is being imported, or whose import was killed",
    "live": "the server's pages and results",
    "locks": "the server's locks",
}


def cache_root() -> Path:
    chosen = os.environ.get("BIRTH_OF_BIAS_CACHE")
    return Path(chosen or platformdirs.user_cache_dir("birth-of-bias"))


def cache_folder(name: str = "") -> Path:
    folder = cache_root() / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _with_cure(error, folder) from None
    return folder


def nameless_file() -> io.BufferedRandom:
    """A file for private text. It has no name, so it is gone however the process ends.

    It lies in the cache if that can be written, since the temporary folder may be held in memory.
    """
    try:
        folder = cache_folder()
        file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
    except OSError:
        folder = Path(tempfile.gettempdir())
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    class Reported(io.FileIO):
        def write(self, data: object) -> int:
            try:
                return super().write(data)  # type: ignore[arg-type]
            except OSError as error:
                raise _with_cure(error, folder) from None

    with file:
        return io.BufferedRandom(Reported(os.dup(file.fileno()), "r+"))


def _with_cure(error: OSError, folder: Path) -> OSError:
    reason = f"{error.strerror} (BIRTH_OF_BIAS_CACHE can name another folder)"
    return OSError(error.errno, reason, str(folder))
