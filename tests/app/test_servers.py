"""The real servers on loopback: several workers, Waitress, and the Dockerfile's steps."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
import tomllib
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import pytest
from asking import CALLBACKS, reply_in, request_for, site_in
from checkout import LAST, ROOT
from gunicorn.config import Config
from packaging.requirements import Requirement
from serving import free_port, get, needs, serving

from birth_of_bias.app.server import cores
from birth_of_bias.app.server.queue import Queue
from birth_of_bias.app.server.worker import Worker


def post(url, kind, **changes):
    body = json.dumps(request_for(get(url).read().decode(), kind, **changes)).encode()
    request = urllib.request.Request(url + CALLBACKS, body, {"Content-Type": "application/json"})
    return reply_in(json.load(get(request)))


@pytest.mark.parametrize("options", [(), ("--waitress",)], ids=["gunicorn", "Waitress"])
def test_it_listens_on_loopback_alone_and_answers_each_their_own(run, run_path, options):
    words = run.coverage.targets[:8]
    with serving(run_path, *options, stderr=subprocess.PIPE) as url, ThreadPoolExecutor(8) as pool:
        sockets = psutil.Process(url.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        assert json.load(get(url + "health")) == {"status": "ok"}
        for word, reply in zip(
            words, pool.map(lambda w: post(url, "lab", words=[w]), words), strict=True
        ):
            assert reply["figures"]["lab-embedding"]["data"][1]["text"] == [word]
        with pytest.raises(urllib.error.HTTPError, match="413"):
            post(url, "lab", words=["x" * 70_000])


def test_killing_a_worker_loses_only_what_it_was_doing(run_path):
    with serving(run_path, "--workers", "2") as url:
        master, expected = psutil.Process(url.pid), post(url, "lab")
        for _ in range(2):
            while len(workers := master.children()) < 2:
                time.sleep(0.05)
            workers[0].kill()
            workers[0].wait(30)
            assert all(post(url, "lab") == expected for _ in range(10))
            assert get(url + "health").status == 200


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a thread choose its cores")
def test_a_worker_keeps_to_one_core_and_computes_on_all(monkeypatch):
    monkeypatch.setattr(cores, "_all_cores", set())
    usual, mine = os.sched_getaffinity(0), partial(os.sched_getaffinity, 0)

    def as_worker(number):
        cores.keep_to_one_core(number)
        before = mine()
        during = Queue("pages", 1, 1).run(lambda _: mine(), None, False, lambda: False)
        return before, during, mine()

    found = []
    for number in (1, 2):
        with ThreadPoolExecutor(1) as thread:
            found.append(thread.submit(as_worker, number).result())
    for before, during, after in found:
        assert len(before) == 1 and during == usual and after == before
    assert (found[0][0] != found[1][0]) == (len(usual) > 1) and mine() == usual


def test_the_lock_satisfies_the_project_and_has_no_torch():
    lock = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / "deploy/requirements.txt").read_text()))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        if not wanted.marker or wanted.marker.evaluate({"sys_platform": "linux"}):
            assert lock[wanted.name] in wanted.specifier
    assert "torch" not in lock


class Replay:
    """The Dockerfile's instructions, with the host's Python for the base image's.

    Each stage has its own /opt and /src in a bubblewrap sandbox, whose root is read-only.
    """

    def __init__(self, folder):
        self.folder, self.stages, self.settings, self.environment = folder, {}, {}, {}
        text = re.sub(r"(?m)^#.*\n|\\\n", "", (ROOT / "Dockerfile").read_text())
        for instruction, rest in (line.split(None, 1) for line in text.splitlines() if line):
            if instruction == "FROM":
                self.stage = self.stages[rest.split()[-1]] = folder / f"stage-{len(self.stages)}"
                for name in ("opt", "src"):
                    (self.stage / name).mkdir(parents=True)
            elif instruction == "COPY":
                self.copy(*rest.split())
            elif instruction == "RUN":
                subprocess.run([*self.sandbox("--bind"), "sh", "-c", rest], check=True)
            elif instruction == "ENV":
                self.environment |= dict(pair.split("=") for pair in shlex.split(rest))
            else:
                self.settings[instruction] = rest

    def copy(self, *arguments):
        *stage, source, target = arguments
        origin = self.stages[stage[0].removeprefix("--from=")] if stage else ROOT
        sources = [origin / source.lstrip("/")]
        if source == ".":
            sources = [
                ROOT / name
                for name in re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
            ]
        subprocess.run(
            ["cp", "-aT" if source != "." else "-a", *sources, self.stage / target[1:]], check=True
        )

    def sandbox(self, access, *more):
        outside = [
            p
            for p in Path("/").iterdir()
            if p.name not in ("opt", "src", "data", "tmp", "dev", "proc")
        ]
        python = Path(sys.base_prefix).resolve()
        return [
            *("bwrap", "--die-with-parent", "--unshare-pid", "--dev", "/dev", "--proc", "/proc"),
            *(part for path in outside if path.exists() for part in ("--ro-bind", path, path)),
            *(part for name in ("opt", "src") for part in (access, self.stage / name, f"/{name}")),
            *("--ro-bind", python, "/usr/local"),  # where the base image has it
            *("--setenv", "PATH", "/usr/local/bin:/usr/bin:/bin"),
            *(more or ("--tmpfs", "/tmp")),
            *("--remount-ro", "/"),
        ]

    def container(self, instruction, port, *mounts):
        variables = self.environment | {"PORT": str(port)}
        user = self.settings["USER"].split(":")[0]
        command = json.loads(self.settings[instruction].rpartition("CMD ")[2])
        options = ("--unshare-user", "--uid", user, "--dir", "/tmp", *mounts)
        pairs = (f"{name}={value}" for name, value in variables.items())
        return [
            *self.sandbox("--ro-bind", *options),
            "env",
            "-i",
            "PATH=/usr/bin:/bin",
            *pairs,
            *command,
        ]


@pytest.mark.network
@needs("bwrap")
@pytest.mark.skipif(sys.version_info[:2] != (3, 15), reason="the lock is for Python 3.15")
def test_the_dockerfiles_steps_give_a_working_read_only_server(run_copy, tmp_path):
    image = Replay(tmp_path)
    assert len(image.stages) == 2 and image.settings["USER"] == "1000:1000"
    assert not list(image.stage.glob("opt/venv/lib/*/site-packages/torch*"))
    cases = {
        8: ("--tmpfs", "/tmp", "--dir", "/data"),
        1: ("--ro-bind", run_copy, "/data"),
    }  # the second has no /tmp
    for pages, mounts in cases.items():
        port = free_port()
        start, check = (image.container(n, port, *mounts) for n in ("ENTRYPOINT", "HEALTHCHECK"))
        with serving("--host", "127.0.0.1", command=start, port=port, names_port=False) as url:
            assert len(set(site_in(get(url).read().decode())["runs"].values())) == pages
            assert "figures" in post(url, "lab", at=LAST if pages > 1 else 5)
            assert subprocess.run(check).returncode == 0
            if pages == 1:
                (run_copy / "vocabulary.json.gz").unlink()
                time.sleep(1.1)  # the server looks once a second
                assert subprocess.run(check).returncode == 1


def test_the_worker_takes_every_waiting_connection_at_once_up_to_its_limit():
    settings, taken = Config(), []
    settings.set("worker_connections", 7)
    worker = Worker(0, 0, [], None, 1, settings, None)
    worker.enqueue_req = taken.append
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as clients:
        listener.setblocking(False)
        for total in (5, 7):
            for _ in range(5):
                clients.enter_context(socket.create_connection(listener.getsockname()))
            worker.accept(listener)
            assert len(taken) == total
    for each in (*taken, worker.tmp):
        each.close()
