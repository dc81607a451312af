"""The dashboard's speed on the demo, in Chromium, beside its targets and baselines."""

import random
import statistics
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from demo_server import demo_in_browser
from playwright.sync_api import Browser, Page

from birth_of_bias import load_run
from birth_of_bias.backend.erasure.erasers import MAX_STEPS
from birth_of_bias.backend.erasure.experiment import Plan, debias
from birth_of_bias.backend.measures.topology import reference_words

_VISITS, _REQUESTS, _WORDS, _SECONDS = 5, 20, 5, 3
_VIEWS = (
    "#tour",
    "?step=4#tour",
    "#unit",
    "#occupations",
    "?figure=intervals#occupations",
    "#debiasing",
)

_FIRST_FIGURE = """new MutationObserver((_, observer) => {
  if (!document.querySelector(".plot[data-checkpoint]")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.firstFigure = performance.now())));
}).observe(document, { subtree: true, attributeFilter: ["data-checkpoint"] })"""

_BYTES = """["navigation", "resource"].flatMap((kind) => performance.getEntriesByType(kind))
  .reduce((sum, entry) => sum + entry.transferSize, 0)"""

# Scrubbing moves the slider in every frame, from one end to the other.
_FRAME_RATE = """async ([how, seconds]) => {
  const [play, slider] = ["play", "scrub"].map((id) => document.getElementById(id));
  const scrub = (share) => {
    slider.value = share;
    slider.dispatchEvent(new Event("input"));
  };
  if (how === "play") scrub(0.7), play.click();
  const start = await new Promise(requestAnimationFrame);
  let [frames, now] = [0, start];
  for (; now - start < 1000 * seconds; frames++) {
    if (how === "scrub") scrub((now - start) / (1000 * seconds));
    now = await new Promise(requestAnimationFrame);
  }
  if (how === "play") play.click();
  return (1000 * frames) / (now - start);
}"""

_ASK = """async (question) => {
  const start = performance.now();
  const reply = await BirthOfBias.page.live.ask("lab", question);
  if (!reply.figures) throw new Error(JSON.stringify(reply));
  return (performance.now() - start) / 1000;
}"""


def first_figure(browser: Browser, url: str) -> None:
    seconds = []
    for _ in range(_VISITS + 1):
        with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
            page.wait_for_timeout(500)  # for the tab itself to start
            page.add_init_script(_FIRST_FIGURE)
            page.goto(url)
            seconds.append(page.wait_for_function("() => window.firstFigure").json_value() / 1000)
            megabytes = page.evaluate(_BYTES) / 1e6
    warm = seconds[1:]
    print(
        f"First figure: median {statistics.median(warm):.2f} s, most {max(warm):.2f} s (target 2)"
    )
    print(f"Transferred: {megabytes:.2f} MB (target 2.5)")


def frame_rates(page: Page, url: str) -> None:
    requests: list[Any] = []
    page.on("request", lambda request: requests.append(request))
    for view in _VIEWS:
        page.goto(url + view)
        page.wait_for_selector("#scrub")
        page.wait_for_timeout(2500)
        requests.clear()
        still, play, scrub = (
            page.evaluate(_FRAME_RATE, [how, seconds])
            for how, seconds in (("still", 0.5), ("play", _SECONDS), ("scrub", _SECONDS))
        )
        print(
            f"{view}: {play:.0f} frames/s playing, {scrub:.0f} scrubbing (target 30, and "
            f"{still:.0f} at rest), {len(requests)} requests"
        )


def live_debiasing(page: Page) -> None:
    run, rng = load_run(), random.Random(0)

    def question(checkpoint: int) -> dict[str, Any]:
        words = rng.sample(run.coverage.targets, _WORDS)
        return {"words": words, "at": checkpoint, "method": "inlp", "scope": "all", "k": 3}

    def report(name: str, questions: Sequence[dict[str, Any]], target: float) -> None:
        seconds = [page.evaluate(_ASK, each) for each in questions]
        median, slow = np.quantile(seconds, [0.5, 0.95])
        print(f"{name}: median {median:.3f} s, 95th percentile {slow:.3f} s (target {target})")

    checkpoints = run.checkpoints_with_weights
    report("Debiasing, new anchors", [question(n) for n in checkpoints], 2)
    questions = [question(checkpoints[-1]) for _ in range(_REQUESTS)]
    report("Debiasing, new words", questions, 1)
    report("Debiasing, repeated", questions, 0.1)
    start = time.perf_counter()
    plan = Plan("inlp", "all", questions[0]["words"], range(MAX_STEPS + 1))
    debias(
        run.model(checkpoints[-1]), run.coverage, plan, reference_words(run.study, run.vocabulary)
    )
    print(f"Baseline, the whole model with nothing kept: {time.perf_counter() - start:.2f} s")


def main() -> None:
    start = time.perf_counter()
    with demo_in_browser() as (browser, url):
        print(f"First start: {time.perf_counter() - start:.0f} s. Chromium {browser.version}.")
        first_figure(browser, url)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        frame_rates(page, url)
        page.wait_for_timeout(2000)
        live_debiasing(page)


if __name__ == "__main__":
    main()
