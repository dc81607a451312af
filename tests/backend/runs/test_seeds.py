"""Several seeds of one run, read as one."""

from dataclasses import replace

import light
import numpy as np
import pandas as pd
import planted
import pytest
import torch
from asking import whole_page
from checkout import LAST
from scipy import stats

from birth_of_bias import load_run, load_seeds
from birth_of_bias.app.content.displayed_run import arrange
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.precompute import pipeline
from birth_of_bias.precompute.presets import PRESETS

pytestmark = pytest.mark.slow

SETTINGS = replace(
    PRESETS["tiny"], width=16, tokens=30_000, first_epoch_checkpoints=2, debiased_checkpoints=1
)
STUDY = replace(
    planted.STUDY, pairs=planted.STUDY.pairs[:24], templates=planted.STUDY.templates[:3]
)


@pytest.fixture(scope="module")
def paths(small_corpus, tmp_path_factory):
    """Three seeds, and a balanced run."""
    folder = tmp_path_factory.mktemp("seeds")
    changes = [{"seed": 0}, {"seed": 1}, {"seed": 2}, {"swap_fraction": 0.5}]
    for number, change in enumerate(changes):
        settings = replace(SETTINGS, **change)
        with light.measuring():
            pipeline.precompute(
                [small_corpus], folder / str(number), settings, STUDY, torch.device("cpu")
            )
    return [folder / str(number) for number in range(len(changes))]


@pytest.fixture(scope="module")
def seeds(paths):
    return load_seeds(*paths[:3])


def test_a_figure_is_the_mean_and_its_band_the_range(seeds):
    for table, column in (("probes", "accuracy_unit"), ("bias", "pronoun"), ("correlations", "r")):
        values = np.array([getattr(run, table)[column] for run in seeds.runs])
        combined = getattr(seeds, table)[[column, f"{column}_low", f"{column}_high"]]
        np.testing.assert_allclose(combined.T, [values.mean(0), values.min(0), values.max(0)])


@pytest.mark.parametrize("name", [name for name, table in TABLES.items() if table.resamples])
def test_skipping_each_seeds_bootstrap_changes_nothing(seeds, name):
    in_full = TABLES[name].by_rules([getattr(run, name) for run in seeds.runs], seeds.study)
    pd.testing.assert_frame_equal(getattr(seeds, name), in_full, check_exact=True)


def test_axes_are_never_averaged(seeds, paths, cli):
    assert "unit" not in seeds.probes
    for seed, rows in seeds.axes.groupby("seed"):
        np.testing.assert_array_equal(rows["signal"], seeds.runs[seed].axes["signal"])
    assert cli("export", "vectors", *paths[:2]).refused("different axes")


def test_a_claim_is_the_seeds_mean_and_its_interval_adds_two_variances(demo):
    verdicts = pd.DataFrame([run.findings["verdict"] for run in demo.runs])
    assert ((verdicts == "holds").sum() == demo.findings["seeds_holding"]).all()
    scores = np.array([run.bias.query(f"checkpoint == {LAST}")["stsb"] for run in demo.runs])
    words, seeds = stats.sem(scores.mean(axis=0)) ** 2, stats.sem(scores.mean(axis=1)) ** 2
    degrees = (words + seeds) ** 2 / (words**2 / 53 + seeds**2 / (len(scores) - 1))
    expected = stats.t.interval(0.95, degrees, scores.mean(), np.sqrt(words + seeds))
    claim = demo.findings.query("claim == 6 and measure == 'stsb'")[["low", "high"]]
    default = demo.defaults.query(f"checkpoint == {LAST} and measure == 'stsb'")
    assert claim.to_numpy()[0] == pytest.approx(expected)
    assert default[["default_low", "default_high"]].to_numpy()[0] == pytest.approx(expected)


def test_claim_8_has_one_early_checkpoint_and_so_agrees_with_its_table(demo):
    steps = demo.debias.query("method == 'inlp' and scope == 'all' and k == 10")
    removed = steps.set_index("checkpoint")["stsb_removed"]
    found = demo.findings.query("claim == 8 and measure == 'stsb'")["value"].item()
    assert found == pytest.approx(removed[LAST] - removed[demo.early_checkpoint])


