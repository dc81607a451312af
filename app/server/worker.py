"""gunicorn's threaded worker, adapted to a class that arrives at once, and to ending quietly."""

import os
import signal
import socket
from types import FrameType
from typing import NoReturn

from gunicorn.workers.gthread import ThreadWorker

from birth_of_bias.app.server.cores import keep_to_one_core

_STOP_SIGNALS = {signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}


def hold_signals_across_forks() -> None:
    """A new worker would lose a signal that came before it has set its own handlers."""
    os.register_at_fork(
        before=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS),
        after_in_parent=_release_signals,
    )


def _release_signals() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)


class Worker(ThreadWorker):  # type: ignore[misc]
    def init_process(self) -> None:
        keep_to_one_core(self.age)
        super().init_process()

    def init_signals(self) -> None:
        super().init_signals()
        signal.signal(signal.SIGALRM, self.handle_quit)
        _release_signals()

    def handle_quit(self, number: int, frame: FrameType | None) -> NoReturn:
        """End at once, on Ctrl-C.

        An ordinary exit would wait for the requests' threads. The master would then kill the
        worker, and report that as a lack of memory.
        """
        os._exit(0)

    def handle_exit(self, number: int, frame: FrameType | None) -> None:
        """On SIGTERM, let the requests finish, but end a second before the master would kill."""
        if self.alive:
            signal.alarm(self.cfg.graceful_timeout - 1)
        super().handle_exit(number, frame)

    def accept(self, listener: socket.socket) -> None:
        """Take every connection that is waiting.

        gunicorn takes one at each turn of its loop, and a turn also serves every open connection.
        In a crowd, new connections would wait up to a second behind the open ones.
        """
        while (before := self.nr_conns) < self.worker_connections:
            super().accept(listener)
            if self.nr_conns == before:
                break
