"""A measure and an eraser each take one new file and one line, and old runs can gain them."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from checkout import RELEASED
from extending import extended_package
from released import copy_with_corpus

from birth_of_bias import load_run
from birth_of_bias.backend.runs.run import TABLES

pytestmark = pytest.mark.slow

ORIGINAL = RELEASED / "0.4.0-trained"


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    environment = extended_package(tmp_path_factory.mktemp("package"))

    def command(*arguments):
        line = [sys.executable, "-m", "birth_of_bias", *map(str, arguments)]
        done = subprocess.run(line, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return command


@pytest.fixture(scope="module")
def measured(extended, tmp_path_factory):
    path, corpus = copy_with_corpus(ORIGINAL.name, tmp_path_factory.mktemp("measured"))
    assert "earlier version" not in extended("measure", path, "--corpus", corpus).stderr
    return path


def table(done):
    return pd.read_csv(io.StringIO(done.stdout))


def cosines(vectors, run):
    units = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
    gaps = [units.loc[first] - units.loc[second] for first, second in run.coverage.direction_pairs]
    return units.loc[list(run.coverage.targets)] @ np.mean(gaps, axis=0)


def test_until_it_is_measured_the_column_is_empty_and_a_note_says_why(extended):
    done = extended("export", "bias", ORIGINAL)
    assert table(done)[["cosine", "cosine_low", "cosine_high"]].isna().all(axis=None)
    assert "the eraser `one_pair`, the measure `cosine`" in done.stderr
    assert "`birth-of-bias measure" in done.stderr


def test_the_measure_is_in_the_tables(extended, measured):
    run, bias = load_run(ORIGINAL), table(extended("export", "bias", measured))
    for checkpoint, rows in bias.groupby("checkpoint"):
        np.testing.assert_allclose(rows["cosine"], cosines(run.vectors(checkpoint), run), atol=1e-6)
    assert (bias["cosine_low"] < bias["cosine"]).all()
    parts = table(extended("export", "debias_parts", measured)).query("measure == 'cosine'")
    assert parts["default"].notna().all() and parts["method"].nunique() == 6


def test_both_are_in_debias_and_give_what_was_stored(extended, measured):
    run = load_run(ORIGINAL)
    words = ",".join(run.coverage.targets)
    live = table(extended("debias", measured, "--words", words, "--method", "one_pair"))
    vectors = run.vectors()
    gap = (vectors.loc["he"] - vectors.loc["she"]).to_numpy()
    erased = vectors - np.outer(vectors @ gap, gap) / (gap @ gap)
    np.testing.assert_allclose(live.query("k == 1")["cosine"], cosines(erased, run), atol=1e-5)
    stored = table(extended("export", "debias_words", measured))
    stored = stored.query("method == 'one_pair' and scope == 'all'").reset_index(drop=True)
    pd.testing.assert_frame_equal(live, stored, rtol=0, atol=2e-3)  # margins have four digits


def test_nothing_else_changed_and_a_version_without_them_leaves_them_intact(
    measured, cli, tmp_path
):
    plain, corpus = copy_with_corpus(ORIGINAL.name, tmp_path)
    assert cli("measure", plain, "--corpus", corpus).status == 0
    before, after = load_run(plain), load_run(measured)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(after, name), getattr(before, name), check_exact=True)
    pd.testing.assert_frame_equal(after.vocabulary_bias(), before.vocabulary_bias())
    assert cli("measure", measured).status == 0
    assert load_run(measured).manifest.files == after.manifest.files


def test_a_transformers_stored_vectors_are_enough_for_a_measure_of_embeddings(extended, tmp_path):
    path, _ = copy_with_corpus("0.4.0-transformer", tmp_path)
    run = load_run(RELEASED / "0.4.0-transformer")
    assert "RUN --model MODEL" in extended("measure", path).stderr  # for the eraser's rest
    bias = table(extended("export", "bias", path))
    np.testing.assert_allclose(bias["cosine"], cosines(run.vectors(), run), atol=1e-6)
    np.testing.assert_allclose(bias["stsb"], run.bias["stsb"])
