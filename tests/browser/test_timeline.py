"""The timeline, the tour and the URL, in Chromium."""

import re

import pytest
from asking import CALLBACKS
from browsing import (
    asks,
    choose,
    figure,
    in_firefox_too,
    mark,
    query,
    search,
    settle,
    shows,
    tab,
    traces,
    unfold,
)
from checkout import LAST
from playwright.sync_api import expect

from birth_of_bias.app.content.wording import PHASE_LABELS
from birth_of_bias.assets import DEMO_RUNS, DEMO_SEEDS

# Plays from the start, and reports what any frame's labels did wrong.
WATCH_LABELS = """async (figure) => {
  const places = new Map(), faults = new Set();
  let frames = 0, most = 0;
  document.querySelector("#play").click();
  while (document.querySelector("#play").textContent === "Pause") {
    await new Promise(requestAnimationFrame);
    const texts = [...figure.querySelectorAll(".mark text[visibility=visible]")];
    const boxes = texts.map((text) => text.getBoundingClientRect());
    texts.forEach((text, n) => {
      const place = `${text.getAttribute("x")} ${text.getAttribute("y")}`, a = boxes[n];
      if ((places.get(text) ?? place) !== place) faults.add(`${text.textContent} jumps`);
      places.set(text, place);
      const over = (b) =>
        a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
      if (boxes.slice(0, n).some(over)) faults.add(`${text.textContent} overlaps`);
    });
    frames += 1;
    most = Math.max(most, texts.length);
  }
  return { faults: [...faults], frames, most };
}"""

# Notes each attribute that changes on an element of React's, but for Dash's own mark of loading.
WATCH_REACT = """() => {
  window.changed = [];
  const isReacts = (node) => Object.keys(node).some((key) => key.startsWith("__reactFiber"));
  if (!isReacts(document.querySelector("main"))) changed.push("React's elements are not found");
  new MutationObserver((changes) => {
    for (const { target, attributeName: name } of changes)
      if (isReacts(target) && name !== "data-dash-is-loading") changed.push(target.tagName + name);
  }).observe(document.body, { attributes: true, subtree: true });
}"""


def test_each_part_is_loaded_once_and_the_timeline_asks_the_server_nothing(visit):
    page, requests = visit(f"?run={len(DEMO_RUNS)}&word=chef&step=2"), []
    settle(page)
    page.on("request", lambda request: requests.append(request))
    for name in ("van der Wal", "Gender is not binary", "50-50"):
        expect(page.locator("#view-tour .facts")).to_contain_text(name)
    page.get_by_role("button", name="Watch it happen").click()
    page.wait_for_url(re.compile("checkpoint=[1-4]"))  # while it plays
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Play")
    assert not requests
    expect(page.locator(".phase i:visible")).to_have_count(0)  # which speak of the unit
    for step, name in enumerate((None, "accuracy", "scatter"), 3):
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".eyebrow")).to_contain_text(f"Step {step} ")
        if name:
            shows(page, name, 5)  # each step puts the timeline back
    assert query(page)["word"] == ["chef"]
    expect(figure(page, "scatter").locator("[data-chosen=true]")).to_have_count(3)
    tab(page, "Occupations")
    shows(page, "scatter", 5)
    unfold(page, "measures agree")
    shows(page, "weat", 5)
    settle(page)
    asked = [each.post_data_json["inputs"][0]["value"]["question"] for each in requests]
    keys = [key for question in asked for key in question.get("keys", [])]
    assert len(keys) == len(set(keys)) and not any(asks(each, "run") for each in requests)
    assert not [key for key in keys if key.startswith("intervals")]  # whose fold is closed
    requests.clear()
    page.fill("#scrub", "0")
    shows(page, "weat", 0)  # which is out of sight
    settle(page)
    assert not requests
    tab(page, "Start")
    shows(page, "scatter", 5)  # as its sentence speaks of the end


def test_no_script_changes_an_element_that_react_owns(visit):
    page = visit("#about")
    page.evaluate(WATCH_REACT)
    for names in (["Occupations"], ["Debiasing", "Lab"], ["Start"]):
        tab(page, *names)
        settle(page)
        page.keyboard.press("ArrowLeft")
        for button in page.locator(".switch button:last-child:visible, .term:visible").all()[:2]:
            button.click()
        page.locator("main a, .tabs a").last.hover()
    assert page.evaluate("window.changed") == []


def test_the_tours_figures_keep_to_its_text_whatever_the_switches_say(visit):
    page = visit(f"?run={len(DEMO_RUNS)}&step=5&x=labour&y=stsb#tour")
    expect(figure(page, "scatter").locator(".xtitle")).to_contain_text("male words nearby")
    caption = figure(page, "scatter").locator("figcaption p")
    expect(caption).to_contain_text("“nurse”")
    for word, share in re.findall(r"(“\w+”) (\S+%)", caption.inner_text())[-2:]:
        expect(page.locator(".story")).to_contain_text(f"{share} for {word}")


