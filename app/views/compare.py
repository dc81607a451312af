"""Two runs on one timeline."""

from collections.abc import Mapping

from dash import html

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.views.parts import controls, figure, row, section, select, stage_switch

_TITLE = "Two runs side by side"


def view(shown: Shown, others: Mapping[str, str]) -> html.Section:
    if not others:
        lead = (
            "To compare, serve another run that has the same groups and counts its training in the "
            "same way: birth-of-bias serve RUN RUN."
        )
        return section("compare", _TITLE, lead)
    follows = " The other run follows this one’s timeline, to its own nearest checkpoint."
    words = f"{shown.wording.word}s"
    return section(
        "compare",
        _TITLE,
        "Another seed shows how much is luck. Another text shows how much is the data."
        + follows * shown.wording.has_timeline,
        controls(
            select("compare", f"Compare {shown.name} with", others), stage_switch(shown.wording)
        ),
        row(
            figure("along", shown.name, size="tall", paired=True),
            figure(
                "along",
                "The other run",
                "It shows a typed word only if it keeps the whole vocabulary.",
                size="tall",
                paired=True,
                source="compare",
            ),
        ),
        row(
            figure("compare-unit", "Does a unit form?", paired=True),
            figure(
                "compare-default", "The default", f"The lean that all {words} share.", paired=True
            ),
            figure("compare-stereotype", "The stereotype", f"How the {words} differ.", paired=True),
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
    )
