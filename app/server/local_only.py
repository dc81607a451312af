"""Keeping a page to this machine, which is the default for a corpus's text and a model."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import flask

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def is_from_this_machine() -> bool:
    """Listening on 127.0.0.1 is not enough: a proxy, or another site's name, can lead there."""
    request = flask.request
    is_passed_on = any(header in request.headers for header in _PROXY_HEADERS)
    return not is_passed_on and is_this_machine(urlsplit(f"//{request.host}").hostname or "")


def refuse_other_machines(server: flask.Flask) -> None:
    @server.before_request
    def refuse() -> None:
        if not is_from_this_machine():
            flask.abort(403, "This page shows a corpus. Other machines need --public-corpus.")
