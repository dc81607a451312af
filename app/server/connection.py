"""Whether a visitor still waits. The page closes the connection of a question that it gives up."""

import selectors
import socket
from collections.abc import Callable
from functools import partial
from wsgiref.types import WSGIEnvironment


def departure_check(request: WSGIEnvironment) -> Callable[[], bool]:
    """A function that tells, on any thread, whether the request's connection has been closed.

    WSGI has no standard for this, so with another server it always says no.
    """
    if connection := request.get("gunicorn.socket"):
        return partial(_is_closed, connection)
    is_closed: Callable[[], bool] = request.get("waitress.client_disconnected", lambda: False)
    return is_closed


def _is_closed(connection: socket.socket) -> bool:
    """A closed connection is ready to be read, and gives no bytes."""
    try:
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            return bool(selector.select(timeout=0)) and not connection.recv(1, socket.MSG_PEEK)
    except ConnectionError:
        return True
    except OSError, ValueError:  # such as under TLS, which allows no peeking
        return False
