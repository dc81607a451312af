"""The server of `precompute --serve`: a child process that shows the run while it is made."""

import logging
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from birth_of_bias.app.server.address import listen, url_of
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.system.allocator import keep_memory_small
from birth_of_bias.backend.system.workers import lower_priority
lazy from birth_of_bias.app.server import launch
lazy from birth_of_bias.app.server.factory import create_app
lazy from birth_of_bias.app.server.hosting import Hosting

_HOST = "127.0.0.1"
# Training goes first. Beside a busy process, this still leaves the server a quarter of a core.
_NICENESS = 5

logger = logging.getLogger(__name__)


@contextmanager
def serving(run: Path, port: int) -> Iterator[None]:
    """Shows the run while the block makes it and, if that succeeds, from then on until Ctrl-C."""
    context = multiprocessing.get_context("spawn")
    # The system closes our end of this pipe however we end, and the server then stops.
    theirs, ours = context.Pipe(duplex=False)
    with listen(_HOST, port, "--port") as listener, theirs:
        server = context.Process(target=_serve, args=(run, listener, theirs))
        server.start()
    logger.info("Open %s to watch the run.", url_of(_HOST, port))
    try:
        yield
        _wait_for(server, url_of(_HOST, port))
    finally:
        ours.close()
        server.join()


def _wait_for(server: BaseProcess, url: str) -> None:
    with suppress(KeyboardInterrupt):
        if server.is_alive():
            logger.info("It is still shown at %s (Ctrl-C stops the server)", url)
            server.join()


def _serve(run: Path, listener: socket.socket, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C while it starts needs no traceback.
    threading.Thread(target=_stop_with, args=[parent], daemon=True).start()
    lower_priority(_NICENESS)
    os.environ["OMP_NUM_THREADS"] = "1"  # whatever training was given
    keep_memory_small()

    try:
        hosting = Hosting.chosen(None, [], launch.THREADS)
        launch.serve_on(listener, create_app([run], hosting).server)
    except UserError as error:
        logger.error("The run cannot be shown, and training goes on: %s", error)


def _stop_with(parent: Connection) -> None:
    with suppress(EOFError):
        parent.recv_bytes()  # Nothing is ever sent.
    os.kill(os.getpid(), signal.SIGINT)
