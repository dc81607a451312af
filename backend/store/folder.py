"""A run's files on disk: checked against the manifest when read, and written atomically.

A file whose name ends in ".gz" is packed as it is written, and unpacked as it is read.
"""

import gzip
import hashlib
import os
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
lazy import fcntl

from filelock import FileLock, Timeout
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from birth_of_bias.backend.errors import DamagedRun, Locked, UserError, first_problem
from birth_of_bias.backend.store.manifest import FORMAT, Manifest, decode_manifest, encode_manifest
from birth_of_bias.backend.store.migrations import listed_name, todays_name

MANIFEST = "manifest.json"
VOCABULARY = "vocabulary.json.gz"
RESUME = "resume"


_LOCK = ".lock"
_PARTIAL = ".partial"
_STAGED = ".new"
_GZIP_LEVEL = 6
_LARGEST_UNPACKED = 200_000_000  # bytes. A stranger's small file might unpack without end.

_committing = threading.Lock()  # Training and measuring each write from a thread of their own.


def weights_file(checkpoint: int) -> str:
    return f"weights/{checkpoint:04}.safetensors"


class RunFolder:
    def __init__(self, path: Path) -> None:
        if not (path / MANIFEST).is_file():
            raise UserError(
                f"{path} is not a run: it has no {MANIFEST}. "
                "Name the folder that `precompute` or `import` wrote."
            )
        self.path = path
        self.manifest = decode_manifest(self._inside(MANIFEST).read_bytes(), str(path / MANIFEST))

    @classmethod
    def create(cls, path: Path, manifest: Manifest) -> RunFolder:
        write_atomically(path / MANIFEST, encode_manifest(manifest))
        return cls(path)

    def __contains__(self, name: str) -> bool:
        return self.listed(name) in self.manifest.files

    @property
    def names(self) -> list[str]:
        """Of all its files, as a new run would name them."""
        return list(map(todays_name, self.manifest.files))

    def listed(self, name: str) -> str:
        """A file's name in the manifest and on disk, which may differ in an older run."""
        return listed_name(name, self.manifest.files)

    @property
    def resume_files(self) -> list[str]:
        """At most one, and none once training has ended."""
        return [name for name in self.manifest.files if name.startswith(f"{RESUME}/")]

    def read(self, name: str) -> bytes:
        data = self._checked(name := self.listed(name))
        if not name.endswith(".gz"):
            return data
        with self.decoding(name):
            return _unpacked(data)

    def _checked(self, name: str) -> bytes:
        path = self.path / name
        if name not in self or not (path.is_file() or self._is_staged(name)):
            raise DamagedRun(f"{path} is missing. Restore it from a copy of the run.")
        try:
            data = self._inside(name + _STAGED if self._is_staged(name) else name).read_bytes()
        except OSError as error:
            raise DamagedRun(f"{path} cannot be read: {error.strerror}.") from None
        if _hash(data) != self.manifest.files[name]:
            raise DamagedRun(f"{path} is damaged: its hash differs from the manifest's.")
        return data

    def decode[T](self, name: str, decoder: Callable[[bytes], T]) -> T:
        data = self.read(name)
        with self.decoding(name):
            return decoder(data)

    def tensor(self, name: str, key: str) -> Any:
        """One tensor of a file, or None. It skips the hash: use it for hints, or after `read`."""
        with self.decoding(name), safe_open(self._inside(name), "numpy") as file:
            return file.get_tensor(key) if key in file.keys() else None  # noqa: SIM118

    @contextmanager
    def decoding(self, name: str) -> Iterator[None]:
        """A stranger's file may match its hash, and still not be what its name says."""
        try:
            yield
        except (
            ValueError,
            TypeError,
            LookupError,
            OverflowError,
            OSError,
            SafetensorError,
        ) as error:
            reason = first_problem(error) if isinstance(error, ValidationError) else repr(error)
            raise DamagedRun(f"{self.path / self.listed(name)} is damaged: {reason}") from None

    def commit(
        self, files: Mapping[str, bytes], remove: Iterable[str] = (), **changes: Any
    ) -> None:
        """Add, replace and remove files, and change the manifest's fields, in one step.

        A kill at any moment leaves a whole run. New content for a listed file waits beside it
        until the manifest has the new hash, and `read` finds it there.
        """
        with _committing:
            self._commit(files, remove, changes)

    def _commit(
        self, files: Mapping[str, bytes], remove: Iterable[str], changes: Mapping[str, Any]
    ) -> None:
        removed = {self.listed(name) for name in (*remove, *files)} - set(files)
        replaced = [name for name in files if name in self.manifest.files]
        hashes = {name: sha for name, sha in self.manifest.files.items() if name not in removed}
        self.settle(replaced)
        for name, content in files.items():
            data = gzip.compress(content, _GZIP_LEVEL, mtime=0) if name.endswith(".gz") else content
            write_atomically(self._inside(name + _STAGED if name in replaced else name), data)
            hashes[name] = _hash(data)
        manifest = replace(
            self.manifest, format=FORMAT, files=dict(sorted(hashes.items())), **changes
        )
        write_atomically(self.path / MANIFEST, encode_manifest(manifest))
        self.manifest = manifest
        self.settle(replaced)
        for name in removed:
            self._inside(name).unlink(missing_ok=True)

    def settle(self, names: Iterable[str]) -> None:
        """Move the new content that waits beside any of these files into its place."""
        for name in filter(self._is_staged, names):
            self._inside(name + _STAGED).replace(self._inside(name))

    def _is_staged(self, name: str) -> bool:
        if not (self.path / (name + _STAGED)).is_file():
            return False
        return _hash(self._inside(name + _STAGED).read_bytes()) == self.manifest.files[name]

    def check(self, *prefixes: str) -> None:
        if problems := self.problems(*prefixes):
            raise DamagedRun("\n".join(problems.values()))

    def _inside(self, name: str) -> Path:
        if not (path := self.path / name).resolve().is_relative_to(self.path.resolve()):
            raise DamagedRun(f"{path} is a link that leaves the run's folder.")
        return path

    def problems(self, *prefixes: str) -> dict[str, str]:
        """What is wrong with each missing or damaged file whose name has one of the prefixes."""
        found = {}
        for name in (name for name in self.names if name.startswith(prefixes or "")):
            try:
                self._checked(self.listed(name))
            except DamagedRun as error:
                found[name] = str(error)
        return found


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _unpacked(data: bytes) -> bytes:
    unpacker = zlib.decompressobj(wbits=31)  # 31 asks for gzip. `gzip.decompress` has no limit.
    try:
        content = unpacker.decompress(data, _LARGEST_UNPACKED)
    except zlib.error as error:
        raise ValueError(f"it cannot be unpacked: {error}") from None
    if not unpacker.eof:
        raise ValueError("it cannot be unpacked: it is cut off, or too large")
    return content


