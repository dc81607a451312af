"""Stopping and going on, and never writing over another run."""

import errno
import os
import signal
import stat
import subprocess
import time
from dataclasses import replace

import light
import planted
import pytest
import small_study
import torch
from serving import COMMAND, wait_until

from birth_of_bias import load_run
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder, locked
from birth_of_bias.backend.system.workers import LOST, LocalWorkers
from birth_of_bias.precompute import pipeline
from birth_of_bias.precompute.measure_again import measure
from birth_of_bias.precompute.presets import PRESETS
from birth_of_bias.precompute.training.step import Trainer

pytestmark = pytest.mark.slow

# Dropout and a plateau, so that the random generator and the rate must be restored too.
SETTINGS = replace(
    PRESETS["paper"],
    width=16,
    epochs=2,
    first_epoch_checkpoints=2,
    debiased_checkpoints=1,
    max_templates=3,
    negatives=50,
    perplexity_tokens=500,
    debias_perplexity_tokens=250,
)
STUDY = replace(
    planted.STUDY,
    targets=planted.STUDY.targets[:4],
    pairs=planted.STUDY.pairs[::28],
    direction_pairs=(("he", "she"),),
    anchors=planted.STUDY.anchors[:1],
    prompts=planted.STUDY.prompts[:1],
    fitting_prompts=planted.STUDY.fitting_prompts[:1],
    agreement=planted.STUDY.agreement[:1],
    weat=tuple(replace(each, words=each.words[:3]) for each in planted.STUDY.weat),
)


def precompute(corpus, out):
    with light.measuring():
        pipeline.precompute([corpus], out, SETTINGS, STUDY, torch.device("cpu"))
    return load_run(out).manifest.files


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def unbroken(small_corpus, tmp_path_factory):
    return precompute(small_corpus, tmp_path_factory.mktemp("unbroken"))


@pytest.mark.parametrize("writes", [0, 1, 2, 4, 6, 8, 10, 13, 15, 19, 27])
def test_a_run_cut_off_at_any_write_ends_the_same(small_corpus, unbroken, tmp_path, writes):
    countdown = iter(range(writes, -1, -1))

    def failing_fsync(file):
        if stat.S_ISREG(os.fstat(file).st_mode) and next(countdown) == 0:
            raise OSError(errno.EIO, "power cut")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="power cut"):
        patch.setattr(os, "fsync", failing_fsync)
        precompute(small_corpus, tmp_path)
    assert precompute(small_corpus, tmp_path) == unbroken
    assert not (tmp_path / "resume").exists()


def test_ctrl_c_loses_no_step(small_corpus, unbroken, tmp_path, monkeypatch):
    steps, real_step = [], Trainer.step

    def interrupted_step(trainer, batch, step, rate):
        steps.append(step)
        if len(steps) == 5:
            signal.raise_signal(signal.SIGINT)
        return real_step(trainer, batch, step, rate)

    monkeypatch.setattr(Trainer, "step", interrupted_step)
    with pytest.raises(KeyboardInterrupt):
        precompute(small_corpus, tmp_path)
    assert not load_run(tmp_path).manifest.finished
    assert precompute(small_corpus, tmp_path) == unbroken
    assert steps == list(range(len(steps)))


@pytest.fixture
def threads():
    usual = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(usual)


@pytest.mark.parametrize("count", [1, 2])
def test_checkpoints_are_measured_during_training_and_the_run_ends_the_same(
    small_corpus, unbroken, tmp_path, monkeypatch, threads, count
):
    """With one thread training pauses for it, and with two another process does it."""
    seen, real_start = [], Trainer.start_epoch

    def start_once_measured(trainer):
        saved = len(load_run(tmp_path).training)
        wait_until(lambda: load_run(tmp_path).bias["dataset"].notna().sum() == 4 * saved)
        seen.append((load_run(tmp_path).measured_checkpoints, load_run(tmp_path).manifest.finished))
        real_start(trainer)

    monkeypatch.setattr(Trainer, "start_epoch", start_once_measured)
    threads(count)
    assert precompute(small_corpus, tmp_path) == unbroken
    assert seen == [([0], False), ([0, 1, 2], False)]


