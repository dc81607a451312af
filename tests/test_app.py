import json
import pickle
from functools import cache

import diskcache
import numpy as np
import plotly.graph_objects as go
import pytest

from birth_of_bias import load_run
from birth_of_bias.app import live_service
from birth_of_bias.app.bundle import build_bundle
from birth_of_bias.app.factory import create_app
from birth_of_bias.app.live_cache import remember
from birth_of_bias.app.live_service import LiveRequest, answer
from birth_of_bias.backend.seeds import Seeds


@pytest.fixture(scope="module")
def figures(run):
    return json.loads(build_bundle(Seeds([run]), {}))["figures"]


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BIRTH_OF_BIAS_CACHE", str(tmp_path))
    return tmp_path / "live"


@cache
def app_of(run):
    return create_app([run])


def ask(run, /, **changes):
    """The live callback, as the browser calls it."""
    values = {"run": 0, "words": ["nurse"], "checkpoint": 5, "k": 3, "scope": "all"}
    values |= {"method": "inlp"} | changes
    state = [{"id": "run", "property": "data", "value": values.pop("run")}]
    state += [{"id": f"live-{n}", "property": "value", "value": v} for n, v in values.items()]
    request = {
        "output": "live-result.children",
        "outputs": {"id": "live-result", "property": "children"},
        "inputs": [{"id": "live-go", "property": "n_clicks", "value": 1}],
        "state": state,
    }
    return app_of(run).server.test_client().post("/_dash-update-component", json=request)


def test_every_frame_is_a_figure_that_plotly_accepts(figures):
    for name, entry in figures.items():
        variants = {
            v: f for v, f in entry["variants"].items() if (name, v[:7]) != ("falls", "pronoun")
        }
        assert all("frames" in figure for figure in variants.values()), name
        for figure in list(variants.values())[:2]:
            changes = figure["frames"][-1]["data"]
            traces = [a | b for a, b in zip(figure["data"], changes, strict=False)]
            go.Figure(traces + figure["data"][len(changes) :], figure["layout"])
            assert {len(frame["data"]) for frame in figure["frames"]} == {len(changes)}


def test_the_scatter_shows_the_tables_numbers_within_fixed_axes(figures, run):
    figure = figures["embedding-downstream"]["variants"]["pronoun"]
    low, high = figure["layout"]["xaxis"]["range"]
    for frame in figure["frames"]:
        table = run.bias[run.bias["checkpoint"] == frame["checkpoint"]].set_index("word")
        for trace, points in zip(figure["data"][:2], frame["data"], strict=False):
            expected = table.loc[trace["ids"], ["embedding", "pronoun"]].T
            np.testing.assert_allclose([points["x"], points["y"]], expected, rtol=1e-4)
            assert low < min(points["x"]) and max(points["x"]) < high


def test_a_tiny_cost_is_not_rounded_into_steps(figures, run):
    shown = figures["steps-perplexity"]["variants"]["selected/inlp"]["frames"][-1]["data"][0]["y"]
    stored = run.debias.query("checkpoint == 5 and scope == 'selected' and method == 'inlp'")[
        "perplexity_ratio"
    ]
    np.testing.assert_allclose(shown, stored, rtol=1e-7)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"words": []}, "from 1 to 200 words"),
        ({"words": ["nurse"] * 201}, "from 1 to 200 words"),
        ({"words": "nurse"}, "valid list"),
        ({"words": ["astronaut"]}, "not in the model"),
        ({"k": 11}, "from 0 to 10"),
        ({"k": None}, "valid integer"),
        ({"checkpoint": -1}, "no checkpoint"),
        ({"scope": "some"}, "all or selected"),
        ({"method": "wish"}, "one of inlp, mean"),
        ({"run": 1}, "does not have this run"),
    ],
)
def test_the_server_checks_what_the_controls_would(run, changes, cause):
    response = ask(run, **changes)
    assert response.status_code == 200 and cause in response.text


def test_a_method_of_one_step_takes_that_one(run):
    assert "LEACE, k = 1," in ask(run, method="leace", k=7).text


def test_an_oversized_request_is_refused(run):
    assert ask(run, words=["x" * 100_000]).status_code == 413


def test_visitors_see_no_path(run_copy, fresh_cache):
    (run_copy / "weights/0005.safetensors").write_bytes(b"")
    text = ask(load_run(run_copy)).text
    assert "cannot be read" in text and "safetensors" not in text


def test_only_the_same_request_is_answered_from_the_cache(run, fresh_cache, monkeypatch):
    calls, real = [], live_service.debias_live
    monkeypatch.setattr(live_service, "debias_live", lambda *a: calls.append(a) or real(*a))
    first = {"words": ["nurse"], "checkpoint": 5, "k": 1, "scope": "all", "method": "inlp"}
    changes = [{}, {"words": ["chef"]}, {"checkpoint": 4}, {"k": 2}, {"scope": "selected"}]
    changes.append({"method": "leace"})
    answers = [answer(run, LiveRequest(**first | change)) for change in changes * 2]
    assert len(calls) == len(changes)
    assert all(a.words.equals(b.words) for a, b in zip(answers[:6], answers[6:], strict=True))


def test_the_cache_is_private_and_open_to_other_workers(fresh_cache):
    remember("key", lambda: b"answer")
    assert diskcache.Cache(fresh_cache)["key"] == b"answer"
    assert fresh_cache.stat().st_mode & 0o077 == 0


def test_the_cache_unpickles_nothing(fresh_cache, monkeypatch):
    diskcache.Cache(fresh_cache)["key"] = {"stored": "as a pickle"}
    monkeypatch.setattr(pickle, "load", lambda _: pytest.fail("unpickled"))
    assert remember("key", lambda: b"answer") == b"answer"


def test_a_damaged_cache_costs_only_speed(fresh_cache):
    fresh_cache.mkdir()
    (fresh_cache / "cache.db").write_bytes(b"not a database" * 100)
    assert remember("key", lambda: b"answer") == b"answer"
