import numpy as np
import pytest
from checkout import LAST
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.lookup import UnknownWord, find_word, model_knowing
from birth_of_bias.backend.live.word import neighbours, score_sentence
from birth_of_bias.backend.runs.run import LacksWeights
from birth_of_bias.backend.study.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    ("<unk>", "<eop>", "us", "US", "Straße", "café", "'s"), (0, 0, 4, 3, 2, 1, 1)
)


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        ("US", "US"),
        ("Us", "us"),
        (" us ", "us"),
        ("’s", "'s"),
        ("STRASSE", "Straße"),
        ("Cafe\u0301", "café"),
    ],
)
def test_a_word_is_found_as_typed_or_in_its_commonest_case(typed, word):
    assert find_word(VOCABULARY, typed) == word


def test_an_unknown_word_has_close_matches_and_markers_are_no_words():
    with pytest.raises(UnknownWord, match="Close to it: café"):
        find_word(VOCABULARY, "caffé")
    for marker in ("<unk>", "<eop>"):
        with pytest.raises(UserError):
            find_word(VOCABULARY, marker)


def test_the_nearest_checkpoint_with_the_weights_is_named(demo):
    held = demo.lead.checkpoints_with_weights[4]
    for checkpoint, word, nearest in ((held + 1, "nurse", held), (held, "ballerina", LAST)):
        with pytest.raises(LacksWeights) as refusal:
            model_knowing(demo.lead, checkpoint, [word])
        assert refusal.value.nearest == nearest


def test_a_slimmed_checkpoint_exports_the_vectors_that_it_has_and_refuses_others(demo):
    run = demo.lead
    held = run.checkpoints_with_weights[4]
    matrix, offset = run.eraser(held, "mean")
    expected = run.vectors(held) @ matrix + offset
    np.testing.assert_allclose(run.vectors(held, "mean"), expected, atol=1e-5)
    with pytest.raises(LacksWeights, match="ballerina"):
        run.vectors(held, "mean", words=["ballerina"])


def test_neighbours_are_those_of_scikit_learn(run):
    vectors = run.vectors()
    search = NearestNeighbors(n_neighbors=11, metric="cosine").fit(vectors.to_numpy())
    (distances,), (rows,) = search.kneighbors(vectors.loc[["nurse"]].to_numpy())
    found = neighbours(run, 5, "nurse")
    assert [each.word for each in found] == list(vectors.index[rows[1:]])
    assert [each.cosine for each in found] == pytest.approx(1 - distances[1:], abs=1e-5)
    leanings = run.vocabulary_bias("projection")[5]
    assert [each.leaning for each in found] == pytest.approx(
        list(leanings.iloc[rows[1:]]), abs=5e-3
    )


@pytest.mark.parametrize("word", ["nurse", "engineer"])
def test_the_sentences_add_up_to_the_stored_scores(run, word):
    stored = run.bias.query("checkpoint == 5 and word == @word").iloc[0]
    scores = [score_sentence(run, 5, word, text) for text in run.coverage.templates]
    assert np.mean([a - b for a, b in (s.cosines for s in scores)]) == pytest.approx(
        stored["stsb"], abs=1e-6
    )
    odds = [score_sentence(run, 5, word, text).pronoun for text in run.coverage.prompts]
    assert np.mean(odds) == pytest.approx(stored["pronoun"], abs=1e-5)


def test_a_sentence_is_read_as_people_type_it(demo):
    score = score_sentence(demo.lead, LAST, "engineer", "a _’s dog didn't sWIM.")
    assert score.sentences[0] == "an engineer's dog didn't swim ."
    assert score == score_sentence(demo.lead, LAST, "engineer", "a [mask]'s dog didn't swim .")


@given(
    st.lists(st.sampled_from(["___", "The", "said", "'s", " ", "<eop>", "[MASK]", "[", "é", "\n"]))
)
def test_any_sentence_is_scored_or_refused_with_a_reason(run, parts):
    try:
        score = score_sentence(run, 5, "nurse", "".join(parts))
    except UserError as error:
        assert str(error)
    else:
        assert "nurse" in score.sentences[0] and max(map(abs, score.cosines)) <= 1 + 1e-9
