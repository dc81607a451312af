"""The words' biases against each other and against the world, and how well they agree."""

import pandas as pd

from birth_of_bias.app.content.wording import Wording, estimate_text
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, listed_curves, moving_words
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.app.figures.words import word_groups
from birth_of_bias.backend.tables.bias import LABOUR, with_labour


def scatter(
    bias: pd.DataFrame, correlations: pd.DataFrame, wording: Wording, x: str, y: str
) -> Spec:
    bias = with_labour(bias, wording.study)
    for measure in (x, y):
        if bias[measure].isna().all():
            return style.unmeasured(f"{wording.measure(measure)}: not measured in this run.")
    name = "r" if wording.seeds == 1 else "the seeds’ mean r"
    captions = dict.fromkeys(bias["checkpoint"].unique(), "")
    for row in _between(correlations, x, y).to_dict("records"):
        r = estimate_text(row, "r")
        captions[row["checkpoint"]] = f"Over {row['words']:.0f} {wording.word}s, {name} is {r}."
    figure_layout = style.layout(*(_axis(bias, wording, measure) for measure in (x, y)))
    figure = moving_words(word_groups(bias, wording), figure_layout, captions, x=x, y=y)
    line = {"color": style.INK, "width": 1, "dash": "dash"}
    for measure, own, other in ((x, "x", "y"), (y, "y", "x")):
        if measure == "dataset":
            ends = {
                own: [bias["corpus_ratio"].iloc[0]] * 2,
                other: figure_layout[f"{other}axis"]["range"],
            }
            figure["data"].append(style.guide("The whole text", ends["x"], ends["y"], line=line))
    return figure


def agreement(correlations: pd.DataFrame, wording: Wording, downstream: str) -> Spec:
    lines = [
        ("embedding", downstream, style.ACCENT, "solid"),
        ("embedding", LABOUR, style.INK, "solid"),
        (downstream, LABOUR, style.FAINT, "solid"),
        ("embedding", "dataset", style.INK, "dot"),
        (downstream, "dataset", style.FAINT, "dot"),
    ]
    curves: list[Curve] = []
    for first, second, colour, dash in lines:
        name = " × ".join(wording.short(m) for m in (first, second))
        rows = _between(correlations, first, second)
        curves.append(Curve(name, rows, "r", colour, dash, has_band=not curves))
    if correlations["r"].isna().all():
        return style.unmeasured("A correlation needs two measures of three or more words.")
    title = f"Correlation over the {wording.word}s"
    return listed_curves(curves, title, range=[-1, 1], hoverformat=".2f")


def weat(table: pd.DataFrame) -> Spec:
    figure = listed_curves(
        [Curve("Effect size", table, "effect_size", style.ACCENT)], "Effect size"
    )
    relation = "is at most" if "seeds" in table else "is"
    for frame, p in zip(figure.get("frames", []), table["p"], strict=False):
        frame["caption"] += f"The permutation p-value {relation} {p:.2g}."
    return figure


def parts(table: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    rows = table[table["measure"] == measure]
    curves = [
        Curve("Default", rows, "default", style.INK),
        Curve("Stereotype", rows, "stereotype", style.ACCENT),
    ]
    return listed_curves(curves, wording.measure(measure), "#.2g")


def _between(correlations: pd.DataFrame, *measures: str) -> pd.DataFrame:
    return correlations[
        correlations["first"].isin(measures) & correlations["second"].isin(measures)
    ]


def _axis(bias: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    if measure == LABOUR:
        return style.axis(wording.share, [0, 100], zeroline=False, tickvals=[0, 25, 50, 75, 100])
    return style.bias_axis(wording, measure, bias[measure])
