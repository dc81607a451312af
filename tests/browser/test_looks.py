"""Every view on a phone and a desktop, the keyboard, the downloads and the lesson, in Chromium."""

import io
import re
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import (
    chips,
    download,
    figure,
    search,
    settle,
    shows,
    table_of,
    unfold,
)
from checkout import LAST
from PIL import Image
from playwright.sync_api import expect

from birth_of_bias.app.views.registry import VIEWS


@pytest.mark.parametrize(("width", "theme"), [(1440, "light"), (390, "dark")])
def test_every_view_is_drawn_fits_and_passes_axe(visit, width, theme):
    page = visit("?method=mean", width, color_scheme=theme)
    expect(page.locator(".doors a")).to_have_count(5)
    for view in VIEWS:
        page.evaluate("view => BirthOfBias.page.state.set({ view })", view)
        unfold(page)
        page.wait_for_function(
            "() => !document.querySelector('.fold[open] .plot:empty')", polling=50
        )
        settle(page)
        expect(page.locator(".unmeasured:visible")).to_have_count(0)
        if not page.locator(".timeless").count():
            expect(page.locator("#play")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(view, each["id"], each["nodes"][0]["html"][:200]) for each in serious]


def test_on_a_phone_each_step_shows_its_sentence_its_figure_and_next_together(visit):
    page = visit(width=390)
    page.set_viewport_size({"width": 390, "height": 720})
    for step in range(page.locator(".stops li").count()):
        expect(page.locator(".eyebrow")).to_contain_text(f"Step {step + 1} ")
        settle(page)
        onward = page.locator(".actions .primary")
        shown = page.locator(".shown :is(.plot, .splits, .card .dial, .card .split):visible").first
        story, picture, button = (
            each.bounding_box() for each in (page.locator(".story"), shown, onward)
        )
        assert story["y"] > 0 and picture["y"] + picture["height"] <= button["y"], step
        expect(onward).to_be_in_viewport(ratio=1)
        onward.click()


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
    expect(page.get_by_role("heading", level=2)).to_be_focused()
    press("Occupations")
    settle(page)
    press("Which occupations are biased?")
    expect(page.locator("#word-table .word").first).to_be_visible()
    press("receptionist")
    expect(chips(page).first).to_have_text("receptionist")


def test_a_figure_downloads_on_white_with_all_its_words_and_says_what_it_shows(visit, demo):
    page = visit("?theme=dark&stage=embedding&figure=along#occupations")
    shows(page, "along", LAST)
    with page.expect_download() as event:
        figure(page, "along").get_by_role("button", name="Download as CSV").click()
    name = rf"along_wikipedia-\d-seeds_embedding_checkpoint-{LAST}\.csv"
    assert re.fullmatch(name, event.value.suggested_filename)
    svg = ElementTree.fromstring(download(page, figure(page, "along"), "SVG"))
    texts = {each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert {"Along the gender direction", "← more female · Embedding bias · more male →"} <= texts
    whole = " ".join(filter(None, texts))
    assert f"seeds) · checkpoint {LAST} (158M tokens) · stage: Embedding" in whole
    assert all(word in whole for word in demo.coverage.targets)
    png = Image.open(io.BytesIO(download(page, figure(page, "along"), "PNG"))).convert("RGB")
    colours = {colour for _, colour in png.getcolors(2**24)}
    assert png.width > 2000 and png.getpixel((0, 0)) == (255, 255, 255)
    assert {(0x0B, 0x7A, 0x75), (0xD1, 0x60, 0x0A)} <= colours


@pytest.mark.parametrize("browser", ["firefox"], indirect=True)
def test_firefox_draws_every_view_and_makes_a_picture(visit):
    page = visit()
    for view in (*VIEWS, "occupations"):
        page.evaluate("view => BirthOfBias.page.state.set({ view })", view)
        expect(page.locator(f"#view-{view}")).to_be_visible()
        settle(page)
        expect(page.locator(".unmeasured:visible")).to_have_count(0)
    # Playwright is not told of Firefox's downloads, so this takes the file as the page makes it.
    made = page.evaluate(
        """() => new Promise((done) => {
          const link = URL.createObjectURL;
          URL.createObjectURL = (file) => {
            if (file.type === "image/png") createImageBitmap(file).then((each) => done(each.width));
            return link(file);
          };
          document.querySelector(".downloads button:nth-child(2)").click();
        })"""
    )
    assert made > 2000


def test_curves_and_the_heat_map_download_their_numbers(visit, demo):
    page = visit("#unit")
    unfold(page, "Every axis")
    unit = table_of(page, "accuracy").query("series == 'The gender unit alone'")
    assert list(unit["tokens"]) == list(demo.probes["tokens"])
    assert list(unit["Accuracy on unseen words"]) == pytest.approx(
        list(demo.probes["accuracy_unit"]), rel=1e-4
    )
    assert (unit["low"] <= unit["high"]).all() and unit["figure_run"].str.match("wikipedia").all()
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
          for (const { words } of [bundle.scores.embedding, bundle.scores.projection])
            if (words["-"]) words[word] = { ...words["-"], label: word };
          state.set({ word: [word] });
        }"""
    )
    for place in (figure(page, "word").locator(".legendtext").first, chips(page)):
        expect(place).to_have_text("<b>%{x}&lt;</b>")
