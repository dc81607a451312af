"""The demo on loopback with an empty cache, and a browser to see it with."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

from birth_of_bias.app.pdf import find_browser


@contextmanager
def demo_in_browser() -> Iterator[tuple[Browser, str]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "birth_of_bias", "serve", "--port", str(port)]
    with tempfile.TemporaryDirectory() as cache, sync_playwright() as playwright:
        environment = os.environ | {"BIRTH_OF_BIAS_CACHE": cache}
        server = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        try:
            if not any(line.startswith("Open ") for line in server.stderr or ()):
                raise SystemExit("The server did not start.")
            browser = playwright.chromium.launch(executable_path=find_browser())
            yield browser, f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()
            server.wait()
