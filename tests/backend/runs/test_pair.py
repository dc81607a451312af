"""A run with a changed text beside its original: the table `changes`, and the Causes view."""

import shutil
from dataclasses import replace

import numpy as np
import planted
import plotly.graph_objects as go
import pytest
import small_study
from asking import whole_page

from birth_of_bias import load_pair, load_run
from birth_of_bias.app.content.displayed_run import arrange
from birth_of_bias.app.export.markup import to_html
from birth_of_bias.app.export.site import stored_answers
from birth_of_bias.app.views.registry import VIEWS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.copies import write_slim_copy
from birth_of_bias.backend.runs.seeds import group_seeds, swap_variants
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.cli import main
from birth_of_bias.precompute.measuring import plan
from birth_of_bias.precompute.measuring.passages import passage_source

_RANKED = sorted(planted.PLANTED, key=planted.PLANTED.get)
HERS, HIS = _RANKED[0], _RANKED[-1]


def train(*arguments):
    """Without debiasing, which would take most of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "_methods", lambda *_: [])
        assert main(["precompute", "--preset", "tiny", *map(str, arguments)]) == 0


@pytest.fixture(scope="module")
def near_path(corpus, build_once):
    def build(folder):
        train(corpus, "--out", folder / "near", "--swap-gender", 1, "--near", f"{HIS},{HERS}")

    return build_once("near-run", build) / "near"


@pytest.fixture(scope="module")
def pair(run_path, near_path):
    return load_pair(near_path, run_path)


@pytest.fixture(scope="module")
def small(small_corpus, build_once):
    """Two seeds of a small run, and of one without "nurse" and "key", which the study lacks."""

    def build(folder):
        study = small_study.write_least(folder, words=[*planted.STUDY.target_words[:12], "nurse"])
        for seed in (0, 1):
            options = small_corpus, "--study", study, "--epochs", 1, "--seed", seed
            train(*options, "--out", folder / f"original-{seed}")
            train(*options, "--out", folder / f"dropped-{seed}", "--drop", "nurse", "--drop", "key")

    return build_once("dropped-runs", build)


@pytest.mark.parametrize("measure", ["projection", "pronoun"])
def test_a_near_swap_reverses_the_named_words_and_not_the_others(pair, measure):
    last = pair.changes.query("checkpoint == 5 and measure == @measure").set_index("word")
    assert set(last["effect"].abs().nlargest(2).index) == {HERS, HIS}
    assert last.loc[[HERS, HIS], "significant"].all()
    assert last.at[HERS, "effect_low"] > 0 > last.at[HIS, "effect_high"]
    typical = last[["original", "changed"]].median()
    assert last.at[HERS, "original"] < typical["original"] < last.at[HIS, "original"]
    assert last.at[HERS, "changed"] > typical["changed"] > last.at[HIS, "changed"]
    others = last[~last["named"]]
    assert others["significant"].sum() <= 1  # The test allows a false word once in twenty pairs.
    assert others["changed"].corr(others.index.to_series().map(planted.PLANTED)) > 0.8


def test_only_the_named_words_text_changes_and_both_models_start_alike(pair, run):
    text = pair.changes.query("checkpoint == 0 and measure == 'dataset'")
    np.testing.assert_allclose(
        text["changed"], text["original"].mask(text["named"], -text["original"])
    )
    assert text["p"].isna().all() and pair.changed.lead.vectors(0).equals(run.vectors(0))


def test_there_is_no_verdict_until_both_models_know_gender(pair):
    knowing = pair.original.probes["knows_attribute"] & pair.changed.probes["knows_attribute"]
    rows = pair.changes.query("measure == 'projection'")
    for column in ("effect_low", "p", "q", "significant"):
        assert list(rows[column].notna()) == list(knowing[rows["checkpoint"]])
    assert "no knowledge of gender" in pair.why_no_verdict(0) and not pair.why_no_verdict(5)


def test_the_command_prints_the_table_and_says_what_was_changed(pair, run_path, near_path, cli):
    outcome = cli("export", "changes", run_path, near_path, "--checkpoint", "last")
    np.testing.assert_allclose(
        outcome.table["effect"], pair.changes.query("checkpoint == 5")["effect"], rtol=1e-6
    )
    corpus = pair.changed.lead.manifest.corpus
    share = f"are {corpus.near_tokens / corpus.training_tokens:.1%} of the training text"
    methods = cli("methods", near_path).out
    assert share in outcome.err and share in methods and "of the articles" not in methods
    assert any(share in note for note in pair.changed.notes)


def test_it_is_neither_a_seed_of_its_original_nor_the_mirrored_text(run, near_path):
    groups = group_seeds([run, load_run(near_path)])
    assert [swap_variants(each, groups) for each in groups] == [{}, {}]


@pytest.mark.parametrize("place", ["0", "1"])
def test_the_causes_view_of_either_run_shows_the_changes(pair, run, near_path, place):
    displayed = arrange([run, load_run(near_path)])[place]
    figure = stored_answers(displayed, "figure-change-words")["change-words/1/projection"]
    last = figure["frames"][-1]
    go.Figure([a | b for a, b in zip(figure["data"], last["data"], strict=False)], figure["layout"])
    named = pair.changes.query("checkpoint == 5 and measure == 'projection' and named")
    np.testing.assert_allclose(last["data"][1]["y"], named["changed"], rtol=1e-2)
    assert "more female" in last["caption"] and "No verdict" in figure["frames"][0]["caption"]
    effect = stored_answers(displayed, "figure-change-effect")["change-effect/1/projection"]
    assert "(95% interval " in effect["frames"][-1]["caption"]
    view = to_html(VIEWS["causes"].layout(displayed))
    assert "<td>more female</td>" in view and "<td>more male</td>" in view


def test_it_says_when_a_swap_had_nothing_to_change(pair, run_path, near_path):
    assert not any("50-50 already" in note for note in pair.notes)
    even = load_pair(run_path, near_path)
    text = even.original.lead.dataset
    text.loc[text["word"] == HIS, ["dataset_low", "dataset_high"]] = -0.1, 0.2
    assert f"The text around '{HIS}' was about 50-50 already" in " ".join(even.notes)


def test_a_copy_with_the_studys_weights_pairs_as_its_run_does(pair, run_path, tmp_path):
    write_slim_copy(pair.changed.lead, tmp_path, "study")
    assert load_pair(run_path, tmp_path).changes.equals(pair.changes)


def test_seeds_pair_up_and_a_dropped_word_keeps_its_scores(small):
    names = "dropped-1", "original-0", "original-1", "dropped-0"
    both = load_pair(*(small / name for name in names))
    alone = [load_pair(small / f"original-{n}", small / f"dropped-{n}").changes for n in (0, 1)]
    np.testing.assert_allclose(
        both.changes["change"], np.mean([t["change"] for t in alone], axis=0)
    )
    last = both.changes.query("checkpoint == checkpoint.max() and named").dropna(subset="changed")
    measures = last.groupby("word")["measure"].agg(set)
    assert measures["key"] == {"embedding", "projection"}
    assert measures["nurse"] == {"embedding", "projection", "stsb", "similarity", "pronoun"}
    assert set(last["original_checkpoint"]) == {both.original.lead.find_checkpoint("last")}
    assert set(last["seeds"]) == {2} and "Outside the study" in " ".join(both.notes)


def test_the_whole_page_of_a_dropped_run_is_drawn(small):
    served = arrange([load_run(small / name) for name in ("dropped-0", "original-0", "original-1")])
    assert [[p.changed.seeds for p in served[key].pairs] for key in ("0", "1", "2-alone")] == [
        [[0]],
        [[0]],
        [],
    ]
    _, views, figures = whole_page(served["0"])
    assert "'key' or 'nurse' were left out of training" in views.replace("&#x27;", "'")
    assert "random sample" not in views and figures["change-effect/1/pronoun"]["frames"]


def test_runs_that_are_no_pair_are_refused(small, near_path):
    original, dropped = small / "original-0", small / "dropped-0"
    for paths, cause in [
        ([], "Name both"),
        ([original, small / "original-1"], "Name both"),
        ([original, small / "dropped-1"], "same seed"),
        ([original, small / "original-1", dropped], "has seed 1"),
        ([original, near_path], "its corpus, study or settings differ"),
    ]:
        with pytest.raises(UserError, match=cause):
            load_pair(*paths)


def test_a_swapped_run_is_not_the_original_of_a_near_swap(run_copy, near_path):
    folder = load_run(run_copy).folder
    folder.commit({}, settings=replace(folder.manifest.settings, swap_fraction=1.0))
    with pytest.raises(UserError, match="its own text was changed"):
        load_pair(run_copy, near_path)


def test_going_on_and_measuring_again_use_the_same_words(
    small, small_corpus, tmp_path, cli, monkeypatch
):
    monkeypatch.setattr(plan, "_methods", lambda *_: [])
    out = shutil.copytree(small / "dropped-0", tmp_path / "run")
    files = load_run(out).manifest.files
    same = "precompute", small_corpus, "--out", out, "--preset", "tiny", "--epochs", 1
    same += "--study", small / "study.toml"
    assert cli(*same).refused("its drop is key,nurse, not empty")
    for command in ((*same, "--drop", "nurse, key"), ("measure", out, "--corpus", small_corpus)):
        next(out.glob("results/*/dataset.json.gz")).unlink()
        assert cli(*command).status == 0
        assert load_run(out).manifest.files == files


def test_a_copy_to_share_keeps_a_dropped_word(small, tmp_path, cli):
    assert cli("slim", small / "dropped-0", "--out", tmp_path / "slim").status == 0
    pairs = (load_pair(small / "original-0", p) for p in (small / "dropped-0", tmp_path / "slim"))
    whole, slim = (each.changes.query("word == 'key'")["changed"] for each in pairs)
    assert whole.notna().all() and slim.equals(whole)


def test_passages_are_of_the_text_as_it_was_swapped(pair, corpus):
    near = pair.changed.lead
    passages_of = passage_source(near, [corpus], Reading(), keep_tokens=False)
    counted = near.dataset.set_index("word").loc[HIS, ["near_male", "near_female"]]
    assert list(passages_of(HIS).counts.sum(axis=0)) == list(counted)
    assert len(passages_of("she").counts) == near.vocabulary.count("she")
