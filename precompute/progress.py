"""Progress bars on standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

from tqdm import tqdm

# tqdm's default lock is a system semaphore, which a killed worker would leak with a warning.
tqdm.set_lock(threading.RLock())

_is_hidden = ContextVar("is_hidden", default=False)


def progress_bar(title: str, **options: Any) -> "tqdm[NoReturn]":
    seconds = 0.2 if sys.stderr.isatty() else 30  # a log file stays short
    return tqdm(
        desc=title, mininterval=seconds, maxinterval=30, disable=_is_hidden.get(), **options
    )


@contextmanager
def hidden() -> Iterator[None]:
    """Hide the bars, for work in several processes that would write over each other's."""
    token = _is_hidden.set(True)
    try:
        yield
    finally:
        _is_hidden.reset(token)
