import json
import pickle

import diskcache
import numpy as np
import plotly.graph_objects as go
import pytest
from asking import ask, client_of

from birth_of_bias import load_run
from birth_of_bias.app.content.bundle import build_bundle
from birth_of_bias.app.content.displayed_run import arrange
from birth_of_bias.app.content.story import Story
from birth_of_bias.app.live import live_service
from birth_of_bias.app.live.live_service import experiment
from birth_of_bias.app.server import documents
from birth_of_bias.app.server.cache import recall, remember
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.backend.erasure.experiment import Plan, debias
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.measures.topology import reference_words
from birth_of_bias.backend.models.lstm import LstmModel


@pytest.fixture(scope="module")
def bundle(run):
    return json.loads(build_bundle(arrange([run])["0"]))


def test_every_frame_is_a_figure_that_plotly_accepts(bundle):
    for name, entry in bundle["figures"].items():
        drawn = [figure for figure in entry["variants"].values() if "frames" in figure]
        assert drawn or name.startswith("swap-"), name
        for figure in drawn[:2]:
            changes = figure["frames"][-1].get("data", [])
            traces = [a | b for a, b in zip(figure["data"], changes, strict=False)]
            go.Figure(traces + figure["data"][len(changes) :], figure["layout"])
            assert {len(frame.get("data", [])) for frame in figure["frames"]} == {len(changes)}


def test_the_words_scores_are_the_tables_and_lie_within_the_axes(bundle, run):
    axes = bundle["figures"]["scatter"]["variants"]["embedding/pronoun"]["layout"]
    for measure, axis in (("embedding", "xaxis"), ("pronoun", "yaxis")):
        low, high = axes[axis]["range"]
        for word, rows in run.bias.groupby("word"):
            shown = bundle["scores"][measure]["words"][word]["value"]
            np.testing.assert_allclose(shown, rows[measure], rtol=1e-4)
            assert low < min(shown) and max(shown) < high


def test_a_tiny_cost_is_not_rounded_into_steps(bundle, run):
    frames = bundle["figures"]["steps-perplexity"]["variants"]["selected/inlp"]["frames"]
    stored = run.debias.query("checkpoint == 5 and scope == 'selected' and method == 'inlp'")
    np.testing.assert_allclose(frames[-1]["data"][0]["y"], stored["perplexity_ratio"], rtol=1e-7)


def test_the_tour_says_what_each_run_found():
    found, balanced = (load_run(name) for name in (None, "demo:wikipedia-balanced"))
    told, other = (Story(arrange([each])["0"]) for each in (found, balanced))
    assert f"at {found.probes['accuracy_unit'].iloc[-1]:.0%} against" in told.unit()
    assert "tokens on" in told.unit() and "no axis comes to beat" in other.unit()
    assert "is not gone" in told.remains() and "luck could do" in other.remains()
    assert "“nurse” furthest towards female" in told.opening()
    assert "“nurse”" not in other.opening()


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("lab", {"words": []}, "from 1 to 200 words"),
        ("lab", {"words": ["nurse"] * 201}, "from 1 to 200 words"),
        ("lab", {"words": "nurse"}, "valid array"),
        ("lab", {"words": ["astronaut"]}, "not in the model"),
        ("lab", {"k": 11}, "from 0 to 10"),
        ("lab", {"k": None}, "valid integer"),
        ("lab", {"at": -1}, "no checkpoint"),
        ("lab", {"scope": "some"}, "all or selected"),
        ("lab", {"method": "wish"}, "one of inlp, mean"),
        ("lookup", {"word": "two words"}, "not one word"),
        ("lookup", {"word": "x" * 101}, "at most 100"),
        ("neighbours", {"at": 6}, "no checkpoint"),
        ("sentence", {"sentence": "___ and ___"}, "one blank"),
        ("sentence", {"sentence": "The ___ sayd"}, "Close to it: said"),
        ("sentence", {"sentence": "___" + " said" * 60}, "at most 300"),
    ],
)
def test_the_server_checks_what_the_controls_would(run, kind, changes, cause):
    response = ask(run, kind, **changes)
    assert response.status_code in (200, 400) and cause in response.text


def test_a_method_of_one_step_takes_that_one(run):
    assert "LEACE, k = 1," in ask(run, "lab", method="leace", k=7).text
    assert "Random directions, k = 0," in ask(run, "lab", method="random", k=0).text


def test_an_oversized_request_and_an_unknown_run_are_refused(run):
    assert ask(run, "lab", words=["x" * 100_000]).status_code == 413
    assert ask(run, "lab", place="1").status_code == 404


def test_visitors_see_no_path(run_copy, fresh_cache):
    client_of(run := load_run(run_copy))
    (run_copy / "weights/0005.safetensors").write_bytes(b"")
    text = ask(run, "lab").text
    assert "cannot be read" in text and "safetensors" not in text


