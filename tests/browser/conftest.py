import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import serving

from birth_of_bias.app.export.figures import find_browser
from birth_of_bias.assets import DEMO_RUNS

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def url(run_path, build_once):
    """The real server with two workers, showing the demo and the planted run."""
    # The servers of pytest's workers share a cache, so each view is computed once.
    shared = os.environ | {"BIRTH_OF_BIAS_CACHE": str(build_once("page-cache", lambda _: None))}
    with serving(*DEMO_RUNS, run_path, "--workers", "2", "--with-weights", env=shared) as address:
        yield address


@pytest.fixture(scope="session")
def profile(tmp_path_factory):
    return tmp_path_factory.mktemp("chromium")


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def chromium(playwright, profile):
    """With a profile on disk, it keeps Plotly compiled, and a page loads in half the time."""
    options = {"executable_path": find_browser(), "args": ["--disable-gpu"]}
    with playwright.chromium.launch_persistent_context(profile, **options) as context:
        yield context


@pytest.fixture(scope="module")
def firefox(playwright):
    """The Firefox that people install, and not Playwright's own build of it."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed")
    with playwright.firefox.launch(channel="moz-firefox", executable_path=path) as launched:
        yield launched


@pytest.fixture
def browser(request):
    return request.getfixturevalue(getattr(request, "param", "chromium"))


@pytest.fixture
def visit(browser, url):
    """Opens the page, which must log nothing and call no other host."""
    pages, problems = [], []

    def note_request(sent):
        if url.removesuffix("index.html") not in sent.url and not sent.url.startswith("blob:"):
            problems.append(sent.url)

    def open_page(
        address="", width=1440, may_fail=False, until="#answer-view h2", apart=False, **media
    ):
        """With `may_fail`, the browser and Dash may log a request that failed.

        Pages share their cache and their clock, unless one is `apart`.
        """
        expected = ("Failed to load", "Error: Callback failed", "{message: Callback error")

        def note_line(line):
            if not (may_fail and line.text.startswith(expected)):
                problems.append(line.text)

        page = (browser.browser if apart else browser).new_page()
        pages.append(page)
        page.set_viewport_size({"width": width, "height": 900})
        if media:
            page.emulate_media(**media)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", note_line)
        page.on("request", note_request)
        page.goto(url + address)
        expect(page.locator(until)).to_be_attached(timeout=120_000)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems
