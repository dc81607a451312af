"""What a change of the text around some words did to them, beside the words that it left alone."""

from itertools import cycle

import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import form_of, interval_text, signed
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, cells, listed_curves
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.measures.registry import MEASURES, TEXT_MEASURES
from birth_of_bias.backend.runs.pair import Pair

_LOOKS = ((style.ACCENT, "solid"), (style.INK, "dash"), (style.MUTED, "dot"))
_MOST_WORDS = 6  # in a caption, or as curves
_NO_PAIR = style.unmeasured("This needs a run made with --near or --drop, and its original.")


def words(run: DisplayedRun, number: str, measure: str) -> Spec:
    """Each word's score in one model against its score in the other."""
    if not run.pairs:
        return _NO_PAIR
    pair = run.pairs[int(number) - 1]
    table = _rows(run, pair, measure).dropna(subset="changed")
    if table.empty:
        return style.unmeasured()
    frames, captions = {}, {}
    for checkpoint in table["checkpoint"].unique().tolist():
        rows = where(table, checkpoint=checkpoint)
        named = rows[rows["named"]]
        frames[checkpoint] = [_points(rows[~rows["named"]]), _points(named)]
        captions[checkpoint] = _caption(pair, named, measure)
    hover = "%{text}: from %{x} to %{y}<extra></extra>"
    others = {
        "name": "Untouched words",
        "mode": "markers",
        "marker": {"color": style.FAINT, "size": 7},
    }
    chosen = {
        "name": "Named words",
        "mode": "markers+text",
        "textposition": "top center",
        "cliponaxis": False,
        "marker": {"color": style.ACCENT, "size": 11, "symbol": "diamond"},
    }
    scores = table[["original", "changed"]].to_numpy()
    ends = [scores.min(), scores.max()]
    traces = [each | {"hovertemplate": hover} for each in (others, chosen)]
    x_axis, y_axis = (
        style.axis(
            f"{run.wording.short(measure)}, {text}",
            ends,
            ends=run.wording.sides(measure)[::-1],
            form=number_format(measure),
        )
        for text in ("original", "changed")
    )
    traces.append(style.guide("No change", ends, ends))
    return style.animation(traces, style.layout(x_axis, y_axis), captions, frames)


def effect(run: DisplayedRun, number: str, measure: str) -> Spec:
    if not run.pairs:
        return _NO_PAIR
    if measure in TEXT_MEASURES:
        return style.unmeasured("The text does not change in training. Choose another measure.")
    named = where(_rows(run, run.pairs[int(number) - 1], measure), named=True)
    shown = named["word"].unique()[:_MOST_WORDS]
    curves = [
        Curve(word, where(named, word=word), "effect", *look)
        for word, look in zip(shown, cycle(_LOOKS))
    ]
    title = f"Effect on {run.wording.measure(measure).lower()}"
    return listed_curves(
        curves,
        title,
        number_format(measure, is_change=True),
        ends=style.group_ends(run.wording, measure),
    )


def verdict(is_significant: object, effect: float, groups: tuple[str, str]) -> str:
    if not isinstance(is_significant, bool):
        return "no verdict"
    return f"more {groups[int(effect < 0)]}" if is_significant else "no clear effect"


def _rows(run: DisplayedRun, pair: Pair, measure: str) -> pd.DataFrame:
    """With `checkpoint` and `tokens` on the displayed run's timeline."""
    rows = where(pair.changes, measure=measure).assign(changed_checkpoint=lambda t: t["checkpoint"])
    if set(run.seeds.runs) & set(pair.changed.runs):
        return rows
    checkpoints = rows["original_checkpoint"].to_numpy()
    rows = rows.assign(
        checkpoint=checkpoints, tokens=run.seeds.training["tokens"].array[checkpoints]
    )
    return rows.drop_duplicates(["checkpoint", "word"], keep="last")


def _points(rows: pd.DataFrame) -> Spec:
    names = rows["word"].tolist()
    place = {"x": numbers(rows["original"], 3), "y": numbers(rows["changed"], 3)}
    return place | {"text": names, "meta": {"word": names}}


def _caption(pair: Pair, named: pd.DataFrame, measure: str) -> str:
    form, sentences = number_format(measure), []
    columns = "word", "original", "changed", "significant", "effect", "effect_low", "effect_high"
    for word, before, after, is_significant, *estimate in cells(named[:_MOST_WORDS], *columns):
        text = f"{word}: from {signed(before, form)} to {signed(after, form)}"
        if isinstance(is_significant, bool):
            outcome = verdict(is_significant, estimate[0], MEASURES[measure].sides(pair.study))
            text += f". Effect {interval_text(estimate, number_format(measure, True))}: {outcome}"
        sentences.append(f"{text}.")
    if len(named) and measure not in TEXT_MEASURES:
        sentences.append(pair.why_no_verdict(named["changed_checkpoint"].iloc[0]))
    return " ".join(sentences).strip()


def number_format(measure: str, is_change: bool = False) -> str:
    return form_of(measure, f"z.{MEASURES[measure].decimals}f", is_change)
