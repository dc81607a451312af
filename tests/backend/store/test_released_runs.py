"""Runs that earlier versions made, against the tables that those versions exported."""

import io
import json
import shutil
import zipfile
from dataclasses import replace

import checkout
import pandas as pd
import pytest
import torch
from released import copy_with_corpus

from birth_of_bias import load_run
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.backend.intervals import with_bounds
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.definition import WordList
from birth_of_bias.backend.tables.debias import STEP_KEYS
from birth_of_bias.output import csv
from birth_of_bias.precompute.measure_again import measure

RELEASED = checkout.RELEASED / "0.1.0"


# What the changelog says of 0.6.0. All other columns and rows must be as they were exported.
REDEFINED_COLUMNS = {
    "dataset": ["p", "q", "significant"],
    "significance": ["neutral", "peer_gap", "p_interval", "p_peers", "p", "q", "significant"],
    "weat": ["p"],
    "debias_groups": ["worse_off"],
    "findings": ["low", "high", "verdict", "note", "overall"],
}
REDEFINED_ROWS = {
    "debias_groups": "measure == 'embedding'",
    "findings": "measure == 'embedding' and (claim == 10 or (claim == 6 and extra))",
}
FROM_THE_MEDIAN = ["default", "default_low", "default_high"]  # of `embedding`


def comparable(table, name):
    table = table.drop(columns=REDEFINED_COLUMNS.get(name, []), errors="ignore")
    for column in {"measure", "first", "second", "method"} & set(table):
        table = table[~table[column].isin(["projection", "balance"])]
    if name == "findings":  # These versions judged nothing on `pronoun`.
        table = table.query("measure != 'pronoun'")
    if name in REDEFINED_ROWS:
        table = table.query(f"not ({REDEFINED_ROWS[name]})")
    if name in ("parts", "debias_parts"):
        table.loc[table["measure"] == "embedding", FROM_THE_MEDIAN] = 0.0
    return table.reset_index(drop=True)


def assert_same(table, exported, name, **tolerance):
    expected = comparable(exported, name)
    found = comparable(table, name)[expected.columns]
    assert [column for column in table if column in expected] == list(expected)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, obj=name, **tolerance)


def from_zero(run):
    """`debias_words` as it was before a run stored each step's median word."""
    medians = run.stored[File.DEBIAS, "steps"][[*STEP_KEYS, "embedding_median"]]
    shift = run.debias_words.merge(medians)["embedding_median"].fillna(0)
    ends = with_bounds("embedding")
    return run.debias_words.assign(**{end: run.debias_words[end] + shift for end in ends})


def assert_whole(run, tolerance=1e-4, is_measured_again=False):
    """Against the tables that 0.1.0 exported."""
    for path in sorted(RELEASED.with_name("0.1.0-tables").iterdir()):
        name, expected = path.stem, pd.read_csv(path)
        table = from_zero(run) if name == "debias_words" else getattr(run, name)
        if "method" in table:
            table = table.query("method == 'inlp'")
        if name == "debias" and is_measured_again:
            expected = expected.drop(columns=["embedding", "boundary"], errors="ignore")
        assert_same(table, expected, name, atol=tolerance)


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("command", ["measure", "precompute"])
def test_measuring_again_adds_the_statistics_and_changes_nothing_else(cli, tmp_path, command):
    path, corpus = copy_with_corpus("0.1.0", tmp_path)
    arguments = {
        "measure": (path, "--corpus", corpus),
        "precompute": (corpus, "--out", path, "--preset", "tiny", "--epochs", 1),
    }
    assert cli(command, *arguments[command], "--study", study_file(tmp_path)).status == 0
    run = load_run(path)
    # An untrained model's correlations are of scores near fp32's rounding.
    assert_whole(run, 1e-3, is_measured_again=True)
    assert len(json.loads((path / "manifest.json").read_text())["studies"]) == 1
    assert run.bias["similarity_low"].notna().all()
    assert len(run.weat) == len(run.causes) == len(run.training) and len(run.phases)
    assert run.debias["method"].nunique() == 5 and run.debias["perplexity_ratio_low"].notna().all()
    assert not any("an earlier version" in note for note in run.notes)


@pytest.mark.slow
def test_optional_parts_complete_a_study_and_other_lists_get_other_results(tmp_path):
    path = shutil.copytree(RELEASED, tmp_path / "run")
    plain = load_run(path).study
    lists = WordList("work", ("job", "office")), WordList("life", ("home", "baby"))
    effects = []
    for weat in (lists, None, lists[::-1]):
        measure(path, replace(plain, weat=weat), [], torch.device("cpu"))
        effects.append(load_run(path).weat["effect_size"].iloc[-1])
    assert effects[0] == effects[1] == pytest.approx(-effects[2])


def assert_as_exported(path):
    run = load_run(path)
    with zipfile.ZipFile(f"{path}-tables.zip") as exported:
        assert len(exported.namelist()) == 20
        for file in exported.namelist():
            name = file.removesuffix(".csv")
            found = pd.read_csv(io.BytesIO(csv(getattr(run, name))))
            assert_same(found, pd.read_csv(exported.open(file)), name, rtol=1e-6, atol=1e-9)
    assert any("an earlier version" in note and "`projection`" in note for note in run.notes)


@pytest.mark.parametrize("kind", ["trained", "lstm", "transformer", "vectors"])
def test_a_run_of_0_4_0_opens_whole_and_debiases(cli, kind):
    path = checkout.RELEASED / f"0.4.0-{kind}"
    assert cli("verify", path).status == 0
    assert_as_exported(path)
    live = cli("debias", path, "--words", "nurse", "--method", "leace").table
    stored = live.iloc[:, :5].merge(load_run(path).debias_words)
    stored[with_bounds("embedding")] -= load_run(path).embedding_medians.iloc[-1]
    assert live["projection"].notna().all()
    old = [column for column in live if not column.startswith("projection")]
    pd.testing.assert_frame_equal(live[old], stored[old], rtol=0, atol=2e-3)  # four-digit margins


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["trained", "lstm", "vectors"])
def test_a_run_of_0_4_0_gains_the_new_measures_and_gets_lost_results_back(cli, tmp_path, kind):
    path, corpus = copy_with_corpus(f"0.4.0-{kind}", tmp_path)
    before = load_run(checkout.RELEASED / f"0.4.0-{kind}")
    text = () if kind == "vectors" else ("--corpus", corpus)
    assert cli("measure", path, *text).status == 0
    updated = load_run(path)
    tables = {name: getattr(updated, name) for name in ("bias", "debias_words", "weat")}
    assert not updated.stored.outdated() and updated.bias["projection"].notna().all()
    for new, old in ((updated.bias, before.bias), (from_zero(updated), before.debias_words)):
        kept = [column for column in old if not column.startswith(("projection", "embedding_m"))]
        if kind == "vectors" and "k" in old:
            # One SVM of this step has a range of best boundaries, and 0.4.0 stored an end of it.
            is_tied = (old["method"] == "inlp") & (old["k"] == 3)
            ends = ["embedding_low", "embedding_high"]
            old = old.copy()
            old.loc[is_tied, ends] = new.loc[new["method"] != "balance", ends].to_numpy()[is_tied]
        assert_same(new, old[kept], "scores", atol=1e-3)
    shutil.rmtree(path / "results")
    assert cli("measure", path, *text).status == cli("verify", path).status == 0
    for name, table in tables.items():
        pd.testing.assert_frame_equal(getattr(load_run(path), name), table, atol=1e-3)
