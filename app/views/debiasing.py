"""Debiasing, as precomputed for all of the study's words."""

from dash import html

from birth_of_bias.app.content.wording import METHOD_NAMES, Wording
from birth_of_bias.app.views.parts import controls, figure, measure_switch, row, section, switch


def view(wording: Wording) -> html.Section:
    scopes = {"all": "Every word", "selected": f"Only these {wording.word}s"}
    return section(
        "debiasing",
        "Debiasing",
        f"An eraser finds a {wording.attribute} direction in the embeddings and removes it. The "
        "paper’s, INLP, does so again and again. Three others "
        "take one step, and random directions are the control."
        + " The figures show the debiased checkpoint nearest to the timeline."
        * wording.has_timeline,
        controls(measure_switch(wording), switch("scope", "Embeddings changed", scopes)),
        figure(
            "tradeoff",
            "Gain against cost, for every method",
            "Each mark is a step, with its intervals, and the top left is best. A red "
            "square says that the words of one "
            "leaning are clearly more biased than before the first step.",
            "tall",
        ),
        html.Div(
            controls(switch("method", "Method, for the figures below", METHOD_NAMES)),
            className="rule",
        ),
        row(
            figure("steps-bias", "What it gains", "Downstream bias, whichever way it leans."),
            figure(
                "steps-perplexity",
                "What it costs in prediction",
                "Surprise at unseen text: higher is worse.",
            ),
            figure(
                "steps-topology",
                "What it costs in meaning",
                "How well words keep their similarities: lower is worse.",
            ),
        ),
        row(
            figure(
                "leaning-embedding",
                "The two groups apart, in the embeddings",
                "Mean bias, along a direction that is fitted afresh at each step.",
            ),
            figure(
                "leaning-downstream",
                "The two groups apart, downstream",
                "Mean bias, by the side that this measure put each word on at the start.",
            ),
        ),
        row(
            figure("steps-parts", "The default or the stereotype?", "Which part of the bias goes."),
            figure(
                "falls",
                "Why the score falls",
                f"It falls if the {wording.word}s move, but also if the anchors that they are "
                "compared with become alike.",
            ),
        ),
        row(
            figure(
                "probes-after",
                "What a probe still finds",
                "On word pairs that the eraser was not fitted on.",
            ),
            figure(
                "neighbours",
                "What the neighbours still tell",
                "Whether a word stays among words that used to lean as it did.",
            ),
        ),
    )
