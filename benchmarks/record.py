"""Records the README's animation from the dashboard: python benchmarks/record.py FILE.gif"""

import io
import sys

from demo_server import demo_in_browser
from PIL import Image
from playwright.sync_api import Locator

_FRAMES = 24  # of each movement
_MOVING, _STILL = 130, 2200  # milliseconds


def main(path: str) -> None:
    frames: list[Image.Image] = []
    durations = []

    def take(milliseconds: int) -> None:
        page.evaluate("document.activeElement.blur(), new Promise(requestAnimationFrame)")
        frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
        durations.append(milliseconds)

    def move(control: Locator, start: float, end: float) -> None:
        for frame in range(_FRAMES + 1):
            control.fill(f"{round(start + (end - start) * frame / _FRAMES, 2):g}")
            take(_MOVING if frame < _FRAMES else _STILL)

    def open_step(title: str) -> None:
        page.locator(".stops a", has_text=title).click()
        page.wait_for_timeout(1000)
        page.wait_for_selector("[aria-busy=true]", state="detached")

    with demo_in_browser() as (browser, url):
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(url)
        for title in ("What does it say", "The text that it read"):
            open_step(title)
            take(2 * _STILL)
        open_step("drift apart")
        move(page.locator("#scrub"), 0, 1)
        open_step("Cure it")
        page.locator(".dial button").last.click()
        dial = page.locator(".dial input").last
        page.wait_for_timeout(200)
        move(dial, 0, float(dial.input_value()))
    # One palette, so that only what moves is stored again.
    palette = frames[-1].quantize(128, Image.Quantize.FASTOCTREE)
    first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, save_all=True, append_images=others, duration=durations, loop=0)


if __name__ == "__main__":
    main(sys.argv[1])
