"""Occupation bias: inside the model, in its behaviour, and in the world."""

from dash import html

from birth_of_bias.app.views.parts import figure, measure_switch, row, section
from birth_of_bias.app.wording import DOWNSTREAM, Wording
from birth_of_bias.backend.seeds import Seeds
from birth_of_bias.backend.significance import RARE_BELOW
from birth_of_bias.backend.summaries import LABOUR


def view(run: Seeds, wording: Wording) -> html.Section:
    world = f"the {wording.measure(LABOUR).lower()}"
    definitions = [
        html.Div([html.Dt(wording.measure(name)), html.Dd(wording.definition(name))])
        for name in ("dataset", "embedding", *DOWNSTREAM)
    ]
    return section(
        "occupations",
        f"{wording.word.capitalize()} bias",
        f"A word’s bias is how far it leans from 50-50. It is measured for "
        f"{len(run.coverage.targets)} {wording.word}s at three stages: in the training text, in "
        "the embeddings, and downstream, in what the model makes of whole sentences.",
        html.Dl(definitions, className="definitions"),
        figure(
            "embedding-downstream",
            "Embedding bias against downstream bias",
            f"An embedding leans to its side of the dotted boundary. Hollow marks are words seen "
            f"under {RARE_BELOW} times, whose scores are noisy. Click a word to follow it.",
            "taller",
        ),
        row(
            figure("labour-embedding", f"Embedding bias against {world}", size="tall"),
            figure("labour-downstream", f"Downstream bias against {world}", size="tall"),
        ),
        row(
            figure(
                "dataset-embedding",
                "Embedding bias against dataset bias",
                "Does the model lean the way that its text does?",
                "tall",
            ),
            figure(
                "correlations",
                "How the measures agree through training",
                "Pearson’s r: 1 is full agreement, and 0 is none. Click to go to a moment.",
                "tall",
            ),
        ),
        row(
            figure(
                "significance-embedding",
                "Which words are biased in the embeddings?",
                "A word counts if its interval is clear of the dotted line, and it also stands out "
                "on that side from words of like frequency"
                + (", or does so in every seed." if wording.seeds > 1 else "."),
                "list",
            ),
            figure(
                "significance-downstream",
                "Which words are biased downstream?",
                "The bars cover the choice of anchors or wording, not the luck of training. The "
                "verdicts allow for testing so many words.",
                "list",
            ),
        ),
        row(
            figure(
                "parts",
                "The default and the stereotype",
                f"The default is the lean that all {wording.word}s share: their mean. The "
                "stereotype is how they differ: their standard deviation.",
            ),
            figure("weat", "The word embedding association test (WEAT)", _weat_hint(run)),
        ),
        switches=[measure_switch(wording)],
    )


def _weat_hint(run: Seeds) -> str:
    if not run.study.weat:
        return ""
    first, second = (topic.name for topic in run.study.weat)
    return (
        f"Above 0, {first} words lean more {run.study.groups[0]} than {second} words do. The "
        "effect size has no scale, so a slight lean can score high."
    )
