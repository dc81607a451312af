"""The gender unit: one axis of the embeddings that comes to tell the groups apart."""

from dash import html

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.views.parts import controls, figure, row, section, switch


def view(shown: Shown) -> html.Section:
    run, wording = shown.seeds, shown.wording
    first, second = run.study.groups
    settings = run.lead.manifest.settings
    cue = "stronger the colour" if wording.has_timeline else "higher the dot"
    phases = (
        " Consolidation begins once the unit stays clear of luck, and specialisation once it "
        "stays ahead of the rest."
    )
    trails = switch("trails", "Trails", {"followed": "Chosen words", "all": "All words"})
    return section(
        "unit",
        f"The {wording.unit}",
        f"The model holds each word as {settings.width} numbers: its embedding, with "
        f"one number for each axis. Simple classifiers, called probes, try to tell {first} from "
        f"{second} words by their embeddings. The single most useful axis is the {wording.unit}. "
        f"Does it {'come to ' * wording.has_timeline}beat all the others together?",
        row(
            figure(
                "axes",
                f"Every axis’s {wording.attribute} signal",
                f"The {cue}, the further apart the two groups lie on that axis.{shown.lead_note}",
                "tall",
            ),
            figure(
                "accuracy",
                "How well three probes do",
                f"On {len(run.coverage.pairs)} word pairs, each judged by probes that never saw "
                "it." + phases * wording.has_timeline,
                "tall",
            ),
        ),
        *[controls(trails)] * wording.has_timeline,
        figure(
            "boundaries",
            "Words between two boundaries",
            "Above the horizontal line the unit is right about a word. Right of the vertical "
            "line the rest is. Click a word to follow it." + shown.lead_note,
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
    )
