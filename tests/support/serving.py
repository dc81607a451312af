"""Starting the real server on loopback."""

import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

COMMAND = (sys.executable, "-m", "birth_of_bias")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def holding(folder):
    """The command of a server that never finishes debiasing of ten steps."""
    return sys.executable, Path(__file__).with_name("held_server.py"), folder


def wait_until(is_true):
    deadline = time.monotonic() + 120
    while not is_true():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def get(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(url, timeout=30)


class Address(str):
    def __new__(cls, url, pid):
        address = super().__new__(cls, url)
        address.pid = pid
        return address


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def serving(*arguments, command=(*COMMAND, "serve"), port=None, names_port=True, **options):
    port = port or free_port()
    url = f"http://127.0.0.1:{port}/"
    server = subprocess.Popen(
        [*command, *arguments, *["--port", str(port)] * names_port], **options
    )
    try:
        for _ in range(1800):
            assert server.poll() is None, "the server ended"
            try:
                get(url).close()
                break
            except OSError:
                time.sleep(0.1)
        yield Address(url, server.pid)
    finally:
        server.terminate()
        server.wait(30)