def write_atomically(path: Path, data: bytes | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + _PARTIAL)
    partial.unlink(missing_ok=True)  # never written through, as it could be a link
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        partial.unlink(missing_ok=True)
        error.filename = str(path)
        raise
    partial.replace(path)
    # Sync the folder too, so that a power cut keeps the order of the files. Windows cannot.
    with suppress(OSError), ExitStack() as stack:
        stack.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
        os.fsync(folder)


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file does, and ends with its time in ns. Empty if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns


def is_locked(path: Path) -> bool | None:
    """Whether a process is writing to the run. None where the system cannot tell."""
    if sys.platform == "win32" or not (path / _LOCK).is_file():
        return None

    try:
        with (path / _LOCK).open("rb") as file:  # `FileLock` would need to write to the run.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False


def is_vacant(path: Path) -> bool:
    """Whether a new run can go here: nothing is there but what a killed start leaves behind."""
    leftovers = {_LOCK, MANIFEST + _PARTIAL}
    return not path.exists() or (path.is_dir() and {p.name for p in path.iterdir()} <= leftovers)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other writers out. The system frees the lock if the process is killed."""
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK, timeout=0.2)  # `is_locked` holds it for an instant
    try:
        lock.acquire()
    except Timeout:
        raise Locked(f"Another process is writing to {path}. Wait for it, or stop it.") from None
    except OSError as error:
        raise UserError(f"Cannot write to {path}: {error.strerror}. Use a writable copy.") from None
    try:
        yield
    finally:
        lock.release()
