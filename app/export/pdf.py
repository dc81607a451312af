"""A figure for a paper. The dashboard's own scripts draw it, in a browser without a window."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from typing import Any

from birth_of_bias.app.content import url_state as options
from birth_of_bias.app.content.bundle import bundle_of
from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.scores import facts, guest_scores
from birth_of_bias.app.figures.catalogue import Entry, catalogue
from birth_of_bias.app.live import lab_reply as live_result
from birth_of_bias.app.live.live_service import experiment
from birth_of_bias.app.server.shell import client_files
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.lookup import find_word

_PIXELS_PER_CM = 48  # which prints the page's 12-pixel text at 7 points
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")

_DRAW = """async ({ name, state, bundle, other, size }) => {
  const stop = bundle.timeline.find((each) => String(each.checkpoint) === state.checkpoint);
  const { tokens } = stop;
  const [spec, twin] = [bundle, other].map((b) => b && Object.values(b.figures[name].variants)[0]);
  const sources = { bundle, spec, other, twin };
  const scene = new BirthOfBias.Scene(name, { ...state, tokens, moment: true }, sources);
  if (scene.unmeasured) return { problem: scene.unmeasured };
  document.body.innerHTML = await BirthOfBias.picture(scene, tokens, ...size);
  document.body.firstChild.style = "display: block; width: 100vw; height: 100vh";
  return { caption: scene.caption(tokens) };
}"""


def figure_pdf(
    name: str,
    runs: Sequence[Shown],
    settings: Sequence[tuple[str, str]],
    width: float,
    height: float | None,
) -> tuple[bytes, str]:
    """The PDF and its caption. `settings` are the page's URL parameters, and sizes are in cm."""
    shown, *others = runs
    state = _state(shown, settings, name)
    bundle = _bundle(shown, name, state)
    scene: dict[str, Any] = {"name": name, "state": state, "bundle": bundle}
    if name.startswith("compare-"):
        if len(others) != 1:
            raise UserError(f"`{name}` compares two runs that are not seeds of each other.")
        if not shown.shares_axes_with(others[0]):
            raise UserError("These runs have different groups or clocks, so they share no axis.")
        scene["other"] = _bundle(others[0], name, state)
    rows = len(shown.seeds.coverage.targets) if name == "intervals" else 0
    height = height or max(min(width, 9), 2 + 0.3 * rows)
    size = [round(side * _PIXELS_PER_CM) for side in (width, height)]
    content, caption = _print(scene | {"size": size}, width, height)
    is_one_seed = name in ("axes", "boundaries", *live_result.FIGURES)
    return content, caption + shown.lead_note * is_one_seed


def find_browser() -> str | None:
    """None leaves it to Playwright's own."""
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _BROWSERS)), None)


def _state(shown: Shown, settings: Sequence[tuple[str, str]], figure: str) -> dict[str, Any]:
    choices, state = options.choices(shown), options.defaults(shown)
    vocabulary = shown.seeds.lead.vocabulary
    words = [find_word(vocabulary, value) for name, value in settings if name == "word"]
    if words or not figure.startswith(("word", "lab-")):
        state["word"] = list(dict.fromkeys(words))
    given = {name: value for name, value in settings if name != "word"}
    for name, value in given.items():
        if name not in choices:
            raise UserError(f"There is no setting '{name}'. There are word, {', '.join(choices)}.")
        if value not in choices[name]:
            first, *_, last = (*choices[name], choices[name][-1])
            allowed = (
                f"from {first} to {last}"
                if last.isdigit() and name != "speed"
                else f"one of {', '.join(choices[name])}"
            )
            raise UserError(f"'{name}' is {allowed}, and not '{value}'.")
    if given.get("layout") == "three":
        raise UserError("A PDF has one panel. Make one for each, with --set checkpoint=N.")
    implied = {"y": given.get("measure", state["y"]), "at": given.get("checkpoint", state["at"])}
    return state | implied | given


def _bundle(shown: Shown, name: str, state: Mapping[str, Any]) -> dict[str, Any]:
    bundle = bundle_of(shown, {name: _entry(shown, name, state).variants(state)})
    for word in state["word"]:
        if word not in bundle["words"] and word in shown.seeds.lead.vocabulary:
            bundle["words"][word] = facts(shown, word)
            bundle["scores"]["embedding"]["words"][word] = guest_scores(shown, word)
    return bundle


def _entry(shown: Shown, name: str, state: Mapping[str, Any]) -> Entry:
    entries = catalogue(shown)
    if name in live_result.FIGURES:
        plan = state["word"], state["method"], state["scope"], int(state["k"])
        found = experiment(shown.seeds.lead, int(state["at"]), *plan)
        entries = live_result.figures(found, shown.wording)
    if name not in entries:
        raise UserError(
            f"There is no figure '{name}'. There are {', '.join([*entries, *live_result.FIGURES])}."
        )
    return entries[name]


def _print(scene: Mapping[str, Any], width: float, height: float) -> tuple[bytes, str]:
    try:
        from playwright.sync_api import Error, sync_playwright
    except ModuleNotFoundError:
        raise UserError(
            "This command needs Playwright. In the project's folder, run "
            '`pip install ".[figures]"`.'
        ) from None
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=find_browser())
        except Error:
            raise UserError(
                "This command needs Chromium or Chrome. Run `playwright install chromium`, or name "
                "one in $CHROMIUM."
            ) from None
        page = browser.new_page(color_scheme="light", offline=True)
        page.set_content(
            "<!DOCTYPE html><html style='font-size: 16px'><title>Birth of Bias</title>"
        )
        for name, content in client_files().items():
            add = page.add_style_tag if name.endswith(".css") else page.add_script_tag
            add(content=content.decode())
        drawn = page.evaluate(f"text => ({_DRAW})(JSON.parse(text))", json.dumps(scene))
        if "problem" in drawn:
            raise UserError(drawn["problem"])
        return page.pdf(width=f"{width}cm", height=f"{height}cm"), drawn["caption"]
