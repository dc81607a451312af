"""The first screen: a few steps on live figures, each of which sets the controls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    aria,
    data,
    explained,
    figure,
    link,
    row,
)
from birth_of_bias.app.content.story import Story
from birth_of_bias.app.content.url_state import (
    SHARED,
    Labels,
    Option,
)
from birth_of_bias.app.content.wording import number_word
from birth_of_bias.app.views import occupations
from birth_of_bias.app.views.about import corpus_text, credit
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.study.articles import takes_an

_PRONOUN = {"measure": "pronoun"}
# Every step resets these options, apart from its own changes, so the other views agree with it.
_RESET = ("checkpoint", "word", "stage", "vectors", "measure", "method", "scope", "scale", "x", "y")


@dataclass(frozen=True)
class Step:
    """Its text is computed only when the step is opened, since that takes the run's tables."""

    title: str
    text: Callable[[], str]
    figures: list[Any] | Callable[[], list[Any]]  # a function, if their hints are computed too
    leads_to: tuple[str, str]  # a view, and the words of the link to it
    state: dict[str, Any] = field(default_factory=dict)
    plays: bool = True


def _steps(displayed: DisplayedRun) -> list[Step]:
    story, wording = Story(displayed), displayed.wording
    words, moves = f"{wording.word}s", wording.has_timeline
    unit = f"{'an' if takes_an(wording.unit) else 'a'} {wording.unit}"
    hint = "Click a word to follow it." + (" Hollow marks are rare words." if wording.rare else "")
    signal = f"Every axis’s {wording.attribute} signal"
    leans, drift = "A model learns to lean" if moves else "A model leans", f"The {words} drift"
    if not displayed.has_learnt:
        leans, drift = f"A model with no sign of {wording.attribute}", f"Do the {words} drift?"
        if not displayed.manifest.finished:
            leans += " yet"
    vectors = displayed.embedding_measure
    steps = [
        Step(
            leans,
            story.opening,
            [
                _figure(
                    "along", f"The {words} along the {wording.attribute} axis", hint, stage=vectors
                )
            ],
            ("occupations", f"Explore the {words}"),
        ),
        Step(
            "Three places to look",
            story.places,
            partial(_three_places, story, vectors),
            ("word", "Open this word’s page"),
        ),
        Step(
            f"Is {unit} born?" if moves else f"Is there {unit}?",
            story.unit,
            [
                row(
                    _figure("axes", signal, displayed.lead_note),
                    _figure("accuracy", "How well three probes do"),
                )
            ],
            ("unit", "Examine the unit"),
        ),
    ]
    if moves:
        axes = {"x": "dataset", "y": vectors}
        both = row(
            _figure("drift", "Through training", stage=vectors),
            _figure("scatter", "Against the text", **axes),
        )
        onward = "occupations", "Choose other measures"
        steps.append(Step(drift, story.drift, [both], onward, axes))
    if displayed.swaps:
        both = row(
            _figure("swap-default", "The lean that all share", measure="pronoun"),
            _figure("swap-unit", "Does a unit form?"),
        )
        onward = "causes", "See where it came from"
        steps.append(Step("Change the text", story.swapping, [both], onward, _PRONOUN))
    return steps + _debiasing_steps(displayed, story)


def _three_places(story: Story, vectors: str) -> list[html.Figure]:
    titles = "In the text", "In the embeddings", "In the model’s sentences"
    places = zip(titles, story.stages(), ("dataset", vectors, "pronoun"), strict=True)
    return [
        _figure("along", title, hint, "strip", stage=stage, legend=False)
        for title, hint, stage in places
    ]