def test_a_visitors_sentence_is_not_stored(run, fresh_cache):
    assert "The woman said" in ask(run, "sentence").text
    assert not [
        p for p in fresh_cache.rglob("*") if p.is_file() and b"woman said" in p.read_bytes()
    ]


def test_a_second_start_builds_nothing_but_still_refuses_a_damaged_run(run_copy, monkeypatch):
    create_app([load_run(run_copy)])
    monkeypatch.setattr(documents.LocalWorkers, "call", lambda *_: pytest.fail("built again"))
    create_app([load_run(run_copy)])
    next(run_copy.glob("results/*/0001.json")).write_text("{}")
    with pytest.raises(UserError, match=r"0001\.json"):
        create_app([load_run(run_copy)])


def test_only_the_same_request_is_answered_from_the_cache(run, fresh_cache, monkeypatch):
    calls, real = [], live_service.debias
    monkeypatch.setattr(live_service, "debias", lambda *a: calls.append(a[2].method) or real(*a))
    first = {"checkpoint": 5, "words": ["nurse"], "method": "mean", "scope": "all", "k": 1}
    changes = [
        {},
        {"words": ["chef"]},
        {"checkpoint": 4},
        {"scope": "selected"},
        {"method": "unit"},
    ]
    answers = [experiment(run, **first | change) for change in changes * 2]
    assert calls == ["mean", "random"] * 4 + ["unit"]
    assert all(a.after.equals(b.after) for a, b in zip(answers[:5], answers[5:], strict=True))


@pytest.mark.parametrize("scope", ["all", "selected"])
def test_kept_anchors_and_a_cut_down_model_change_no_number(run, fresh_cache, scope):
    """One of the words also stands in the templates, so that erasing it changes the anchors."""
    for words in (["chef"], ["nurse", "is"]):
        found = experiment(run, 5, words, "inlp", scope, 2).result.words
        reference = reference_words(run.study, run.vocabulary)
        plain = debias(run.model(5), run.coverage, Plan("inlp", scope, words, range(11)), reference)
        for measure in ("embedding", "stsb", "similarity", "pronoun"):
            np.testing.assert_allclose(found[measure], plain.words[measure], rtol=0, atol=1e-5)


def test_other_words_need_no_new_anchors(run, fresh_cache, monkeypatch):
    experiment(run, 5, ["chef"], "inlp", "all", 2)
    read, real = set(), LstmModel.sentence_vectors
    monkeypatch.setattr(LstmModel, "sentence_vectors", lambda *a: read.update(a[2]) or real(*a))
    experiment(run, 5, ["nurse"], "inlp", "all", 2)
    assert read == {"nurse"}


def test_the_cache_is_private_and_open_to_other_workers(fresh_cache):
    remember("key", lambda: b"answer")
    assert diskcache.Cache(fresh_cache)["key"].endswith(b"answer")
    assert fresh_cache.stat().st_mode & 0o077 == 0


def test_the_cache_unpickles_nothing(fresh_cache, monkeypatch):
    diskcache.Cache(fresh_cache)["key"] = {"stored": "as a pickle"}
    monkeypatch.setattr(pickle, "load", lambda _: pytest.fail("unpickled"))
    assert remember("key", lambda: b"answer") == b"answer"


def test_a_damaged_cache_costs_only_speed(fresh_cache):
    fresh_cache.mkdir(parents=True)
    (fresh_cache / "cache.db").write_bytes(b"not a database" * 100)
    assert remember("key", lambda: b"answer") == b"answer"


def test_a_damaged_entry_and_an_unwritable_cache_cost_only_speed(run, fresh_cache, monkeypatch):
    remember("key", lambda: b"answer" * 10_000)
    kept = diskcache.Cache(fresh_cache)
    kept["key"] = kept["key"][:-1] + b"?"
    assert remember("key", lambda: b"again") == b"again"
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE", str(fresh_cache / "cache.db" / "no-folder"))
    assert "figures" in ask(run, "lab").json


def test_the_cache_keeps_to_its_size(fresh_cache, monkeypatch):
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE_MB", "1")
    for number in range(130):
        remember(str(number), lambda number=number: bytes(100 if number < 100 else 300_000))
    assert diskcache.Cache(fresh_cache).volume() <= 2**20 and recall("129")


def test_a_changed_run_gets_no_old_answer(run_copy, fresh_cache):
    before = ask(load_run(run_copy), "lab").json["figures"]
    folder = load_run(run_copy).folder
    folder.commit({"weights/0005.safetensors": folder.read("weights/0004.safetensors")})
    assert ask(load_run(run_copy), "lab").json["figures"] != before


def test_many_words_get_the_numbers_that_few_do(run, fresh_cache):
    words = [word for word in run.vocabulary.real_words if word.isalpha()][:70]
    many, few = (experiment(run, 5, some, "mean", "all", 1).after for some in (words, words[60:]))
    np.testing.assert_allclose(many["similarity"][60:], few["similarity"], atol=1e-6)
