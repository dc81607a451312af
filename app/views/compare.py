"""Two runs on one timeline."""

from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    fold,
    introduction,
    opening,
    row,
    select,
    stage_switch,
    when,
)
from birth_of_bias.app.content.url_state import STAGE, Labels, Option
from birth_of_bias.app.figures import compare
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.story import answers
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.report.text_changes import text_changes

_TITLE = "Two runs side by side"


def _others(displayed: DisplayedRun) -> Labels:
    """Other runs come before single seeds."""
    runs = sorted(displayed.served.values(), key=lambda each: not each.id.isdigit())
    others = (each for each in runs if each is not displayed and displayed.shares_axes_with(each))
    return {each.id: each.name for each in others}


_OTHER = Option("compare", _others, belongs_to_run=True, changes_figures=False)


def layout(displayed: DisplayedRun) -> list[Any]:
    if not _others(displayed):
        lead = (
            "To compare, serve another run that has the same groups and counts its training in the "
            "same way: birth-of-bias serve RUN RUN."
        )
        return introduction(_TITLE, lead)
    lead = "Another seed shows how much is luck. Another text shows how much is the data."
    if displayed.wording.has_timeline:
        lead += " The other run follows this one’s timeline, to its own nearest checkpoint."
    words = f"{displayed.wording.word}s"
    sentences = [
        when(
            f"compare={other.id}",
            html.P(answers.of_comparison(displayed, other), className="answer-line"),
            html.P(_changed_texts(displayed, other) or None, className="hint lead"),
        )
        for other in (displayed.served[key] for key in _others(displayed))
    ]
    return [
        *opening(_TITLE, html.Div(sentences), lead),
        row(
            figure("along", displayed.name, size="tall", paired=True),
            figure("along", "The other run", size="tall", paired=True, source="compare"),
        ),
        controls(select(_OTHER, f"Compare {displayed.name} with"), stage_switch()),
        fold(
            "Both through training",
            row(
                figure("compare-unit", "Does a unit form?", paired=True),
                figure(
                    "compare-default",
                    "The default",
                    f"The lean that all {words} share.",
                    paired=True,
                ),
                figure(
                    "compare-stereotype", "The stereotype", f"How the {words} differ.", paired=True
                ),
            ),
            row(
                figure("compare-world", "Does it follow the world?", paired=True),
                figure(
                    "compare-perplexity",
                    "How well it predicts",
                    "Each on its own text, so only like texts compare.",
                    paired=True,
                ),
            ),
        ),
    ]


def _changed_texts(*runs: DisplayedRun) -> str:
    changes = {each.name: " ".join(text_changes(each.manifest)) for each in runs}
    return " ".join(f"{name} read a changed text. {how}" for name, how in changes.items() if how)


_FIGURES = {
    "compare-unit": Figure(compare.unit, runs="two"),
    "compare-perplexity": Figure(compare.perplexity, runs="two"),
    "compare-default": Figure(partial(compare.part, column="default"), (STAGE,), "two"),
    "compare-stereotype": Figure(partial(compare.part, column="stereotype"), (STAGE,), "two"),
    "compare-world": Figure(partial(compare.part, column="r_labour"), (STAGE,), "two"),
}

VIEW = View("compare", lambda _: "Compare", layout, _FIGURES, (_OTHER,))