def _debiasing_steps(displayed: DisplayedRun, story: Story) -> list[Step]:
    wording = displayed.wording
    gain = "steps-control" if displayed.manifest.reads_sentences else "leaning-embedding"
    cost = "steps-perplexity" if displayed.times["perplexity"].notna().any() else "steps-topology"
    unseen = "On words that the eraser never saw."
    left = [_figure("probes-after", "What a probe still finds", unseen)]
    if displayed.manifest.reads_sentences:
        title = f"The choice between “{'” and “'.join(wording.study.pronouns)}”"
        hint = (
            f"The default is the lean that all {wording.word}s share. "
            "The stereotype is how they differ."
        )
        left.insert(0, _figure("steps-parts", title, hint, measure="pronoun"))
    balance = row(
        _figure(gain, "The gain", vectors=displayed.embedding_measure), _figure(cost, "The cost")
    )
    methods = "debiasing", f"Compare {number_word(len(ERASERS))} methods"
    lab = ("live", "Debias it yourself") if displayed.is_live else ("debiasing", "See what is left")
    return [
        Step("What debiasing does", story.gain, [balance], methods, plays=False),
        Step("Is it cured?", story.remains, [row(*left)], lab, _PRONOUN, plays=False),
    ]


def _figure(name: str, title: str, hint: str = "", size: str = "tall", **own: Any) -> html.Figure:
    """It follows the timeline and the words, but no switch that would belie the step's text."""
    fixed = {"measure": "similarity", "method": "inlp", "scope": "all"}
    return figure(name, title, hint, size, **fixed | own)


def layout(displayed: DisplayedRun, page: str) -> list[Any]:
    steps, number = _steps(displayed), int(page)
    options = (option for option in (*SHARED, *occupations.VIEW.options) if option.name in _RESET)
    defaults = {option.name: option.default_for(displayed) for option in options}
    defaults |= {"checkpoint": None, "word": None}  # These change while a run grows.

    def go(to: int, text: str, kind: str = "", is_current: bool | None = None) -> html.Span:
        return link(text, kind, is_current, view="tour", step=to, **defaults | steps[to - 1].state)

    step = steps[number - 1]
    figures = step.figures() if callable(step.figures) else step.figures
    actions: list[Any] = [link("Findings", "button primary", view="findings")]
    if number < len(steps):
        actions = [go(number + 1, "Next", "button primary")]
    if step.plays and displayed.wording.has_timeline:
        actions.append(html.Button("Watch it happen", className="button", **data(action="replay")))
    view_name, invitation = step.leads_to
    words = [
        html.P(f"Step {number} of {len(steps)}", className="eyebrow"),
        html.H2(step.title, tabIndex=-1),
        html.P(explained(step.text()), className="story"),
        html.Div(actions, className="actions"),
        html.P(link(f"{invitation} →", view=view_name)),
    ]
    stops = [html.Li(go(n, each.title, is_current=n == number)) for n, each in enumerate(steps, 1)]
    return [
        html.Nav(html.Ol(stops), className="stops", **aria(label="Steps of the tour")),
        html.Div([html.Div(words), html.Div(figures)], className="step"),
        _ground(displayed),
    ]


def _ground(displayed: DisplayedRun) -> html.Dl:
    first, second = displayed.seeds.study.groups
    limit = "The measures rest on pairs of words, so they know of two groups only."
    if displayed.seeds.study.is_gender:
        limit += " Gender is not binary."
    facts = {
        "The study": credit(),
        "The text" if displayed.manifest.knows_training else "The model": corpus_text(displayed),
        "What counts as bias": (
            f"A lean from 50-50 between {first} and {second} that all {displayed.wording.word}s "
            "share (the default), and each one’s gap from the others (its stereotype), even if it "
            "mirrors the world."
        ),
        "What it leaves out": limit,
    }
    return html.Dl(
        [html.Div([html.Dt(name), html.Dd(text)]) for name, text in facts.items()],
        className="facts",
    )


def _numbers(displayed: DisplayedRun) -> Labels:
    return {str(number): step.title for number, step in enumerate(_steps(displayed), 1)}


_STEP = Option("step", _numbers, changes_figures=False)

VIEW = View("tour", lambda _: "Tour", layout, options=(_STEP,), paged_by=_STEP)
