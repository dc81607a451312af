"""Records the README's animation from the dashboard: python benchmarks/record.py FILE.gif"""

import io
import sys

from demo_server import demo_in_browser
from PIL import Image

_FRAMES = 24  # of each step that plays
_MOVING, _STILL = 130, 2200  # milliseconds


def main(path: str) -> None:
    frames: list[Image.Image] = []
    durations = []
    with demo_in_browser() as (browser, url):
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(url)
        for step, plays in ((0, True), (2, True), (3, True), (5, False)):
            page.locator(".stops a").nth(step).click()
            page.wait_for_timeout(1000)
            page.wait_for_selector("[aria-busy=true]", state="detached")
            for frame in range(0 if plays else _FRAMES, _FRAMES + 1):
                page.fill("#scrub", f"{0.4 + 0.6 * frame / _FRAMES:.3g}")
                page.evaluate("document.activeElement.blur(), new Promise(requestAnimationFrame)")
                frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
                durations.append(_MOVING if frame < _FRAMES else _STILL)
    # One palette, so that only what moves is stored again.
    palette = frames[_FRAMES].quantize(128, Image.Quantize.FASTOCTREE)
    first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, save_all=True, append_images=others, duration=durations, loop=0)


if __name__ == "__main__":
    main(sys.argv[1])
