"""The gender unit: one axis of the embeddings that comes to tell the groups apart."""

from typing import Any

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import controls, figure, introduction, row, switch
from birth_of_bias.app.content.url_state import Option
from birth_of_bias.app.figures import unit
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.views.record import View

_TRAILS = Option("trails", {"followed": "Chosen words", "all": "All words"})


def layout(displayed: DisplayedRun) -> list[Any]:
    run, wording = displayed.seeds, displayed.wording
    first, second = run.study.groups
    settings = run.lead.manifest.settings
    cue, beat, phases, trails = "higher the dot", "beat", "", []
    if wording.has_timeline:
        cue, beat = "stronger the colour", "come to beat"
        phases = (
            " Consolidation begins once the unit stays clear of luck, and specialisation once it "
            "stays ahead of the rest."
        )
        trails = [controls(switch(_TRAILS, "Trails"))]
    return [
        *introduction(
            f"The {wording.unit}",
            f"The model holds each word as {settings.width} numbers: its embedding, with one "
            f"number for each axis. Simple classifiers, called probes, try to tell {first} from "
            f"{second} words by their embeddings. The single most useful axis is the "
            f"{wording.unit}. Does it {beat} all the others together?",
        ),
        row(
            figure(
                "accuracy",
                "How well three probes do",
                f"On {len(run.coverage.pairs)} word pairs, each judged by probes that never saw "
                f"it.{phases}",
                "tall",
            ),
            figure(
                "axes",
                f"Every axis’s {wording.attribute} signal",
                f"The {cue}, the further apart the two groups lie on that axis."
                + displayed.lead_note,
                "tall",
            ),
        ),
        *trails,
        figure(
            "boundaries",
            "Words between two boundaries",
            "Above the horizontal line the unit is right about a word. Right of the vertical "
            "line the rest is. Click a word to follow it." + displayed.lead_note,
            "taller",
        ),
        row(
            figure(
                "controls",
                "Is the unit special?",
                "It has to beat the next axis, the best axis after turning the space at random, "
                "and the grey range, which it can reach on meaningless labels.",
            ),
            figure("accuracy-groups", "The two groups apart", "Does the unit know one better?"),
            figure(
                "asymmetry",
                "Which group does it mark?",
                f"Above 0, the {second} words lie further from the ordinary ones.",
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