def test_a_term_unfolds_its_meaning(visit):
    page = visit("#unit")
    meaning = page.locator(".meaning").first
    expect(meaning).to_be_hidden()
    page.get_by_role("button", name="axis", exact=True).click()
    expect(meaning).to_be_visible()


@in_firefox_too
def test_keys_step_and_play_and_playback_stops_at_the_end(visit, demo):
    last = len(demo.training) - 1
    page = visit(f"?checkpoint={last - 8}#unit")
    for key, checkpoint in (("ArrowLeft", last - 9), ("ArrowRight", last - 8)):
        page.keyboard.press(key)
        shows(page, "accuracy", checkpoint)
    page.focus("#scrub")
    page.keyboard.press("ArrowRight")
    shows(page, "boundaries", last - 7)
    page.press("#search", "ArrowLeft")  # which belongs to the text
    expect(page.locator("#moment")).to_contain_text(f"Checkpoint {last - 7} ")
    unfold(page, "Every axis")
    page.get_by_role("button", name="All words").click()
    page.keyboard.press("Space")  # which does not press that button again
    shows(page, "boundaries", last)
    expect(page.locator("#play")).to_have_text("Play")


def test_the_scale_and_the_clock_change_the_timeline_and_the_figures(visit, demo):
    page, tokens = visit("#unit"), demo.training["tokens"]
    assert page.locator(".phase").all_inner_texts() == [
        PHASE_LABELS[each] for each in demo.phases["phase"]
    ]
    choose(page, "scale", "linear")
    choose(page, "clock", "epochs")
    expect(page.locator(".tick")).to_have_text(["0", "1", "2", "3"])
    expect(figure(page, "accuracy").locator(".xtitle")).to_have_text("Epochs of training")
    assert traces(page, "accuracy")[-1]["x"] == pytest.approx(list(tokens / tokens.max()))
    page.fill("#scrub", "0.5")
    shows(page, "accuracy", (tokens - tokens.max() / 2).abs().idxmin())
    figure(page, "accuracy").locator(".nsewdrag").click(position={"x": 2, "y": 100}, force=True)
    shows(page, "boundaries", 0)


@pytest.mark.parametrize(("speed", "share"), [("1", 0.1), ("4", 0.4)])
def test_the_speed_sets_how_far_two_seconds_go(visit, speed, share):
    page = visit("?checkpoint=0#live", apart=True)
    choose(page, "speed", speed)
    page.clock.install(time=0)
    page.clock.pause_at(10)
    page.dispatch_event("#play", "click")
    page.clock.run_for(2000)
    assert float(page.input_value("#scrub")) == pytest.approx(share, abs=0.015)


def test_labels_neither_overlap_nor_change_sides_during_playback(visit):
    page = visit("?speed=4#occupations")
    figure(page, "scatter").scroll_into_view_if_needed()
    expect(mark(page, "scatter", "nurse")).to_be_visible()
    seen = figure(page, "scatter").evaluate(WATCH_LABELS)
    assert seen["faults"] == [] and seen["frames"] > 10 and seen["most"] > 15


def test_with_reduced_motion_words_stand_only_at_checkpoints(visit):
    page = visit("?checkpoint=30&speed=0.5#occupations", reduced_motion="reduce")
    moments = mark(page, "scatter", "nurse").evaluate(
        """async (mark) => {
          document.querySelector("#play").click();
          const seen = [];
          for (let frame = 0; frame < 40; frame++) {
            await new Promise(requestAnimationFrame);
            seen.push([mark.closest(".plot").dataset.checkpoint, mark.getAttribute("transform")]);
          }
          return seen;
        }"""
    )
    assert len({tuple(moment) for moment in moments}) == len(dict(moments))


@in_firefox_too
def test_the_url_holds_the_view_through_reload_and_back(visit):
    page = visit()
    tab(page, "Occupations")
    unfold(page, "Choose other measures")
    choose(page, "x", "labour")
    search(page, "chef")
    choose(page, "theme", "dark")
    for checkpoint in (LAST - 1, LAST - 2):
        page.press("#scrub", "ArrowLeft")
        page.wait_for_url(re.compile(f"checkpoint={checkpoint}"))
    page.reload()
    shows(page, "scatter", LAST - 2)
    expect(figure(page, "scatter").locator(".xtitle")).to_contain_text("US workers")
    expect(mark(page, "scatter", "chef")).to_have_attribute("data-chosen", "true")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.go_back()  # both moves of the timeline are one step
    shows(page, "scatter", LAST)
    page.go_back()
    expect(mark(page, "scatter", "chef")).to_have_attribute("data-chosen", "false")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")  # which is no step
    for _ in range(2):
        page.go_back()
    expect(page.locator("#view-tour")).to_be_visible()
    page.go_forward()
    expect(page.locator("#view-occupations")).to_be_visible()


