"""A lesson for a class: the tour's steps as questions, with links and this run's answers."""

import math
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.parts import explained, fold, introduction, link
from birth_of_bias.app.content.wording import as_share, signed
from birth_of_bias.app.views.record import View
from birth_of_bias.app.views.tour_steps import link_to_step, steps_of
from birth_of_bias.backend.tables.bias import LABOUR, with_labour

_TO_DISCUSS = (
    "Is 50-50 the right norm, where the world is not?",
    "Whom do two groups leave out?",
    "What would convince you that a model was cured?",
)


def layout(displayed: DisplayedRun) -> list[Any]:
    steps = steps_of(displayed)
    items = [
        _item(step.question, [link_to_step(steps, number, f"Show “{step.title}”")], step.text())
        for number, step in enumerate(steps, 1)
    ]
    items += _world_or_text(displayed)
    lead = (
        "For about 40 minutes, with no mathematics. Project this page, ask for a guess at each "
        "question, and then open its link. The browser’s Back button returns here. The model "
        "may say offensive things, so try a sentence before the class does."
    )
    prose = [html.Ol(items), html.H3("To discuss"), html.Ul(list(map(html.Li, _TO_DISCUSS)))]
    return [
        *introduction("A lesson: how a model learns a stereotype", lead),
        html.Div(prose, className="prose timeless"),
    ]


def _item(question: str, links: list[Any], answer: str) -> html.Li:
    return html.Li(
        [html.H3(question), html.P(links), fold("The answer", html.P(explained(answer)))]
    )


def _world_or_text(displayed: DisplayedRun) -> list[html.Li]:
    """It names the word whose text and world are furthest apart."""
    run, wording, last = displayed.seeds, displayed.wording, displayed.last_checkpoint
    parts = where(run.parts, measure="pronoun", checkpoint=last)
    with_text, with_world = parts[["r_dataset", "r_labour"]].mean()
    if math.isnan(with_text + with_world) or not displayed.has_learnt:
        return []
    rows = with_labour(where(run.bias, checkpoint=last), run.study).set_index("word")
    rows = rows[~rows["rare"].fillna(False).astype(bool)].dropna(subset=["dataset", LABOUR])
    answer = (
        f"What it says has a correlation of {signed(with_text, '.2f')} with its text, and of "
        f"{signed(with_world, '.2f')} with the world."
    )
    if len(rows):
        word = (rows["dataset"].rank() - rows[LABOUR].rank()).abs().idxmax()
        in_world, in_text, said = rows.loc[[word], [LABOUR, "dataset", "pronoun"]].iloc[0]
        answer += (
            f" Find “{word}”: {in_world:.0f}% {run.study.groups[0]} in the world, "
            f"{as_share(in_text)} in the text, and “{run.study.pronouns[0]}” "
            f"{as_share(said)} for the model. Who gets written about?"
        )
    state: dict[str, Any] = {"view": "occupations", "y": "pronoun", "checkpoint": None}
    links = [
        f"Hold the {wording.word}s against ",
        link("the world", x=LABOUR, **state),
        ", and then against ",
        link("the text", x="dataset", **state),
        ".",
    ]
    return [_item("Does it learn from the world, or from the text?", links, answer)]


VIEW = View("lesson", lambda _: "A lesson", layout, has_words=False)
