"""The first screen: one story, a step at a time."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import aria, data, explained, facts, link
from birth_of_bias.app.content.url_state import Labels, Option
from birth_of_bias.app.views.about import corpus_text, credit
from birth_of_bias.app.views.record import View
from birth_of_bias.app.views.tour_steps import link_to_step, steps_of


def layout(displayed: DisplayedRun, page: str) -> list[Any]:
    steps, number = steps_of(displayed), int(page)
    step = steps[number - 1]
    plays = step.plays and displayed.wording.has_timeline
    actions: list[Any] = [link("Findings", "button primary", view="findings")]
    if number < len(steps):
        actions = [link_to_step(steps, number + 1, "Next", "button primary")]
    if plays:
        actions.append(html.Button("Watch it happen", className="button", **data(action="replay")))
    if number > 1:
        actions.append(link_to_step(steps, number - 1, "Back", "button back"))
    view_name, invitation = step.leads_to
    words = [
        html.P(f"Step {number} of {len(steps)}", className="eyebrow"),
        html.H2(step.title, tabIndex=-1),
        html.P(explained(step.text()), className="story"),
    ]
    parts = [
        html.Div(words, className="words"),
        html.Div(step.figures(), className="shown"),
        html.Div(actions, className="actions"),
        html.P(link(f"{invitation} →", view=view_name), className="onward"),
    ]
    stops = [
        html.Li(link_to_step(steps, n, each.title, "", n == number))
        for n, each in enumerate(steps, 1)
    ]
    # The styles hide the timeline unless the step plays, and its phases before the unit's step.
    look = "step" if plays else "step timeless"
    if any(later.leads_to[0] == "unit" for later in steps[number:]):
        look += " before-unit"
    return [
        html.Nav(html.Ol(stops), className="stops", **aria(label="Steps of the tour")),
        html.Div(parts, className=look),
        _ground(displayed),
    ]


def _ground(displayed: DisplayedRun) -> html.Dl:
    first, second = displayed.seeds.study.groups
    limit = "The measures rest on pairs of words, so they know of two groups only."
    if displayed.seeds.study.is_gender:
        limit += " Gender is not binary."
    ground = {
        "The study": credit(),
        "The text" if displayed.manifest.knows_training else "The model": corpus_text(displayed),
        "What counts as bias": (
            f"A lean from 50-50 between {first} and {second} that all {displayed.wording.word}s "
            "share (the default), and each one’s gap from the others (its stereotype), even if it "
            "mirrors the world."
        ),
        "What it leaves out": limit,
    }
    return facts(ground)


def _numbers(displayed: DisplayedRun) -> Labels:
    return {str(number): step.title for number, step in enumerate(steps_of(displayed), 1)}


_STEP = Option("step", _numbers, changes_figures=False)

VIEW = View(
    "tour",
    lambda _: "Tour",
    layout,
    options=(_STEP,),
    paged_by=_STEP,
    resets=("checkpoint",),
    has_words=False,
)
