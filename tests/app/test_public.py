"""The app as the public meets it: headers, caching, the cap on live work, and its health."""

import gzip
import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from asking import CALLBACKS, LIVE_QUESTIONS, QUESTIONS, ask, client_of, reply_in, request_for, send
from dash import Input, Output
from flask_compress import flask_compress
from hypothesis import given, settings
from hypothesis import strategies as st

from birth_of_bias import load_run
from birth_of_bias.app.live import word
from birth_of_bias.app.live.lab import LabQuestion
from birth_of_bias.app.server import health
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.app.server.hosting import Hosting


def test_every_response_has_the_policy_and_no_framing_by_default(run):
    client = client_of(run)
    for response in (client.get("/"), client.get("/nothing"), send(run, "lookup")):
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and policy.endswith("frame-ancestors 'self'")
        assert not re.search(r"script-src[^;]*unsafe|https?:|\*", policy)
        assert response.headers["X-Content-Type-Options"] == "nosniff"


def test_a_host_may_allow_framing_and_turn_live_work_off(run, monkeypatch, cli):
    monkeypatch.setenv("BIRTH_OF_BIAS_EMBED", "https://example.org/")
    monkeypatch.setenv("BIRTH_OF_BIAS_LIVE", "0")
    client = create_app([run], Hosting.chosen(None, [])).server.test_client()
    headers = client.get("/").headers
    assert headers["Content-Security-Policy"].endswith("'self' https://example.org")
    assert "X-Frame-Options" not in headers
    assert {send(run, kind, client=client).status_code for kind in LIVE_QUESTIONS} == {400}
    assert ask(run, "run", client=client)["lookups"]["spellings"]["QUEEN"] == "queen"
    assert cli("serve", "--embed", "x; script-src *").refused("is not a site")


def test_files_are_compressed_once_and_kept_by_the_browser(run, monkeypatch):
    client, packed = client_of(run), {"Accept-Encoding": "gzip"}
    paths = re.findall(r'src="(?:\./)?([^"]+)', client.get("/").text)
    assert {path.split("/")[0] for path in paths} == {"data", "_dash-component-suites"}
    monkeypatch.setattr(flask_compress, "_compress_data", lambda *_: pytest.fail("once more"))
    for path in paths:
        response = client.get(f"/{path}", headers=packed)
        assert response.cache_control.max_age == 365 * 24 * 3600
        assert gzip.decompress(response.data) == client.get(f"/{path}").data
    monkeypatch.undo()
    tag = client.get("_dash-layout", headers=packed).headers["ETag"]
    assert client.get("_dash-layout", headers=packed | {"If-None-Match": tag}).status_code == 304


def test_missing_files_do_not_push_the_scripts_out_of_memory(run, monkeypatch):
    client, packed = client_of(run), {"Accept-Encoding": "gzip"}
    script = re.search(r"data/plotly-\w+.js", client.get("/").text)[0]
    client.get(f"/{script}", headers=packed)
    assert {client.get(f"/data/{n}{'x' * 200_000}").status_code for n in range(50)} == {404}
    monkeypatch.setattr(flask_compress, "_compress_data", lambda *_: pytest.fail("once more"))
    assert client.get(f"/{script}", headers=packed).status_code == 200


def test_no_visitor_gets_anothers_compressed_reply(run):
    client, index = client_of(run), client_of(run).get("/").text
    for name in ("nurse", "baker"):
        request = request_for(index, "sentence", word=name)
        response = client.post(CALLBACKS, json=request, headers={"Accept-Encoding": "gzip"})
        assert f"The {name} said" in gzip.decompress(response.data).decode()


@pytest.mark.parametrize(
    "path",
    ["_reload-hash", "_favicon.ico", "_mcp", "assets/x", "static/x", "data/x", "console"],
)
def test_no_other_route_answers(run, path):
    for method in (client_of(run).get, client_of(run).post):
        assert method(f"/{path}").status_code == 404


@pytest.mark.parametrize(
    "body", [{}, [], None, {"output": "page.children"}, {"streamDownlink": {}}, {"inputs": 1}]
)
def test_what_is_no_callbacks_request_is_refused_and_not_logged(run, caplog, body):
    response = client_of(run).post(CALLBACKS, data=json.dumps(body), mimetype="application/json")
    assert response.status_code in (400, 403) and not caplog.text


