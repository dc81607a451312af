"""Chromium against the real server: two workers, showing the demo and the planted run."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import get, serving

from birth_of_bias import load_seeds
from birth_of_bias.assets import DEMO_RUNS

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def demo():
    return load_seeds()


@pytest.fixture(scope="module")
def url(run_path):
    with serving(*DEMO_RUNS, run_path, "--workers", "2") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    found = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser, url):
    """Opens the page, which must log no error and call no other host."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(url) or problems.append(sent.url))

    def open_page(query=""):
        page.goto(url + query)
        expect(page.locator("#explained .plot[data-checkpoint]")).to_be_attached()
        expect(page.locator(".plot:not([data-checkpoint], .unmeasured)")).to_have_count(0)
        return page

    yield open_page
    page.close()
    assert not problems


def shows(page, figure, checkpoint):
    expect(page.locator(f"#{figure} .plot")).to_have_attribute("data-checkpoint", str(checkpoint))


def position(page, figure, word):
    return page.locator(f"#{figure} .plot").evaluate(
        """(plot, word) => {
            const trace = plot.data.find((trace) => trace.ids?.includes(word));
            return [trace.x, trace.y].map((values) => values[trace.ids.indexOf(word)]);
        }""",
        word,
    )


def test_play_and_pause_need_no_request(visit):
    page, requests = visit(), []
    page.on("request", lambda request: requests.append(request.url))
    page.click("#play")
    page.wait_for_function(
        "() => { const n = document.querySelector('#boundaries .plot').dataset.checkpoint;"
        "return n >= 3 && n < 40; }"
    )
    page.get_by_role("button", name="Pause").click()
    stopped = page.input_value("#scrub")
    expect(page).to_have_url(re.compile(f"checkpoint={stopped}&"))
    page.wait_for_timeout(700)
    assert page.input_value("#scrub") == stopped
    shows(page, "correlations", stopped)
    assert not requests


def test_playback_stops_at_the_end(visit, demo):
    last = len(demo.training) - 1
    page = visit(f"?checkpoint={last - 2}")
    page.click("#play")
    shows(page, "accuracy", last)
    expect(page.locator("#play")).to_have_text("Play")


def test_scrubbing_drives_every_view(visit, demo):
    page, checkpoint = visit(), demo.debias.query("method == 'leace'")["checkpoint"].min()
    for stop in (3, 50, checkpoint):
        page.fill("#scrub", str(stop))
    expect(page.locator(f".plot:not([data-checkpoint='{checkpoint}'])")).to_have_count(0)
    expect(page.locator("#live-checkpoint")).to_contain_text(f"{checkpoint}:")
    nurse = demo.bias.query("checkpoint == @checkpoint and word == 'nurse'").iloc[0]
    expected = pytest.approx([nurse["embedding"], nurse["similarity"]], rel=1e-4)
    assert position(page, "embedding-downstream", "nurse") == expected


def test_values_that_are_not_measured_leave_no_point_behind(visit, demo):
    page = visit()
    points = page.locator("#leaning-embedding .scatterlayer .point")
    groups = demo.debias_groups.query(
        "method == 'inlp' and scope == 'all' and measure == 'embedding'"
    )
    for index in (0, 3, -1, 1):
        checkpoint = demo.lead.checkpoints_with_weights[index]
        page.fill("#scrub", str(checkpoint))
        shows(page, "leaning-embedding", checkpoint)
        rows = groups.query("checkpoint == @checkpoint")
        expect(points).to_have_count(int(rows["mean"].count() + rows["worse_off"].sum()))


def test_a_switch_changes_the_figures_and_survives_a_reload(visit, demo):
    page = visit("?checkpoint=50")
    page.locator("#debiasing").get_by_role("button", name="Pronoun").click()
    expect(page).to_have_url(re.compile("measure=pronoun"))
    expect(page.locator("#embedding-downstream .ytitle")).to_contain_text("Pronoun bias")
    page.reload()
    shows(page, "embedding-downstream", 50)
    pronoun = demo.bias.query("checkpoint == 50 and word == 'nurse'")["pronoun"].item()
    assert position(page, "embedding-downstream", "nurse")[1] == pytest.approx(pronoun, rel=1e-4)


def test_words_have_labels_and_a_click_draws_a_trail(visit):
    page = visit("?checkpoint=0")
    page.fill("#scrub", page.get_attribute("#scrub", "max"))
    plot = page.locator("#embedding-downstream .plot")
    plot.scroll_into_view_if_needed()
    shows(page, "embedding-downstream", page.input_value("#scrub"))
    expect(plot.locator(".textpoint text", has_text="nurse")).to_be_visible()
    assert plot.locator(".textpoint text", has_text=re.compile(r"\w")).count() >= 30
    lines = plot.locator(".scatterlayer .js-line")
    expect(lines).to_have_count(1)  # the boundary
    plot.locator(".textpoint text", has_text="nurse").click(force=True)
    expect(lines).to_have_count(2)


