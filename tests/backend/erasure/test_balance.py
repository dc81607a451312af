"""`balance`: its search on responses with known roots, and its effect on a real model."""

import io

import numpy as np
import pandas as pd
import pytest
from checkout import RELEASED

from birth_of_bias import load_run
from birth_of_bias.backend.erasure.balance import TOLERANCE, search
from birth_of_bias.backend.live.debias import experiment
from birth_of_bias.backend.measures.projection import group_axis


@pytest.mark.parametrize(
    ("response", "move"),
    [
        (lambda t: 2 * (t + 1.3), -1.3),
        (lambda t: 0.7 - t, 0.7),  # it runs the other way
        (lambda t: 4 * np.tanh(30 * (t + 2.1)), -2.1),  # it saturates on both sides
        (lambda t: (t + 3.2) * (t + 0.9) * (t - 2.2), -0.9),  # the nearest of three roots
        (lambda t: t - 1, 1),  # on the grid itself
        (lambda t: t + 0.01, 0),  # balanced already
    ],
)
def test_the_search_finds_the_nearest_root(response, move):
    (found,) = search(response, 1, 4)
    assert found == pytest.approx(move, abs=0.03) and abs(response(found)) <= TOLERANCE


def test_without_a_root_a_word_goes_no_further_than_helps():
    def responses(moves):
        flat, levelling, far, dipping = moves
        return np.array([1 + flat / 1e4, max(3 + levelling, 1), 9 + far, 1 + (dipping - 1.5) ** 2])

    assert search(responses, 4, 4).tolist() == [0, -2, -4, 1.5]


@pytest.mark.slow
def test_it_cuts_the_demos_pronoun_bias_on_unseen_prompts_and_keeps_agreement(demo):
    run = demo.lead
    assert len(run.coverage.fitting_prompts) == 8
    assert not set(run.coverage.fitting_prompts) & set(run.coverage.prompts)
    words = [*run.coverage.targets[::6], "pianist", "king"]  # any word, even an anchor
    found = experiment(run, run.find_checkpoint("last"), words, "balance", None, None)
    start, end = (row for _, row in found.steps.iterrows())
    assert found.scope == "selected" and end["pronoun_removed"] >= 0.7
    assert min(end["agreement_first"], end["agreement_second"]) > max(0.9, start["agreement"])
    assert found.after["projection"].mean() < min(0, found.before["projection"].mean())


def test_the_exported_vectors_are_the_balanced_model(run, cli):
    words = ["nurse", "baker", "clerk"]
    text = cli(
        "export", "vectors", run.folder.path, "--method", "balance", "--words", ",".join(words)
    )
    after = pd.read_csv(
        io.StringIO(text.out), sep=" ", skiprows=1, header=None, index_col=0, keep_default_na=False
    )
    shifts = after.set_axis(range(after.shape[1]), axis=1) - run.vectors()
    assert set(shifts.index[shifts.abs().max(axis=1) > 1e-4]) == set(words)

    last = run.find_checkpoint("last")
    model, moves = run.model(last), run.debias_moves.query("checkpoint == @last").set_index("word")
    along = np.outer(moves.loc[words, "move"], group_axis(model, run.coverage))
    np.testing.assert_allclose(shifts.loc[words], along, atol=1e-4)
    for word in words:
        moved = model.erased(lambda vector, word=word: after.loc[[word]].to_numpy(), [word])
        scores = moved.next_word_scores(run.coverage.fitting_prompts, [word], ["he", "she"])[0]
        odds = np.mean(scores[:, 0] - scores[:, 1])
        assert odds == pytest.approx(moves.loc[word, "odds_after"], abs=1e-3)
        assert moves.loc[word, "balanced"] == (abs(odds) <= TOLERANCE)


def test_the_live_result_is_the_precomputed_one(run, cli):
    live = cli("debias", run.folder.path, "--words", "nurse,baker", "--method", "balance").table
    stored = live.iloc[:, :5].merge(run.debias_words)
    pd.testing.assert_frame_equal(live, stored, rtol=0, atol=2e-3)
    assert set(run.debias.query("method == 'balance'")["scope"]) == {"selected"}


def test_a_word_that_cannot_be_balanced_is_named(run, cli, monkeypatch):
    monkeypatch.setattr("birth_of_bias.backend.erasure.balance._GRID", np.array([-1e-6, 0, 1e-6]))
    word = run.debias_moves.iloc[-53:].sort_values("odds_before")["word"].iloc[-1]
    said = cli("debias", run.folder.path, "--words", word, "--method", "balance").err
    assert f"“{word}” cannot be balanced: at best, “he” stays" in said
    said = cli("export", "vectors", run.folder.path, "--words", word, "--method", "balance").err
    assert f"cannot be balanced, and get their best move: {word}" in said


def test_what_it_cannot_do_is_refused_with_the_reason(cli):
    asked = "--method", "balance"
    assert cli("export", "eraser", *asked).refused("no single matrix")
    assert cli("debias", "--words", "nurse", "--scope", "all", *asked).refused("is selected")
    assert cli("export", "vectors", "--words", "nursse", *asked).refused("not in the model's")
    for name, cause in (("vectors", "word vectors do not"), ("trained", "fitting_prompts")):
        path = RELEASED / f"0.4.0-{name}"
        assert cli("debias", path, "--words", "nurse", *asked).refused(cause)
        assert "eraser:balance" not in load_run(path).stored.outdated()


def test_an_imported_transformer_is_balanced_by_the_moves_that_it_stored(transformer_run, cli):
    run = load_run(transformer_run)
    last, word = run.find_checkpoint("last"), run.coverage.targets[0]
    live = experiment(run, last, [word], "balance", None, None).after.iloc[0]
    stored = run.debias_words.query("method == 'balance' and word == @word").iloc[-1]
    for measure in ("projection", "pronoun"):
        assert live[measure] == pytest.approx(stored[measure], abs=1e-4)
    assert run.debias.query("k in (0, 1, 3, 10)")["agreement"].notna().all()
    assert len(run.agreement) == 3
    assert run.next_words["checkpoint"].nunique() == run.probabilities["checkpoint"].nunique() == 3
    other = cli("debias", transformer_run, "--words", "key", "--method", "balance")
    assert other.refused("holds its word vectors only")
