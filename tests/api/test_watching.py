"""`precompute --serve`: neither side takes the other down by accident, and no server stays."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from serving import COMMAND, free_port, get, wait_until

pytestmark = pytest.mark.slow

# In the place of training, it waits for a line.
PARENT = """
import pathlib, sys
from birth_of_bias.commands.watching import serving
with serving(pathlib.Path(sys.argv[1]), int(sys.argv[2])):
    print("training", flush=True)
    input()
"""


def is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def test_bad_input_gives_its_one_error_and_leaves_no_server(cli, small_corpus, tmp_path):
    out, port = ("--out", tmp_path / "run", "--serve"), free_port()
    with socket.create_server(("127.0.0.1", port)):
        assert cli("precompute", small_corpus, *out, "--port", port).refused("another --port.")
    assert cli("precompute", small_corpus, *out[:2], "--port", port).refused("goes with --serve")
    outcome = cli("precompute", tmp_path / "missing.txt", *out, "--port", port)
    assert outcome.refused("missing.txt") and outcome.err.count("error") == 1
    assert is_free(port) and not (tmp_path / "run").exists()


@pytest.mark.parametrize("killed", ["training", "server"])
def test_the_server_ends_with_the_training_but_not_the_other_way_round(killed, tmp_path):
    port = free_port()
    arguments = [sys.executable, "-c", PARENT, tmp_path / "run", str(port)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        (server,) = (child for child in children if "--multiprocessing-fork" in child.cmdline())
        if killed == "server":
            server.kill()
            parent.communicate(b"\n")
            assert parent.returncode == 0
        else:
            assert get(f"http://127.0.0.1:{port}/health").status == 200
            assert server.nice() == min(os.nice(0) + 5, 19)
            parent.kill()
    wait_until(lambda: is_free(port))


def test_a_finished_run_is_served_until_ctrl_c(corpus, run_copy):
    port = free_port()
    options = ["--out", run_copy, "--preset", "tiny", "--serve", "--port", str(port)]
    piped = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*COMMAND, "precompute", corpus, *options], **piped) as command:
        try:
            assert f"http://127.0.0.1:{port}" in command.stderr.readline()
            assert any("Ctrl-C stops the server" in line for line in command.stderr)
            assert get(f"http://127.0.0.1:{port}/health").status == 200
        finally:
            os.killpg(command.pid, signal.SIGINT)  # as a terminal does
        assert command.stderr.read() == ""
    assert command.returncode == 0 and is_free(port)
