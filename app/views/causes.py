"""Where the bias came from."""

from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    fold,
    introduction,
    main_figure,
    measure_switch,
    opening,
    row,
)
from birth_of_bias.app.content.url_state import (
    MEASURE,
    STAGE,
)
from birth_of_bias.app.figures import causes, changes
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.story import answers
from birth_of_bias.app.views.changes import PAIR, changes_section
from birth_of_bias.app.views.record import View


def layout(displayed: DisplayedRun) -> list[Any]:
    wording = displayed.wording
    if not wording.manifest.knows_training:
        lead = (
            "This view holds a model’s bias against the text that it had read by then. An imported "
            "model does not tell what it read when. Its bias against a whole text is among the "
            f"{wording.word}s’ figures, if one was given."
        )
        return introduction("Where it came from", lead)
    first, second = wording.study.groups
    by_text = figure(
        "explained",
        f"What explains {wording.measure(displayed.embedding_measure).lower()}",
        f"How often the model has met each {wording.word}, and which group’s words stood near it.",
    )
    swaps: list[Any] = []
    if displayed.swaps:
        parts = [
            html.P(
                f"A correlation shows no cause, so the same model was also trained with {first} "
                f"and {second} words exchanged in a share of the articles: half of them balances "
                "the text. Names stay as they were.",
                className="lead",
            ),
            row(
                figure("swap-unit", "Does the unit still form?"),
                figure(
                    "swap-asymmetry",
                    "Does it still favour one group?",
                    f"Above 0, the {second} words are the ones that it sets apart.",
                ),
            ),
            controls(measure_switch()),
            row(
                figure("swap-default", "Does the default stay?"),
                figure("swap-stereotype", "Does the stereotype stay?"),
            ),
        ]
        swaps = [fold("With the two groups exchanged in the text", *parts)]
    elif wording.study.swap and not displayed.pairs:
        swaps = [
            html.P(
                "A run made with --swap-gender or --drop, served beside its original, shows here "
                "what follows from the text.",
                className="hint",
            )
        ]
    return [
        *opening(
            "Where it came from",
            answers.of_causes(displayed),
            "The model knows nothing but its text, so at each moment its bias can be held against "
            "the part of the text that it has read.",
        ),
        main_figure(by_text),
        *swaps,
        *changes_section(displayed),
    ]


_FIGURES = {
    "explained": Figure(causes.explained),
    "swap-unit": Figure(causes.unit, runs="swapped"),
    "swap-asymmetry": Figure(causes.asymmetry, runs="swapped"),
    "swap-default": Figure(partial(causes.part, column="default"), (MEASURE,), "swapped"),
    "swap-stereotype": Figure(partial(causes.part, column="stereotype"), (MEASURE,), "swapped"),
    "change-words": Figure(changes.words, (PAIR, STAGE), "swapped"),
    "change-effect": Figure(changes.effect, (PAIR, STAGE), "swapped"),
}

VIEW = View("causes", lambda _: "Where it came from", layout, _FIGURES, (PAIR,))
