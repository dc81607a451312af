"""The words' biases against each other and against the world, and how well they agree."""

import pandas as pd

from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, WordGroup, listed_curves, moving_words
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.app.wording import Wording, estimate_text, signed
from birth_of_bias.backend.summaries import LABOUR, with_labour


def scatter(
    bias: pd.DataFrame, correlations: pd.DataFrame, wording: Wording, x: str, y: str
) -> Spec:
    bias = with_labour(bias, wording.study)
    for measure in (x, y):
        if bias[measure].isna().all():
            return style.unmeasured(f"{wording.measure(measure)}: not measured in this run.")
    bias = bias[bias["word"].isin(bias.dropna(subset=[x, y])["word"])]
    captions = {}
    for row in _between(correlations, x, y).to_dict("records"):
        r = estimate_text(row, "r")
        captions[row["checkpoint"]] = f"Over {row['words']:.0f} {wording.word}s, r is {r}."
    x_axis = style.bias_axis(wording, x, bias[x]) if x != LABOUR else _share_axis(wording)
    figure_layout = style.layout(x_axis, style.bias_axis(wording, y, bias[y]))
    figure = moving_words(bias, x, y, _word_groups(bias, wording), figure_layout, captions)
    if "embedding" in (x, y):
        _add_boundary(figure, bias, "x" if x == "embedding" else "y")
    if x == "dataset":
        overall = [bias["corpus_ratio"].iloc[0]] * 2
        line = {"color": style.INK, "width": 1, "dash": "dash"}
        extent = figure_layout["yaxis"]["range"]
        figure["data"].append(style.guide("The whole text", overall, extent, line=line))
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
        name = " × ".join(wording.measure(m).removesuffix(" bias") for m in (first, second))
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


def _add_boundary(figure: Spec, bias: pd.DataFrame, along: str) -> None:
    """The SVM's boundary may lie outside the figure, so the caption has it too."""
    across = "y" if along == "x" else "x"
    extent = figure["layout"][f"{across}axis"]["range"]
    figure["data"].append(style.guide("SVM boundary", [], []) | {across: extent})
    boundaries = bias.groupby("checkpoint")["boundary"].first()
    for frame, boundary in zip(figure["frames"], boundaries, strict=True):
        frame["data"].append({along: style.numbers([boundary] * 2)})
        frame["caption"] += f" The boundary is at {signed(boundary, 'z.2f')}."


def _between(correlations: pd.DataFrame, *measures: str) -> pd.DataFrame:
    return correlations[
        correlations["first"].isin(measures) & correlations["second"].isin(measures)
    ]


def _share_axis(wording: Wording) -> Spec:
    return style.axis(wording.share, [0, 100], zeroline=False, tickvals=[0, 25, 50, 75, 100])


def _word_groups(bias: pd.DataFrame, wording: Wording) -> list[WordGroup]:
    """By who is the majority in the world. A rare word, whose scores are noisy, is hollow."""
    words = bias.drop_duplicates("word").sort_values("count", ascending=False)
    first, second = wording.study.groups
    workers = " workers" if wording.is_occupations else ""
    kinds = [
        (f"Mostly {first}{workers}", words[LABOUR] >= 50),
        (f"Mostly {second}{workers}", words[LABOUR] < 50),
        ("Share unknown", words[LABOUR].isna()),
    ]
    colours, symbols = (*style.GROUP_COLOURS, style.MUTED), (*style.GROUP_SYMBOLS, "square")
    groups = []
    for (name, chosen), colour, symbol in zip(kinds, colours, symbols, strict=True):
        shapes = [symbol + "-open" * rare for rare in words[chosen]["rare"]]
        marker = {"color": colour, "symbol": shapes, "size": 9}
        groups.append(WordGroup(name, list(words[chosen]["word"]), marker))
    return groups
