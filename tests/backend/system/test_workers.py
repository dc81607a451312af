"""Worker processes that die, and a parent that does."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.system.workers import LocalWorkers, each

# The first time, it dies with half of its result written. Each attempt leaves a mark.
DIES_SENDING = """
import multiprocessing.connection, os
with open(path, "a") as marks:
    marks.write("x")
if os.path.getsize(path) == 1:
    def send_half(pipe, data):
        os.write(pipe.fileno(), data[: len(data) // 2])
        os.kill(os.getpid(), 9)
    multiprocessing.connection.Connection._send = send_half
"""
PARENT = """
import os, time
from birth_of_bias.backend.system.workers import LocalWorkers
with LocalWorkers(1) as workers:
    print(workers.call(os.getpid), flush=True)
    workers.call(time.sleep, 600)
"""


def test_work_that_kills_every_worker_is_given_up():
    with LocalWorkers(1) as workers:
        with pytest.raises(UserError, match="died 3 times"):
            workers.call(os._exit, 1)
        worker = psutil.Process(workers.call(os.getpid))
    assert not worker.is_running()


def test_a_worker_that_dies_while_idle_is_replaced():
    with LocalWorkers(1) as workers:
        os.kill(first := workers.call(os.getpid), signal.SIGKILL)
        assert workers.call(os.getpid) != first


def test_only_the_work_of_a_worker_that_dies_while_sending_is_done_again(tmp_path):
    lost, kept = tmp_path / "lost", tmp_path / "kept"
    waits = f"""
import os, time
with open({str(kept)!r}, "a") as marks:
    marks.write("x")
while not os.path.exists({str(lost)!r}) or os.path.getsize({str(lost)!r}) < 2:
    time.sleep(0.01)
"""
    dies = f"exec({DIES_SENDING!r}, {{'path': {str(lost)!r}}})"
    with LocalWorkers(2) as workers:
        assert dict(each(workers, exec, [waits, dies])) == {waits: None, dies: None}
    assert (lost.read_text(), kept.read_text()) == ("xx", "x")


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_ends_with_its_parent(sent):
    parent = subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE)
    assert int(parent.stdout.readline()) != parent.pid
    parent.send_signal(sent)
    # The worker shares the parent's output, which therefore ends only when both have.
    assert parent.communicate(timeout=60)[0] == b""
    assert parent.returncode == -sent
