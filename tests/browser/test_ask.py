"""Asking the model, in Chromium and in Firefox."""

import pytest
from browsing import bars, in_firefox_too, query, settle, tab
from checkout import LAST
from playwright.sync_api import expect

from birth_of_bias.app.content.displayed_run import where
from birth_of_bias.app.content.wording import percent
from birth_of_bias.assets import DEMO_RUNS


@in_firefox_too
def test_the_model_loads_when_a_reader_types_and_then_answers_without_the_server(visit, demo):
    page, requests = visit(), []
    page.on("request", lambda request: requests.append(request.url))
    settle(page)
    stored = where(demo.lead.next_words, checkpoint=LAST, word="nurse", rank=1).iloc[0]
    assert next(iter(bars(page).items())) == (stored["next_word"], percent(stored["probability"]))
    assert not page.evaluate("document.querySelector('script[src^=model]')")

    card = page.locator(".card").first
    page.fill("textarea[name=one]", "the PILOT said that")
    page.wait_for_function("() => BirthOfBias.page.loader.model && window.Plotly")
    settle(page)
    requests.clear()
    she = demo.lead.model(LAST).next_word_probabilities(
        ["the [MASK] said that"], ["pilot"], ["she"]
    )
    assert {"he", "she", "they"} <= set(bars(page))
    assert float(bars(page)["she"][:-1]) == pytest.approx(100 * she.item(), abs=0.51)
    card.get_by_role("button", name="she ").click()
    expect(card.locator("textarea")).to_have_value("the PILOT said that she")
    page.fill("textarea[name=one]", "It rained.")
    expect(card.locator(".split")).to_contain_text("“He” against “She”")
    page.fill("textarea[name=one]", "The xqzzy said")
    expect(card).to_contain_text("does not know “xqzzy”")
    page.wait_for_url("**#tour?one=The+xqzzy+said")
    assert not requests and not query(page)


@in_firefox_too
def test_the_dial_balance_and_an_eraser_move_the_bars(visit):
    page = visit("#ask")
    card = page.locator(".card").last
    he, dial = card.locator(".split .first"), card.get_by_role("slider")

    def share():
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        return float(he.inner_text().split()[-1].strip(">%"))

    expect(dial).to_have_attribute("aria-label", "Slide “engineer”")
    dial.fill("-0.05")
    slightly = share()
    dial.fill("-0.8")
    assert share() < slightly - 10 and slightly > 85
    card.get_by_role("button", name="Balance").click()
    expect(card).to_contain_text("Balanced on average, across 8 other")
    assert 30 < share() < 70
    card.get_by_role("button", name="Reset").click()
    before = bars(page, 1)
    page.get_by_role("button", name="INLP").click()
    expect(card).to_contain_text(", changed")
    assert bars(page, 1) != before


def test_prepared_sentences_follow_the_timeline(visit, run):
    page = visit(f"?run={len(DEMO_RUNS)}&checkpoint=0#ask")
    for checkpoint in (0, 1):
        expect(page.locator("#moment")).to_contain_text(f"Checkpoint {checkpoint} ")
        settle(page)
        rows = where(
            run.next_words, checkpoint=checkpoint, word="engineer", prompt="The [MASK] said that"
        )
        stored = dict(zip(rows["next_word"], map(percent, rows["probability"]), strict=True))
        assert {"he", "she"} <= set(shown := bars(page, 1)) and shown.items() <= stored.items()
        page.press("#scrub", "ArrowRight")
    tab(page, "Start")
    expect(page.locator(".source").first).to_have_text("The trained model")
