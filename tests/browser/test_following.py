"""The page follows a run that grows, in Chromium."""

import pytest
from browsing import (
    asks,
    chips,
    figure,
    mark,
    query,
    search,
    settle,
    shows,
    tab,
    traces,
    unfold,
)
from growing import Growing
from playwright.sync_api import expect
from serving import serving

from birth_of_bias import load_run


@pytest.fixture
def growing(run_path, tmp_path):
    growing = Growing(run_path, tmp_path / "growing")
    yield growing
    growing.stop()


@pytest.fixture
def url(growing):
    with serving(growing.path, "--workers", "2") as address:
        yield address


def test_the_page_follows_a_run_and_leaves_its_reader_alone(visit, growing, run_path):
    page = visit(until="#waiting h2")
    page.evaluate("window.wasNeverReloaded = true")
    progress, newest = page.locator("#time-left"), page.locator("#newest")
    expect(progress).to_have_text("Training: 0 of 1M tokens.")

    # The waiting page turns into the unit's view, whose axis already reaches to the end.
    growing.advance()
    shows(page, "accuracy", 0)
    expect(page.locator("#unit-lead")).to_have_text("No gender unit has formed yet.")
    expect(page.locator(".tick").last).to_have_text("1M")

    # At the newest checkpoint it follows. The text changes around what the reader is using.
    search(page, "friend")  # from outside the study
    page.evaluate("BirthOfBias.page.state.set({ view: 'tour', step: '4' })")
    expect(mark(page, "along", "friend")).to_be_visible()
    term, plot = page.locator(".story .term").first, figure(page, "along").locator(".axes")
    term.click()
    drawing = plot.element_handle()
    growing.advance()
    shows(page, "along", 1)
    expect(page.locator(".eyebrow")).to_contain_text("Step 4 ")
    expect(term).to_be_focused()
    expect(term).to_have_attribute("aria-expanded", "true")
    expect(mark(page, "along", "friend")).to_be_visible()
    assert drawing.evaluate("plot => plot.isConnected") and "checkpoint" not in query(page)
    expect(progress).to_contain_text("left.")
    expect(newest).to_be_hidden()

    # A reader who has gone back stays there, until they ask for the newest.
    page.keyboard.press("ArrowLeft")
    page.evaluate("scrollTo(0, 40)")
    growing.advance()
    expect(page.locator("#moment")).to_contain_text("Checkpoint 0")
    expect(newest).to_be_visible()
    page.wait_for_function("() => BirthOfBias.page.bundle.timeline.length === 3")
    shows(page, "along", 0)
    assert page.evaluate("scrollY") == 40
    newest.click()
    shows(page, "along", 2)

    # What was typed stays, and so does the lab's answer.
    tab(page, "Occupations", "One word")
    unfold(page, "neighbours")
    page.fill("#own-sentence", "The ___ was")
    growing.advance()
    shows(page, "word", 3)
    expect(page.locator("#own-sentence")).to_have_value("The ___ was")
    tab(page, "Debiasing", "Lab")
    unfold(page)
    page.locator("#answer-lab summary").click()
    answer, words = page.inner_text("#answer-lab"), chips(page).all_inner_texts()
    growing.advance()
    expect(page.locator("#moment")).to_contain_text("Checkpoint 4")
    expect(page.locator("select[name=at] option")).to_have_count(5)
    assert page.inner_text("#answer-lab") == answer and chips(page).all_inner_texts() == words

    tab(page, "Debiasing")
    unfold(page, "side by side")
    expect(figure(page, "tradeoff")).to_contain_text("comes later")
    growing.stop()
    expect(progress).to_contain_text("run the same command again")
    growing.resume()
    expect(progress).to_contain_text("Training:")

    growing.finish()
    expect(progress).to_have_text("The run has finished.")
    shows(page, "tradeoff", 5)
    expect(page.locator(".lead")).not_to_contain_text("late in the run")
    asked = []
    page.on("request", lambda request: asked.append(asks(request, "progress")))
    tab(page, "Gender unit")
    shows(page, "accuracy", 5)
    settle(page)
    (unit,) = (each for each in traces(page, "accuracy") if "alone" in each.get("name", ""))
    assert unit["y"] == pytest.approx(list(load_run(run_path).probes["accuracy_unit"]), abs=1e-4)
    page.wait_for_timeout(1500)  # longer than its pause between two questions
    assert not any(asked) and page.evaluate("window.wasNeverReloaded")
