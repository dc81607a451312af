import gc
import io
import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

# pytest-xdist's workers share the cores. torch and BLAS read this as they are imported, here and
# in every process that a test starts.
if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):
    os.environ["OMP_NUM_THREADS"] = str(max(1, os.cpu_count() // int(workers)))

# Containers often set this. Each process that a test starts would then compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import hypothesis
import light
import pandas as pd
import planted
import pytest
import small_study
from filelock import FileLock

from birth_of_bias import load_run, load_seeds
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.cli import main
from birth_of_bias.precompute.corpus.cache import load_corpus
from birth_of_bias.precompute.corpus.split import reading_limit
from birth_of_bias.precompute.presets import PRESETS

# A shell starts a background job with Ctrl-C ignored, and several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


_LONGEST_FILES = ("test_servers.py", "test_sweep.py")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """A test is slow if it needs something that is built once, such as `run_path`."""
    for item in items:
        if "build_once" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
    # A worker takes a whole file at a time. A long one at the end would leave the other idle.
    items.sort(
        key=lambda item: (item.path.name not in _LONGEST_FILES, item.path.parent.name != "browser")
    )


def pytest_collection_finish():
    """Spares each search for garbage the million objects of torch and the other libraries."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """Gives the folder that `build(folder)` has filled. All workers of a test run share it."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent

    def built(name, build):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)  # another worker's failed attempt
                folder.mkdir()
                build(folder)
                done.touch()
        return folder

    return built


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["BIRTH_OF_BIAS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "live"


@pytest.fixture
def lightly(monkeypatch):
    light.measure(monkeypatch)


@pytest.fixture(scope="session")
def outside_data():
    """Other people's text, which the repository may not hold."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BIRTH_OF_BIAS_TEST_DATA", beside))
    if not folder.is_dir():
        pytest.skip("the outside data is not here: see docs/development.md")
    return folder


@pytest.fixture(scope="session")
def corpus(build_once, private_cache):
    def write(folder):
        (folder / "planted.txt").write_text(planted.corpus_text(90_000))

    path = build_once("planted-corpus", write) / "planted.txt"
    # Kept tokens spare each test that names this corpus some seconds.
    load_corpus([path], reading_limit(PRESETS["tiny"], Reading()), keep=True)
    return path


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "small.txt"
    path.write_text(planted.corpus_text(3_000))
    return path


@pytest.fixture(scope="session")
def run_path(corpus, build_once):
    """The `tiny` preset on the planted corpus. Tests that change a run take `run_copy`."""

    def train(folder):
        arguments = [corpus, "--out", folder / "planted", "--preset", "tiny"]
        assert main(["precompute", *map(str, arguments)]) == 0

    return build_once("planted-run", train) / "planted"


@pytest.fixture(scope="session")
def run(run_path):
    return load_run(run_path)


@pytest.fixture
def run_copy(run_path, tmp_path):
    return shutil.copytree(run_path, tmp_path / "copy")


@pytest.fixture(scope="session")
def transformer_series(build_once):
    def train(folder):
        import small_transformer  # slow to import

        small_transformer.train(folder)

    return build_once("transformer-series", train)


@pytest.fixture(scope="session")
def transformer_run(transformer_series, corpus, build_once):
    def import_series(folder):
        options = ["--corpus", corpus, "--preset", "tiny", "--study", small_study.write(folder)]
        arguments = [transformer_series / "recorded", "--out", folder / "transformer", *options]
        assert main(["import", *map(str, arguments)]) == 0

    return build_once("transformer-run", import_series) / "transformer"


@pytest.fixture(scope="session")
def demo():
    return load_seeds()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False, na_values=[""])

    def refused(self, cause):
        return self.status != 0 and cause in self.err and "Traceback" not in self.err


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit_:
            status = exit_.code
        return Outcome(status, *capsys.readouterr())

    return call
