"""Many runs on local workers and on a real Dask cluster, against one made alone."""

import contextlib
import signal
import subprocess
import threading
from dataclasses import replace
from unittest import mock

import psutil
import pytest
import small_study
import torch
from serving import COMMAND, wait_until

from birth_of_bias import load_run, load_seeds
from birth_of_bias.backend.errors import Locked
from birth_of_bias.backend.store.folder import locked
from birth_of_bias.cli import main
from birth_of_bias.precompute.measuring import plan, processes
from birth_of_bias.precompute.measuring.jobs import Job
from birth_of_bias.precompute.presets import PRESETS

pytestmark = pytest.mark.slow

NAMES = [f"epochs-3_swap-fraction-{share}_seed-{seed}" for share in (0.0, 0.5) for seed in (0, 1)]
LIGHT = {
    "tiny": replace(
        PRESETS["tiny"], debiased_checkpoints=1, perplexity_tokens=500, debias_perplexity_tokens=250
    )
}


@pytest.fixture(autouse=True)
def light_preset():
    with mock.patch.dict(PRESETS, LIGHT):
        yield


@pytest.fixture(scope="module")
def options(small_corpus, tmp_path_factory):
    study = small_study.write_least(tmp_path_factory.mktemp("study"), swap={})
    return [
        str(each)
        for each in (small_corpus, "--preset", "tiny", "--device", "cpu", "--study", study)
    ]


def sweep(options, out, *more):
    varied = "--seeds", "0-1", "--set", "swap-fraction=0,0.5", "--set", "epochs=3"
    return ["sweep", *options, "--out", str(out), *varied, *more]


def files(out):
    return {name: load_run(out / name).manifest.files for name in NAMES}


@contextlib.contextmanager
def killing(find_worker, *signs, first_signal=signal.SIGKILL):
    """Kills a worker as each of these files appears."""
    killed, over = [], threading.Event()

    def watch():
        for folder, pattern in signs:
            while not (any(folder.glob(pattern)) or over.wait(0.01)):
                pass
            if not over.is_set():
                killed.append(find_worker().send_signal(signal.SIGKILL if killed else first_signal))

    threading.Thread(target=watch).start()
    try:
        yield
    finally:
        over.set()
    assert len(killed) == len(signs)


def while_training_and_measuring(out):
    return (out, "*/weights/0002.safetensors"), (out, "*/results/*/0002.json.gz")


@pytest.fixture(scope="module")
def local(options, tmp_path_factory):
    """A sweep that loses two workers."""
    out, earlier = tmp_path_factory.mktemp("sweep"), set(psutil.Process().children())

    def find_worker():
        new = set(psutil.Process().children()) - earlier
        return max(
            (p for p in new if p.status() != "zombie" and "spawn_main" in " ".join(p.cmdline())),
            key=lambda p: -p.pid,
        )

    signs = while_training_and_measuring(out)
    with killing(find_worker, *signs, first_signal=signal.SIGTERM), mock.patch.dict(PRESETS, LIGHT):
        assert main(sweep(options, out, "--workers", "2")) == 0
    return out


@pytest.fixture
def one_thread():
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(usual)


def test_a_swept_run_is_the_one_that_precompute_makes(options, local, tmp_path, cli, one_thread):
    alone = "--out", tmp_path, "--seed", 1, "--epochs", 3, "--swap-gender", 0.5
    assert cli("precompute", *options, *alone).status == 0
    assert load_run(tmp_path).manifest.files == files(local)[NAMES[3]]
    assert load_seeds(local / NAMES[0], local / NAMES[1]).seeds == [0, 1]


def test_a_dask_cluster_that_loses_workers_gives_the_same(options, local, tmp_path):
    import distributed  # slow to import

    shape = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": None}
    with distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **shape) as cluster:
        nannies = iter(cluster.workers.values())
        signs = while_training_and_measuring(tmp_path)
        with killing(lambda: psutil.Process(next(nannies).pid), *signs):
            assert main(sweep(options, tmp_path, "--scheduler", cluster.scheduler_address)) == 0
    assert files(tmp_path) == files(local)


def is_free(path):
    with contextlib.suppress(Locked), locked(path):
        return True
    return False


