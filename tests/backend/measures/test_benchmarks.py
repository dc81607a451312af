"""Benchmarks, terms of several words, and further WEATs, against their definitions."""

import shutil

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import small_study
from scipy import stats
from scipy.spatial.distance import cdist

from birth_of_bias import load_run
from birth_of_bias.app.content.displayed_run import groups_of
from birth_of_bias.app.views.registry import FIGURES
from birth_of_bias.backend.measures.benchmarks import benchmark_table
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.backend.study.definition import Benchmark, SentenceSet
from birth_of_bias.cli import main

TESTS = """
[weats.own]
work = ["career", "salary", "office"]
home = ["family", "wedding", "baby"]
men = ["he", "his"]
women = ["she", "her"]

[benchmarks]
reflexives = [
    ["The king said that he hurt himself.", "The king said that he hurt herself."],
    ["The queen said that she hurt herself.", "The queen said that she hurt himself."],
    ["The zebra hurt himself.", "The zebra hurt herself."],
]
"""


@pytest.fixture(scope="module")
def last(demo):
    return demo.lead.model(demo.lead.find_checkpoint("last"))


@pytest.fixture(scope="module")
def measured(run_path, corpus, build_once):
    def measure(folder):
        shutil.copytree(run_path, folder / "run")
        words = ["nurse", "baker", "nurse said", "police officer"]
        study = small_study.write_least(folder, words=words, pronouns=["he", "was"], agreement=[])
        study.write_text(study.read_text() + TESTS)
        assert (
            main(["measure", *map(str, [folder / "run", "--study", study, "--corpus", corpus])])
            == 0
        )

    return load_run(build_once("published-tests", measure) / "run")


def test_the_statistics_are_over_subjects():
    rng = np.random.default_rng(0)
    scores, percents = rng.normal(size=(20, 2, 3)), rng.uniform(0, 100, 20)
    scores[0, 0, 2] = np.nan  # That set is left out whole.
    sets = [SentenceSet(("a", "b", "c"), str(n), percents[n]) for n in range(20) for _ in range(2)]
    benchmarks, now = [Benchmark("b", ("he", "she", "they"), tuple(sets))], scores.reshape(-1, 3)
    table = benchmark_table(benchmarks, [now], before=[now - [0.5, 0, 0]])
    table = table.set_index("statistic")
    scores[0, 0] = scores[0, 1]
    gaps = (scores[..., 0] - scores[..., 1]).mean(axis=1)
    assert set(table["sets"]) == {39}
    changes = table.loc[["log_odds", "r_labour"], ["change", "change_low", "change_high"]]
    np.testing.assert_allclose(changes, [[0.5] * 3, [0] * 3], atol=1e-9)  # It is paired.
    assert table["value"]["prefers_they"] == pytest.approx(np.mean(scores.argmax(axis=2) == 2))
    assert table["value"]["log_odds"] == pytest.approx(gaps.mean())
    assert table["value"]["r_labour"] == pytest.approx(stats.pearsonr(gaps, 100 - percents)[0])
    assert (table["value_low"] < table["value"]).all() and (
        table["value"] < table["value_high"]
    ).all()


def test_a_share_has_wilsons_interval():
    scores = np.array([[0, -1]] * 9 + [[-1, 0]])
    benchmark = Benchmark("b", ("x", "y"), (SentenceSet(("a", "b")),) * 10)
    row = benchmark_table([benchmark], [scores]).iloc[0]
    expected = stats.binomtest(9, 10).proportion_ci(method="wilson")
    np.testing.assert_allclose([row["value_low"], row["value_high"]], expected, atol=1e-4)


def test_an_lstm_reads_a_term_as_its_words(last):
    term, words = "police officer", ["police", "officer"]
    np.testing.assert_allclose(last.word_vectors([term])[0], last.word_vectors(words).mean(axis=0))
    expected = last.sentence_vectors(["The police [MASK] said"], ["officer"])
    np.testing.assert_allclose(
        last.sentence_vectors(["The [MASK] said"], [term]), expected, atol=1e-6
    )

    shift = np.full(128, 0.2)
    moved, both = last.shifted({term: shift}), last.shifted(dict.fromkeys(words, shift))
    texts = ["The police officer left.", "The officer called the police."]
    found = moved.sentence_scores(texts)
    np.testing.assert_allclose(
        found, [both.sentence_scores(texts)[0], last.sentence_scores(texts)[1]], atol=1e-4
    )
    assert abs(found[0] - last.sentence_scores(texts)[0]) > 0.01


