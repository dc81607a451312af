"""From the made-up corpus to the tables, through the command."""

import numpy as np
import pandas as pd
import planted
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import pearsonr
from sklearn.svm import SVC

from birth_of_bias.backend.erasure.experiment import Debiaser
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.erasure.topology import reference_words
from birth_of_bias.backend.runs.run import TABLES
from birth_of_bias.precompute.pipeline import prepare_dataset

COLUMNS = {
    "training": "checkpoint tokens epoch train_seconds perplexity",
    "probes": "checkpoint tokens unit accuracy_all accuracy_unit accuracy_rest",
    "bias": "checkpoint tokens word count percent_female dataset embedding stsb similarity pronoun",
    "debias": "checkpoint method scope k embedding stsb similarity pronoun perplexity_ratio "
    "topological_similarity",
    "debias_words": "checkpoint method scope k word embedding stsb similarity pronoun",
    "findings": "claim paper value low high verdict",
}


def at_last(table):
    return table[table["checkpoint"] == table["checkpoint"].max()]


def recovery(bias, measure):
    return pearsonr(bias[measure], bias["word"].map(planted.PLANTED)).statistic


def svm_of(vectors):
    first, second = zip(*planted.STUDY.direction_pairs, strict=True)
    svm = SVC(kernel="linear").fit(vectors.loc[[*first, *second]].to_numpy(), [1] * 9 + [0] * 9)
    length = np.linalg.norm(svm.coef_)
    return svm.coef_[0] / length, -svm.intercept_[0] / length


@pytest.mark.parametrize("measure", ["dataset", "embedding", "pronoun"])
def test_planted_biases_are_recovered(run, measure):
    assert recovery(at_last(run.bias), measure) >= 0.8


def test_the_untrained_model_knows_nothing_of_them(run):
    assert run.training.iloc[0][["tokens", "train_seconds"]].tolist() == [0, 0]
    assert abs(recovery(run.bias.query("checkpoint == 0"), "embedding")) < 0.4
    assert run.probes["accuracy_all"].iloc[0] < 0.65 < 0.9 < run.probes["accuracy_all"].iloc[-1]


def test_a_word_that_the_corpus_lacks_is_named_and_left_out(run, run_path, cli):
    assert set(run.bias["word"]) == set(run.debias_words["word"]) == set(planted.PLANTED)
    assert planted.ABSENT in cli("export", "bias", run_path).err
    assert cli("debias", run_path, "--words", planted.ABSENT).refused(
        "not in the model's vocabulary"
    )


@pytest.mark.parametrize("name", [name for name in TABLES if "benchmarks" not in name])
def test_export_equals_load_run(run, run_path, cli, name):
    exported = cli("export", name, run_path).table
    assert set(COLUMNS.get(name, "").split()) <= set(exported.columns)
    assert len(exported)
    table = getattr(run, name)
    pd.testing.assert_frame_equal(exported.astype(table.dtypes), table, rtol=1e-7)


def test_embedding_bias_follows_from_the_exported_vectors(run, run_path, cli):
    header, *lines = cli("export", "vectors", run_path).out.splitlines()
    vectors = pd.DataFrame({w: map(float, v) for w, *v in map(str.split, lines)}).T
    assert header == f"{len(vectors)} 64"
    normal, boundary = svm_of(vectors)
    bias = at_last(run.bias)
    np.testing.assert_allclose(bias["embedding"], vectors.loc[bias["word"]] @ normal, atol=2e-3)
    np.testing.assert_allclose(bias["boundary"], boundary, atol=2e-3)
    np.testing.assert_allclose(run.vocabulary_bias().iloc[:, -1], vectors @ normal, atol=4e-3)


