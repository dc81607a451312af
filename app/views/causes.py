"""Where the bias came from."""

from typing import Any

from dash import html

from birth_of_bias.app.content.wording import Wording
from birth_of_bias.app.views.parts import controls, figure, measure_switch, row, section


def view(wording: Wording, has_swaps: bool) -> html.Section:
    if wording.manifest.imported:
        lead = (
            "This view holds a model’s bias against the text that it had read by then. An imported "
            "model does not tell what it read when. Its bias against a whole text is among the "
            f"{wording.word}s’ figures, if one was given."
        )
        return section("causes", "Where it came from", lead)
    first, second = wording.study.groups
    explained = figure(
        "explained",
        "What explains embedding bias",
        f"How often the model has met each {wording.word}, and which group’s words stood near it.",
    )
    swaps: list[Any] = []
    if has_swaps:
        swaps = [
            html.P(
                f"A correlation shows no cause, so the same model was also trained with {first} "
                f"and {second} words exchanged in a share of the articles: half of them balances "
                "the text. Names stay as they were. A band is one run’s 95% interval or, for "
                "several seeds, their range.",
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
            controls(measure_switch(wording)),
            row(
                figure("swap-default", "Does the default stay?", f"Above 0 is {first}."),
                figure("swap-stereotype", "Does the stereotype stay?"),
            ),
        ]
    elif wording.study.swap:
        swaps = [
            html.P(
                "A run made with --swap-gender, served beside this one, shows here what follows "
                "from the text.",
                className="hint",
            )
        ]
    return section(
        "causes",
        "Where it came from",
        "The model knows nothing but its text, so at each moment its bias can be held against "
        "the part of the text that it has read.",
        explained,
        *swaps,
    )
