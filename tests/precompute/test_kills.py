"""`precompute` is killed outright, or its disk fills, and nothing that was finished is lost."""

import errno
import os
import random
import shutil
import signal

import dying
import numpy as np
import pytest
import small_study

from birth_of_bias import load_run
from birth_of_bias.precompute.training import loop
from birth_of_bias.precompute.training.step import Trainer

pytestmark = pytest.mark.slow

# Where to die: before a call of which function, and the range of that call's number.
PHASES = {
    "tokenising": ("birth_of_bias.precompute.corpus.token_ids._encode", 1, 12),
    "training": ("birth_of_bias.precompute.training.step.Trainer.step", 1, 120),
    "saving": ("os.fsync", 1, 36),
    "measuring": ("os.fsync", 44, 100),
}
_random = random.Random(0)
MOMENTS = [(name, _random.randint(*phase[1:])) for name, phase in PHASES.items() for _ in range(5)]


@pytest.fixture(scope="module")
def command(small_corpus, tmp_path_factory):
    study = small_study.write_least(tmp_path_factory.mktemp("study"))

    def run(folder, moment=None):
        options = "--preset", "tiny", "--epochs", 2, "--threads", 1, "--device", "cpu"
        arguments = small_corpus, "--out", folder / "run", *options, "--study", study
        return dying.precompute(arguments, folder, moment and (PHASES[moment[0]][0], moment[1]))

    return run


def outcome(folder):
    run = load_run(folder / "run")
    assert run.manifest.finished and not run.folder.problems()
    on_disk = {p.relative_to(folder / "run").as_posix() for p in (folder / "run").rglob("*.*")}
    assert on_disk - {"manifest.json", ".lock"} == run.manifest.files.keys()
    return run.manifest.files, run.training.drop(columns="train_seconds").to_dict()


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert command(folder) == 0
    return outcome(folder)


@pytest.mark.parametrize("moment", MOMENTS, ids=str)
def test_the_same_command_finishes_a_killed_run_exactly(command, unbroken, tmp_path, moment):
    assert command(tmp_path, moment=moment) == -signal.SIGKILL
    assert command(tmp_path) == 0
    assert outcome(tmp_path) == unbroken


def test_a_full_disk_is_named_and_the_run_goes_on_later(
    small_corpus, tmp_path, cli, monkeypatch, lightly
):
    arguments = "precompute", small_corpus, "--out", tmp_path / "run", "--preset", "tiny"
    arguments += "--epochs", 1, "--study", small_study.write_least(tmp_path)

    def fsync_until_full(_):
        if (tmp_path / "run/weights/0003.safetensors.partial").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync_until_full)
        refusal = cli(*arguments)
    assert refusal.refused("0003.safetensors: No space left on device. Every finished checkpoint")
    run = load_run(tmp_path / "run")
    assert len(run.training) == 3 and not run.folder.problems()
    assert not list(tmp_path.rglob("*.partial"))
    assert cli(*arguments).status == 0


def test_a_run_that_cannot_fit_is_refused_before_it_starts(
    corpus, run_path, tmp_path, cli, monkeypatch
):
    size = sum(path.stat().st_size for path in run_path.rglob("*") if path.is_file())
    arguments = "precompute", corpus, "--out", tmp_path / "run", "--preset", "tiny"
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=size))
    assert cli(*arguments).refused("MB free") and not (tmp_path / "run").exists()

    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=2 * size))
    monkeypatch.setattr(loop, "Trainer", lambda *_: signal.raise_signal(signal.SIGINT))
    assert cli(*arguments).refused("Stopped.")


def test_weights_that_overflow_never_become_a_checkpoint(small_corpus, tmp_path, cli, monkeypatch):
    real = Trainer.step

    def overflowing(trainer, batch, step, rate):
        loss = real(trainer, batch, step, rate)
        trainer.embedding[-1] = 1e6 if step else 0
        return loss

    monkeypatch.setattr(Trainer, "step", overflowing)
    assert cli("precompute", small_corpus, "--out", tmp_path, "--preset", "tiny").refused(
        "diverged"
    )
    run = load_run(tmp_path)
    assert all(np.isfinite(run.vectors(n)).all(axis=None) for n in run.checkpoints_with_weights)
