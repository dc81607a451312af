"""One curve of a run, named after it. The page lays another run's over it."""

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, listed_curves, part_curves
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.measures.registry import TEXT_MEASURES


def unit(run: DisplayedRun) -> Spec:
    curve = Curve(run.name, run.seeds.probes, "accuracy_unit", style.ACCENT)
    return listed_curves([curve], "The unit’s accuracy", ".0%", tickformat=".0%")


def perplexity(run: DisplayedRun) -> Spec:
    curve = Curve(run.name, run.seeds.training, "perplexity", style.ACCENT)
    return listed_curves([curve], "Perplexity", ".0f")


def part(run: DisplayedRun, measure: str, column: str) -> Spec:
    if measure in TEXT_MEASURES:
        return style.unmeasured("The text does not change in training. Choose another measure.")
    curve = Curve(run.name, where(run.seeds.parts, measure=measure), column, style.ACCENT)
    figure = part_curves([curve], run.wording, measure, column)
    for frame in figure.get("frames", []):
        if frame["checkpoint"] in run.unlearnt:
            frame["caption"] += f"It shows no knowledge of {run.wording.attribute}. "
    return figure
