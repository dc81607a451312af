"""The model that a browser runs: its numbers against Python's, and who may have it."""

import gzip
import json
import subprocess

import numpy as np
import pytest
from asking import ask, site_in
from checkout import LAST, ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from serving import needs

from birth_of_bias import load_run
from birth_of_bias.app.content.displayed_run import arrange, where
from birth_of_bias.app.content.web_files import delivery
from birth_of_bias.app.datasets import browser_model
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.backend.measures.projection import group_axis
from birth_of_bias.backend.study.tokenizer import tokenize

PROMPTS = ["The [MASK] said that", "She worked as a [MASK] until", "A [MASK] , in 1850 ,"]


def in_node(code, data):
    """`code` has `data` and the page's model at hand, and its value is given back."""
    names = {"lstm": "Lstm", "balance": "balancingMove", "tokens": "tokenize, withTerms"}
    script = "".join(
        f"import {{ {name} }} from '{(ROOT / 'assets/web/model' / file).as_uri()}.js';"
        for file, name in names.items()
    )
    script += "import { readFileSync } from 'node:fs'; const data = JSON.parse(readFileSync(0));"
    script += f"console.log(JSON.stringify((() => {{ {code} }})()));"
    command = ["node", "--input-type=module", "--eval", script]
    return json.loads(subprocess.check_output(command, input=json.dumps(data).encode()))


@pytest.fixture(scope="module")
def parts(demo):
    displayed = arrange([demo.lead])["0"]
    return {
        name: browser_model.part(displayed, name)
        for name in browser_model.offer(displayed)["parts"]
    }


@pytest.mark.slow
def test_the_demos_model_takes_at_most_nine_megabytes(parts):
    assert sum(len(delivery(*each)) for each in parts.items()) <= 9_000_000


@pytest.mark.slow
@needs("node")
def test_the_browser_finds_pythons_probabilities(demo, parts):
    run = demo.lead
    model, words = run.model(LAST), run.vocabulary.real_words
    changes = [{}, {"word": "nurse", "move": -2}]
    models = [model, model.shifted({"nurse": -2 * group_axis(model, run.coverage)})]
    for name in browser_model.erasers_of(run):
        matrix, offset = run.eraser("last", name)
        changes.append({"eraser": name})
        models.append(model.erased(lambda vectors, m=matrix, o=offset: vectors @ m + o))
    found = in_node(
        """const model = new Lstm(data.parts);
        return data.changes.map((change) => data.texts.map((text) =>
          [...model.probabilities(model.read(tokenize(text), change)).slice(2)]));""",
        {
            "parts": [*parts.values()],
            "changes": changes,
            "texts": [p.replace("[MASK]", "nurse") for p in PROMPTS],
        },
    )
    expected = [each.next_word_probabilities(PROMPTS, ["nurse"], words)[0] for each in models]
    assert len(found) == 7
    np.testing.assert_allclose(found, expected, rtol=0.02, atol=1e-6)


@pytest.mark.slow
@needs("node")
def test_the_browsers_balance_finds_pythons_moves(demo, parts):
    moves = where(demo.lead.debias_moves, checkpoint=LAST).set_index("word")
    moves = moves.loc[["nurse", "engineer", *moves.index[::9]]]
    found = in_node(
        """const model = new Lstm(data.parts);
        return data.words.map((word) => balancingMove(model, word, ["he", "she"]));""",
        {"parts": [*parts.values()], "words": list(moves.index)},
    )
    assert [each["isBalanced"] for each in found] == list(moves["balanced"])
    assert [each["move"] for each in found] == pytest.approx(list(moves["move"]), abs=0.1)


@pytest.mark.slow
@needs("node")
def test_the_dial_moves_a_term_as_python_does(demo, parts):
    model, term = demo.lead.model(LAST), "police officer"
    found = in_node(
        """const model = new Lstm(data.parts), items = withTerms(tokenize(data.text), data.terms);
        const memory = model.read(items, { word: data.terms[1], move: -2 });
        return model.logOdds(memory, ["he", "she"]);""",
        {
            "parts": [*parts.values()],
            "text": "An officer told the police officer that",
            "terms": ["the officer", term],
        },
    )
    moved = model.shifted({term: -2 * group_axis(model, demo.coverage)})
    he, she = moved.next_word_scores(
        ["An officer told the [MASK] that"], [term], ["he", "she"]
    ).flat
    assert found == pytest.approx(he - she, abs=0.02)


@needs("node")
def test_the_browser_cuts_text_into_pythons_tokens():
    texts = [
        "The driver’s father-in-law paid 1,000.50 (i.e. “3.14”)!",
        "'t Is l'été 's DON'T 日本語 e\u0301",
    ]
    pieces = st.sampled_from([*"aSZé1 .,-'’_“(ß語\u0301\u00ad\n", "'s", "'ll", "<unk>", "12"])

    @settings(max_examples=300)
    @given(st.lists(pieces, max_size=8).map("".join))
    def collect(text):
        texts.append(text)

    collect()
    found = in_node("return data.map(tokenize);", texts)
    assert dict(zip(texts, found, strict=True)) == {text: tokenize(text) for text in texts}


@pytest.mark.parametrize(("with_weights", "status"), [(False, 404), (True, 200)])
def test_a_users_model_is_served_only_if_they_ask(run, with_weights, status):
    client = create_app([run], Hosting(with_weights=with_weights)).server.test_client()
    url = f"/model/{site_in(client.get('/').text)['key']}/0.model-1.js"
    assert (reply := client.get(url)).status_code == status
    assert client.get(url.replace("model-1", "model-9")).status_code == 404
    if with_weights:
        packed = client.get(url, headers={"Accept-Encoding": "gzip"}).data
        assert gzip.decompress(packed) == reply.data


def test_by_default_the_page_says_why_it_has_no_model(run):
    assert "--with-weights" in ask(run, "run")["model"]["absent"]


def test_a_model_past_the_limit_is_not_offered(run_path, monkeypatch):
    monkeypatch.setattr(browser_model, "MAX_BYTES", 1000)
    displayed = arrange([load_run(run_path)], with_weights=True)["0"]
    assert "too large" in browser_model.offer(displayed)["absent"]