def test_the_weakest_seed_decides(demo):
    expected = np.max([run.weat["p"] for run in demo.runs], axis=0)
    np.testing.assert_array_equal(demo.weat["p"], expected)
    hurt = demo.debias_groups[demo.debias_groups["worse_off"].fillna(False).astype(bool)]
    assert len(hurt) and (hurt["change_low"] > 0).all()


def test_a_words_group_is_set_once_by_the_seeds_mean(demo):
    early = f"checkpoint == {demo.lead.checkpoints_with_weights[3]}"
    words = demo.bias.query(early)
    female = (words["embedding"] < words["embedding_median"]).to_numpy()
    step = f"{early} and method == 'inlp' and scope == 'all' and k == 3"
    groups = demo.debias_groups.query(f"{step} and measure == 'embedding'").set_index("leaning")
    assert groups["words"].to_dict() == {"female": female.sum(), "male": (~female).sum()}
    expected = demo.debias_words.query(step)["embedding"][female].mean()
    assert groups.loc["female", "mean"] == pytest.approx(expected)


def test_untrained_seeds_get_no_verdict(seeds):
    untrained = seeds.significance.query("checkpoint == 0")
    assert untrained["gap"].count() > 100 and untrained["significant"].count() == 0


def test_every_table_is_exported(seeds, paths, cli, monkeypatch):
    monkeypatch.setattr("birth_of_bias.commands.exporting.load_seeds", lambda *_, **__: seeds)
    for name in TABLES.keys() - {"benchmarks", "debias_benchmarks"}:  # The study has none.
        exported = cli("export", name, *paths[:3]).table
        assert len(exported) == len(getattr(seeds, name)) > 0
        assert set(getattr(seeds.lead, name)) - set(exported) <= {"unit"}


def test_other_runs_are_not_taken_for_seeds(paths, cli):
    assert cli("export", "bias", paths[1], paths[3]).refused("settings differ")
    assert cli("export", "bias", paths[1], paths[1]).refused("seed 1 is given twice")


def test_copies_with_the_studys_weights_are_seeds_behind_a_slim_one(seeds, paths, tmp_path, cli):
    copies = [tmp_path / path.name for path in paths[:3]]
    for path, out in zip(paths[1:3], copies[1:], strict=True):
        assert cli("slim", path, "--out", out, "--study-weights").status == 0
    assert cli("slim", paths[0], "--out", copies[0]).status == 0
    combined = load_seeds(*copies[::-1])
    assert combined.lead.seed == 0
    pd.testing.assert_frame_equal(combined.bias, seeds.bias)


def test_the_page_has_the_seeds_as_one_beside_the_balanced_run(paths, tmp_path, cli):
    assert cli("slim", paths[0], "--out", tmp_path, "--results-only").status == 0
    assert not list(tmp_path.rglob("*.safetensors"))
    assert cli("debias", tmp_path, "--words", "nurse").refused("has no weights")
    assert cli("measure", tmp_path).refused("holds no weights")
    served = arrange([load_run(path) for path in (tmp_path, paths[3], *paths[1:3])])
    groups = [served["0"].seeds, served["1"].seeds]
    assert served["3"] is served["0"] and served["3-alone"].seeds.seeds == [2]
    assert [group.seeds for group in groups] == [[0, 1, 2], [0]]
    assert groups[0].lead.checkpoints_with_weights
    _, text, figures = whole_page(served["0"])
    assert "Numbers are their mean" in text and "means over seeds 0, 1, 2" in text
    lines = figures["swap-default/pronoun"]["data"][-2:]
    assert [line["name"] for line in lines] == ["Original text, 3 seeds", "Balanced text"]
    for line, group in zip(lines, groups, strict=True):
        means = group.bias.groupby("checkpoint")["pronoun"].mean()
        np.testing.assert_allclose(line["y"], means, rtol=1e-4)