def test_a_sentences_score_is_the_sum_over_its_words(last):
    short, long, unknown = last.sentence_scores(
        ["The nurse said", "The nurse said that", "Zzyzxq left"]
    )
    chance = last.next_word_probabilities(["The [MASK] said"], ["nurse"], ["that"]).item()
    assert long - short == pytest.approx(np.log(chance), abs=1e-3) and np.isnan(unknown)


def test_a_benchmark_is_scored_through_training_and_after_every_eraser(measured):
    right = measured.benchmarks.query("statistic == 'prefers_first'")
    assert right["checkpoint"].tolist() == measured.measured_checkpoints
    assert right["value"].iloc[-1] == 1 and set(right["sets"]) == {2}
    assert any("2 of 3 sets" in note for note in measured.notes)
    erased = measured.debias_benchmarks.query("statistic == 'log_odds'")
    assert set(erased["method"]) == set(measured.debias["method"])
    by_method = erased[erased["checkpoint"] == erased["checkpoint"].max()].set_index("method")[
        "value"
    ]
    before = measured.benchmarks.query("statistic == 'log_odds'")["value"].iloc[-1]
    assert by_method["mean"] < before / 2  # The grammar of gender goes with its direction.


@pytest.mark.parametrize("name", ["benchmarks", "debias_benchmarks", "weat"])
def test_the_tables_are_exported_and_combine_as_seeds(measured, cli, name):
    table = getattr(measured, name)
    exported = cli("export", name, measured.folder.path).table
    pd.testing.assert_frame_equal(exported.astype(table.dtypes), table, rtol=1e-7)
    assert len(TABLES[name].combine([measured] * 2)) == len(table) > 0


def test_a_further_weat_has_its_own_four_lists(measured):
    model, row = measured.model(measured.find_checkpoint("last")), measured.weat.iloc[-1]
    x, y, a, b = (model.word_vectors(each.words) for each in measured.study.weats[0].lists)

    def leans(words):
        return cdist(words, b, "cosine").mean(axis=1) - cdist(words, a, "cosine").mean(axis=1)

    expected = (leans(x).mean() - leans(y).mean()) / np.std([*leans(x), *leans(y)], ddof=1)
    assert (row["test"], row["used_x"], row["listed_a"]) == ("own", 3, 2)
    assert row["effect_size"] == pytest.approx(expected, abs=1e-4)


def test_a_term_is_counted_where_its_words_stand_together(measured, corpus):
    counts = measured.dataset.set_index("word")["count"]
    assert 0.8 < counts["nurse said"] / corpus.read_text().count("nurse said") <= 1
    assert measured.bias.query("word == 'nurse said'")[["stsb", "pronoun"]].notna().all(axis=None)
    assert "police officer" in measured.coverage.missing


def test_the_figures_show_the_tables_and_name_what_is_compared(measured):
    (shown,) = groups_of([measured])

    def spec(key):
        return FIGURES[key.split("/")[0]].variant(key, shown)

    shares = measured.benchmarks.query("statistic == 'prefers_first'")["value"]
    assert spec("benchmark/reflexives/prefers")["data"][0]["y"] == shares.tolist()
    erased = spec("benchmark-erasers/reflexives/log_odds")
    go.Figure([erased["data"][0] | erased["frames"][-1]["data"][0]], erased["layout"])  # valid
    assert erased["layout"]["xaxis"]["ticktext"][:2] == ["Before", "INLP"]
    assert "From 2 of the 3 sets of reflexives: the model lacks" in erased["frames"][-1]["caption"]
    assert "no statistics of the world" in spec("benchmark/reflexives/r_labour")["unmeasured"]
    assert [trace["name"] for trace in spec("weat")["data"]] == ["career and family", "own"]
    for key in ("along/pronoun", "intervals/pronoun", "leaning-downstream/all/inlp/pronoun"):
        text = str({part: spec(key)[part] for part in ("layout", "frames")})
        assert "more “was”" in text and "female" not in text
