"""Starting the real server on loopback."""

import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

COMMAND = (sys.executable, "-m", "birth_of_bias")


def get(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(url, timeout=30)


@contextmanager
def serving(*arguments, **options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/"
    server = subprocess.Popen([*COMMAND, "serve", *arguments, "--port", str(port)], **options)
    try:
        for _ in range(1800):
            assert server.poll() is None, "the server ended"
            try:
                get(url).close()
                break
            except urllib.error.URLError:
                time.sleep(0.1)
        yield url
    finally:
        server.terminate()
        server.wait(30)
