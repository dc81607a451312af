"""`released/0.1.0` is a small run that version 0.1.0 made of `corpus_text()`. Never rewrite it."""

import json
import random
import shutil
from dataclasses import replace

import checkout
import pandas as pd
import pytest
import torch

from birth_of_bias import load_run
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.backend.study.definition import WordList
from birth_of_bias.precompute import pipeline

RELEASED = checkout.RELEASED / "0.1.0"


def corpus_text():
    words = "A The is said that nurse chef clerk baker job office home baby he she man woman king"
    words += " queen boy girl uncle aunt monk nun hero heroine"
    rng = random.Random(0)
    return "\n\n".join(" ".join(rng.choices(words.split(), k=20)) for _ in range(600))


def assert_whole(run, tolerance=1e-4):
    """Against the tables that 0.1.0 exported."""
    for path in sorted(RELEASED.with_name("0.1.0-tables").iterdir()):
        expected, table = pd.read_csv(path), getattr(run, path.stem)
        if "method" in table:
            table = table.query("method == 'inlp'").reset_index(drop=True)
        assert list(table.columns[: expected.shape[1]]) == list(expected.columns)
        pd.testing.assert_frame_equal(
            table[expected.columns], expected, check_dtype=False, atol=tolerance
        )


def test_it_opens_whole_and_says_what_it_lacks(cli, tmp_path):
    run = load_run(RELEASED)
    assert_whole(run)
    assert all(cli("export", name, RELEASED).status == 0 for name in TABLES)
    assert run.significance["significant"].isna().all() and run.phases.empty
    assert run.findings["verdict"][0] == "not measurable"  # without shuffles, luck is unknown
    assert any("an earlier version" in note for note in run.notes)
    assert create_app([run]).server.test_client().get("/").status_code == 200
    assert cli("debias", RELEASED, "--words", "nurse", "--method", "leace").status == 0
    assert load_run(RELEASED, study_file(tmp_path)).study == run.study


def study_file(folder):
    (folder / "templates.txt").write_text("A [MASK] is\nThe [MASK] said")
    (folder / "study.toml").write_text('templates = "templates.txt"')
    return folder / "study.toml"


@pytest.mark.parametrize("command", ["measure", "precompute"])
def test_measuring_again_adds_the_statistics_and_changes_nothing_else(cli, tmp_path, command):
    path, corpus = shutil.copytree(RELEASED, tmp_path / "run"), tmp_path / "corpus.txt"
    corpus.write_text(corpus_text())
    arguments = {
        "measure": (path, "--corpus", corpus),
        "precompute": (corpus, "--out", path, "--preset", "tiny", "--epochs", 1),
    }
    assert cli(command, *arguments[command], "--study", study_file(tmp_path)).status == 0
    run = load_run(path)
    assert_whole(run, 1e-3)  # an untrained model's correlations are of scores near fp32's rounding
    assert len(json.loads((path / "manifest.json").read_text())["studies"]) == 1
    assert run.bias["similarity_low"].notna().all()
    assert len(run.weat) == len(run.causes) == len(run.training) and len(run.phases)
    assert run.debias["method"].nunique() == 5 and run.debias["perplexity_ratio_low"].notna().all()
    assert not any("an earlier version" in note for note in run.notes)


def test_optional_parts_complete_a_study_and_other_lists_get_other_results(tmp_path):
    path = shutil.copytree(RELEASED, tmp_path / "run")
    plain = load_run(path).study
    lists = WordList("work", ("job", "office")), WordList("life", ("home", "baby"))
    effects = []
    for weat in (lists, None, lists[::-1]):
        pipeline.measure(path, replace(plain, weat=weat), [], torch.device("cpu"))
        effects.append(load_run(path).weat["effect_size"].iloc[-1])
    assert effects[0] == effects[1] == pytest.approx(-effects[2])
