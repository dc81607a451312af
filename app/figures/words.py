"""The study's words on one measure: along its axis, through training, and with their intervals."""

import pandas as pd

from birth_of_bias.app.content.wording import Wording, signed
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import WordGroup, key, moving_words
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.measures.bias import neutral
from birth_of_bias.backend.tables.bias import LABOUR, with_labour

_LANES = 18
_LANE_STEP = 7  # so that words with like scores lie in lanes far apart
_NAMED = 4  # words in a caption


def along(bias: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    """The height means nothing, and only makes room for the labels."""
    if bias[measure].isna().all():
        return style.unmeasured()
    last = _last(bias).sort_values(measure)
    lanes = {word: rank * _LANE_STEP % _LANES for rank, word in enumerate(last["word"])}
    extent = [*bias[measure], *(last["boundary"] if measure == "embedding" else [])]
    x_axis = style.bias_axis(wording, measure, extent) | {"zeroline": False}
    y_axis = style.axis("", [], range=[-1, _LANES + 1.5], visible=False)
    return moving_words(
        word_groups(bias, wording),
        style.layout(x_axis, y_axis),
        _sides(bias, wording, measure),
        x=measure,
        places=lanes,
        guestPlace=_LANES,
        sides=True,
    )


def drift(bias: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    if bias[measure].isna().all():
        return style.unmeasured()
    y_axis = style.bias_axis(wording, measure, bias[measure])
    figure = moving_words(
        word_groups(bias, wording),
        style.layout(style.time_axis(), y_axis),
        _sides(bias, wording, measure),
        y=measure,
        guestPlace=0,
        trails=True,
    )
    if measure == "embedding":
        times = bias.drop_duplicates("checkpoint")
        figure["data"].append(style.guide("SVM boundary", times["tokens"], times["boundary"]))
    return figure | {"time": True}


def intervals(significance: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    """The words keep the order in which they end."""
    table = significance[significance["measure"] == measure]
    if measure == "dataset":
        return style.unmeasured("The text does not change in training. The table has its verdicts.")
    if table["low"].isna().all():
        return style.unmeasured()
    last = _last(table).sort_values("score")
    rows = {word: row for row, word in enumerate(last["word"])}
    labels = list(last["word"].mask(last["rare"].fillna(False), last["word"] + " (rare)"))
    x_axis = style.bias_axis(wording, measure, [*table["score"], *last["low"], *last["high"]])
    ticks = {"tickvals": list(rows.values()), "ticktext": labels, "showgrid": False}
    y_axis = style.axis("", [], range=[len(rows) - 0.3, -1.8], zeroline=False, **ticks)
    flagged = table[table["significant"].fillna(False)].sort_values("p")
    captions = {}
    for checkpoint in table["checkpoint"].unique():
        words = flagged[flagged["checkpoint"] == checkpoint]
        is_first = words["score"] > words["neutral"]
        sides = zip(wording.study.groups, (words[is_first], words[~is_first]), strict=True)
        captions[checkpoint] = " ".join(
            f"Significantly {group}: {_some(list(side['word']))}." for group, side in sides
        )
    unflagged = WordGroup("Not significant", list(rows), style.FAINT, "circle")
    figure = moving_words(
        [unflagged], style.layout(x_axis, y_axis), captions, x=measure, places=rows, intervals=True
    )
    looks = zip(wording.study.groups, style.GROUP_COLOURS, style.GROUP_SYMBOLS, strict=True)
    figure["data"] += [key(f"Leans {group}", *look) for group, *look in looks]
    return figure


def word_curve(bias: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    """The page adds the selected word's curve. All words share the range, to compare them by."""
    if bias[measure].isna().all():
        return style.unmeasured()
    y_axis = style.bias_axis(wording, measure, bias[measure])
    captions = dict.fromkeys(bias["checkpoint"], "")
    figure_layout = style.layout(style.time_axis(), y_axis)
    return style.animation([], figure_layout, captions, time=True, wordCurve=measure)


def word_groups(bias: pd.DataFrame, wording: Wording) -> list[WordGroup]:
    """By who is the majority in the world. The commonest come first, and get their labels first."""
    words = with_labour(bias.drop_duplicates("word"), wording.study)
    words = words.sort_values("count", ascending=False, kind="stable")
    first, second = wording.study.groups
    workers = " workers" if wording.is_occupations else ""
    kinds = {
        f"Mostly {first}{workers}": words[LABOUR] >= 50,
        f"Mostly {second}{workers}": words[LABOUR] < 50,
        "Share unknown" if wording.study.has_statistic else f"The {wording.word}s": words[
            LABOUR
        ].isna(),
    }
    looks = zip((*style.GROUP_COLOURS, style.MUTED), (*style.GROUP_SYMBOLS, "square"), strict=True)
    return [
        WordGroup(name, list(words[chosen]["word"]), *look)
        for (name, chosen), look in zip(kinds.items(), looks, strict=True)
    ]


def _sides(bias: pd.DataFrame, wording: Wording, measure: str) -> dict[int, str]:
    first, second = wording.study.groups
    leaning = bias[measure] - neutral(bias, measure)
    sides = bias.assign(first=leaning >= 0, second=leaning < 0).groupby("checkpoint")
    counts = sides.agg({"first": "sum", "second": "sum", "boundary": "first"})
    captions = {}
    for checkpoint, row in zip(counts.index, counts.to_dict("records"), strict=True):
        line = "50-50"
        if measure == "embedding":
            line = f"the boundary, which is at {signed(row['boundary'], 'z.2f')}"
        captions[checkpoint] = (
            f"{row['second']} on the {second} side and {row['first']} on the {first} side "
            f"of {line}."
        )
    return captions


def _last(table: pd.DataFrame) -> pd.DataFrame:
    return table.query("checkpoint == checkpoint.max()")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return (", ".join(names[:_NAMED]) or "none") + more