def test_training_goes_on_when_its_measuring_fails(
    small_corpus, unbroken, tmp_path, monkeypatch, threads
):
    failures = []

    def lost(*_):
        failures.append(LOST)
        raise UserError(LOST)

    monkeypatch.setattr(LocalWorkers, "call", lost)
    threads(2)
    assert precompute(small_corpus, tmp_path) == unbroken
    assert failures


def test_a_study_added_while_stopped_is_finished_too(small_corpus, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "start_epoch", lambda _: signal.raise_signal(signal.SIGINT))
        precompute(small_corpus, tmp_path)
    added = replace(STUDY, targets=STUDY.targets[:3])
    measure(tmp_path, added, [], torch.device("cpu"))
    precompute(small_corpus, tmp_path)
    for study in (added, STUDY):
        run = Run(RunFolder(tmp_path), study)
        assert len(run.probes) == len(run.training) and run.bias["dataset"].notna().all()


def test_the_command_goes_on_after_a_kill(small_corpus, tmp_path, cli):
    arguments = ["precompute", small_corpus, "--preset", "tiny", "--epochs", "5", "--device", "cpu"]
    arguments += ["--study", small_study.write_least(tmp_path), "--out"]
    command = [*COMMAND, *arguments, tmp_path / "killed"]
    process = subprocess.Popen(command)
    while not (tmp_path / "killed/weights/0004.safetensors").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.wait()
    progress = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert all(part in progress for part in ("Resuming", "tokens/s", "perplexity"))
    assert cli(*arguments, tmp_path / "unbroken").status == 0
    killed, unbroken = (load_run(tmp_path / name) for name in ("killed", "unbroken"))
    assert killed.manifest.files == unbroken.manifest.files


def test_a_loss_that_is_not_a_number_stops_training(small_corpus, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(Trainer, "step", lambda *_: torch.tensor(torch.nan))
    assert cli("precompute", small_corpus, "--out", tmp_path, "--preset", "tiny").refused(
        "diverged"
    )
    assert cli("verify", tmp_path).status == 0


def test_a_finished_run_is_left_as_it_is(corpus, run_copy, cli):
    before = contents(run_copy)
    assert cli("precompute", corpus, "--out", run_copy, "--preset", "tiny").status == 0
    assert contents(run_copy) == before


def test_a_run_goes_on_after_its_preset_has_changed(corpus, run_copy, cli, monkeypatch):
    before, same = contents(run_copy), ("precompute", corpus, "--out", run_copy, "--preset", "tiny")
    monkeypatch.setitem(PRESETS, "tiny", replace(PRESETS["tiny"], tokens=800_000, layers=2))
    assert cli(*same).status == 0
    assert cli(*same, "--tokens", 800_000).refused("holds a different run")
    assert contents(run_copy) == before


def test_a_different_run_is_never_overwritten(corpus, small_corpus, run_copy, tmp_path, cli):
    before = contents(run_copy)
    (tmp_path / "study.toml").write_text('anchors = [["king", "queen"]]')
    same = "precompute", "--out", run_copy, "--preset", "tiny"
    assert cli(*same, corpus, "--seed", 1).refused("its seed is 0, not 1")
    assert cli(*same, corpus, "--softmax", "exact").refused("its softmax is sampled")
    assert cli(*same, corpus, "--study", tmp_path / "study.toml").refused("different study")
    assert cli(*same, corpus, "--swap-gender", 0.5).refused("its swap_fraction is 0.0, not 0.5")
    assert cli(*same, small_corpus).refused("different corpus")
    assert cli("precompute", corpus, "--out", tmp_path).refused("neither an empty folder nor a run")
    with locked(run_copy):
        assert cli(*same, corpus).refused("Another process")
    assert contents(run_copy) == before
