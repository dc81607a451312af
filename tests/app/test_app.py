"""What the page is sent: figures, the tour's sentences, and the answers to its questions."""

import pickle

import diskcache
import numpy as np
import plotly.graph_objects as go
import pytest
from asking import ask, client_of, send, whole_page

from birth_of_bias import load_run
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.live.cache import recall, remember
from birth_of_bias.app.server import callbacks
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.app.views.registry import FIGURES
from birth_of_bias.backend.errors import UserError


@pytest.fixture(scope="module")
def figures(run):
    return whole_page(run)[2]


def test_every_frame_is_a_figure_that_plotly_accepts(figures):
    for name in FIGURES:
        drawn = [v for key, v in figures.items() if key.split("/")[0] == name and "frames" in v]
        assert drawn or name.startswith(("swap-", "change-", "benchmark")), name
        for figure in drawn[:2]:
            changes = figure["frames"][-1].get("data", [])
            traces = [a | b for a, b in zip(figure["data"], changes, strict=False)]
            go.Figure(traces + figure["data"][len(changes) :], figure["layout"])
            assert {len(frame.get("data", [])) for frame in figure["frames"]} == {len(changes)}


def test_the_words_scores_are_the_tables_and_lie_within_the_axes(figures, run):
    axes = figures["scatter/embedding/pronoun"]["layout"]
    for measure, axis in (("embedding", "xaxis"), ("pronoun", "yaxis")):
        low, high = axes[axis]["range"]
        for word, rows in run.bias.groupby("word"):
            shown = figures[f"curves/{measure}"]["words"][word]["value"]
            np.testing.assert_allclose(shown, rows[measure], rtol=1e-4)
            assert low < min(shown) and max(shown) < high


def test_a_tiny_cost_is_not_rounded_into_steps(figures, run):
    frames = figures["steps-perplexity/selected/inlp"]["frames"]
    stored = run.debias.query("checkpoint == 5 and scope == 'selected' and method == 'inlp'")
    np.testing.assert_allclose(frames[-1]["data"][0]["y"], stored["perplexity_ratio"], rtol=1e-7)


def test_the_server_builds_only_the_figures_that_are_asked_for(run_path, fresh_cache, monkeypatch):
    built, real = [], Figure.variant
    monkeypatch.setattr(Figure, "variant", lambda *a: built.append(a[1]) or real(*a))
    run, keys = load_run(run_path), ["weat", "scatter/dataset/stsb"]
    assert list(ask(run, "figures", keys=keys)["figures"]) == keys
    assert built == keys


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("lab", {"words": []}, "from 1 to 200 words"),
        ("lab", {"words": ["nurse"] * 201}, "from 1 to 200 words"),
        ("lab", {"words": "nurse"}, "valid list"),
        ("lab", {"words": ["astronaut"]}, "not in the model"),
        ("lab", {"k": 11}, "from 0 to 10"),
        ("lab", {"k": None}, "valid integer"),
        ("lab", {"at": -1}, "no checkpoint"),
        ("lab", {"scope": "some"}, "all or selected"),
        ("lab", {"method": "wish"}, "one of inlp, mean"),
        ("lookup", {"word": "one two three four five"}, "longer than a term"),
        ("lookup", {"word": "x" * 101}, "at most 100"),
        ("neighbours", {"at": 6}, "no checkpoint"),
        ("view", {"view": "nothing"}, "no such view"),
        ("view", {"page": "9"}, "no such view"),
        ("figures", {"keys": ["along/height"]}, "no such figure"),
        ("figures", {"keys": ["weat"] * 33}, "at most 32"),
        ("sentence", {"sentence": "___ and ___"}, "one blank"),
        ("sentence", {"sentence": "The ___ sayd"}, "Close to it: said"),
        ("sentence", {"sentence": "___" + " said" * 60}, "at most 300"),
    ],
)
def test_the_server_checks_what_the_controls_would(run, kind, changes, cause):
    response = send(run, kind, **changes)
    assert response.status_code in (200, 400) and cause in response.text


def test_a_method_of_one_step_takes_that_one(run):
    assert "LEACE, k = 1," in ask(run, "lab", method="leace", k=7)["content"]
    assert "Random directions, k = 0," in ask(run, "lab", method="random", k=0)["content"]


def test_an_oversized_request_and_an_unknown_run_are_refused(run):
    assert send(run, "lab", words=["x" * 100_000]).status_code == 413
    assert send(run, "lab", place="1").status_code == 409


def test_visitors_see_no_path(run_copy, fresh_cache):
    client_of(run := load_run(run_copy))
    (run_copy / "weights/0005.safetensors").write_bytes(b"")
    text = send(run, "lab").text
    assert "cannot be read" in text and "safetensors" not in text


def test_a_second_start_builds_nothing_but_still_refuses_a_damaged_run(run_copy, monkeypatch):
    create_app([load_run(run_copy)])
    monkeypatch.setattr(callbacks, "_compute", lambda *_: pytest.fail("built again"))
    create_app([load_run(run_copy)])
    next(run_copy.glob("results/*/0001.json.gz")).write_text("{}")
    with pytest.raises(UserError, match=r"0001\.json"):
        create_app([load_run(run_copy)])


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
    assert "figures" in ask(run, "lab")


def test_the_cache_keeps_to_its_size(fresh_cache, monkeypatch):
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE_MB", "1")
    for number in range(130):
        remember(str(number), lambda number=number: bytes(100 if number < 100 else 300_000))
    assert diskcache.Cache(fresh_cache).volume() <= 2**20 and recall("129")


def test_a_changed_run_gets_no_old_answer(run_copy, fresh_cache):
    before = ask(load_run(run_copy), "lab")["figures"]
    folder = load_run(run_copy).folder
    folder.commit({"weights/0005.safetensors": folder.read("weights/0004.safetensors")})
    assert ask(load_run(run_copy), "lab")["figures"] != before