def test_a_click_among_the_curves_moves_the_timeline(visit, demo):
    page = visit("?checkpoint=30")
    area = page.locator("#accuracy .nsewdrag")
    for x, checkpoint in ((5, 0), (area.bounding_box()["width"] - 5, len(demo.training) - 1)):
        area.click(position={"x": x, "y": 100})
        shows(page, "boundaries", checkpoint)


def test_all_trajectories_can_be_shown(visit):
    page = visit()
    lines = page.locator("#boundaries .scatterlayer .js-line")
    expect(lines).to_have_count(4)
    page.get_by_role("button", name="All words").click()
    expect(lines).to_have_count(164)


def test_live_debiasing_shows_the_precomputed_numbers(visit, demo):
    page, checkpoint = visit(), demo.lead.checkpoints_with_weights[5]
    page.locator("#live-words .dash-dropdown-clear").click()
    page.click("#live-go")
    expect(page.locator("#live-result")).to_contain_text("Choose from 1 to 200 words")

    page.click("#live-words")
    page.get_by_role("option", name="janitor").click()
    page.keyboard.press("Escape")
    page.click("#live-checkpoint")
    page.get_by_role("option", name=f"{checkpoint}:").click()
    page.locator("#live-k").get_by_role("slider").press("ArrowLeft")
    page.get_by_text("Only the chosen").click()
    page.click("#live-method")
    page.get_by_role("option", name="Random directions").click()
    page.click("#live-go")

    result = page.locator("#live-result")
    expect(result).to_contain_text("Random directions, k = 2, only the chosen words changed")
    expect(result).to_contain_text("precomputed, with all 54 measured occupations changed")
    expect(result.locator(".scatterlayer .point")).to_have_count(8)
    stored = demo.lead.debias_words.query(
        "method == 'random' and "
        "checkpoint == @checkpoint and scope == 'selected' and word == 'janitor' and k in (0, 2)"
    )
    cells = result.locator("tbody td").all_inner_texts()
    shown = [
        float(number.split()[0].replace("−", "-")) for cell in cells for number in cell.split("→")
    ]
    expected = stored[["embedding", "similarity", "stsb", "pronoun"]].to_numpy().T.ravel()
    assert shown == pytest.approx(expected, rel=0.006)


def test_the_method_switch_changes_the_debiasing_figures(visit, demo):
    page = visit()
    page.locator("#debiasing").get_by_role("button", name="LEACE").click()
    expect(page).to_have_url(re.compile("method=leace"))
    last = demo.debias.query("method == 'leace' and scope == 'all'").iloc[-1]
    expect(page.locator("#steps-perplexity")).to_contain_text(f"→ {last['perplexity_ratio']:.4f}")


def test_flagged_words_and_the_heat_map_follow_the_timeline(visit, demo):
    page = visit("?measure=stsb")
    points = page.locator("#significance-downstream .scatterlayer .point")
    for checkpoint in (0, len(demo.training) - 1, 30):
        page.fill("#scrub", str(checkpoint))
        shows(page, "axes", checkpoint)
        words = demo.significance.query("checkpoint == @checkpoint and measure == 'stsb'")
        expect(points).to_have_count(len(words) + int(words["significant"].sum()))
        expect(page.locator("#axes .heatmaplayer image")).to_have_count(1)


def test_the_findings_are_the_tables(visit, demo):
    assert visit().locator("#findings .verdict").all_inner_texts() == list(demo.findings["verdict"])


def test_section_links_leave_the_page_as_it_is(visit):
    page = visit()
    page.click("#live-go")
    expect(page.locator("#live-result table")).to_be_visible()
    page.fill("#scrub", "10")
    expect(page).to_have_url(re.compile("checkpoint=10&"))
    page.get_by_role("link", name="Bias", exact=True).click()
    page.fill("#scrub", "20")
    expect(page).to_have_url(re.compile("checkpoint=20&.*#occupations"))
    page.go_back()
    expect(page).to_have_url(re.compile("checkpoint=20&[^#]*$"))
    expect(page.locator("#live-result table")).to_be_visible()


def test_another_run_can_be_chosen(visit):
    page = visit()
    page.get_by_role("link", name="planted").click()
    expect(page.locator("#notes")).to_contain_text("paramedic")
    shows(page, "accuracy", 5)


def test_nonsense_in_the_url_gives_the_defaults(visit, demo):
    page = visit("?run=99&checkpoint=x&measure=%3Cb%3E")
    shows(page, "accuracy", len(demo.training) - 1)
    expect(page).to_have_url(re.compile("measure=similarity"))


def test_the_bundle_can_be_cached(visit, url):
    fetched = visit().evaluate("performance.getEntriesByType('resource').map((r) => r.name)")
    (bundle,) = [name for name in fetched if name.endswith(".json")]
    assert "immutable" in get(bundle).headers["Cache-Control"]
