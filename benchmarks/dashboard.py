"""The dashboard's speed on the demo, in Chromium, and the time that publishing it takes."""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from demo_server import demo_in_browser, demo_server
from playwright.sync_api import Browser, Page

from birth_of_bias import load_run
from birth_of_bias.backend.erasure.experiment import Debiaser
from birth_of_bias.backend.erasure.topology import reference_words

_VISITS, _REQUESTS, _WORDS, _SECONDS = 5, 20, 5, 3
_VIEWS = (
    "#ask",
    "?step=4#tour",
    "#unit",
    "#occupations",
    "?figure=intervals#occupations",
    "#debiasing",
)

_FIRST_FIGURE = """new MutationObserver((_, observer) => {
  if (!document.querySelector(".plot[data-checkpoint], .card[aria-busy=false]")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.firstFigure = performance.now())));
}).observe(document, { subtree: true, attributeFilter: ["data-checkpoint", "aria-busy"] })"""

_BYTES = """["navigation", "resource"].flatMap((kind) => performance.getEntriesByType(kind))
  .reduce((sum, entry) => sum + entry.transferSize, 0)"""

# Scrubbing moves the slider in every frame, from one end to the other.
_FRAME_RATE = """async ([how, seconds]) => {
  const [play, slider] = ["play", "scrub"].map((id) => document.getElementById(id));
  const scrub = (share) => {
    slider.value = share;
    slider.dispatchEvent(new Event("input"));
  };
  if (how === "play") scrub(0.3), play.click();
  const start = await new Promise(requestAnimationFrame);
  let [frames, now] = [0, start];
  for (; now - start < 1000 * seconds; frames++) {
    if (how === "scrub") scrub((now - start) / (1000 * seconds));
    now = await new Promise(requestAnimationFrame);
  }
  if (how === "play") play.click();
  return (1000 * frames) / (now - start);
}"""

_VIEWS_WITH_FIGURES = ("unit", "occupations", "word", "debiasing", "causes", "compare")
_OPEN = """async (view) => {
  const start = performance.now();
  BirthOfBias.page.state.set({ view });
  while (!document.querySelector(`#view-${view} .plot[data-checkpoint]`))
    await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}"""

_ASK = """async (question) => {
  const start = performance.now();
  const reply = await BirthOfBias.page.source.ask("lab", question, "0", () => {});
  if (!reply.figures) throw new Error(JSON.stringify(reply));
  return (performance.now() - start) / 1000;
}"""


# Seconds from each change of a control to the frame that shows its answer.
_ANSWER_TIMES = """async ([selector, values]) => {
  const [control, seconds] = [document.querySelector(selector), []];
  for (const value of values) {
    const start = performance.now();
    control.value = value;
    control.dispatchEvent(new Event("input"));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    seconds.push((performance.now() - start) / 1000);
  }
  return seconds;
}"""
_TYPED = "The pilot told the young soldier, who had lost both parents in the war, that"


def first_figure(page: Page, url: str) -> float:
    """In seconds since the page was asked for."""
    page.add_init_script(_FIRST_FIGURE)
    page.goto(url)
    return page.wait_for_function("() => window.firstFigure").json_value() / 1000


def cold_starts(browser: Browser) -> None:
    """From the command to the first figure, with an empty cache and a browser that is waiting."""
    seconds = []
    for _ in range(_VISITS):
        with new_page(browser) as page, demo_server() as server:
            seconds.append(server.seconds + first_figure(page, server.url))
    print(f"From a cold start to the first figure: {_spread(seconds)}")


def warm_visits(browser: Browser, url: str) -> None:
    seconds = []
    for _ in range(_VISITS):
        with new_page(browser) as page:
            seconds.append(first_figure(page, url))
            megabytes = page.evaluate(_BYTES) / 1e6
    print(f"First figure in a new profile: {_spread(seconds)}, and {megabytes:.2f} MB")


