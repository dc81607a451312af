"""`--out` writes as the shell's `>` does."""

import errno
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from checkout import RELEASED
from serving import COMMAND

from birth_of_bias.commands import showing

RUN = RELEASED / "0.4.0-trained"
COMMANDS = {
    "table.csv": ("export", "probes", RUN),
    "vectors.txt": ("export", "vectors", RUN),
    "eraser.csv": ("export", "eraser", RUN),
    "figure.pdf": ("figure", "accuracy", RUN),
}


@pytest.fixture(params=COMMANDS)
def out(request, tmp_path):
    return tmp_path / request.param


@pytest.fixture
def write(out, cli, monkeypatch):
    monkeypatch.setattr(showing, "figure_pdf", lambda *_, **__: (b"%PDF", "A caption."))
    return lambda path: cli(*COMMANDS[out.name], "--out", path)


@pytest.fixture
def content(out, write):
    assert write(out.with_stem("plain")).status == 0
    return out.with_stem("plain").read_bytes()


@pytest.mark.parametrize("link", ["symbolic", "dangling", "hard"])
def test_a_link_is_written_through(out, write, content, link):
    target = out.with_stem("target")
    if link != "dangling":
        target.write_bytes(content * 2)
    out.hardlink_to(target) if link == "hard" else out.symlink_to(target)
    assert write(out).status == 0
    assert target.read_bytes() == content and out.samefile(target)


def test_a_pipe_is_written_through(out, write, content):
    os.mkfifo(out)
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(out.read_bytes)
        assert write(out).status == 0
        assert out.is_fifo() and read.result() == content


def test_a_private_file_stays_private(out, write, content):
    out.touch(mode=0o600)
    assert write(out).status == 0
    assert out.read_bytes() == content and out.stat().st_mode & 0o777 == 0o600


def test_a_missing_folder_and_a_full_disk_are_named(out, write, monkeypatch):
    assert write(out / out.name).refused("a folder that exists")

    def fill(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert write(out).refused(f"{out}: No space left") and not out.exists()
    out.write_text("earlier")
    assert write(out).refused("No space left") and out.read_text() == "earlier"


@pytest.mark.slow
def test_standard_output_by_its_name_keeps_what_the_shell_appends_to(tmp_path, cli):
    log, link = tmp_path / "log", tmp_path / "stdout"
    log.write_text("earlier\n")
    link.symlink_to("/dev/stdout")  # so that a fault could replace only this link
    with log.open("a") as file:
        subprocess.run([*COMMAND, *COMMANDS["table.csv"], "--out", link], stdout=file, check=True)
    assert log.read_text() == "earlier\n" + cli(*COMMANDS["table.csv"]).out


def test_a_site_is_not_published_onto_a_pipe(tmp_path, cli):
    os.mkfifo(tmp_path / "site")
    assert cli("publish", RUN, "--out", tmp_path / "site").refused("neither an empty folder")