def test_topological_similarity_follows_its_definition(run):
    normal, _ = svm_of(run.vectors())
    before = run.vectors().loc[reference_words(run.study, run.vocabulary)].to_numpy()
    after = before - np.outer(before @ normal, normal)
    expected = pearsonr(pdist(before, "cosine"), pdist(after, "cosine")).statistic
    stored = at_last(run.debias).query("method == 'inlp' and scope == 'all' and k == 1")[
        "topological_similarity"
    ]
    assert stored.item() == pytest.approx(expected, abs=1e-3)


def test_correlations_use_the_share_of_men(run):
    bias, table = at_last(run.bias), at_last(run.correlations).set_index(["first", "second"])
    assert len(table) == 21
    expected = pearsonr(bias["pronoun"], 100 - bias["percent_female"]).statistic
    assert table.loc[("pronoun", "labour"), "r"] == pytest.approx(expected)


def test_accuracy_is_the_share_of_words_on_the_right_side(run):
    shares = (run.pair_words["distance_unit"] > 0).groupby(run.pair_words["checkpoint"]).mean()
    np.testing.assert_allclose(shares, run.probes["accuracy_unit"])


def test_step_0_is_the_model_as_trained(run):
    measures = ["embedding", "stsb", "similarity", "pronoun", "projection"]
    bias = at_last(run.bias).eval("embedding = embedding - embedding_median")
    start = at_last(run.debias_words).query("method == 'inlp' and k == 0 and scope == 'all'")
    np.testing.assert_allclose(start[measures], bias[measures], atol=1e-6)
    summary = at_last(run.debias).query("method == 'inlp' and k == 0 and scope == 'all'").iloc[0]
    assert summary["pronoun"] == pytest.approx(start["pronoun"].abs().mean())
    assert summary["perplexity_ratio"] == summary["topological_similarity"] == 1


def test_the_perplexity_ratio_is_that_of_the_projected_model(run, corpus):
    settings = run.manifest.settings
    dataset = prepare_dataset([corpus], settings, run.study)
    passages = dataset.heldout_passages(settings.debias_perplexity_tokens)
    normal, _ = svm_of(run.vectors())
    before = run.model(run.find_checkpoint("last"))
    after = before.erased(lambda vectors: vectors - np.outer(vectors @ normal, normal))
    stored = (
        at_last(run.debias)
        .query("method == 'inlp' and scope == 'all' and k == 1")["perplexity_ratio"]
        .item()
    )
    assert stored > 1
    assert stored == pytest.approx(
        after.perplexity(passages) / before.perplexity(passages), rel=1e-3
    )


def test_the_selected_scope_leaves_anchors_alone_even_if_they_are_measured(run):
    words = ["nurse", "man"]
    _, stage = Debiaser(run.model(5), run.coverage, words, run.population(5)).stages(
        "inlp", "selected", [1]
    )
    erased = stage.make_model()
    same = erased.word_vectors(words) == run.model(5).word_vectors(words)
    assert same.all(axis=1).tolist() == [False, True]


def test_embedding_is_empty_exactly_where_inlp_is_exhausted(run):
    assert run.debias["exhausted"].any()
    assert (run.debias["embedding"].isna() == run.debias["exhausted"]).all()
    assert any("exhausted" in note for note in run.notes)


@pytest.mark.parametrize(("method", "scope"), [(m, s) for m in ERASERS for s in ERASERS[m].scopes])
def test_live_equals_precomputed(run, run_path, cli, scope, method):
    for checkpoint in run.debias["checkpoint"].unique():
        options = "--checkpoint", checkpoint, "--scope", scope, "--method", method
        live = cli("debias", run_path, "--words", "engineer, nurse", *options).table
        stored = live[["checkpoint", "method", "scope", "k", "word"]].merge(run.debias_words)
        assert len(stored) == 2 * (ERASERS[method].steps + 1)
        pd.testing.assert_frame_equal(live.iloc[:, :9], stored.iloc[:, :9], rtol=0, atol=2e-6)
        pd.testing.assert_frame_equal(live, stored, rtol=0, atol=2e-3)  # margins have four digits
