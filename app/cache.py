"""What the server can compute again, shared between workers. A broken cache costs only speed."""

import hashlib
import json
import logging
import os
import sqlite3
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import diskcache

from birth_of_bias import app, backend
from birth_of_bias.backend.cache_folder import cache_folder

SIZE_LIMIT = 256 * 2**20

_FAILURES = (OSError, sqlite3.Error, diskcache.Timeout)

logger = logging.getLogger(__name__)


class _NoPickles(diskcache.Disk):  # type: ignore[misc]
    """diskcache unpickles any entry that says it is a pickle (CVE-2025-69872)."""

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        if mode == diskcache.core.MODE_PICKLE:
            raise OSError("refusing a pickled entry")  # which diskcache takes for a miss
        return super().fetch(mode, filename, value, read)


@cache
def _open(folder: str, process_id: int) -> diskcache.Cache:
    """Once per process, as an SQLite connection must not cross a fork."""
    return diskcache.Cache(folder, timeout=2, disk=_NoPickles, size_limit=SIZE_LIMIT)


def fingerprint(*parts: Any) -> str:
    """Of some content and of the code, so that a change to either never gets an old answer."""
    return hashlib.sha256(json.dumps([_code(), *parts]).encode()).hexdigest()


@cache
def _code() -> list[str]:
    folders = (Path(package.__path__[0]) for package in (app, backend))
    sources = b"".join(p.read_bytes() for folder in folders for p in sorted(folder.rglob("*.py")))
    return [hashlib.sha256(sources).hexdigest(), *map(version, ("birth-of-bias", "dash"))]


def remember(key: str, compute: Callable[[], bytes]) -> bytes:
    try:
        store = _open(str(cache_folder("live")), os.getpid())
        if isinstance(found := store.get(key), bytes):
            return found
    except _FAILURES as error:
        logger.warning("The live cache cannot be read: %s", error)
        return compute()
    result = compute()
    try:
        store.set(key, result)
    except _FAILURES as error:
        logger.warning("The live cache cannot be written: %s", error)
    return result
