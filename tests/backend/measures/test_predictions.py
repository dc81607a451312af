"""Agreement and the next words, against models whose answers are known."""

from types import SimpleNamespace

import numpy as np
import planted
import pytest

from birth_of_bias import load_run
from birth_of_bias.backend.live.next_words import predictions
from birth_of_bias.backend.measures.agreement import AGREEMENTS, agreement
from birth_of_bias.backend.models.interface import LANGUAGE_MODEL
from birth_of_bias.backend.runs.copies import write_clean_copy
from birth_of_bias.backend.store.schema import File, Place
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.templates import parse_template

COVERAGE = cover(planted.STUDY, set(planted.STUDY.wanted_words()))


@pytest.mark.parametrize(
    ("says_he", "expected"),
    [
        (lambda text, word: text.startswith(("He ", "His ")), [1, 1, 1]),
        (lambda text, word: text.startswith(("She ", "Her ")), [0, 0, 0]),
        (lambda text, word: True, [0.5, 1, 0]),
        (lambda text, word: word != "nurse", [0.5, 0.75, 0.25]),
    ],
)
def test_agreement_is_the_share_of_stated_genders_that_are_followed(says_he, expected):
    def scores(prompts, subjects, candidates):
        return np.array([[[says_he(text, word), 0.5] for text in prompts] for word in subjects])

    model = SimpleNamespace(abilities=LANGUAGE_MODEL, knows=bool, next_word_scores=scores)
    found = agreement(model, COVERAGE, ["nurse", "engineer", "baker", "chef"])
    assert [found[name] for name in AGREEMENTS] == expected


def test_agreement_is_there_at_every_checkpoint_and_step(run):
    assert run.agreement["checkpoint"].tolist() == run.training["checkpoint"].tolist()
    assert run.debias[["agreement", "agreement_male", "agreement_female"]].notna().all(axis=None)
    starts = run.debias.query("k == 0").merge(run.agreement, on="checkpoint")
    assert starts["agreement_female_x"].equals(starts["agreement_female_y"])


def test_a_probability_is_that_of_the_exact_softmax(run):
    """`losses` is checked against torch, and a longer row's loss has the last word's share."""
    model, ids = run.model(5), run.vocabulary.ids

    def chance(prompt, word):
        row = [
            ids[token] for token in (*model.start, *parse_template(prompt).filled("nurse"), word)
        ]
        whole, start = (model.losses(np.array([r]))[0] * (len(r) - 1) for r in (row, row[:-1]))
        return np.exp(start - whole)

    here = "checkpoint == 5 and word == 'nurse'"
    she = run.probabilities.query(f"{here} and next_word == 'she'")["probability"].item()
    assert she == pytest.approx(np.mean([chance(p, "she") for p in run.coverage.prompts]), rel=6e-3)
    said = run.next_words.query(f"{here} and prompt == 'The [MASK] said that'")
    assert said["rank"].tolist()[:10] == list(range(1, 11))
    assert {*said["next_word"][:2]} == {"he", "she"}
    expected = [chance("The [MASK] said that", word) for word in said["next_word"]]
    assert said["probability"].tolist() == pytest.approx(
        sorted(expected)[::-1], rel=0.05
    )  # two digits


def test_the_pronouns_are_listed_at_their_true_rank_however_unlikely(run):
    rows = run.next_words.query(
        "checkpoint == 5 and word == 'nurse' and prompt == 'The [MASK] was'"
    )
    candidates, sentence = run.candidates_for_next_word, ["The [MASK] was"]
    chances = run.model(5).next_word_probabilities(sentence, ["nurse"], candidates).ravel()
    order = [candidates[place] for place in np.argsort(-chances, kind="stable")]
    wanted = [(n, w) for n, w in enumerate(order, 1) if n <= 10 or w in run.coverage.followed]
    assert list(zip(rows["rank"], rows["next_word"], strict=True)) == wanted
    assert {"he", "she"} <= set(rows["next_word"][10:])


def test_the_probabilities_follow_the_planted_bias_and_take_little_room(run):
    last = run.probabilities.query("checkpoint == checkpoint.max()")
    chances = last.pivot(index="word", columns="next_word", values="probability")
    assert chances["he"].corr(chances.index.to_series().map(planted.PLANTED)) > 0.5
    assert run.next_words["checkpoint"].nunique() == len(run.training)
    assert (run.folder.path / Place(File.NEXT_WORDS, 5).name(run.study_key)).stat().st_size < 6_000


def test_a_word_that_is_not_stored_is_computed_alike(run, monkeypatch):
    stored = predictions(run, 5, "nurse")
    monkeypatch.setattr(run.stored, "places", lambda file: [])
    for old, new in zip(stored, predictions(run, 5, "nurse"), strict=True):
        assert old["next_word"].tolist() == new["next_word"].tolist()
        np.testing.assert_allclose(old["probability"], new["probability"], rtol=0.05)


def test_a_clean_copy_names_no_word_that_it_hides(run, tmp_path):
    write_clean_copy(run, tmp_path, min_count=10**9)
    copy = load_run(tmp_path)
    assert set(run.next_words["next_word"]) - set(copy.vocabulary.words)
    assert {"he"} < set(copy.next_words["next_word"]) <= set(copy.vocabulary.words)