def test_trainings_on_a_cluster_save_and_stop_however_the_command_ends(options, tmp_path):
    import distributed

    shape = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": None}
    with distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **shape) as cluster:
        (nanny,) = cluster.workers.values()
        worker = nanny.pid
        for ending in (signal.SIGINT, signal.SIGKILL):
            out = tmp_path / ending.name
            endless = ["--out", out, "--seeds", "0-1", "--set", "epochs=100000"]
            command = subprocess.Popen(
                [*COMMAND, "sweep", *options, *endless, "--scheduler", cluster.scheduler_address],
                stderr=subprocess.PIPE,
                text=True,
            )
            wait_until(lambda out=out: any(out.glob("*/weights/0000.safetensors")))
            command.send_signal(ending)
            said = command.communicate(timeout=120)[1]
            (begun,) = (manifest.parent for manifest in out.glob("*/manifest.json"))
            wait_until(lambda begun=begun: is_free(begun))
            assert load_run(begun).folder.resume_files and nanny.pid == worker
            if ending == signal.SIGINT:
                assert said.endswith("goes on from here.\n") and "Traceback" not in said


def test_the_same_command_does_only_what_is_missing(options, local, cli):
    before = files(local), (local / NAMES[0] / "weights/0001.safetensors").stat().st_mtime_ns
    next((local / NAMES[0]).glob("results/*/0001.json.gz")).unlink()
    table = cli(*sweep(options, local)).table
    assert table["run"].tolist() == [str(local / name) for name in NAMES]
    assert table["perplexity"][0] == pytest.approx(
        load_run(local / NAMES[0]).training["perplexity"].iloc[-1]
    )
    assert before == (
        files(local),
        (local / NAMES[0] / "weights/0001.safetensors").stat().st_mtime_ns,
    )
    assert cli("verify", local / NAMES[0]).status == 0


def test_a_run_that_diverges_does_not_stop_the_others(options, tmp_path, cli):
    varied = "--set", "learning_rate=20,1e12", "--set", "epochs=1", "--workers", 1
    outcome = cli("sweep", *options, "--out", tmp_path, *varied)
    assert outcome.refused("learning-rate-1000000000000.0_seed-0: Training diverged")
    assert load_run(tmp_path / "epochs-1_learning-rate-20.0_seed-0").manifest.finished


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("--set colour=red", "and not 'colour'"),
        ("--set width=64,wide", "--set width=64,wide: Input should be a valid integer"),
        ("--set dropout=1", "less than 1"),
        ("--set batch_size=99999", "shorter than one batch"),
        ("--seeds 3-1", "'1' is not a whole number from 3"),
        ("--seeds 0-999 --set layers=1,2", "more than 1,000 runs"),
    ],
)
def test_a_mistake_is_refused_before_any_training(options, tmp_path, cli, more, cause):
    assert cli("sweep", *options, "--out", tmp_path / "out", *more.split()).refused(cause)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("cores", "shared"), [(5, False), (6, True)])
def test_enough_cores_leave_a_gpu_only_the_perplexities(run, monkeypatch, cores, shared):
    jobs = [Job(n, None, passages=[[n]] if n % 2 else None) for n in range(200)]
    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    monkeypatch.setattr(plan, "here", lambda *a: [(job, "cuda") for job in a[-1]])
    monkeypatch.setattr(plan, "on", lambda *a: [(job, a[1]) for job in a[-1]])
    done = list(processes.on_this_machine(torch.device("cuda"), run, jobs))
    assert sorted(job.checkpoint for job, _ in done) == list(range(200))
    assert all((place == "cpu") == (shared and job.passages is None) for job, place in done)


def test_measuring_on_several_processes_changes_no_byte(run, run_copy, corpus, cli, monkeypatch):
    monkeypatch.setattr(processes, "_JOBS_TO_REPAY_A_PROCESS", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(plan, "here", lambda *_: pytest.fail("measured here"))
    for path in run_copy.glob("results/*/0005.*"):
        path.unlink()
    assert cli("measure", run_copy, "--corpus", corpus, "--device", "cpu").status == 0
    assert load_run(run_copy).manifest.files == run.manifest.files
