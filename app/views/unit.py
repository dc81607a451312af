"""The gender unit: one axis of the embeddings that comes to tell the groups apart."""

from dash import html

from birth_of_bias.app.views.parts import figure, row, section, switch
from birth_of_bias.app.wording import Wording
from birth_of_bias.backend.seeds import Seeds


def view(run: Seeds, wording: Wording) -> html.Section:
    first, second = run.study.groups
    settings = run.lead.manifest.settings
    one_seed = f" This is seed {settings.seed}." * (wording.seeds > 1)
    return section(
        "unit",
        f"The {wording.unit}",
        f"The model holds each word as {settings.width} numbers: its embedding, with "
        f"one number for each axis. Simple classifiers, called probes, try to tell {first} from "
        f"{second} words by their embeddings. The single most useful axis is the {wording.unit}. "
        "Does it come to beat all the others together?",
        row(
            figure(
                "accuracy",
                "How well three probes do",
                f"On {len(run.coverage.pairs)} word pairs, each judged by probes that never saw "
                "it. Consolidation begins once the unit stays clear of luck, and specialisation "
                "once it stays ahead of the rest.",
                "tall",
            ),
            figure(
                "boundaries",
                "Words between two boundaries",
                "Above the horizontal line the unit is right about a word. Right of the vertical "
                "line the rest is. Click a word to follow it." + one_seed,
                "tall",
            ),
        ),
        row(
            figure(
                "controls",
                "Is the unit special?",
                "It has to beat the next axis, the best axis after turning the space at random, "
                "and the grey range, which it can reach on meaningless labels.",
            ),
            figure("accuracy-groups", "The two groups apart", "Does the unit know one better?"),
        ),
        figure(
            "axes",
            f"Every axis’s {wording.attribute} signal",
            "The darker an axis, the further apart the two groups lie on it." + one_seed,
            "tall",
        ),
        switches=[
            switch("trails", "Trajectories", {"followed": "Chosen words", "all": "All words"})
        ],
    )