def test_nonsense_in_the_url_gives_the_defaults(visit):
    page = visit("?run=99&checkpoint=x&measure=%3Cb%3E&step=0&word=constructor&word=__proto__#no")
    expect(page.locator(".eyebrow")).to_contain_text("Step 1 ")
    expect(page.locator("#answer-lookup")).to_contain_text(re.compile("__proto__|constructor"))
    expect(page.locator(".chips a")).to_have_count(0)


def test_an_earlier_link_still_chooses_the_downstream_measure(visit):
    page = visit("?checkpoint=30&measure=stsb&stage=stsb&scope=all&trails=all#occupations")
    shows(page, "scatter", 30)
    expect(figure(page, "scatter").locator(".ytitle")).to_contain_text("STS-B bias")
    shows(page, "intervals", 30)  # whose fold opens, as the link sets its measure


def test_another_run_opens_at_the_same_moment_with_the_same_words(visit, demo, run):
    page = visit("?checkpoint=1&word=chef#about")
    choose(page, "run", len(DEMO_RUNS))
    expect(page.locator("#notes")).to_contain_text("paramedic")
    nearest = (run.training["tokens"] - demo.training["tokens"][1]).abs().idxmin()
    expect(page.locator("#moment")).to_contain_text(f"Checkpoint {nearest} ")
    assert nearest < 5 and query(page)["word"] == ["chef"]


def test_two_runs_stand_at_the_same_number_of_tokens(visit, demo, run):
    page = visit(f"?checkpoint=3&compare={len(DEMO_RUNS)}#compare")
    unfold(page)
    shows(page, "compare-unit", 3)
    nearest = (run.training["tokens"] ** 0.5 - demo.training["tokens"][3] ** 0.5).abs().idxmin()
    other = page.locator("[data-figure=along]:visible").last
    expect(other.locator("h3")).to_have_text("planted")
    expect(other.locator(".plot")).to_have_attribute("data-checkpoint", str(nearest))
    own, theirs = (trace for trace in traces(page, "compare-unit") if "name" in trace)
    assert own["y"] == pytest.approx(list(demo.probes["accuracy_unit"]), rel=1e-4)
    assert theirs["y"] == pytest.approx(list(run.probes["accuracy_unit"]), rel=1e-4)
    expect(figure(page, "compare-unit")).to_contain_text(re.compile("At .* tokens: planted"))
    expect(other.locator(".xtitle")).to_contain_text("Chance of “he”")
    page.get_by_role("button", name="Embedding", exact=True).click()
    search(page, "said")
    expect(other.locator("[data-mark=said]")).to_be_attached()
    choose(page, "compare", 1)
    expect(figure(page, "compare-unit")).to_contain_text("wikipedia-balanced: ")


def test_every_claim_links_to_a_figure_that_is_drawn(visit, demo):
    page = visit("#findings")
    rows = demo.findings.dropna(subset="low")
    assert page.locator(".verdict").all_inner_texts() == list(rows["verdict"])
    expect(page.locator(".evidence .seed")).to_have_count(len(DEMO_SEEDS) * len(rows))
    links = page.locator("#view-findings tbody a")
    expect(links).to_have_count(11)
    for link in links.all():
        link.click()
        expect(page.locator("figure:has(.wanted) .plot[data-checkpoint]")).to_be_in_viewport()
        page.go_back()
        expect(link).to_be_in_viewport()


def test_figures_that_failed_while_another_view_was_opening_are_asked_for_again(visit):
    page, held = visit("#about", may_fail=True), []
    page.route(f"**/{CALLBACKS}*", lambda route: held.append(route))

    def next_request():
        while not held:
            page.wait_for_timeout(20)
        return held.pop()

    page.evaluate("BirthOfBias.page.state.set({ view: 'causes' })")
    next_request().continue_()
    figures = next_request()
    page.evaluate("BirthOfBias.page.state.set({ view: 'about' })")
    view = next_request()
    figures.abort()
    expect(page.get_by_role("alert")).to_be_visible()
    view.continue_()
    page.unroute_all()
    expect(page.locator("#view-about")).to_be_visible()
    tab(page, "Occupations", "Where it came")
    shows(page, "explained", LAST)


@pytest.mark.parametrize(("kind", "body"), [("run", None), ("view", '{"cut o'), ("figures", None)])
def test_a_failure_to_load_is_said_and_can_be_tried_again(visit, kind, body):
    def fail(route):
        if not asks(route.request, kind):
            return route.continue_()
        return route.fulfill(body=body) if body else route.abort()

    page = visit("#unit", may_fail=True)
    page.route(f"**/{CALLBACKS}*", fail)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    shows(page, "accuracy", LAST)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_first_step_does_without_plotly_and_a_figure_says_if_that_is_lost(visit):
    page = visit("#about", may_fail=True, apart=True)
    page.route("**/plotly-*.js", lambda route: route.abort())
    page.goto(page.url.partition("#")[0] + "?")
    expect(page.locator(".card[aria-busy=false]")).to_have_count(2)
    tab(page, "Gender unit")
    expect(figure(page, "accuracy")).to_contain_text("The figures did not load")
