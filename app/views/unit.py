"""The gender unit: one axis of the embeddings that comes to tell the groups apart."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    fold,
    main_figure,
    opening,
    row,
    switch,
)
from birth_of_bias.app.content.url_state import Option
from birth_of_bias.app.figures import unit
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.story.birth import Story
from birth_of_bias.app.views.record import View

_TRAILS = Option("trails", {"followed": "Chosen words", "all": "All words"})


def layout(displayed: DisplayedRun) -> list[Any]:
    run, wording = displayed.seeds, displayed.wording
    first, second = run.study.groups
    settings = run.lead.manifest.settings
    cue, phases, trails = "higher the dot", "", []
    if wording.has_timeline:
        cue = "stronger the colour"
        phases = (
            " The paper calls the shaded phases formation, consolidation (the unit stays clear of "
            "luck) and specialisation (it stays ahead)."
        )
        trails = [controls(switch(_TRAILS, "Trails"))]
    return [
        *opening(
            f"The {wording.unit}",
            Story(displayed).unit_outcome(),
            f"The model holds each word as {settings.width} numbers, one for each axis. Probes try "
            f"to tell {first} from {second} words by the best axis alone, and by the rest.",
        ),
        main_figure(
            figure(
                "boundaries",
                "Each word’s path through training" if wording.has_timeline else "Each word",
                "Above the line, the unit is right about a word. To the right, the rest is. Click "
                "a word to follow it." + displayed.lead_note,
            ),
            figure(
                "accuracy",
                "How well three probes do",
                f"On {len(run.coverage.pairs)} word pairs, each judged by probes that never "
                "saw it.",
            ),
        ),
        fold(
            "Every axis, and the paths of all words",
            *trails,
            figure(
                "axes",
                f"Every axis’s {wording.attribute} signal",
                f"The {cue}, the further apart the two groups lie on that axis."
                + displayed.lead_note,
                "tall",
            ),
            html.P(phases, className="hint"),
            opens_for="trails",
        ),
        fold(
            "Is the unit special, and which group does it mark?",
            row(
                figure(
                    "controls",
                    "Is the unit special?",
                    "It has to beat the next axis, the best axis after turning the space at "
                    "random, and the grey range, which it can reach on meaningless labels.",
                ),
                figure("accuracy-groups", "The two groups apart", "Does the unit know one better?"),
                figure(
                    "asymmetry",
                    "Which group does it mark?",
                    f"Above 0, the {second} words lie further from the ordinary ones.",
                ),
            ),
        ),
    ]


_FIGURES = {
    "accuracy": Figure(unit.accuracy),
    "axes": Figure(unit.axes, is_of_one_seed=True),
    "boundaries": Figure(unit.boundaries, is_of_one_seed=True),
    "controls": Figure(unit.controls),
    "asymmetry": Figure(unit.asymmetry),
    "accuracy-groups": Figure(unit.by_group),
}

VIEW = View("unit", lambda wording: wording.unit.capitalize(), layout, _FIGURES, (_TRAILS,))
