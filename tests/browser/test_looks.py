"""Every view on a phone and a desktop, the keyboard, the downloads and the lesson, in Chromium."""

import io
import re
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import chips, download, figure, search, settle, shows, table_of
from checkout import ROOT
from PIL import Image
from playwright.sync_api import expect

from birth_of_bias.app.views.registry import VIEWS


@pytest.mark.parametrize(("width", "theme"), [(1440, "light"), (390, "dark")])
def test_every_view_is_drawn_fits_and_passes_axe(visit, width, theme):
    page = visit("?method=mean", width, color_scheme=theme)
    for view, link in zip(VIEWS, page.locator(".tabs a").all(), strict=True):
        link.click()
        settle(page)
        expect(page.locator(".unmeasured:visible")).to_have_count(0)
        expect(page.locator("#play")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(view, each["id"], each["nodes"][0]["html"][:200]) for each in serious]


def test_figures_take_the_theme(visit):
    page = visit("#unit", color_scheme="light")
    tick = figure(page, "accuracy").locator(".xtick text").first
    expect(tick).to_have_css("fill", "rgb(29, 33, 44)")
    page.emulate_media(color_scheme="dark")
    expect(tick).to_have_css("fill", "rgb(236, 238, 243)")
    page.select_option("select[name=theme]", "light")
    expect(tick).to_have_css("fill", "rgb(29, 33, 44)")


def test_the_keyboard_alone_takes_the_tour_and_selects_a_word(visit):
    page = visit("?word=")

    def press(name):
        for _ in range(120):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"The keyboard does not reach {name}")

    press("Next")
    expect(page.get_by_role("heading", name="Three places to look")).to_be_focused()
    press("Occupations")
    settle(page)
    press("receptionist")
    expect(chips(page).first).to_have_text("receptionist")


def test_a_figure_downloads_on_white_with_its_words(visit):
    page = visit("?theme=dark")
    shows(page, "along", 80)
    svg = ElementTree.fromstring(download(page, figure(page, "along"), "SVG"))
    texts = {each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert {"nurse", "engineer", "← more female · Embedding bias · more male →"} <= texts
    png = Image.open(io.BytesIO(download(page, figure(page, "along"), "PNG"))).convert("RGB")
    colours = {colour for _, colour in png.getcolors(2**24)}
    assert png.width > 2000 and png.getpixel((0, 0)) == (255, 255, 255)
    assert {(0x0B, 0x7A, 0x75), (0xD1, 0x60, 0x0A)} <= colours


def test_curves_and_the_heat_map_download_their_numbers(visit, demo):
    page = visit("#unit")
    settle(page)
    unit = table_of(page, "accuracy").query("series == 'The gender unit alone'")
    assert list(unit["tokens"]) == list(demo.probes["tokens"])
    assert list(unit["low"]) == pytest.approx(list(demo.probes["accuracy_unit_low"]), rel=1e-4)
    axes = table_of(page, "axes").merge(demo.lead.axes, on=["tokens", "axis"])
    assert list(axes["signal_x"]) == pytest.approx(list(axes["signal_y"].abs()), rel=0.05)
    assert len(axes) == len(demo.lead.axes)


def test_words_stay_text_in_figures_and_in_spreadsheets(visit):
    page = visit("?word=#word")
    search(page, "-")
    expect(figure(page, "word").locator(".legend")).to_contain_text("-")
    assert table_of(page, "word")["series"][0].startswith("'-")
    # No token looks like this, but a run's or a group's name may.
    page.evaluate(
        """() => {
          const { bundle, state } = BirthOfBias.page, word = "<b>%{x}&lt;</b>";
          bundle.words[word] = { rare: false };
          bundle.scores.embedding.words[word] = bundle.scores.embedding.words.nurse;
          state.set({ word: [word] });
        }"""
    )
    for place in (figure(page, "word").locator(".legendtext").first, chips(page)):
        expect(place).to_have_text("<b>%{x}&lt;</b>")


def test_the_lessons_links_open_the_views_that_they_name(visit):
    lesson = (ROOT / "docs" / "lesson.md").read_text(encoding="utf-8")
    addresses = re.findall(r"\(http://127.0.0.1:8050/([^)]+)\)", lesson)
    assert len(addresses) >= 6
    page = visit()
    for address in addresses:
        # The page writes back only what it understood.
        written = page.evaluate(
            """(address) => {
              history.pushState(null, "", `/${address}`);
              const { state } = BirthOfBias.page, values = state.read();
              const given = new URLSearchParams(location.search);
              const [view, hidden] = location.hash.slice(1).split("?");
              given.set("view", view);
              for (const pair of new URLSearchParams(hidden)) given.set(...pair);
              given.delete("run");
              return [...given].filter(([name, value]) => ![values[name]].flat().includes(value));
            }""",
            address,
        )
        assert written == [], address
