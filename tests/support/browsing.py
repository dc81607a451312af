"""Reading and working the page, for the browser tests."""

import io
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

in_firefox_too = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)

_IS_SETTLED = """() => {
  const isDone = (plot) =>
    plot.matches(".unmeasured") ? !plot.textContent.includes("…") : "checkpoint" in plot.dataset;
  const plots = [...document.querySelectorAll(".plot")].filter((plot) => plot.offsetParent);
  const isBusy = [...document.querySelectorAll("[aria-busy=true]")].some((e) => e.offsetParent);
  return !isBusy && plots.every(isDone);
}"""


def figure(page, name):
    return page.locator(f"[data-figure='{name}']:visible").first


def shows(page, name, checkpoint):
    expect(figure(page, name).locator(".plot")).to_have_attribute(
        "data-checkpoint", str(checkpoint)
    )


def mark(page, name, word):
    return figure(page, name).locator(f"[data-mark='{word}']")


def tab(page, door, inner=None):
    page.locator(".doors").get_by_role("link", name=door).click()
    if inner:
        page.locator(".inside").get_by_role("link", name=inner).click()


def unfold(page, title=""):
    """Opens the view's fold of this title, or else all of them."""
    settle(page)
    for fold in page.locator(".fold:not([open]) > summary:visible", has_text=title).all()[::-1]:
        fold.dispatch_event("click")


def bars(page, place=0):
    """The next words after one of the two sentences, with their percentages."""
    rows = page.locator(".card").nth(place).locator(".guesses li:visible").all_inner_texts()
    return dict(row.split() for row in rows)


def choose(page, name, value):
    page.locator(f"select[name={name}]:visible").select_option(str(value))


def search(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def chips(page):
    return page.locator(".chips a")


def query(page):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)


def settle(page):
    """Until every figure of the view is drawn, or says why it cannot be."""
    page.wait_for_function(_IS_SETTLED, polling=50)  # By default it keeps the page drawing frames.


def asks(request, kind):
    return f'"ask-{kind}"' in (request.post_data or "")


def download(page, place, kind):
    with page.expect_download() as event:
        place.get_by_role("button", name=f"Download as {kind}").click()
    return event.value.path().read_bytes()


def table_of(page, name):
    return pd.read_csv(io.BytesIO(download(page, figure(page, name), "CSV")))


def traces(page, name):
    return figure(page, name).locator(".axes").evaluate("plot => plot.data")
