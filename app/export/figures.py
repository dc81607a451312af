"""A figure for a paper or a notebook. The dashboard's own scripts draw it, in a hidden browser."""

import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

lazy from playwright.sync_api import Error, Page, sync_playwright

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.question import Reply, to_json
from birth_of_bias.app.content.scores import CURVES, curves, guest
from birth_of_bias.app.content.web_files import client_files, page_styles
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.live import lab
from birth_of_bias.app.views.page import FiguresQuestion, RunQuestion
from birth_of_bias.app.views.registry import FIGURES, OPTIONS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.lookup import find_word

_PIXELS_PER_CM = 48  # which prints the page's 12-pixel text at 7 points
_SCREEN_WIDTH = 17  # in such centimetres
# The shell is Chromium without its windows, and starts sooner.
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

logger = logging.getLogger(__name__)


def figure_pdf(
    name: str,
    runs: Sequence[DisplayedRun],
    settings: Sequence[tuple[str, str]],
    width: float,
    height: float | None,
    are_named: bool,
) -> tuple[bytes, str]:
    """The PDF and its caption. `settings` are the page's URL parameters, and sizes are in cm.

    `are_named` says that the user chose these runs, so that none may be left out silently.
    """
    height = height or _height(name, runs[0], width, 9)
    with _drawn(name, runs, settings, (width, height), are_named, "pdf") as (page, outcome):
        return page.pdf(width=f"{width}cm", height=f"{height}cm"), outcome["caption"]


def figure_plotly(
    name: str, runs: Sequence[DisplayedRun], settings: Sequence[tuple[str, str]], are_named: bool
) -> dict[str, Any]:
    """Plotly's data and layout, with the caption in the layout's `meta`."""
    size = _SCREEN_WIDTH, _height(name, runs[0], _SCREEN_WIDTH, 10.5)
    with _drawn(name, runs, settings, size, are_named, "plotly") as (_, outcome):
        figure: dict[str, Any] = json.loads(outcome["plotly"])
    for trace in figure["data"]:
        trace.pop("isLevel", None)
    # The page takes the pointer for itself, and has a background of its own.
    layout = figure["layout"] | {"dragmode": "zoom", "meta": outcome["caption"], "template": {}}
    for axis in ("xaxis", "yaxis"):
        layout[axis]["fixedrange"] = False
    return figure | {"layout": layout | {"paper_bgcolor": "white", "plot_bgcolor": "white"}}


def _declared(name: str) -> Figure:
    figures = FIGURES | lab.FIGURES
    if name not in figures:
        raise UserError(f"There is no figure '{name}'. There are {', '.join(figures)}.")
    return figures[name]


def _height(name: str, displayed: DisplayedRun, width: float, usual: float) -> float:
    rows = len(displayed.seeds.coverage.targets) if _declared(name).lists_words else 0
    return max(min(width, usual), 2 + 0.3 * rows)


@contextmanager
def _drawn(
    name: str,
    runs: Sequence[DisplayedRun],
    settings: Sequence[tuple[str, str]],
    centimetres: tuple[float, float],
    are_named: bool,
    form: str,
) -> Iterator[tuple[Page, dict[str, str]]]:
    figure, (displayed, *others) = _declared(name), runs
    if figure.runs == "one" and others and are_named:
        raise UserError(f"`{name}` shows one run or its seeds, and these differ in more than that.")
    if figure.runs == "two" and len(others) != 1:
        raise UserError(f"`{name}` compares two runs that are not seeds of each other.")
    if figure.runs == "two" and not displayed.shares_axes_with(others[0]):
        raise UserError("These runs have different groups or clocks, so they share no axis.")
    query = _query(displayed, settings, figure.needs_words)
    size = [round(side * _PIXELS_PER_CM) for side in centimetres]
    drawn = runs if figure.runs == "two" else [displayed]
    bundles = [RunQuestion().answer(each) for each in drawn]
    for bundle, each in zip(bundles, drawn, strict=True):
        bundle["scores"] |= {measure: curves(each, measure) for measure in CURVES}

    with _empty_page() as page:
        state, key = _call(page, "figureState", bundles[0], query, name)
        replies = [_replies(each, key, state) for each in drawn]
        outcome = _call(page, "printFigure", name, state, bundles, replies, size, form)
        if "problem" in outcome:
            raise UserError(outcome["problem"])
        outcome["caption"] += displayed.lead_note if figure.is_of_one_seed else ""
        yield page, outcome