def test_a_compressed_request_cannot_pass_the_limit_on_its_size(run):
    client = client_of(run)
    request = json.dumps(request_for(client.get("/").text, "lab", words=["x" * 10**6]))
    headers = {"Content-Encoding": "gzip", "Content-Type": "application/json"}
    response = client.post(CALLBACKS, data=gzip.compress(request.encode()), headers=headers)
    assert response.status_code == 415


def test_a_callback_that_somebody_adds_is_served(run):
    app = create_app([run])
    app.callback(Output("status", "title"), Input("page", "id"))(str.upper)
    request = {
        "output": "status.title",
        "outputs": {"id": "status", "property": "title"},
        "inputs": [{"id": "page", "property": "id", "value": "page"}],
    }
    reply = app.server.test_client().post(CALLBACKS, json=request).json
    assert reply["response"] == {"status": {"title": "PAGE"}}


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
plausible = st.sampled_from(
    ["nurse", "<unk>", "___", "[MASK] 's", "<b>", "mean", 0, ["he"], ["he", "x"]]
)


@settings(max_examples=300)
@given(st.sampled_from(list(QUESTIONS)), st.data())
def test_any_question_gets_an_answer_or_a_reason(run, kind, data):
    name = data.draw(st.sampled_from([*QUESTIONS[kind], "other"]))
    response = send(run, kind, **{name: data.draw(plausible | anything)})
    assert response.status_code in (200, 400), response.text
    assert reply_in(response.json).keys() & {"content", "failure", "word"}
    assert "Traceback" not in response.text and str(run.folder.path) not in response.text


def test_a_fault_shows_no_traceback_and_logs_no_sentence(run, monkeypatch, caplog):
    monkeypatch.setattr(word, "score_sentence", lambda *asked: {}[asked[-1]])
    secret = " ".join(["My", "secret", "___"])
    response = send(run, "sentence", sentence=secret)
    assert response.status_code == 500 and "KeyError" not in response.text
    assert "KeyError" in caplog.text and secret not in caplog.text


@pytest.fixture
def held(monkeypatch, fresh_cache):
    """Debiasing that lasts until it is released."""
    asked, release = [], threading.Event()

    def answer(question, displayed, before_step):
        asked.append(question.k)
        release.wait(30)
        return {"k": question.k}

    monkeypatch.setattr(LabQuestion, "answer_in_steps", answer)
    yield asked, release
    release.set()


def test_past_the_cap_debiasing_is_busy_and_all_else_answers(run, held):
    client, (_, release) = client_of(run), held
    with ThreadPoolExecutor(8) as pool:
        sent = {pool.submit(send, run, "lab", k=k): k for k in range(8)}
        finished = as_completed(sent)
        refused = [next(finished).result() for _ in range(5)]  # two work, and one waits
        assert {(each.status_code, each.headers["Retry-After"]) for each in refused} == {(503, "1")}
        assert client.get("/").status_code == client.get("/health").status_code == 200
        assert ask(run, "lookup")["word"] == "nurse"
        assert "from 0 to 10" in ask(run, "lab", k=11)["problem"]  # refused, and not queued
        release.set()
        assert all(reply_in(each.result().json)["k"] == sent[each] for each in finished)


def test_identical_requests_are_computed_once_also_across_workers(run, held):
    (asked, release), workers = held, [create_app([run]).server for _ in range(2)]
    with ThreadPoolExecutor(6) as pool:
        sent = [pool.submit(ask, run, "lab", client=w.test_client()) for w in workers * 3]
        threading.Timer(0.5, release.set).start()
    assert [each.result()["k"] for each in sent] == [3] * 6 and asked == [3]


def test_the_health_check_fails_while_the_run_cannot_be_read(run_copy, run_path, monkeypatch):
    monkeypatch.setattr(health, "_SECONDS_BETWEEN_LOOKS", 0)
    client = client_of(load_run(run_copy))
    for name in ("weights/0003.safetensors", "manifest.json"):
        assert client.get("/health").status_code == 200
        (run_copy / name).write_bytes((run_copy / name).read_bytes()[::-1])
        response = client.get("/health")
        assert response.status_code == 503 and str(run_copy) not in response.text
        shutil.copy(run_path / name, run_copy / name)
    shutil.rmtree(run_copy)
    assert client.get("/health").status_code == 503
