"""From raw text to a page on which the gender unit is ahead, in a real browser.

Each seed is one `precompute --preset quick --serve` with an empty cache. The page stays open on the
unit's view, and is never reloaded. Times count from the start of the command.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from demo_server import free_port
from playwright.sync_api import sync_playwright

from birth_of_bias import load_run
from birth_of_bias.app.export.figures import find_browser

LIMIT = 240  # seconds
SAYS = """() => [
  document.querySelector("#training")?.dataset.stage,
  document.querySelector("#unit-lead")?.dataset.ahead,
]"""


def watch(browser, corpus, seed, out, cache):
    """Twice a second: the time, the stage that the page names, and whether its unit is ahead."""
    port, seen = free_port(), []
    options = ["--out", out, "--preset", "quick", "--seed", seed, "--serve", "--port", port]
    command = [sys.executable, "-m", "birth_of_bias", "precompute", corpus, *map(str, options)]
    environment, started = os.environ | {"BIRTH_OF_BIAS_CACHE": cache}, time.monotonic()
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not process.stderr.readline().startswith("Open "):
                raise SystemExit("The server did not start.")
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(f"http://127.0.0.1:{port}/#unit", timeout=120_000)
            while not seen or seen[-1][1] != "finished":
                if process.poll() is not None:
                    raise SystemExit(process.stderr.read())
                time.sleep(0.5)
                stage, is_ahead = page.evaluate(SAYS)
                seen.append((time.monotonic() - started, stage, is_ahead))
            page.close()
        finally:
            process.terminate()
    return seen


def report(seed, seen, run):
    shown = [seconds for seconds, _, is_ahead in seen if is_ahead is not None]
    ahead = [seconds for seconds, _, is_ahead in seen if is_ahead == "true"]
    last_behind = max(seconds for seconds, _, is_ahead in seen if is_ahead != "true")
    lasting = [seconds for seconds in ahead if seconds > last_behind]
    first, for_good = (f"{each[0]:.0f} s" if each else "never" for each in (ahead, lasting))
    at_limit = [is_ahead for seconds, _, is_ahead in seen if seconds <= LIMIT][-1] == "true"
    last, probes = run.training.iloc[-1], run.probes.iloc[-1]
    births = run.phases.query("phase == 'specialisation'")["first_tokens"].tolist()
    print(
        f"Seed {seed}: first result {shown[0]:.0f} s, unit first ahead {first}, "
        f"for good {for_good} (tokens: {births}), ahead at {LIMIT} s: {at_limit}, "
        f"finished {seen[-1][0]:.0f} s\n"
        f"  {last['tokens'] / last['train_seconds']:,.0f} tokens/s, "
        f"perplexity {last['perplexity']:.1f}, "
        f"unit {probes['accuracy_unit']:.2f}, rest {probes['accuracy_rest']:.2f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the runs")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser())
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as scratch:
                out = (options.out or Path(scratch)) / f"seed-{seed}"
                seen = watch(browser, options.corpus, seed, out, f"{scratch}/cache")
                report(seed, seen, load_run(out))


if __name__ == "__main__":
    main()
