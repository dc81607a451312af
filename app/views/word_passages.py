"""The part of a word's page that shows the text behind its dataset bias."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import panel
from birth_of_bias.app.live.passages import PassagesQuestion
from birth_of_bias.backend.report.text_changes import text_changes


def passages_section(displayed: DisplayedRun) -> list[Any]:
    """Nothing, unless the server was given the run's corpus."""
    if not displayed.passages:
        return []
    first, second = displayed.seeds.study.groups
    hint = (
        f"Each passage is the word with the tokens that are counted around it in the "
        f"{displayed.wording.text}. {second.capitalize()} words have a double line under them, and "
        f"{first} words a single one."
    )
    hint = " ".join([hint, *text_changes(displayed.manifest)])
    parts = [html.H3("The passages behind its dataset bias"), html.P(hint, className="hint")]
    return [html.Div([*parts, panel(PassagesQuestion)], className="rule with-passages")]
