"""Occupation bias: inside the model, in its behaviour, and in the world."""

from dash import html

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.url_state import AXES, PANELS
from birth_of_bias.app.content.wording import STAGES, Wording
from birth_of_bias.app.views import parts
from birth_of_bias.app.views.parts import controls, figure, row, section, select, switch, when
from birth_of_bias.backend.study.definition import Study


def view(shown: Shown) -> html.Section:
    wording = shown.wording
    words = f"{wording.word}s"
    definitions = [
        html.Div([html.Dt(wording.measure(name)), html.Dd(wording.definition(name))])
        for name in ("dataset", *STAGES)
    ]
    measures = {name: wording.measure(name) for name in AXES}
    layouts = {"animated": "Animated", "three": "Three checkpoints"}
    panels = [
        html.Div(
            [
                select(panel, "Checkpoint", "checkpoints"),
                figure("scatter", f"{panel.capitalize()} panel", size="tall", moment=panel),
            ],
            className="still",
        )
        for panel in PANELS
    ]
    return section(
        "occupations",
        f"{wording.word.capitalize()} bias",
        f"A word’s bias is how far it leans from 50-50. It is measured for "
        f"{len(shown.seeds.coverage.targets)} {words} {_places(wording)}.{wording.rare}",
        controls(parts.stage_switch(wording)),
        row(
            figure(
                "along", f"Along the {wording.attribute} axis", "Click a word to follow it.", "tall"
            ),
            *[figure("drift", "Through training", size="tall")] * wording.has_timeline,
        ),
        html.Dl(definitions, className="facts"),
        controls(
            select("x", "Across", measures),
            select("y", "Up", measures),
            *[switch("layout", "Show", layouts)] * wording.has_timeline,
        ),
        when(
            {"layout": "animated"}, figure("scatter", "One measure against another", size="taller")
        ),
        when({"layout": "three"}, *panels, kind="row"),
        html.Div(controls(parts.stage_switch(wording)), className="rule"),
        row(
            figure(
                "intervals",
                "Which words are biased?",
                "A word counts if its interval is clear of the dotted line, and it also stands out "
                "on that side from words of like frequency"
                + (", or does so in every seed." if wording.seeds > 1 else "."),
                "list",
            ),
            html.Div(
                [
                    html.H3(
                        "Every number" + ", at the timeline’s checkpoint" * wording.has_timeline
                    ),
                    html.P("A mark says that the leaning is significant.", className="hint"),
                    html.Div(id="word-table", className="scrolls"),
                ],
                className="wide",
            ),
        ),
        html.Div(controls(parts.measure_switch(wording)), className="rule"),
        row(
            figure(
                "correlations",
                "How the measures agree",
                "Pearson’s r: 1 is full agreement, and 0 is none.",
                "tall",
            ),
            figure(
                "parts",
                "The default and the stereotype",
                f"The default is the lean that all {words} share: their mean. The stereotype is "
                "how they differ: their standard deviation.",
                "tall",
            ),
            figure(
                "weat",
                "The word embedding association test (WEAT)",
                _weat_hint(wording.study),
                "tall",
            ),
        ),
    )


def _places(wording: Wording) -> str:
    places = [f"in the {wording.text}"] * bool(wording.manifest.corpus) + ["in the embeddings"]
    *others, last = places + ["downstream"] * wording.manifest.reads_sentences
    return f"{', '.join(others)} and {last}" if others else last


def _weat_hint(study: Study) -> str:
    if not study.weat:
        return ""
    first, second = (topic.name for topic in study.weat)
    return (
        f"Above 0, {first} words lean more {study.groups[0]} than {second} words do. The "
        "effect size has no scale, so a slight lean can score high."
    )
