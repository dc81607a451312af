"""The app as the public meets it: headers, caching, the cap on live work, and its health."""

import gzip
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from asking import QUESTIONS, ask, client_of, folder_in
from hypothesis import given, settings
from hypothesis import strategies as st

from birth_of_bias import load_run
from birth_of_bias.app.live import questions
from birth_of_bias.app.server import health
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.app.server.hosting import Hosting


def test_every_response_has_the_policy_and_no_framing_by_default(run):
    client = client_of(run)
    for response in (client.get("/"), client.get("/nothing"), ask(run, "lookup")):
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
    assert {ask(run, kind, client=client).status_code for kind in QUESTIONS} == {404}
    assert cli("serve", "--embed", "x; script-src *").refused("is not a site")


def test_files_are_compressed_once_and_kept_by_the_browser(run, monkeypatch):
    client = client_of(run)
    index = client.get("/")
    paths = re.findall(r'(?:src|href)="(?:\./)?((?:data/|_dash)[^"]+)', index.text)
    monkeypatch.setattr(gzip, "compress", lambda *_, **__: pytest.fail("compressed again"))
    for path in [*paths, folder_in(index.text) + "0.json"]:
        response = client.get(f"/{path}", headers={"Accept-Encoding": "gzip"})
        assert "immutable" in response.headers["Cache-Control"]
        assert gzip.decompress(response.data) == client.get(f"/{path}").data
    assert client.get("/", headers={"If-None-Match": index.headers["ETag"]}).status_code == 304


@pytest.mark.parametrize(
    "path", ["_dash-update-component", "_reload-hash", "assets/page.css", "static/x", "console"]
)
def test_no_other_route_answers(run, path):
    for send in (client_of(run).get, client_of(run).post):
        assert send(f"/{path}").status_code == 404


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
plausible = st.sampled_from(
    ["nurse", "<unk>", "___", "[MASK] 's", "<b>", "mean", 0, ["he"], ["he", "x"]]
)


@settings(max_examples=200)
@given(st.sampled_from(list(QUESTIONS)), st.data())
def test_any_question_gets_an_answer_or_a_reason(run, kind, data):
    name = data.draw(st.sampled_from([*QUESTIONS[kind], "other"]))
    response = ask(run, kind, **{name: data.draw(plausible | anything)})
    assert response.status_code in (200, 400), response.text
    assert response.json.keys() & {"content", "failure", "word"}
    assert "Traceback" not in response.text and str(run.folder.path) not in response.text


def test_a_fault_shows_no_traceback_and_logs_no_sentence(run, monkeypatch, caplog):
    monkeypatch.setattr(questions, "score_sentence", lambda *asked: {}[asked[-1]])
    secret = " ".join(["My", "secret", "___"])
    response = ask(run, "sentence", sentence=secret)
    assert response.status_code == 500 and "KeyError" not in response.text
    assert "KeyError" in caplog.text and secret not in caplog.text


@pytest.fixture
def held(monkeypatch, fresh_cache):
    """Debiasing that lasts until it is released."""
    asked, release = [], threading.Event()

    def answer(question, shown):
        asked.append(question.k)
        release.wait(30)
        return {"k": question.k}

    monkeypatch.setattr(questions.Lab, "answer", answer)
    yield asked, release
    release.set()


def test_past_the_cap_debiasing_is_busy_and_all_else_answers(run, held):
    client, (_, release) = client_of(run), held
    with ThreadPoolExecutor(8) as pool:
        sent = {pool.submit(ask, run, "lab", k=k): k for k in range(8)}
        finished = as_completed(sent)
        refused = [next(finished).result() for _ in range(5)]  # two work, and one waits
        assert {(each.status_code, each.headers["Retry-After"]) for each in refused} == {(503, "1")}
        assert client.get("/").status_code == client.get("/health").status_code == 200
        assert ask(run, "lookup").json["word"] == "nurse"
        assert "from 0 to 10" in ask(run, "lab", k=11).text  # refused, and not queued
        release.set()
        assert all(each.result().json == {"k": sent[each]} for each in finished)


def test_identical_requests_are_computed_once_also_across_workers(run, held):
    (asked, release), workers = held, [create_app([run]).server for _ in range(2)]
    with ThreadPoolExecutor(6) as pool:
        sent = [pool.submit(ask, run, "lab", client=w.test_client()) for w in workers * 3]
        threading.Timer(0.5, release.set).start()
    assert [each.result().json for each in sent] == [{"k": 3}] * 6 and asked == [3]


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
