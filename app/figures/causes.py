"""Where the bias came from: the text seen so far, and the same model on swapped text."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd

from birth_of_bias.app.content.wording import Wording, swap_name
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, listed_curves, part_curves
from birth_of_bias.app.figures.style import Spec

_SWAP_LOOKS = ((style.INK, "solid"), (style.ACCENT, "dash"), (style.MUTED, "dot"))
_NO_SWAPS = "This needs the same recipe with another share of swapped text."


def explained(causes: pd.DataFrame, wording: Wording) -> Spec:
    curves = [
        Curve(f"{wording.measure('dataset')} so far", causes, "r_dataset", style.ACCENT),
        Curve("Log count so far", causes, "r_frequency", style.MUTED, "dash"),
    ]
    figure = listed_curves(curves, "Correlation with embedding bias", range=[-1, 1])
    for frame, both in zip(figure.get("frames", []), causes["r2_both"], strict=False):
        if pd.notna(both):
            frame["caption"] += f"Together they explain {both:.0%} of its variance."
    return figure


def by_swap(tables: Mapping[float, pd.DataFrame], column: str, title: str) -> Spec:
    curves = _swap_curves(tables, column)
    return listed_curves(curves, title, "#.2g") if curves else style.unmeasured(_NO_SWAPS)


def part(tables: Mapping[float, pd.DataFrame], wording: Wording, measure: str, column: str) -> Spec:
    curves = _swap_curves(tables, column)
    return part_curves(curves, wording, measure, column) if curves else style.unmeasured(_NO_SWAPS)


def _swap_curves(tables: Mapping[float, pd.DataFrame], column: str) -> list[Curve]:
    """One curve for each share of swapped articles."""
    curves = []
    for (fraction, table), look in zip(tables.items(), cycle(_SWAP_LOOKS)):
        seeds = f", {table['seeds'].max()} seeds" if "seeds" in table else ""
        curves.append(Curve(swap_name(fraction).capitalize() + seeds, table, column, *look))
    return curves
