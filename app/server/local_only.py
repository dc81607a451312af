"""Keeping a page to this machine, which is the default when it shows the corpus's text."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import flask

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def refuse_other_machines(server: flask.Flask) -> None:
    """Listening on 127.0.0.1 is not enough: a proxy, or another site's name, can lead there."""

    @server.before_request
    def refuse() -> None:
        request = flask.request
        is_passed_on = any(header in request.headers for header in _PROXY_HEADERS)
        if is_passed_on or not is_this_machine(urlsplit(f"//{request.host}").hostname or ""):
            flask.abort(403, "This page shows a corpus. Other machines need --public-corpus.")
