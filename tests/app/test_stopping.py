"""The real servers when a visitor leaves or stalls, and when they are told to end."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import tomllib
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import pytest
from asking import CALLBACKS, ask, request_for
from checkout import ROOT
from packaging.requirements import Requirement
from serving import free_port, get, holding, serving, wait_until

from birth_of_bias.app.server import launch
from birth_of_bias.app.server.factory import create_app

on_each_server = pytest.mark.parametrize(
    "options", [("--workers", "2"), ("--waitress",)], ids=["gunicorn", "Waitress"]
)


@pytest.fixture
def held(run_path, tmp_path):
    """Starts a server in a process group of its own, which must log nothing but its address."""

    @contextmanager
    def start(*options):
        with (tmp_path / "log").open("w") as log:
            apart = {"stderr": log, "start_new_session": True}
            with serving(run_path, *options, command=holding(tmp_path), **apart) as url:
                yield url
        lines = (tmp_path / "log").read_text().splitlines()
        assert [line for line in lines if not line.startswith("Open http")] == []

    return start


def begin_endless_work(url, folder):
    body = json.dumps(request_for(get(url).read().decode(), "lab", k=10))
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("POST", f"/{CALLBACKS}", body, {"Content-Type": "application/json"})
    wait_until((folder / "began-inlp").exists)
    return closing(connection)


@on_each_server
def test_work_stops_when_its_connection_closes(held, tmp_path, options):
    with held(*options) as url:
        with begin_endless_work(url, tmp_path):
            assert get(url + "health").status == 200 and not (tmp_path / "stopped-inlp").exists()
        wait_until((tmp_path / "stopped-inlp").exists)


@on_each_server
def test_ctrl_c_during_a_request_is_a_quiet_end(held, tmp_path, options):
    with held(*options) as url, begin_endless_work(url, tmp_path):
        os.killpg(url.pid, signal.SIGINT)  # A terminal sends it to all the processes.
        assert psutil.Process(url.pid).wait(30) == 0


def test_sigterm_during_a_request_is_a_quiet_end(held, tmp_path):
    with held() as url, begin_endless_work(url, tmp_path):
        os.kill(url.pid, signal.SIGTERM)
        assert psutil.Process(url.pid).wait(30) == 0


def test_ctrl_c_is_quiet_while_a_worker_starts(run_path):
    """The new worker presses it, before it has its own handlers."""
    code = (
        "import os, signal, sys; from birth_of_bias.cli import main;"
        "from gunicorn.workers.gthread import ThreadWorker as Worker; import time;"
        "start = Worker.init_process;"
        "Worker.init_process = lambda w: (os.killpg(0, signal.SIGINT), time.sleep(1), start(w));"
        "sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", code, "serve", run_path, "--port", str(free_port())]
    done = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
    assert (done.returncode, done.stderr.splitlines()[1:]) == (0, [])


@on_each_server
def test_a_client_that_stalls_is_dropped_without_a_word(held, options):
    post = f"POST /{CALLBACKS} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    beginnings = [
        "GET / HT",
        "GET / HTTP/1.1\r\nHost: x",
        post + "Content-Length: 100\r\n\r\n{",
        post + "Transfer-Encoding: chunked\r\n\r\n5\r\n{",
        "GET /health HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\n",
    ]
    with held(*options) as url:
        address = "127.0.0.1", urlsplit(url).port
        clients = [socket.create_connection(address, timeout=60) for _ in beginnings]
        for client, beginning in zip(clients, beginnings, strict=True):
            client.sendall(beginning.encode())
        for client in clients:
            with client, suppress(ConnectionResetError):
                while client.recv(4096):
                    pass
        assert get(url + "health").status == 200


def test_no_connection_to_the_cache_is_open_when_gunicorn_would_fork(run, fresh_cache):
    def is_open():
        return any(str(fresh_cache) in each.path for each in psutil.Process().open_files())

    client = create_app([run]).server.test_client()
    assert (fresh_cache / "cache.db").exists() and not is_open()
    assert ask(run, "lookup", client=client)["word"] == "nurse" and is_open()


@pytest.mark.parametrize(
    ("platform", "server"), [("linux", "gunicorn"), ("darwin", "waitress"), ("win32", "waitress")]
)
def test_each_system_installs_the_server_that_it_takes(platform, server, monkeypatch):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = (each for each in map(Requirement, project["dependencies"]) if each.marker)
    installed = {each.name for each in wanted if each.marker.evaluate({"sys_platform": platform})}
    assert installed & {"gunicorn", "waitress"} == {server}

    taken = []
    monkeypatch.setattr(launch, "threadpool_limits", lambda _: None)
    monkeypatch.setattr(launch, f"_serve_with_{server}", lambda *given: taken.append(given[1]))
    monkeypatch.setattr(sys, "platform", platform)
    launch.serve(lambda: None, "127.0.0.1", 0, workers=1, waitress=False)
    (listener,) = taken
    listener.close()
