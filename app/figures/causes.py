"""Where the bias came from: the text seen so far, and the same model on swapped text."""

from itertools import cycle

import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.wording import swap_name
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, listed_curves, part_curves
from birth_of_bias.app.figures.style import Spec

# As in Compare, the run that is shown is purple.
_OWN_LOOK, _OTHER_LOOKS = (style.ACCENT, "solid"), ((style.INK, "dash"), (style.MUTED, "dot"))
_NO_SWAPS = style.unmeasured("This needs the same recipe with another share of swapped text.")


def explained(run: DisplayedRun) -> Spec:
    causes, measure = run.seeds.causes, run.embedding_measure
    end = "_projection" if measure == "projection" else ""
    curves = [
        Curve("The words near it so far", causes, f"r_dataset{end}", style.ACCENT),
        Curve("How often it was met so far", causes, f"r_frequency{end}", style.MUTED, "dash"),
    ]
    title = f"Correlation with {run.wording.measure(measure).lower()}"
    figure = listed_curves(curves, title, range=[-1, 1])
    for frame, both in zip(figure.get("frames", []), causes[f"r2_both{end}"], strict=False):
        if pd.notna(both):
            frame["caption"] += f"Together they explain {both:.0%} of its variance."
    return figure


def unit(run: DisplayedRun) -> Spec:
    curves = _by_swap(run, "probes", "accuracy_unit")
    return (
        listed_curves(curves, "The unit’s accuracy", ".0%", tickformat=".0%")
        if curves
        else _NO_SWAPS
    )


def asymmetry(run: DisplayedRun) -> Spec:
    curves = _by_swap(run, "probes", "unit_asymmetry")
    return listed_curves(curves, run.wording.asymmetry, "#.2g") if curves else _NO_SWAPS


def part(run: DisplayedRun, measure: str, column: str) -> Spec:
    curves = _by_swap(run, "parts", column, measure=measure)
    return part_curves(curves, run.wording, measure, column) if curves else _NO_SWAPS


def _by_swap(run: DisplayedRun, table: str, column: str, **values: str) -> list[Curve]:
    """One curve for each share of swapped articles, from the table's rows with these values."""
    curves, others = [], cycle(_OTHER_LOOKS)
    for fraction, seeds in run.swaps.items():
        look = _OWN_LOOK if seeds is run.seeds else next(others)
        rows = where(getattr(seeds, table), **values)
        count = f", {rows['seeds'].max()} seeds" if "seeds" in rows else ""
        curves.append(Curve(swap_name(fraction).capitalize() + count, rows, column, *look))
    return curves
