"""The pieces that the views are made of.

Dash owns the text and the layout. Whatever follows the URL or the timeline is a widget: an empty
element that a script fills, so that no script changes what React has drawn.
"""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from dash import dcc, html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.glossary import split_at_terms
from birth_of_bias.app.content.question import Question
from birth_of_bias.app.content.url_state import AT, MEASURE, STAGE, Labels, Option


def widget(kind: str, /, **settings: Any) -> dict[str, Any]:
    """The properties of an element for the widget of this kind in `assets/web/main.js`."""
    return data(widget=kind, settings=json.dumps(settings))


def data(**values: str) -> dict[str, Any]:
    return {f"data-{name}": value for name, value in values.items()}


def aria(**values: str) -> dict[str, Any]:
    return {f"aria-{name}": value for name, value in values.items()}


def introduction(title: str, lead: str) -> list[Any]:
    return [html.H2(title, tabIndex=-1), html.P(explained(lead), className="lead")]


def opening(title: str, answer: str | Any, lead: str = "") -> list[Any]:
    """A view's question and its answer, which may be a widget. `lead` says how it was found."""
    said = html.P(explained(answer), className="answer-line") if isinstance(answer, str) else answer
    how = [html.P(explained(lead), className="hint lead")] if lead else []
    return [html.H2(title, tabIndex=-1), said, *how]


def main_figure(main: html.Figure, *beside: html.Figure) -> html.Div:
    return html.Div([main, *beside], className="main-figure")


def fold(title: str, *children: Any, opens_for: str = "", is_open: bool = False) -> html.Details:
    """What is in it loads only once it is opened.

    It opens by itself for a link that sets one of the options in `opens_for`, such as "x y".
    """
    more: dict[str, Any] = data(options=opens_for) | ({"open": True} if is_open else {})
    return html.Details([html.Summary(title), *children], className="fold", **more)


def splits(caption: str, names: Sequence[str], *groups: Mapping[str, float]) -> html.Figure:
    """Labelled bars, each divided between the two groups by its log odds."""
    bars = [[bar for bar in group.items() if not math.isnan(bar[1])] for group in groups]
    return html.Figure(
        className="splits", **widget("splits", caption=caption, names=names, groups=bars)
    )


def explained(text: str) -> list[Any]:
    """The first mention of each term of the glossary is a button, which unfolds its meaning."""
    return [
        html.Span(**widget("term", text=part, meaning=meaning)) if meaning else part
        for part, meaning in split_at_terms(text)
    ]


def when(condition: str, *children: Any, kind: str = "") -> html.Div:
    """Shown while an option has a value, as in "layout=three".

    "word" is some or none, and "chosen", the last word, is study or guest.
    """
    return html.Div(list(children), className=kind, **data(when=condition))


def figure(name: str, title: str, hint: str = "", size: str = "", **fixed: Any) -> html.Figure:
    """A place for the figure of this name. `fixed` overrides the page's state in it."""
    settings = widget("figure", name=name, title=title, hint=hint, fixed=fixed)
    return html.Figure(className=size, **data(figure=name), **settings)


def row(*children: Any) -> html.Div:
    return html.Div(list(children), className="row")


def controls(*children: Any) -> html.Div:
    return html.Div(list(children), className="controls")


def facts(texts: Mapping[str, Any]) -> html.Dl:
    entries = [html.Div([html.Dt(name), html.Dd(text)]) for name, text in texts.items()]
    return html.Dl(entries, className="facts")


def message(text: str) -> html.P:
    return html.P(text, className="message")


def switch(option: Option, title: str, labels: Labels | None = None) -> html.Fieldset:
    """`labels` takes the place of the option's own."""
    settings = widget("switch", name=option.name, title=title, choices=_pairs(labels))
    return html.Fieldset(className="switch", **settings)


def select(option: Option | str, title: str, labels: Labels | None = None, **more: Any) -> Any:
    name = option.name if isinstance(option, Option) else option
    settings = widget("select", name=name, title=title, choices=_pairs(labels), **more)
    return html.Label(className="field", **settings)


def link(text: str, kind: str = "", is_current: bool | None = None, **changes: Any) -> html.Span:
    """A link to the present view, with these changes of its state. None stands for the default."""
    values = {name: v if isinstance(v, list | None) else str(v) for name, v in changes.items()}
    return html.Span(**widget("link", text=text, kind=kind, current=is_current, changes=values))


def word_button(word: str) -> html.Button:
    return html.Button(word, className="word", **data(word=word))


def stores(kind: str) -> list[dcc.Store]:
    """The input and the output of the callback that answers questions of this kind."""
    return [dcc.Store(f"ask-{kind}"), dcc.Store(f"reply-{kind}")]


def panel(question: type[Question], *children: Any) -> html.Div:
    """Shows the answer to a question, whose fields the script takes from the page's state."""
    kind, fields = question.kind, list(question.model_fields)
    status = html.Div(**widget("panel", kind=kind, fields=fields))
    answer = html.Div(id=f"answer-{kind}", className="answer", **aria(live="polite"))
    parts = [*stores(kind), status, answer, *children]
    return html.Div(parts, id=f"panel-{kind}", className="panel")


def table(label: str, head: Sequence[Any], bodies: Sequence[html.Tbody]) -> html.Div:
    """It may scroll sideways, so the keyboard must be able to reach it."""
    heads = html.Thead(html.Tr([html.Th(cell, scope="col") for cell in head]))
    content = html.Table([heads, *bodies])
    return html.Div(content, className="scrolls", tabIndex=0, role="group", **aria(label=label))


def measure_switch() -> html.Fieldset:
    return switch(MEASURE, "Measure in sentences")


def stage_switch() -> html.Fieldset:
    return switch(STAGE, "Measure")


def weights_controls(displayed: DisplayedRun) -> list[Any]:
    if not displayed.wording.has_timeline:
        return []
    follow = html.Button("Use the timeline’s", className="quiet", **data(action="take"))
    return [select(AT, "Checkpoint"), follow]


def _pairs(labels: Labels | None) -> list[tuple[str, str]] | None:
    return None if labels is None else list(labels.items())
