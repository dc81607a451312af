"""Progress bars on standard error."""

import multiprocessing
import sys
import threading
from typing import Any, NoReturn

from tqdm import tqdm

# tqdm's default lock is a system semaphore, which a killed worker would leak with a warning.
tqdm.set_lock(threading.RLock())


def progress_bar(title: str, **options: Any) -> tqdm[NoReturn]:
    """A worker process shows none, since several would write over each other."""
    seconds = 0.2 if sys.stderr.isatty() else 30  # a log file stays short
    is_worker = multiprocessing.parent_process() is not None
    return tqdm(desc=title, mininterval=seconds, maxinterval=30, disable=is_worker, **options)
