"""The pieces that the views are made of. The page's script finds them by their data attributes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from birth_of_bias.app.content.glossary import explained
from birth_of_bias.app.content.wording import DOWNSTREAM, STAGES, Wording


def data(**values: Any) -> dict[str, Any]:
    return {
        f"data-{name}": value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
    }


def section(name: str, title: str, lead: str, *children: Any) -> html.Section:
    return html.Section(
        [html.H2(title, tabIndex=-1), html.P(explained(lead), className="lead"), *children],
        id=f"view-{name}",
        hidden=True,
        **data(when={"view": name}),
    )


def when(condition: Mapping[str, Any], *children: Any, kind: str = "") -> html.Div:
    """Shown while the state has these values. True stands for any that is not empty."""
    return html.Div(list(children), className=kind, hidden=True, **data(when=condition))


def figure(name: str, title: str, hint: str = "", size: str = "", **fixed: Any) -> html.Figure:
    """A frame for the bundle's figure of this name. `fixed` overrides the page's state in it."""
    return html.Figure(
        [html.H3(title), html.P(hint, className="hint")],
        className=size,
        **data(figure=name, fixed=fixed),
    )


def row(*children: Any) -> html.Div:
    return html.Div(list(children), className="row")


def controls(*children: Any) -> html.Div:
    return html.Div(list(children), className="controls")


def switch(option: str, title: str, labels: Mapping[str, str]) -> html.Fieldset:
    buttons = [html.Button(label, name=option, value=value) for value, label in labels.items()]
    return html.Fieldset([html.Legend(title), html.Div(buttons)], className="switch")


def select(option: str, title: str, labels: Mapping[str, str] | str) -> html.Label:
    """`labels` may name one of the lists that the page's script makes from the bundle."""
    if isinstance(labels, str):
        field = html.Select(name=option, **data(fill=labels))
    else:
        field = html.Select([html.Option(text, value=v) for v, text in labels.items()], name=option)
    return html.Label([html.Span(title), field], className="field")


def link(text: Any, kind: str = "", **changes: Any) -> html.A:
    """To the present view, with these changes of its state."""
    values = {name: v if isinstance(v, list) else str(v) for name, v in changes.items()}
    return html.A(text, href=f"#{changes.get('view', '')}", className=kind, **data(set=values))


def word_button(word: str) -> html.Button:
    return html.Button(word, className="word", **data(word=word))


def panel(question: str, *children: Any) -> html.Div:
    """Filled by the server's reply to a question of this kind."""
    answer = html.Div(id=f"answer-{question}", className="answer", **aria(live="polite"))
    return html.Div([answer, *children], className="panel", **data(ask=question))


def table(label: str, head: Sequence[Any], bodies: Sequence[html.Tbody]) -> html.Div:
    """It may scroll sideways, so the keyboard must be able to reach it."""
    heads = html.Thead(html.Tr([html.Th(cell, scope="col") for cell in head]))
    return html.Div(
        html.Table([heads, *bodies]),
        className="scrolls",
        tabIndex=0,
        role="group",
        **aria(label=label),
    )


def aria(**values: str) -> dict[str, Any]:
    return {f"aria-{name}": value for name, value in values.items()}


def measure_switch(wording: Wording) -> html.Fieldset:
    return switch("measure", "Downstream measure", {m: wording.short(m) for m in DOWNSTREAM})


def stage_switch(wording: Wording) -> html.Fieldset:
    return switch("stage", "Measure", {m: wording.short(m) for m in ("dataset", *STAGES)})


def weights_controls(wording: Wording) -> list[Any]:
    """The server's work has a checkpoint of its own, so that scrubbing asks it nothing."""
    follow = html.Button("Use the timeline’s", className="quiet", **data(action="take"))
    return [select("at", "Checkpoint", "weights"), follow] * wording.has_timeline
