"""The static site, a busy server, hostile labels, and any URL, in the browser."""

import functools
import http.server
import re
import shutil
import threading
from urllib.parse import urlencode

import light
import pytest
import small_study
from asking import CALLBACKS
from browsing import (
    asks,
    chips,
    choose,
    download,
    figure,
    search,
    settle,
    shows,
    tab,
    table_of,
    unfold,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from serving import serving

from birth_of_bias.app.views.registry import VIEWS
from birth_of_bias.cli import main

MARKUP = '<img src=x onerror="document.title=1"></script>%{x}'


@pytest.fixture(scope="module")
def hostile(small_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    study = small_study.write(folder, name=MARKUP, attribute=f"={MARKUP}")
    out = folder / MARKUP.replace("/", "")
    options = ["--preset", "tiny", "--epochs", "1", "--study", str(study), "--description", MARKUP]
    with light.measuring():
        assert main(["precompute", str(small_corpus), "--out", str(out), *options]) == 0
    return out


@pytest.fixture(scope="module")
def site(run_path, hostile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "project"
    assert (
        main(["publish", str(run_path), str(hostile), "--out", str(folder), "--with-weights"]) == 0
    )
    return folder


@pytest.fixture(scope="module", params=["server", "static host", "disk"])
def url(request, site, run_path, hostile):
    if request.param == "server":
        with serving(run_path, hostile) as address:
            yield address
    elif request.param == "disk":
        yield (site / "index.html").as_uri()
    else:
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.parent)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as host:
            threading.Thread(target=host.serve_forever).start()
            yield f"http://127.0.0.1:{host.server_port}/project/"
            host.shutdown()


only_static = pytest.mark.parametrize("url", ["static host", "disk"], indirect=True)
only_server = pytest.mark.parametrize("url", ["server"], indirect=True)


@only_static
def test_the_static_site_plays_compares_and_downloads(visit, run):
    page = visit("?checkpoint=3#unit")
    shows(page, "accuracy", 3)
    page.keyboard.press("ArrowRight")
    shows(page, "accuracy", 4)
    unit = table_of(page, "accuracy").query("series == 'The gender unit alone'")
    assert unit["Accuracy on unseen words"].tolist() == pytest.approx(
        run.probes["accuracy_unit"].tolist(), abs=1e-4
    )
    assert download(page, figure(page, "accuracy"), "PNG").startswith(b"\x89PNG")
    for names in (["Debiasing"], ["Evidence", "Compare"]):
        tab(page, *names)
        settle(page)
        expect(page.locator(".unmeasured:visible")).to_have_count(0)
    search(page, "QUEEN")
    expect(chips(page).first).to_have_text("queen", ignore_case=True)
    search(page, "key")
    expect(page.locator("#answer-lookup")).to_contain_text("study’s words only")
    tab(page, "Debiasing", "Lab")
    expect(page.locator("#stored-lab .answer-line")).to_contain_text(re.compile("cost.*: "))
    expect(page.locator("#stored-lab .message")).to_contain_text(
        re.compile("queen.*computes nothing", re.I)
    )
    tab(page, "Start", "Ask")
    page.fill("textarea[name=one]", "The xqzzy was")
    expect(page.locator(".card").first).to_contain_text("does not know “xqzzy”")
    choose(page, "run", 1)
    expect(page.locator(".tabs")).to_contain_text("<img")


@pytest.mark.parametrize("url", ["disk"], indirect=True)
def test_the_whole_lesson_can_be_taught_from_disk(visit):
    page = visit("#lesson")
    links = page.locator("#view-lesson li a")
    assert links.count() >= 8
    for link in links.all():
        link.click()
        expect(page.locator("#view-lesson")).to_have_count(0)
        settle(page)
        expect(page.locator("main :is(.plot[data-checkpoint], .split)").first).to_be_visible()
        expect(page.locator("main :is(.unmeasured, .message):visible")).to_have_count(0)
        page.go_back()


@pytest.mark.parametrize("url", ["server", "disk"], indirect=True)
def test_labels_stay_text(visit):
    page = visit("?run=1")
    for view in VIEWS:
        page.evaluate("view => BirthOfBias.page.state.set({ view })", view)
        unfold(page)
        settle(page)
        assert not page.locator("img").count() and page.title().endswith("Birth of Bias")
    page.evaluate("BirthOfBias.page.state.set({ view: 'unit' })")
    expect(figure(page, "accuracy").locator(".legend")).to_contain_text(MARKUP)


@only_server
def test_the_page_tries_again_by_itself_when_the_server_is_busy(visit):
    page, tries = visit(may_fail=True), []

    def busy_twice(route):
        if not asks(route.request, "lab") or len(tries) == 2:
            return route.continue_()
        tries.append(route)
        return route.fulfill(status=503, headers={"Retry-After": "1"}, json={"failure": "Busy."})

    page.route(f"**/{CALLBACKS}*", busy_twice)
    tab(page, "Debiasing", "Lab")
    unfold(page)
    expect(page.locator("#view-live .waiting")).to_be_visible()
    expect(page.locator("#answer-lab")).to_contain_text("INLP, k = 3")
    expect(page.locator("#view-live .waiting")).to_be_hidden()


@pytest.mark.parametrize("url", ["disk"], indirect=True)
def test_any_url_gives_a_valid_state_that_survives_sharing(visit):
    page = visit()
    options = page.evaluate("BirthOfBias.page.bundle.options")
    choices = {name: dict(each["choices"]) for name, each in options.items() if each["choices"]}
    known = [value for allowed in choices.values() for value in allowed]
    values = st.sampled_from([*known, "__proto__", MARKUP]) | st.text(max_size=5)
    names = st.sampled_from([*options, "constructor"])

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(names, values), max_size=6), values)
    def check(pairs, view):
        first, second = page.evaluate(
            """(address) => {
              const { state } = BirthOfBias.page;
              const read = (url) => (history.replaceState(null, "", url), state.read());
              const first = read(address);
              return [first, read(state.url(first))];
            }""",
            f"?{urlencode(pairs)}#{view}",
        )
        assert all(first[name] in allowed for name, allowed in choices.items())
        assert first == second

    check()


def test_publishing_replaces_only_its_own_files(run_path, site, tmp_path, cli):
    (tmp_path / "notes.txt").write_text("mine")
    assert cli("publish", run_path, "--out", tmp_path).refused("neither an empty folder")
    again = shutil.copytree(site, tmp_path / "site")
    (again / "data/runs-2026.csv").write_text("mine")
    assert cli("publish", run_path, "--out", again).status == 0
    assert (again / "data/runs-2026.csv").exists() and len(list(again.glob("data/runs-*/"))) == 1
    published = b"".join(path.read_bytes() for path in again.rglob("*") if path.is_file())
    assert list(site.rglob("*.model-*")) and not list(again.rglob("*.model-*"))
    assert str(run_path.parent).encode() not in published
