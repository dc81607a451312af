"""gunicorn's threaded worker, adapted to a class that arrives all at once."""

import socket

from gunicorn.workers.gthread import ThreadWorker


class Worker(ThreadWorker):  # type: ignore[misc]
    def accept(self, listener: socket.socket) -> None:
        """Take every connection that is waiting.

        gunicorn takes one at each turn of its loop, and a turn also serves every open connection.
        In a crowd, new connections would wait up to a second behind the open ones.
        """
        while (before := self.nr_conns) < self.worker_connections:
            super().accept(listener)
            if self.nr_conns == before:
                break
