import io
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import pandas as pd
import planted
import pytest
import small_study
from playwright.sync_api import expect, sync_playwright
from serving import serving

from birth_of_bias import load_run, load_seeds
from birth_of_bias.app.export.pdf import find_browser
from birth_of_bias.assets import DEMO_RUNS
from birth_of_bias.cli import main

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["BIRTH_OF_BIAS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "live"


@pytest.fixture(scope="session")
def outside_data():
    """Other people's text, which the repository may not hold."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BIRTH_OF_BIAS_TEST_DATA", beside))
    if not folder.is_dir():
        pytest.skip("the outside data is not here: see docs/development.md")
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "planted.txt"
    path.write_text(planted.corpus_text(90_000))
    return path


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "small.txt"
    path.write_text(planted.corpus_text(3_000))
    return path


@pytest.fixture(scope="session")
def run_path(corpus, tmp_path_factory):
    """The `tiny` preset on the planted corpus. Tests that change a run take `run_copy`."""
    path = tmp_path_factory.mktemp("runs") / "planted"
    assert main(["precompute", str(corpus), "--out", str(path), "--preset", "tiny"]) == 0
    return path


@pytest.fixture(scope="session")
def run(run_path):
    return load_run(run_path)


@pytest.fixture
def run_copy(run_path, tmp_path):
    return shutil.copytree(run_path, tmp_path / "copy")


@pytest.fixture(scope="session")
def transformer_series(tmp_path_factory):
    import small_transformer  # slow to import

    small_transformer.train(folder := tmp_path_factory.mktemp("transformer"))
    return folder


@pytest.fixture(scope="session")
def transformer_run(transformer_series, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    options = ["--corpus", corpus, "--preset", "tiny", "--study", small_study.write(folder)]
    arguments = [transformer_series / "recorded", "--out", folder / "transformer", *options]
    assert main(["import", *map(str, arguments)]) == 0
    return folder / "transformer"


@pytest.fixture(scope="session")
def demo():
    return load_seeds()


@pytest.fixture(scope="session")
def url(run_path):
    """The real server with two workers, showing the demo and the planted run."""
    with serving(*DEMO_RUNS, run_path, "--workers", "2") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def visit(browser, url):
    """Opens the page, which must log nothing and call no other host."""
    pages, problems = [], []

    def open_page(address="", width=1440, expected=(), **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on(
            "console", lambda line: line.text.startswith(expected) or problems.append(line.text)
        )
        page.on(
            "request",
            lambda sent: (
                url.removesuffix("index.html") in sent.url
                or sent.url.startswith("blob:")
                or problems.append(sent.url)
            ),
        )
        page.goto(url + address)
        expect(page.locator("#moment")).to_contain_text("Checkpoint", timeout=120_000)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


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
