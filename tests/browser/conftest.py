import pytest
from playwright.sync_api import expect, sync_playwright
from serving import serving

from birth_of_bias.app.export.pdf import find_browser
from birth_of_bias.assets import DEMO_RUNS

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def url(run_path):
    """The real server with two workers, showing the demo and the planted run."""
    with serving(*DEMO_RUNS, run_path, "--workers", "2") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def visit(browser, url):
    """Opens the page, which must log nothing and call no other host."""
    pages, problems = [], []

    def note_request(sent):
        if url.removesuffix("index.html") not in sent.url and not sent.url.startswith("blob:"):
            problems.append(sent.url)

    def open_page(address="", width=1440, may_fail=False, until="#answer-view h2", **options):
        """With `may_fail`, the browser and Dash may log a request that failed."""
        expected = ("Failed to load", "Error: Callback failed", "{message: Callback error")

        def note_line(line):
            if not (may_fail and line.text.startswith(expected)):
                problems.append(line.text)

        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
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
