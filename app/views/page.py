"""The whole page of one run. The page's script shows one view of it at a time."""

from collections.abc import Mapping
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.url_state import CHOICES, VIEWS, choices
from birth_of_bias.app.views import (
    about,
    causes,
    compare,
    debiasing,
    findings,
    occupations,
    tour,
    unit,
    word,
)
from birth_of_bias.app.views import lab as live
from birth_of_bias.app.views.parts import aria, data, link, select


def page(shown: Shown, served: Mapping[str, Shown]) -> list[Any]:
    runs = {each.id: each for each in served.values()}
    others = {
        key: each.name
        for key, each in runs.items()
        if each is not shown and shown.shares_axes_with(each)
    }
    others = dict(sorted(others.items(), key=lambda item: not item[0].isdigit()))
    steps = [str(number + 1) for number in range(len(tour.steps(shown)))]
    views = [
        tour.view(shown),
        unit.view(shown),
        occupations.view(shown),
        word.view(shown),
        debiasing.view(shown.wording),
        live.view(shown),
        causes.view(shown.wording, bool(shown.swaps)),
        compare.view(shown, others),
        findings.view(shown.seeds, shown.wording),
        about.view(shown),
    ]
    own = {"step": steps, "compare": list(others) or [""]}
    return [
        html.Div(id="facts", hidden=True, **data(facts={"run": shown.id, "choices": own})),
        _header(shown, {key: each.name for key, each in runs.items()}),
        html.Main(
            [
                html.P(
                    "Loading the results…", id="status", className="message loading", role="status"
                ),
                *views,
                html.P(shown.wording.bands, className="hint"),
            ]
        ),
        _dock(shown),
    ]


def _header(shown: Shown, runs: Mapping[str, str]) -> html.Header:
    wording = shown.wording
    names = {
        "unit": wording.unit,
        "occupations": f"{wording.word}s",
        "word": "one word",
        "live": "lab",
    }
    tabs = [link(names.get(name, name).capitalize(), view=name) for name in VIEWS]
    themes = {"auto": "Auto", "light": "Light", "dark": "Dark"}
    settings = [*[select("run", "Run", runs)] * (len(runs) > 1), select("theme", "Theme", themes)]
    return html.Header(
        [
            html.H1("Birth of Bias"),
            html.Nav(tabs, className="tabs", **aria(label="Views")),
            html.Div(id="selection"),
            html.Div(settings, className="settings"),
            html.Div(id="answer-lookup", role="status"),
        ]
    )


def _dock(shown: Shown) -> html.Aside:
    clocks = choices(shown)["clock"]
    settings = [
        select("speed", "Speed", {speed: f"{speed}×" for speed in CHOICES["speed"]}),
        select("scale", "Scale", {"log": "Log", "linear": "Linear"}),
        select("clock", "In", {clock: clock.capitalize() for clock in clocks}),
    ]
    return html.Aside(
        html.Div([html.Div(id="timeline"), html.Div(settings, className="settings")]),
        className="dock",
        hidden=not shown.wording.has_timeline,
        **aria(label="Timeline"),
    )
