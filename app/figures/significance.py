"""Every word's bias with its interval, and whether it counts as biased."""

import pandas as pd

from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.style import Spec, numbers, plain
from birth_of_bias.app.wording import Wording

_NAMED = 4  # words in a caption


def word_intervals(significance: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    """The words keep the order in which they end."""
    table = significance[significance["measure"] == measure]
    if table["low"].isna().all():
        return style.unmeasured()
    last = table[table["checkpoint"] == table["checkpoint"].max()].sort_values("score")
    table = table.assign(row=pd.Index(last["word"]).get_indexer(table["word"])).sort_values("row")
    labels = [plain(word) + " (rare)" * rare for word, rare in last[["word", "rare"]].to_numpy()]
    rows, extent = list(range(len(last))), [len(last) - 0.3, -0.7]
    bars = {"mode": "lines", "line": {"color": style.FAINT, "width": 1.5, "simplify": False}}
    hollow = {"size": 7, "color": "white", "line": {"color": style.MUTED, "width": 1}}
    traces = [
        style.guide("SVM boundary" if measure == "embedding" else "50-50", [], extent),
        bars | {"y": style.segments(rows, rows), "hoverinfo": "skip", "showlegend": False},
        {
            "name": "Not significant",
            "y": rows,
            "text": labels,
            "mode": "markers",
            "marker": hollow,
            "hovertemplate": "%{text}: %{x:.3~g}<extra></extra>",
        },
    ]
    traces += [
        {
            "name": plain(f"Leans {group}"),
            "y": rows,
            "mode": "markers",
            "marker": {"size": 10, "color": colour, "symbol": symbol},
            "hoverinfo": "skip",
        }
        for group, colour, symbol in zip(
            wording.study.groups, style.GROUP_COLOURS, style.GROUP_SYMBOLS, strict=True
        )
    ]
    frames, captions = {}, {}
    for checkpoint in sorted(table["checkpoint"].unique()):
        words = table[table["checkpoint"] == checkpoint]
        leaning = (words["score"] - words["neutral"]).where(words["significant"].fillna(False))
        sides = dict(zip(wording.study.groups, (leaning > 0, leaning < 0), strict=True))
        frames[checkpoint] = [
            {"x": numbers([words["neutral"].iloc[0]] * 2)},
            {"x": style.segments(numbers(words["low"], 3), numbers(words["high"], 3))},
            {"x": numbers(words["score"], 3)},
            *({"x": numbers(words["score"].where(side), 3)} for side in sides.values()),
        ]
        captions[checkpoint] = " ".join(_verdict(g, words[side]) for g, side in sides.items())
    x_axis = style.bias_axis(wording, measure, [*table["score"], *last["low"], *last["high"]])
    ticks = {"tickvals": rows, "ticktext": labels, "tickfont": {"size": 11}}
    y_axis = style.axis("", [], range=extent, zeroline=False, showgrid=False, **ticks)
    return style.animation(traces, style.layout(x_axis, y_axis), frames, captions)


def _verdict(group: str, words: pd.DataFrame) -> str:
    names = list(words.sort_values("p")["word"])
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return f"Significantly {group}: {', '.join(names[:_NAMED]) or 'none'}{more}."