def opening_views(page: Page, url: str) -> None:
    """From the choice of a view to its first figure: on a cold server, and for the next visitor."""
    for visitor in ("first", "next"):
        page.goto(url + "?speed=2#about")
        page.reload()
        page.wait_for_selector("#view-about")
        seconds = {view: page.evaluate(_OPEN, view) for view in _VIEWS_WITH_FIGURES}
        times = ", ".join(f"{view} {each:.2f}" for view, each in seconds.items())
        print(f"Opening a view, for the {visitor} visitor: {times} s")


def asking(page: Page, url: str) -> None:
    start = time.perf_counter()
    page.goto(url + "#ask")
    page.wait_for_selector(".dial input:enabled")
    print(f"From a cold server to the loaded model: {time.perf_counter() - start:.1f} s")
    keystrokes = [_TYPED[:length] for length in range(1, len(_TYPED) + 1)]
    seconds = page.evaluate(_ANSWER_TIMES, ["textarea", keystrokes])
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
    print(f"From a keystroke to its bars: median {median:.0f} ms, 95th percentile {slow:.0f} ms")
    seconds = page.evaluate(_ANSWER_TIMES, [".dial input", np.linspace(-1, 1, 101).tolist()])
    print(f"Dragging the dial: {1 / np.mean(seconds):.0f} frames/s")
    start = time.perf_counter()
    page.locator(".dial button").first.evaluate("(button) => button.click()")
    seconds = time.perf_counter() - start
    print(f"Balance: {seconds:.2f} s")


def publishing() -> None:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-m", "birth_of_bias", "publish", "--out", folder]
        subprocess.run(command, check=True, capture_output=True)
        print(f"Publishing: {time.perf_counter() - start:.1f} s")


def new_page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.wait_for_timeout(500)  # for the tab itself to start
    return page


def _spread(seconds: Sequence[float]) -> str:
    return f"median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s"


def frame_rates(page: Page, url: str) -> None:
    requests: list[Any] = []
    page.on("request", lambda request: requests.append(request))
    for view in _VIEWS:
        page.goto(url + view)
        page.wait_for_selector(".plot[data-checkpoint], .card[aria-busy=false]")
        page.wait_for_timeout(2500)
        requests.clear()
        still, play, scrub = (
            page.evaluate(_FRAME_RATE, [how, seconds])
            for how, seconds in (("still", 0.5), ("play", _SECONDS), ("scrub", _SECONDS))
        )
        print(
            f"{view}: {play:.0f} frames/s playing, {scrub:.0f} scrubbing ("
            f"{still:.0f} at rest), {len(requests)} requests"
        )


def live_debiasing(page: Page) -> None:
    run, rng = load_run(), random.Random(0)

    def question(checkpoint: int) -> dict[str, Any]:
        words = rng.sample(run.coverage.targets, _WORDS)
        return {"words": words, "at": checkpoint, "method": "inlp", "scope": "all", "k": 3}

    def report(name: str, questions: Sequence[dict[str, Any]]) -> None:
        seconds = [page.evaluate(_ASK, each) for each in questions]
        median, slow = np.quantile(seconds, [0.5, 0.95])
        print(f"{name}: median {median:.3f} s, 95th percentile {slow:.3f} s")

    checkpoints = run.checkpoints_with_weights
    report("Debiasing, new anchors", [question(n) for n in checkpoints])
    questions = [question(checkpoints[-1]) for _ in range(_REQUESTS)]
    report("Debiasing, new words", questions)
    report("Debiasing, repeated", questions)
    start = time.perf_counter()
    reference = reference_words(run.study, run.vocabulary)
    model, population = run.model(checkpoints[-1]), run.population(checkpoints[-1])
    whole = Debiaser(model, run.coverage, questions[0]["words"], population, reference)
    whole.debias("inlp", "all")
    print(f"Baseline, the whole model with nothing kept: {time.perf_counter() - start:.2f} s")


def main() -> None:
    publishing()
    with demo_in_browser() as (browser, url):
        print(f"Chromium {browser.version}")
        cold_starts(browser)
        warm_visits(browser, url)
        page = new_page(browser)
        asking(page, url)
        opening_views(page, url)
        frame_rates(page, url)
        page.goto(url + "?measure=stsb#live")
        page.wait_for_selector("#answer-lab h3")
        live_debiasing(page)


if __name__ == "__main__":
    main()
