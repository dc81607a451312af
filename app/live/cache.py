"""What the server can compute again, shared between workers. A broken cache costs only speed."""

import hashlib
import json
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import diskcache
from filelock import FileLock

from birth_of_bias import app, backend
from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.manifest import Manifest, encode_manifest
from birth_of_bias.backend.system.cache_folder import cache_folder

_DEFAULT_MEGABYTES = 256
_LIBRARIES = ("birth-of-bias", "dash", "numpy", "pandas", "plotly", "scikit-learn", "scipy")
_DIGEST_BYTES = 32
_FAILURES = (OSError, ValueError, TypeError, sqlite3.Error, diskcache.Timeout)

logger = logging.getLogger(__name__)


class _NoPickles(diskcache.Disk):  # type: ignore[misc]
    """diskcache unpickles any entry that says it is a pickle (CVE-2025-69872)."""

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        if mode == diskcache.core.MODE_PICKLE:
            raise OSError("refusing a pickled entry")  # which diskcache takes for a miss
        return super().fetch(mode, filename, value, read)


def whole_number(variable: str, default: int) -> int:
    """A setting from the environment."""
    text = os.environ.get(variable, "").strip() or str(default)
    if not text.isdecimal():
        raise UserError(f"{variable} is a whole number, and not '{text}'.")
    return int(text)


def size_limit() -> int:
    return whole_number("BIRTH_OF_BIAS_CACHE_MB", _DEFAULT_MEGABYTES) * 2**20


def fingerprint(*parts: Any) -> str:
    """A hash of some content and of the code, so that a change to either gets a new answer."""
    return hashlib.sha256(json.dumps([_code(), *parts]).encode()).hexdigest()


def key_of_runs(served: Mapping[str, DisplayedRun]) -> str:
    """Changes with anything that the page shows of these runs. Every visitor gets it."""
    manifests = {
        run.folder.path: run.manifest for each in served.values() for run in each.seeds.runs
    }
    return fingerprint(
        [encode_manifest(_public(manifest)).decode() for manifest in manifests.values()],
        [(each.name, each.seeds.lead.study_key, each.is_live) for each in served.values()],
        [(bool(each.passages), each.with_weights) for each in served.values()],
    )[:16]


def recall(key: str) -> bytes | None:
    with _tolerating():
        found = _store().get(key)
        if isinstance(found, bytes) and found[:_DIGEST_BYTES] == _seal(key, found[_DIGEST_BYTES:]):
            return found[_DIGEST_BYTES:]
    return None


def store(key: str, content: bytes) -> None:
    with _tolerating():
        kept = _store()
        kept.set(key, _seal(key, content) + content)
        if kept.volume() > size_limit():  # diskcache drops only a few entries at each write
            kept.cull()


def remember(key: str, compute: Callable[[], bytes]) -> bytes:
    if (found := recall(key)) is None:
        store(key, found := compute())
    return found


def close() -> None:
    """Call this before a fork, which an SQLite connection must not cross. Any use reopens it."""
    with _tolerating():
        _store().close()


@contextmanager
def alone(name: str, seconds: float) -> Iterator[None]:
    """Wait until no other thread or worker holds the lock of this name, or raise TimeoutError.

    It is a file lock, so the system frees it at once if its worker is killed.
    """
    with ExitStack() as stack:
        # Without a lock, work is merely done twice.
        try:
            stack.enter_context(FileLock(cache_folder("locks") / name, timeout=seconds))
        except TimeoutError:
            raise
        except OSError as error:
            _warn_once(error.strerror)
        yield


def _public(manifest: Manifest) -> Manifest:
    """Without the names and hashes of the corpus, with which a guess of it could be confirmed."""
    if not manifest.corpus:
        return manifest
    return replace(manifest, corpus=replace(manifest.corpus, files=(), sha256=""))


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _store() -> diskcache.Cache:
    return _open(str(cache_folder("live")), size_limit())


@cache
def _open(folder: str, limit: int) -> diskcache.Cache:
    return diskcache.Cache(
        folder,
        timeout=2,
        disk=_NoPickles,
        size_limit=limit,
        # Keep all in the database: separate files would stay behind, uncounted, if it broke.
        disk_min_file_size=2**31,
        eviction_policy="least-recently-stored",  # By last use, every read would wait to write.
        # Each thread has its own connection, so SQLite's buffers are kept small.
        sqlite_cache_size=64,
        sqlite_mmap_size=0,
    )


@cache
def _code() -> list[str]:
    folders = (Path(package.__path__[0]) for package in (app, backend))
    sources = b"".join(p.read_bytes() for folder in folders for p in sorted(folder.rglob("*.py")))
    return [hashlib.sha256(sources).hexdigest(), *map(version, _LIBRARIES)]


@contextmanager
def _tolerating() -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        _warn_once(getattr(error, "strerror", None) or type(error).__name__)


@cache
def _warn_once(reason: str) -> None:
    logger.warning("The cache cannot be used (%s), which only makes the server slower.", reason)
