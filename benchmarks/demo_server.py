"""The demo on loopback with an empty cache, and a browser to see it with."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, sync_playwright

from birth_of_bias.app.export.figures import find_browser


@dataclass
class Server:
    url: str
    pid: int
    seconds: float  # to start
    megabytes: list[float]  # twice a second, of all its processes


def _sizes(pid: int) -> dict[str, float]:
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return {name: int(size) * 1024 / 1e6 for name, size in re.findall(r"(\w+): +(\d+) kB", text)}


def watch_memory(server: subprocess.Popen, megabytes: list[float]) -> None:
    """The proportional set size, with the libraries in full: the benchmark has them loaded too."""
    process = psutil.Process(server.pid)
    while server.poll() is None:
        with suppress(psutil.Error, OSError, KeyError):
            family = [process, *process.children(recursive=True)]
            sizes = [_sizes(each.pid) for each in family]
            own = sum(each["Pss"] - each["Pss_File"] for each in sizes)
            megabytes.append(own + max(each["Rss"] - each["Anonymous"] for each in sizes))
        time.sleep(0.5)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def demo_server(*options: str, one_core: bool = False) -> Iterator[Server]:
    port = free_port()
    command = [sys.executable, "-m", "birth_of_bias", "serve", "--port", str(port), *options]
    with tempfile.TemporaryDirectory() as cache:
        environment, started = os.environ | {"BIRTH_OF_BIAS_CACHE": cache}, time.monotonic()
        server = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        try:
            if one_core:
                os.sched_setaffinity(server.pid, [min(os.sched_getaffinity(0))])
            megabytes: list[float] = []
            if sys.platform == "linux":
                threading.Thread(target=watch_memory, args=(server, megabytes), daemon=True).start()
            if not any(line.startswith("Open ") for line in server.stderr):
                raise SystemExit("The server did not start.")
            threading.Thread(
                target=sys.stderr.writelines, args=[server.stderr], daemon=True
            ).start()
            url = f"http://127.0.0.1:{port}/"
            yield Server(url, server.pid, time.monotonic() - started, megabytes)
        finally:
            server.terminate()
            server.wait()


@contextmanager
def demo_in_browser() -> Iterator[tuple[Browser, str]]:
    with demo_server() as server, sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser()), server.url
