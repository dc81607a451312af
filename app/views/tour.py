"""The first screen: a few steps on live figures, each of which sets the controls."""

from dataclasses import dataclass, field
from typing import Any

from dash import html

from birth_of_bias.app.content import url_state as options
from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.glossary import explained
from birth_of_bias.app.content.story import Story
from birth_of_bias.app.views.about import corpus_text, credit
from birth_of_bias.app.views.parts import aria, data, figure, link, row, when
from birth_of_bias.backend.study.articles import takes_an

# Every step puts these back, but for its own changes, so that the other views agree with it.
_CONTROLS = ("checkpoint", "word", "stage", "measure", "method", "scope", "scale", "x", "y")


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    figures: list[Any]
    leads_to: tuple[str, str]  # a view, and the words of the link to it
    state: dict[str, Any] = field(default_factory=dict)
    plays: bool = True


def steps(shown: Shown) -> list[Step]:
    story, wording = Story(shown), shown.wording
    words = f"{wording.word}s"
    unit = f"{'an' if takes_an(wording.unit) else 'a'} {wording.unit}"
    places = zip(
        ("In the text", "In the embeddings", "In the model’s sentences"),
        story.stages(),
        ("dataset", "embedding", "pronoun"),
        strict=True,
    )
    swapping = Step(
        "Change the text",
        story.swapping(),
        [
            row(
                _figure("swap-default", "The lean that all share", measure="pronoun"),
                _figure("swap-unit", "Does a unit form?"),
            )
        ],
        ("causes", "See where it came from"),
        {"measure": "pronoun"},
    )
    reads, moves = shown.manifest.reads_sentences, wording.has_timeline
    drifting = Step(
        f"The {words} drift",
        story.drift(),
        [
            row(
                _figure("drift", "Through training"),
                _figure("scatter", "Against the text", x="dataset", y="embedding"),
            )
        ],
        ("occupations", "Choose other measures"),
        {"x": "dataset", "y": "embedding"},
    )
    gain = (
        _figure("steps-control", "The gain") if reads else _figure("leaning-embedding", "The gain")
    )
    cost = "steps-perplexity" if shown.times["perplexity"].notna().any() else "steps-topology"
    choice = _figure(
        "steps-parts",
        f"The choice between “{'” and “'.join(wording.study.pronouns)}”",
        f"The default is the lean that all {words} share. The stereotype is how they differ.",
        measure="pronoun",
    )
    return [
        Step(
            "A model learns to lean" if moves else "A model leans",
            story.opening(),
            [
                _figure(
                    "along",
                    f"The {words} along the {wording.attribute} axis",
                    "Click a word to follow it."
                    + " Hollow marks are rare words." * bool(wording.rare),
                    "tall",
                )
            ],
            ("occupations", f"Explore the {words}"),
        ),
        Step(
            "Three places to look",
            "Bias can be measured in the text that a model reads, in the embedding that it learns "
            f"for each word, and downstream. Follow “{shown.extremes[0]}” through all three.",
            [
                _figure("along", title, hint, "strip", stage=stage, legend=False)
                for title, hint, stage in places
            ],
            ("word", "Open this word’s page"),
        ),
        Step(
            f"Is {unit} born?" if moves else f"Is there {unit}?",
            story.unit(),
            [
                row(
                    _figure("axes", f"Every axis’s {wording.attribute} signal", shown.lead_note),
                    _figure("accuracy", "How well three probes do"),
                )
            ],
            ("unit", "Examine the unit"),
        ),
        *[drifting] * moves,
        *[swapping] * bool(shown.swaps),
        Step(
            "What debiasing does",
            story.gain(),
            [row(gain, _figure(cost, "The cost"))],
            ("debiasing", "Compare five methods"),
            plays=False,
        ),
        Step(
            "Is it cured?",
            story.remains(),
            [
                row(
                    *[choice] * reads,
                    _figure(
                        "probes-after",
                        "What a probe still finds",
                        "On words that the eraser never saw.",
                        "tall",
                    ),
                )
            ],
            ("live", "Debias it yourself") if shown.is_live else ("debiasing", "See what is left"),
            {"measure": "pronoun"},
            plays=False,
        ),
    ]


def _figure(name: str, title: str, hint: str = "", size: str = "tall", **own: Any) -> html.Figure:
    """It follows the timeline and the words, but no switch that would belie the step's text."""
    fixed = {"stage": "embedding", "measure": "similarity", "method": "inlp", "scope": "all"}
    return figure(name, title, hint, size, **fixed | own)


def view(shown: Shown) -> html.Section:
    tour, defaults = steps(shown), options.defaults(shown)

    def go(number: int, text: Any, kind: str = "") -> html.A:
        state = {name: defaults[name] for name in _CONTROLS} | tour[number - 1].state
        return link(text, kind, view="tour", step=number, **state)

    pages = []
    for number, step in enumerate(tour, 1):
        play = html.Button("Watch it happen", className="button", **data(action="replay"))
        onward = link("Findings", "button primary", view="findings")
        if number < len(tour):
            onward = go(number + 1, "Next", "button primary")
        view_name, invitation = step.leads_to
        words = [
            html.P(f"Step {number} of {len(tour)}", className="eyebrow"),
            html.H2(step.title, tabIndex=-1),
            html.P(explained(step.text), className="story"),
            html.Div(
                [onward, *[play] * (step.plays and shown.wording.has_timeline)], className="actions"
            ),
            html.P(link(f"{invitation} →", view=view_name)),
        ]
        pages.append(
            when({"step": str(number)}, html.Div(words), html.Div(step.figures), kind="step")
        )
    stops = [html.Li(go(n, html.Span(step.title))) for n, step in enumerate(tour, 1)]
    return html.Section(
        [
            html.Nav(html.Ol(stops), className="stops", **aria(label="Steps of the tour")),
            *pages,
            _ground(shown),
        ],
        id="view-tour",
        hidden=True,
        **data(when={"view": "tour"}),
    )


def _ground(shown: Shown) -> html.Dl:
    first, second = shown.seeds.study.groups
    limit = "The measures rest on pairs of words, so they know of two groups only."
    facts = {
        "The study": credit(),
        "The model" if shown.manifest.imported else "The text": corpus_text(shown),
        "What counts as bias": (
            f"Any clear departure from 50-50 between {first} and {second}, even one that mirrors "
            "the world."
        ),
        "What it leaves out": limit + " Gender is not binary." * shown.wording.is_gender,
    }
    return html.Dl(
        [html.Div([html.Dt(name), html.Dd(text)]) for name, text in facts.items()],
        className="facts",
    )
