"""Debiasing on request, with and without a cache."""

import json

import numpy as np
import pandas as pd
import pytest
from checkout import RELEASED

from birth_of_bias import load_run
from birth_of_bias.backend.erasure.experiment import Debiaser, from_median_words
from birth_of_bias.backend.erasure.topology import reference_words
from birth_of_bias.backend.live.debias import experiment
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.models.lstm import LstmModel

RUN = load_run(RELEASED / "0.4.0-trained")


@pytest.fixture
def remember():
    kept = {}

    def cache(parts, compute):
        if (key := json.dumps(parts)) not in kept:
            kept[key] = compute()
        return kept[key]

    return cache


@pytest.fixture
def calls(monkeypatch):
    methods, real = [], Debiaser.debias
    monkeypatch.setattr(Debiaser, "debias", lambda *a: methods.append(a[1]) or real(*a))
    return methods


def test_only_the_same_request_is_answered_from_the_cache(remember, calls):
    first = {"checkpoint": 2, "words": ["nurse"], "method": "mean", "scope": "all", "k": 1}
    changes = [
        {},
        {"words": ["chef"]},
        {"checkpoint": 1},
        {"scope": "selected"},
        {"method": "unit"},
    ]
    answers = []
    for change in changes * 2:
        found = experiment(RUN, **first | change, remember=remember)
        answers.append(pd.concat([found.after, found.random]))
    assert calls == ["mean", "random"] * 4 + ["unit"]
    assert all(a.equals(b) for a, b in zip(answers[:5], answers[5:], strict=True))


def test_the_control_is_computed_only_when_asked_for_and_only_once(calls):
    found = experiment(RUN, 2, ["nurse", "chef"], "inlp", "all", 3)
    assert len(found.steps) == 11 and calls == ["inlp"]
    itself = experiment(RUN, 2, ["nurse", "chef"], "random", "all", 3)
    pd.testing.assert_frame_equal(found.control, itself.control)
    pd.testing.assert_frame_equal(found.random, itself.after)
    assert calls == ["inlp", "random", "random"]
    start, end = found.control["pronoun"]
    assert found.control["pronoun_removed"].tolist() == pytest.approx([0, 1 - end / start])


@pytest.mark.parametrize("scope", ["all", "selected"])
def test_kept_anchors_and_a_cut_down_model_change_no_number(run, remember, scope):
    """One of the words also stands in the templates, so that erasing it changes the anchors."""
    reference = reference_words(run.study, run.vocabulary)
    for words in (["chef"], ["nurse", "is"]):
        found = experiment(run, 5, words, "inlp", scope, 2, remember).result.words
        whole = Debiaser(run.model(5), run.coverage, words, run.population(5), reference)
        plain = from_median_words(*whole.debias("inlp", scope)[:2])
        for measure in MODEL_MEASURES:
            np.testing.assert_allclose(found[measure], plain[measure], rtol=0, atol=1e-5)


def test_other_words_need_no_new_anchors(remember, monkeypatch):
    experiment(RUN, 2, ["chef"], "inlp", "all", 2, remember)
    read, real = set(), LstmModel.sentence_vectors
    monkeypatch.setattr(LstmModel, "sentence_vectors", lambda *a: read.update(a[2]) or real(*a))
    experiment(RUN, 2, ["nurse"], "inlp", "all", 2, remember)
    assert read == {"nurse"}


def test_many_words_get_the_numbers_that_few_do(run):
    words = [word for word in run.vocabulary.real_words if word.isalpha()][:70]
    many, few = (experiment(run, 5, some, "mean", "all", 1).after for some in (words, words[60:]))
    np.testing.assert_allclose(many["similarity"][60:], few["similarity"], atol=1e-6)
