"""The study's words on one measure: along its axis, through training, and with their intervals."""

import numpy as np
import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.verdicts import UNMEASURED, Verdicts, tested_words
from birth_of_bias.app.content.wording import Wording
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import WordGroup, key, moving_words
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.measures.registry import MEASURES, MODEL_MEASURES
from birth_of_bias.backend.tables.bias import LABOUR, by_side, with_labour

_LANES = 18
_LANE_STEP = 7  # so that words with like scores lie in lanes far apart


def along(run: DisplayedRun, measure: str) -> Spec:
    """The height means nothing, and only makes room for the labels."""
    bias, wording = run.seeds.bias, run.wording
    if bias[measure].isna().all():
        return style.unmeasured()
    # While the run grows, a word keeps its lane whatever its score does.
    last = _last(bias).sort_values(measure if run.manifest.finished else "word")
    lanes = {word: rank * _LANE_STEP % _LANES for rank, word in enumerate(last["word"])}
    x_axis = style.bias_axis(wording, measure, bias[measure], MEASURES[measure].neutral(last))
    # The top is left free for the name of the neutral line.
    y_axis = style.axis("", range=[-1.5, 1.4 * _LANES], visible=False)
    figure_layout = style.layout(x_axis | {"zeroline": False}, y_axis)
    groups, captions = word_groups(bias, wording), _sides(run, measure)
    marks = {"x": measure, "places": lanes, "guestPlace": _LANES, "sides": True}
    return moving_words(groups, figure_layout, captions, **marks)


def drift(run: DisplayedRun, measure: str) -> Spec:
    bias, wording = run.seeds.bias, run.wording
    if bias[measure].isna().all():
        return style.unmeasured()
    y_axis = style.bias_axis(wording, measure, bias[measure])
    figure_layout = style.layout(style.time_axis(), y_axis)
    groups, captions = word_groups(bias, wording), _sides(run, measure)
    figure = moving_words(groups, figure_layout, captions, y=measure, guestPlace=0, trails=True)
    if median := MEASURES[measure].median_column:
        times = bias.drop_duplicates("checkpoint")
        figure["data"].append(
            style.guide("The vocabulary’s middle", times["tokens"], times[median])
        )
    return figure | {"time": True}


def intervals(run: DisplayedRun, measure: str) -> Spec:
    """The words keep the order in which they end. Each frame also has the two answers in words."""
    table, wording = tested_words(run, measure), run.wording
    if table["score"].isna().all():
        return style.unmeasured()
    last = _last(table).sort_values("score")
    rows = {word: row for row, word in enumerate(last["word"])}
    labels = list(last["word"].mask(last["rare"].fillna(False), last["word"] + " (rare)"))
    x_axis = style.bias_axis(wording, measure, table["score"], last["low"], last["high"])
    ticks: Spec = {"tickvals": list(rows.values()), "ticktext": labels, "showgrid": False}
    y_axis = style.axis("", range=[len(rows) - 0.3, -1.8], zeroline=False, **ticks)
    verdicts = Verdicts(run, measure)
    captions = {checkpoint: verdicts.tally(checkpoint) for checkpoint in run.moments}
    unflagged = WordGroup("Not clear, or not tested", list(rows), style.FAINT, "circle")
    figure = moving_words(
        [unflagged], style.layout(x_axis, y_axis), captions, x=measure, places=rows, intervals=True
    )
    looks = style.group_looks(wording, measure)
    figure["data"] += [key(f"More {group}", *look) for group, *look in looks]
    for frame in figure["frames"]:
        now = frame["checkpoint"]
        frame["answers"] = {
            "stereotype": verdicts.stereotype(now),
            "default": verdicts.defaults(now),
        }
    return figure


def word_curve(run: DisplayedRun, measure: str) -> Spec:
    """The page adds the selected word's curve. All words get the same range, so they compare."""
    bias, wording = run.seeds.bias, run.wording
    if bias[measure].isna().all():
        return style.unmeasured()
    y_axis = style.bias_axis(wording, measure, bias[measure])
    captions = dict.fromkeys(bias["checkpoint"].unique(), "")
    figure_layout = style.layout(style.time_axis(), y_axis)
    return style.animation([], figure_layout, captions, time=True, wordCurve=measure)


def word_groups(bias: pd.DataFrame, wording: Wording) -> list[WordGroup]:
    """By who is the majority in the world. The commonest come first, and get their labels first."""
    table = with_labour(_last(bias), wording.study)
    order = np.argsort(-table["count"].to_numpy(float), kind="stable")
    words, share = table["word"].to_numpy()[order], table[LABOUR].to_numpy(float)[order]
    workers = " workers" if wording.is_occupations else ""
    sides = zip(style.group_looks(wording), (share >= 50, share < 50), strict=True)
    groups = [
        WordGroup(f"Mostly {group}{workers}", words[chosen].tolist(), *look)
        for (group, *look), chosen in sides
    ]
    rest = "Share unknown" if wording.study.has_statistic else f"The {wording.word}s"
    return [*groups, WordGroup(rest, words[np.isnan(share)].tolist(), style.MUTED, "square")]


def _sides(run: DisplayedRun, measure: str) -> dict[int, str]:
    bias, wording = run.seeds.bias, run.wording
    first, second = wording.sides(measure)
    leaning = bias[measure] - MEASURES[measure].neutral(bias)
    captions = {}
    for checkpoint, leanings in leaning.groupby(bias["checkpoint"]):
        firsts, seconds = map(np.count_nonzero, by_side(leanings.to_numpy(float)))
        text = (
            f"{seconds} on the {second} side and {firsts} on the {first} side of "
            f"{wording.neutral(measure)}."
        )
        if checkpoint in run.unlearnt and measure in MODEL_MEASURES:
            text = f"{wording.no_knowledge}, so no word gets a verdict."
        captions[checkpoint] = text if firsts + seconds else UNMEASURED
    return captions


def _last(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["checkpoint"].eq(table["checkpoint"].max())]
