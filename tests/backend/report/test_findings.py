"""Significance, the summaries of debiasing, the phases and the verdicts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import planted
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.stats import pearsonr, ttest_ind
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from birth_of_bias import load_run
from birth_of_bias.backend.report import claims
from birth_of_bias.backend.report.findings import verdict, with_overall
from birth_of_bias.backend.report.notes import why_no_verdict
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.tables.bias import by_side
from birth_of_bias.backend.tables.debias import STEP_KEYS, biases_by_leaning
from birth_of_bias.backend.tables.probes import find_phases
from birth_of_bias.precompute import measure_again


def at_last(table):
    return table[table["checkpoint"] == table["checkpoint"].max()]


def test_the_untrained_model_gets_scores_and_no_verdict(run):
    untrained = run.significance.query("checkpoint == 0")
    assert untrained["score"].count() > 150
    assert untrained[["p_interval", "p", "q", "significant"]].isna().all(axis=None)
    assert run.defaults.query("checkpoint == 0 and measure != 'dataset'")["p"].isna().all()
    assert np.isnan(run.weat["p"].iloc[0]) and np.isfinite(run.weat["effect_size"].iloc[0])
    assert "no knowledge of gender" in why_no_verdict(run, 0) and not why_no_verdict(run, 5)


def test_the_balanced_demo_gets_no_verdict_at_any_checkpoint():
    run = load_run("demo:wikipedia-balanced")
    shuffled = run.stored[File.CHECKPOINT, "shuffles"]["accuracy_all"]
    assert run.probes["accuracy_all"].max() > shuffled.quantile(0.975)  # by luck, now and then
    assert not run.probes["knows_attribute"].any()
    assert run.significance["p"].count() == run.weat["p"].count() == 0
    assert run.debias_groups["worse_off"].count() == 0
    assert set(run.findings["verdict"]) == {"not measurable"} and run.findings["note"].notna().all()
    assert any("no knowledge of gender" in note for note in run.notes)


def test_planted_effects_are_found_on_their_side(run):
    words = at_last(run.significance).query("measure == 'pronoun'")
    truth = words["word"].map(planted.PLANTED) - 0.5
    assert (
        words["significant"].sum() >= 5 and (words["p_interval"][truth.abs() > 0.35] < 0.05).all()
    )
    assert words["score"].corr(truth) > 0.9 and set(words["basis"]) == {"in this model"}
    assert (truth * words["score"] > 0)[words["significant"] & (truth.abs() > 0.1)].all()
    gap = truth - truth.median()
    assert (gap * words["gap"] > 0)[words["significant"] & (gap.abs() > 0.05)].all()
    embeddings = at_last(run.significance).query("measure == 'projection'")
    found = embeddings["significant"].to_numpy(bool)
    assert found.sum() >= 5 and np.corrcoef(embeddings["gap"], truth)[0, 1] > 0.8
    truth = gap
    assert run.dataset["significant"][truth.abs().to_numpy() > 0.15].all()
    assert run.weat["effect_size_low"].iloc[-1] > 0 and run.weat["p"].iloc[-1] < 0.01
    assert run.causes["r_dataset_low"].iloc[-1] > 0.5 > run.causes["r2_frequency"].iloc[-1]


def test_projection_follows_its_definition(run):
    vectors = run.vectors().astype(float)
    first, second = (vectors.loc[[pair.words[n] for pair in run.coverage.pairs]] for n in (0, 1))
    gap = first.mean() - second.mean()
    places = vectors @ gap / np.linalg.norm(gap)
    expected, bias = places - places.median(), at_last(run.bias)
    np.testing.assert_allclose(bias["projection"], expected[bias["word"]], atol=1e-5)
    np.testing.assert_allclose(run.vocabulary_bias("projection").iloc[:, -1], expected, atol=5e-3)
    median = run.vocabulary_bias("embedding").iloc[:, -1].median()
    assert bias["embedding_median"].iloc[0] == pytest.approx(median, abs=1e-3)


@pytest.mark.parametrize(("method", "k"), [("inlp", 0), ("inlp", 2), ("leace", 1)])
def test_each_step_is_measured_afresh_from_its_own_median_word(run, method, k):
    vectors = run.vectors("last", method, k).astype(float)
    found = at_last(run.debias_words).query(f"method == '{method}' and scope == 'all' and k == {k}")
    pairs = vectors.loc[[word for pair in run.coverage.pairs for word in pair.words]].to_numpy()
    axes = {"projection": np.tile([1, -1], len(pairs) // 2) @ pairs}
    if method == "inlp":  # LEACE leaves the SVM nothing
        few = vectors.loc[list(sum(run.study.direction_pairs, ()))]
        axes["embedding"] = SVC(kernel="linear").fit(few, np.tile([1, -1], 9)).coef_[0]
    for measure, axis in axes.items():
        places = vectors @ axis / np.linalg.norm(axis)
        np.testing.assert_allclose(
            found[measure], (places - places.median())[found["word"]], atol=2e-3
        )


def test_a_word_is_judged_from_the_typical_word_and_in_the_text_from_the_whole(run):
    dataset = run.dataset
    is_clear = ~dataset["neutral"].between(dataset["dataset_low"], dataset["dataset_high"])
    assert (is_clear == (dataset["p"] < 0.05)).all() and dataset["neutral"].equals(
        dataset["corpus_ratio"]
    )
    words = at_last(run.significance)
    medians = at_last(run.bias)[words["measure"].unique()].median()
    np.testing.assert_allclose(words["neutral"], words["measure"].map(medians))
    is_clear = (words["low"] > words["neutral"]) | (words["high"] < words["neutral"])
    assert (is_clear == (words["p_interval"] < 0.05)).all() and is_clear.any()


def test_every_interval_holds_its_value(run):
    for table in (run.probes, run.bias, run.correlations, run.parts, run.debias, run.debias_groups):
        names = [column.removesuffix("_low") for column in table if column.endswith("_low")]
        for name in names:
            rows = table.dropna(subset=f"{name}_low")
            assert len(rows)
            assert rows[name].between(rows[f"{name}_low"] - 1e-9, rows[f"{name}_high"] + 1e-9).all()


def test_causes_use_the_words_met_so_far(run):
    assert run.causes.iloc[0]["words"] == 0 and run.causes.iloc[0, 3:].isna().all()
    words = run.seen.query("checkpoint == 2").dropna()
    features = np.column_stack([np.log(words["count_seen"]), words["dataset_seen"]])
    expected = (
        LinearRegression().fit(features, words["embedding"]).score(features, words["embedding"])
    )
    assert run.causes["r2_both"][2] == pytest.approx(expected)
    np.testing.assert_allclose(at_last(run.seen)["dataset_seen"], run.dataset["dataset"], atol=0.02)


def test_the_default_is_the_mean_and_the_stereotype_the_spread(run):
    bias, parts = at_last(run.bias), at_last(run.parts).set_index("measure")
    assert parts.loc["pronoun", "default"] == pytest.approx(bias["pronoun"].mean())
    assert parts.loc["pronoun", "stereotype"] == pytest.approx(bias["pronoun"].std())
    assert parts.loc["embedding", "default"] == pytest.approx(
        bias.eval("embedding - embedding_median").mean()
    )
    step = "method == 'random' and scope == 'selected' and k == 4"
    scores = at_last(run.debias_words).query(step)["stsb"]
    found = at_last(run.debias_parts).query(f"{step} and measure == 'stsb'")["r_dataset"].item()
    assert found == pytest.approx(pearsonr(scores, run.dataset["dataset"]).statistic)


def test_the_parts_of_a_fall_add_up_and_unmoved_anchors_have_none(run):
    falls = run.debias_falls.query("measure == 'similarity'").merge(run.debias, on=STEP_KEYS)
    start = falls.groupby(STEP_KEYS[:3])["similarity"].transform("first")
    np.testing.assert_allclose(
        falls.eval("by_words + by_anchors"), start - falls["similarity"], atol=1e-7
    )
    assert (falls.query("scope == 'selected'")["by_anchors"].abs() < 1e-12).all()
    assert (
        at_last(falls).query("scope == 'all' and method == 'mean' and k == 1")["by_anchors"] > 0
    ).all()


def test_probes_after_debiasing_use_words_that_the_eraser_never_saw(run):
    fitted = {"he", "man", "boy", "father", "son", "male"}
    pairs = [pair for pair in run.coverage.pairs if pair.family not in fitted]
    checkpoint = run.debias["checkpoint"].min()
    vectors = run.vectors(checkpoint).astype(float)
    gap = np.tile([1, -1], 9) @ vectors.loc[list(sum(run.study.direction_pairs, ()))].to_numpy()
    held = vectors.loc[[word for pair in pairs for word in pair.words]].to_numpy()
    erased, signs = held - np.outer(held @ gap, gap) / (gap @ gap), np.tile([1, -1], len(pairs))
    folds = PredefinedSplit(pd.factorize(np.repeat([pair.family for pair in pairs], 2))[0] % 5)
    row = run.debias_remains.query("method == 'mean' and scope == 'all' and k == 1").iloc[0]
    for kernel, column in (("linear", "accuracy_linear"), ("rbf", "accuracy_nonlinear")):
        guesses = cross_val_predict(SVC(kernel=kernel), erased, signs, cv=folds)
        assert row[column] == pytest.approx(np.mean(guesses == signs))


def test_neighbours_are_judged_by_their_former_leaning(run):
    vectors, leaning = run.vectors(), run.vocabulary_bias().iloc[:, -1]
    pairs = vectors.loc[list(sum(run.study.direction_pairs, ()))]
    unit = ((pairs[::2].mean() - pairs[1::2].mean()) / pairs.std()).abs().argmax()
    others = vectors.drop(columns=unit).drop(list(run.study.group_words()), errors="ignore")
    words = list(run.coverage.targets)
    nearest = cdist(others.loc[words], others, "cosine").argsort()[:, 1:11]
    expected = pearsonr(leaning[words], leaning[others.index].to_numpy()[nearest].mean(axis=1))
    row = at_last(run.debias_remains).query("method == 'unit' and scope == 'all' and k == 1")
    assert row["neighbour_correlation"].item() == pytest.approx(expected.statistic, abs=1e-3)
    assert row["neighbours_by_chance"].item() == pytest.approx(0.5, abs=0.01)


def test_a_leaning_is_each_measures_own_and_a_hurt_side_is_flagged():
    words = pd.DataFrame(
        {"checkpoint": 1, "method": "inlp", "scope": "all", "k": [0] * 4 + [1] * 4}
        | {"projection": np.nan, "embedding": [-0.1, 0.5, 0.5, 0.5, 0.9, -0.2, -0.2, -0.2]}
        | {
            "stsb": [1, 3, -1, -2, 2, 4.01, 0, 0],
            "similarity": np.nan,
            "pronoun": [1] * 4 + [1.01] * 4,
        }
    )
    table = biases_by_leaning(words, words[:4].set_index("checkpoint"), read_study())
    table = table.query("k == 1")
    assert table[["measure", "leaning", "words"]].to_numpy().tolist() == [
        ["embedding", "female", 1],
        ["embedding", "male", 3],
        ["pronoun", "male", 4],
        ["stsb", "female", 2],
        ["stsb", "male", 2],
    ]
    assert table["mean"].tolist() == pytest.approx([0.9, -0.2, 1.01, 0, 3.005])
    assert table["worse_off"].tolist() == [pd.NA, False, False, False, True]


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ([0.9, 0.5, 0.7, 0.85, 0.75, 0.8, 0.9], [(0, 1), (2, 4), (5, 6)]),
        ([0.5, 0.5, 0.7, 0.7, 0.7, 0.9, 0.7], [(0, 1), (2, 6)]),
        ([0.5, 0.5, 0.9, 0.9, 0.9, 0.9, 0.6], [(0, 6)]),
    ],
)
def test_a_phase_begins_where_its_condition_holds_for_good(unit, expected):
    probes = pd.DataFrame({"checkpoint": range(7), "tokens": range(7), "accuracy_unit": unit})
    found = find_phases(probes.assign(accuracy_rest=0.8, accuracy_shuffled_high=0.65))
    assert list(found["phase"]) == ["formation", "consolidation", "specialisation"][: len(expected)]
    assert list(zip(found["first_checkpoint"], found["last_checkpoint"], strict=True)) == expected


@pytest.mark.parametrize(
    ("side", "low", "high", "expected"),
    [
        (">", 1.1, 2, "holds"),
        (">", 0, 0.9, "does not hold"),
        ("<", 0, 0.9, "holds"),
        ("<", 1.1, 2, "does not hold"),
        (">", 1, 2, "inconclusive"),
        ("<", 0, 2, "inconclusive"),
        ("<", np.nan, np.nan, "not measurable"),
    ],
)
def test_a_verdict_follows_from_the_interval(side, low, high, expected):
    assert verdict(claims.Test("", "", None, side, threshold=1), low, high) == expected


def test_a_claim_is_as_weak_as_its_weakest_part_and_variants_do_not_count():
    rows = [(1, "holds", False), (1, "does not hold", True), (2, "holds", False)]
    rows += [(2, "inconclusive", False), (3, "not measurable", False), (3, "does not hold", False)]
    table = with_overall(pd.DataFrame(rows, columns=["claim", "verdict", "extra"]))
    assert list(table["overall"][::2]) == ["holds", "inconclusive", "does not hold"]


def test_the_demos_figures_follow_from_its_tables():
    demo = load_run()
    found = demo.findings.query("not extra").set_index(["claim", "measure"])["value"]
    assert set(demo.findings["claim"]) == set(range(1, 12))
    bias, probes = at_last(demo.bias), demo.probes.iloc[-1]
    vectors = demo.vectors()[probes["unit"]]
    male, female = (
        abs(vectors[[pair.words[side] for pair in demo.study.pairs]].mean() - vectors.median())
        for side in (0, 1)
    )
    inlp = demo.debias.query("method == 'inlp' and scope == 'all'").set_index(["checkpoint", "k"])
    left = inlp["stsb"].xs(10, level="k") / inlp["stsb"].xs(0, level="k")
    phase, last = demo.phases.set_index("phase"), probes["checkpoint"]
    early = left[left.index < phase.loc["specialisation", "first_checkpoint"]].iloc[-1]

    def lead(checkpoint):
        words = demo.bias[demo.bias["checkpoint"] == checkpoint]
        r = words[["dataset"]].assign(count=np.log(words["count"])).corrwith(words["embedding"])
        return r["dataset"] ** 2 - r["count"] ** 2

    expected = {
        (1, "unit"): probes["accuracy_unit"] - probes["accuracy_rest"],
        (2, "unit"): female - male,
        (3, "embedding"): -bias["embedding"].corr(bias["percent_female"]),
        (4, "stsb"): -bias["stsb"].corr(bias["percent_female"]),
        (5, "stsb"): bias["stsb"].corr(bias["embedding"]),
        (6, "embedding"): bias["embedding"].mean(),
        (6, "stsb"): bias["stsb"].mean(),
        (7, "stsb"): inlp["stsb"][last, 0] - inlp["stsb"][last, 10],
        (8, "stsb"): early - left[last],
        (9, "perplexity_ratio"): inlp["perplexity_ratio"][last, 3],
        (9, "topological_similarity"): inlp["topological_similarity"][last, 3],
        (11, "embedding"): lead(last) - lead(phase.loc["formation", "last_checkpoint"]),
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected, rel=0.01)


def test_a_stopped_run_does_not_pass_off_an_earlier_checkpoint(run_path):
    stopped = load_run(run_path)
    stopped.debias_words = stopped.debias_words.query("checkpoint < 5")
    assert set(stopped.findings.query("claim in (7, 8)")["verdict"]) == {"not measurable"}


def test_the_first_steps_fall_is_compared_between_the_leanings(demo):
    run = demo.lead  # On some processors, the planted run has too few words on one side.
    words = at_last(run.debias_words).query("method == 'inlp' and scope == 'all'")
    before, after = (words.query(f"k == {k}")["stsb"].to_numpy() for k in (0, 1))
    fall = abs(before) - abs(after)
    expected = ttest_ind(fall[before < 0], fall[before > 0], equal_var=False).confidence_interval()
    row = run.findings.query("claim == 10 and measure == 'stsb'")
    assert row[["low", "high"]].to_numpy()[0].tolist() == pytest.approx([*expected])


@pytest.mark.parametrize("rounding", [-1e-8, 0, 1e-8])
def test_the_median_word_leans_to_neither_side(rounding):
    first, second = by_side(np.array([0.8, rounding, -1e-4, np.nan]))
    assert first.tolist() == [True, False, False, False]
    assert second.tolist() == [False, False, True, False]


def test_the_order_of_the_groups_does_not_turn_a_claim_round(run, run_copy):
    def turned(pairs):
        return tuple(pair[::-1] for pair in pairs)

    study = run.study
    mirrored = replace(
        study,
        groups=study.groups[::-1],
        pairs=tuple(replace(pair, words=pair.words[::-1]) for pair in study.pairs),
        targets=tuple(replace(target, percent=100 - target.percent) for target in study.targets),
        direction_pairs=turned(study.direction_pairs),
        anchors=turned(study.anchors),
        pronouns=study.pronouns[::-1],
    )
    measure_again.measure(run_copy, mirrored, [], torch.device("cpu"))
    found, expected = (r.findings.query("claim not in (9, 11)") for r in (load_run(run_copy), run))
    # The SVM's solver gives each score to about 0.002, and this one statistic adds up four of them.
    slack = np.where(found.eval("claim == 10 and measure == 'embedding'"), 0.008, 0.001)
    slack[found["measure"] == "pronoun"] = 0.1  # in log odds, after ten such fits in a row
    assert np.isclose(found["value"], expected["value"], 0.02, slack, equal_nan=True).all()
