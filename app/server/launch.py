"""Running the app: on gunicorn, or on Waitress where that cannot run."""

import gc
import logging
import os
import signal
import socket
import struct
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from flask import Flask
from threadpoolctl import threadpool_limits
lazy import waitress
lazy from gunicorn.app.base import BaseApplication

from birth_of_bias.app.server.address import listen, url_of
from birth_of_bias.app.server.responses import MAX_REQUEST_BYTES
from birth_of_bias.backend.errors import UserError
lazy from birth_of_bias.app.server.worker import hold_signals_across_forks

# Most of them only wait for a slow connection.
THREADS = 32

_SECONDS_OF_SILENCE = 20
_IN_MEMORY = Path("/dev/shm")
# Windows cannot fork, and on macOS a fork can crash once Apple's BLAS has been used.
_WITHOUT_GUNICORN = ("win32", "darwin")

logger = logging.getLogger(__name__)


def serve(build: Callable[[], Flask], host: str, port: int, workers: int, waitress: bool) -> None:
    waitress = waitress or sys.platform in _WITHOUT_GUNICORN
    if waitress and workers > 1:
        raise UserError(
            "Waitress, which Windows and macOS take, is one process. Leave out --workers."
        )
    if waitress and not find_spec("waitress"):
        raise UserError("This needs Waitress: pip install waitress")
    listen(host, port).close()  # Report a port that is taken before the runs are opened.
    threadpool_limits(1)  # Requests already run side by side, so BLAS gets one thread.
    app = build()
    listener = listen(host, port)
    logger.info("Open %s (Ctrl-C stops the server)", url_of(host, port))
    serve_on(listener, app, workers, waitress)


def serve_on(listener: socket.socket, app: Flask, workers: int = 1, waitress: bool = False) -> None:
    if waitress or sys.platform in _WITHOUT_GUNICORN:
        _serve_with_waitress(app, listener)
    else:
        _serve_with_gunicorn(app, listener, workers)


def _serve_with_waitress(app: Flask, listener: socket.socket) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a queue is no fault
    # End at once on Ctrl-C. Waitress would wait for the requests' threads, and complain of them.
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    server = waitress.create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        ident="",
        connection_limit=500,
        channel_timeout=_SECONDS_OF_SILENCE // 2,
        cleanup_interval=2,  # idle connections count against a limit that Windows cannot raise
        max_request_body_size=4 * MAX_REQUEST_BYTES,
        channel_request_lookahead=1,  # Only then does it notice a visitor who leaves.
    )
    server.run()


def _serve_with_gunicorn(app: Flask, listener: socket.socket, workers: int) -> None:
    # Connections inherit these, so that one that stalls gives its thread back.
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _SECONDS_OF_SILENCE, 0))
    logging.getLogger("gunicorn.error").addFilter(_is_not_about_a_stall)
    hold_signals_across_forks()
    gc.freeze()  # or collecting would copy, into each worker, the memory that they share
    settings = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers,
        "worker_class": "birth_of_bias.app.server.worker.Worker",
        "threads": THREADS,
        "keepalive": _SECONDS_OF_SILENCE,
        "limit_request_line": 8190,
        # Where a container is read-only, this is still writable.
        "worker_tmp_dir": str(_IN_MEMORY) if os.access(_IN_MEMORY, os.W_OK) else None,
        "loglevel": "warning",
        "graceful_timeout": 5,
        "control_socket_disable": True,
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in settings.items():
                self.cfg.set(name, value)

        def load(self) -> Flask:
            return app

    Server().run()


def _is_not_about_a_stall(record: logging.LogRecord) -> bool:
    """gunicorn logs a traceback when a connection runs into the timeouts that it inherited."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, BlockingIOError | TimeoutError)
