"""The run that ships, in the checkout and from a wheel."""

import os
import re
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from checkout import ROOT
from serving import COMMAND, get, serving

from birth_of_bias import load_run
from birth_of_bias.assets import DEMO_RUN, DEMO_RUNS
from birth_of_bias.backend.study.loader import read_study


def test_the_demo_is_whole():
    demo = load_run()
    assert demo.manifest.finished and not demo.folder.problems()
    assert demo.study == read_study() and len(demo.coverage.targets) == 54
    assert len(demo.training) >= 40 and demo.training["epoch"].max() == pytest.approx(3, abs=0.01)
    assert demo.bias.notna().all(axis=None)
    assert len(demo.bias) == 54 * len(demo.training)
    assert demo.vocabulary_bias().shape == (len(demo.vectors()), len(demo.training))
    assert list(demo.debias["checkpoint"].unique()) == demo.checkpoints_with_weights
    assert len(demo.checkpoints_with_weights) >= 12


@pytest.mark.slow
def test_every_bundled_run_has_every_result(cli, demo):
    assert demo.seeds == [0, 1, 2, 3, 4] and len(DEMO_RUNS) == 7
    assert "demo:wikipedia-seed-2" in cli("export", "training").err
    for path in DEMO_RUNS:
        run = load_run(f"demo:{path.name}")
        assert run.manifest.finished and not run.folder.problems()
        # A slim copy sorts words of equal count, and a swap changes the counts.
        assert sorted(run.vocabulary.words) == sorted(load_run().vocabulary.words)
        assert len(run.weat) == len(run.causes) == len(run.probes) == len(load_run().training)
        assert run.checkpoints_with_weights[-1] == run.find_checkpoint("last")
        assert run.debias.groupby("method")["checkpoint"].nunique().min() == 3
        assert run.significance.query("checkpoint == 0")["significant"].count() == 0
    assert cli("export", "bias", "demo:other").refused("The bundled runs are demo:wikipedia")
    assert sum(path.stat().st_size for path in DEMO_RUN.parent.rglob("*")) < 45e6


@pytest.mark.parametrize(("index", "scope"), [(0, "all"), (6, "selected"), (-1, "all")])
def test_its_weights_give_its_results(cli, index, scope):
    demo = load_run()
    options = "--checkpoint", demo.checkpoints_with_weights[index], "--scope", scope, "--steps", 2
    live = cli("debias", "--words", "nurse,engineer", *options).table
    stored = live[["checkpoint", "method", "scope", "k", "word"]].merge(demo.debias_words)
    pd.testing.assert_frame_equal(live, stored, rtol=0, atol=1e-3)
    pd.testing.assert_frame_equal(live.iloc[:, :9], stored.iloc[:, :9], rtol=0, atol=1e-5)


@pytest.mark.slow
def test_the_manual_gives_its_findings(demo):
    page = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    lines = (
        page.replace("−", "-").split("\n|---|---|---|---|---|---|---|---|\n")[1].split("\n\n")[0]
    )
    for line, row in zip(lines.splitlines(), demo.findings.itertuples(), strict=True):
        *_, value, interval, verdict, seeds, _ = (cell.strip() for cell in line.split("|"))
        shown = [float(number or "nan") for number in (value, *interval.partition(" to ")[::2])]
        assert shown == pytest.approx([row.value, row.low, row.high], rel=0.05, nan_ok=True)
        assert (verdict, int(seeds)) == (row.verdict, row.seeds_holding)


@pytest.mark.slow
def test_a_wheel_works_outside_the_checkout_and_without_torch(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, ROOT], check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"birth_of_bias"}
    (site / "sitecustomize.py").write_text(
        "import sys\n"
        "class NoTorch:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'torch':\n"
        "            raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, NoTorch)\n"
    )
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    def output(*command):
        done = subprocess.run(command, capture_output=True, text=True, **outside)
        return done.stdout + done.stderr

    where = "import birth_of_bias.wsgi as w; print(w.load_run().folder.path)"
    assert output(sys.executable, "-c", where).startswith(str(site))
    assert "match the manifest" in output(*COMMAND, "verify")
    assert ",1,nurse," in output(*COMMAND, "debias", "--words", "nurse", "--steps", "1")
    assert "needs torch" in output(*COMMAND, "precompute", "corpus.txt", "--out", "run")
    with serving(**outside) as url:
        script = re.search(r"data/page-\w+\.js", get(url).read().decode())[0]
        assert b"window.dash_clientside" in get(url + script).read()