def find_browser() -> str | None:
    """None leaves it to Playwright's own."""
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _BROWSERS)), None)


def _query(displayed: DisplayedRun, settings: Sequence[tuple[str, str]], needs_words: bool) -> str:
    """The settings as a URL's query. The page would ignore a mistake, and here it is refused."""
    given = {name: value for name, value in settings if name != "word"}
    for name, value in given.items():
        if name not in OPTIONS or OPTIONS[name].choices is None:
            known = (name for name, option in OPTIONS.items() if option.changes_figures)
            raise UserError(f"There is no setting '{name}'. There are {', '.join(known)}.")
        if not OPTIONS[name].changes_figures:
            logger.warning("'%s' changes nothing in a figure.", name)
        if value not in (choices := list(OPTIONS[name].labels(displayed))):
            allowed = f"one of {', '.join(choices)}"
            if choices and all(map(str.isdigit, choices)):
                allowed = f"from {choices[0]} to {choices[-1]}"
            raise UserError(f"'{name}' is {allowed}, and not '{value}'.")
    if given.get("layout") == "three":
        raise UserError(
            "A PDF has one panel, and so has a Plotly figure. Make one for each checkpoint."
        )
    if "checkpoint" in given:
        given.setdefault("at", given["checkpoint"])
    vocabulary = displayed.seeds.lead.vocabulary
    words = [find_word(vocabulary, value) for name, value in settings if name == "word"]
    # An empty `word` selects none, and without any the page selects its default ones.
    return urlencode(given | {"word": words or ([] if needs_words else [""])}, doseq=True)


def _replies(displayed: DisplayedRun, key: str, state: Mapping[str, Any]) -> Reply:
    """What the page would ask the server for: the figure, and the selected words' scores."""
    question: lab.LabQuestion | FiguresQuestion = FiguresQuestion(keys=[key])
    if key.partition("/")[0] in lab.FIGURES:
        plan = {name: state[name] for name in ("at", "method", "scope", "k")}
        question = lab.LabQuestion(words=state["word"], **plan)
    known = (word for word in state["word"] if word in displayed.seeds.lead.vocabulary)
    guests = [guest(displayed, word) for word in known]
    return {"spec": question.answer(displayed)["figures"][key], "guests": guests}


def _call(page: Page, function: str, *arguments: Any) -> Any:
    """The arguments go as one string of JSON, which Playwright passes on much faster."""
    return page.evaluate(f"text => BirthOfBias.{function}(...JSON.parse(text))", to_json(arguments))


@contextmanager
def _empty_page() -> Iterator[Page]:
    """A browser's page that has the dashboard's scripts and styles, and no network."""
    try:
        driver = sync_playwright()
    except ModuleNotFoundError:
        raise UserError(
            'A figure needs Playwright. In the project\'s folder, run `pip install ".[figures]"`.'
        ) from None
    with driver as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=find_browser())
        except Error:
            raise UserError(
                "A figure needs Chromium or Chrome. Run `playwright install chromium`, or name "
                "one in $CHROMIUM."
            ) from None
        page = browser.new_page(color_scheme="light", offline=True)
        page.set_content(
            "<!DOCTYPE html><html style='font-size: 16px'><title>Birth of Bias</title>"
        )
        page.add_style_tag(content=page_styles())
        for script in client_files().values():
            page.add_script_tag(content=script.decode())
        yield page
