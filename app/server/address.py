"""The address that a server listens on."""

import os
import socket

from birth_of_bias.backend.errors import UserError


def listen(host: str, port: int, options: str = "--port or --host") -> socket.socket:
    """Here rather than in the server, which would retry and then print a traceback."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise UserError(
            f"Cannot listen on {host}, port {port}: {reason}. Try another {options}."
        ) from None


def url_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
