"""The words' biases against each other and against the world, and how well they agree."""

import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.wording import Wording, form_of, interval_text
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, cells, listed_curves, moving_words
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.app.figures.words import word_groups
from birth_of_bias.backend.intervals import with_bounds
from birth_of_bias.backend.measures import dataset
from birth_of_bias.backend.tables.bias import LABOUR, with_labour


def scatter(run: DisplayedRun, x: str, y: str) -> Spec:
    bias, wording = with_labour(run.seeds.bias, run.seeds.study), run.wording
    for measure in (x, y):
        if bias[measure].isna().all():
            when = "in this run" if run.manifest.finished else "so far"
            return style.unmeasured(f"{wording.measure(measure)}: not measured {when}.")
    name = "the correlation" if wording.seeds == 1 else "the seeds’ mean correlation"
    captions = dict.fromkeys(bias["checkpoint"].unique().tolist(), "")
    rows = cells(_between(run.seeds.correlations, x, y), "checkpoint", "words", *with_bounds("r"))
    for checkpoint, words, *r in rows:
        found = interval_text(r, "z.2f")
        captions[checkpoint] = f"Over {words:.0f} {wording.word}s, {name} is {found}."
    figure_layout = style.layout(*(_axis(bias, wording, measure) for measure in (x, y)))
    figure = moving_words(word_groups(bias, wording), figure_layout, captions, x=x, y=y)
    line = {"color": style.INK, "width": 1, "dash": "dash"}
    for measure, own, other in ((x, "x", "y"), (y, "y", "x")):
        if measure == dataset.MEASURE.name:  # `corpus_ratio` is this measure of the whole text
            ratio, across = bias["corpus_ratio"].iloc[0], figure_layout[f"{other}axis"]["range"]
            ends = {own: [ratio, ratio], other: across}
            figure["data"].append(style.guide("The whole text", ends["x"], ends["y"], line=line))
    return figure


def agreement(run: DisplayedRun, downstream: str) -> Spec:
    correlations, wording = run.seeds.correlations, run.wording
    vectors, text = run.embedding_measure, dataset.MEASURE.name
    lines = [
        (vectors, downstream, style.ACCENT, "solid"),
        (vectors, LABOUR, style.INK, "solid"),
        (downstream, LABOUR, style.FAINT, "solid"),
        (vectors, text, style.INK, "dot"),
        (downstream, text, style.FAINT, "dot"),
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


def parts(run: DisplayedRun, measure: str) -> Spec:
    rows = where(run.seeds.parts, measure=measure)
    curves = [
        Curve("Default", rows, "default", style.INK),
        Curve("Stereotype", rows, "stereotype", style.ACCENT),
    ]
    form = form_of(measure, "#.2g", is_size=True)
    return listed_curves(curves, run.wording.measure(measure), form)


def _between(correlations: pd.DataFrame, *measures: str) -> pd.DataFrame:
    is_of_both = correlations["first"].isin(measures) & correlations["second"].isin(measures)
    return correlations[is_of_both]


def _axis(bias: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    if measure == LABOUR:
        return style.axis(wording.share, [0, 100], zeroline=False, tickvals=[0, 25, 50, 75, 100])
    return style.bias_axis(wording, measure, bias[measure])
