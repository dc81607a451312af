"""One curve of a run, named after it. The page lays another run's over it."""

from birth_of_bias.app.content.wording import Wording
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, listed_curves, part_curves
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.measures.registry import TEXT_MEASURES
from birth_of_bias.backend.runs.seeds import Seeds


def unit(run: Seeds, name: str) -> Spec:
    curve = Curve(name, run.probes, "accuracy_unit", style.ACCENT)
    return listed_curves([curve], "The unit’s accuracy", ".0%", tickformat=".0%")


def perplexity(run: Seeds, name: str) -> Spec:
    curve = Curve(name, run.training, "perplexity", style.ACCENT)
    return listed_curves([curve], "Perplexity", ".0f")


def part(run: Seeds, name: str, wording: Wording, column: str, measure: str) -> Spec:
    if measure in TEXT_MEASURES:
        return style.unmeasured("The text does not change in training. Choose another measure.")
    curve = Curve(name, run.parts[run.parts["measure"] == measure], column, style.ACCENT)
    return part_curves([curve], wording, measure, column)
