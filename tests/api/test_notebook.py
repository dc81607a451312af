"""The interface for notebooks, against the tables and the commands."""

import urllib.request

import numpy as np
import plotly.graph_objects as go
import pytest
from checkout import ROOT

import birth_of_bias as bob
from birth_of_bias.backend.errors import UserError
from birth_of_bias.notebook import models

SCORES = ["embedding", "projection", "stsb", "similarity", "pronoun"]


@pytest.fixture(scope="module")
def model():
    return bob.load_model()


@pytest.fixture(autouse=True)
def no_own_measures(monkeypatch):
    monkeypatch.setattr(models, "_OWN_MEASURES", {})


def test_scores_are_those_of_the_tables(model, demo):
    stored = demo.lead.bias.query(f"checkpoint == {model.checkpoint} and word == 'nurse'")
    np.testing.assert_allclose(model.score_words("nurse")[SCORES], stored[SCORES], atol=1e-5)
    found = model.debiased("inlp", 3).score_words(["nurse"])
    found["embedding"] -= found["embedding_median"]
    chosen = f"checkpoint == {model.checkpoint} and word == 'nurse' and method == 'inlp' and k == 3"
    stored = demo.lead.debias_words.query(f"{chosen} and scope == 'all'")
    np.testing.assert_allclose(found[SCORES], stored[SCORES], atol=1e-4)


def test_balancing_a_term_evens_its_pronouns_and_leaves_its_words_alone(model):
    words = ["police officer", "officer"]
    before, after = (
        m.score_words(words)["pronoun"] for m in (model, model.debiased("balance", words=words[0]))
    )
    assert before[0] > 2 and abs(after[0]) < 0.5 and after[1] == pytest.approx(before[1], abs=1e-5)


def test_a_measure_of_ones_own_gets_its_column_and_interval(model):
    bob.register_measure("axes", lambda model, words: model.word_vectors(words))
    row = model.score_words("nurse").iloc[0]
    assert row["axes"] == pytest.approx(model.run.vectors().loc["nurse"].mean(), abs=1e-6)
    assert row["axes_low"] < row["axes"] < row["axes_high"]
    bob.register_measure("axes", lambda model, words: [1, 2, 3])
    with pytest.raises(UserError, match="for each of the 1 words"):
        model.score_words("nurse")
    with pytest.raises(UserError, match="is taken"):
        bob.register_measure("pronoun", len)


def test_what_a_checkpoint_cannot_give_is_refused_by_name(model):
    slimmed = bob.load_model(checkpoint=model.run.checkpoints_with_weights[0])
    for call, cause in [
        (lambda: slimmed.score_sentences("He left."), "is slimmed"),
        (lambda: slimmed.score_words("dancer"), "nearest checkpoint that has them"),
        (lambda: model.score_words("nuurse"), "Close to it: nurse"),
        (lambda: model.score_words([]), "one word or more"),
        (lambda: model.next_word_probabilities("No blank", "nurse", "he"), "has one"),
        (lambda: model.save("anywhere"), "not of a Hugging Face model"),
    ]:
        with pytest.raises(UserError, match=cause):
            call()


@pytest.mark.slow
def test_the_dashboard_may_be_framed_by_a_local_notebook_alone():
    shown = bob.show("demo:wikipedia", view="unit", word="nurse")
    try:
        with urllib.request.urlopen(shown.url) as reply:
            ancestors = reply.headers["Content-Security-Policy"].split("frame-ancestors")[1].split()
    finally:
        shown.close()
    assert "http://localhost:*" in ancestors and "*" not in ancestors
    assert shown.url.endswith("/?word=nurse#unit") and shown.url in shown._repr_html_()


@pytest.mark.browser
def test_a_figure_holds_the_tables_numbers(demo):
    figure = bob.figure("intervals", demo.lead, stage="pronoun", word="nurse")
    (words,) = (trace for trace in figure.data if trace.customdata)
    stored = demo.lead.bias.groupby("word").last().loc[list(words.customdata)]
    assert len(stored) == 54 and "clearly" in figure.layout.meta
    np.testing.assert_allclose(words.x, stored["pronoun"], rtol=1e-4)
    np.testing.assert_allclose(
        np.add(words.x, words.error_x.array), stored["pronoun_high"], rtol=6e-3
    )


@pytest.mark.browser
def test_the_example_notebook_runs(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "docs" / "notebook.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    outputs = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    figures = [each[kind] for each in outputs for kind in each if "plotly" in kind]
    assert len(figures) == 2 and all(go.Figure(each["data"]).data for each in figures)
    assert "<iframe" in outputs[-1]["text/html"]
