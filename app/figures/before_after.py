"""A live result: each word's bias before debiasing and after it."""

import pandas as pd

from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.style import Spec, numbers, plain
from birth_of_bias.app.wording import Wording


def before_after(before: pd.DataFrame, after: pd.DataFrame, wording: Wording, measure: str) -> Spec:
    words = [plain(word) for word in before["word"]]
    rows = list(range(len(words)))
    starts, ends = numbers(before[measure]), numbers(after[measure])
    links = {
        "x": style.segments(starts, ends),
        "y": style.segments(rows, rows),
        "mode": "lines",
        "line": {"color": style.FAINT, "width": 2},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    markers: dict[str, tuple[list[float | None], Spec]] = {
        "Before": (starts, {"color": "white", "line": {"color": style.INK, "width": 1.5}}),
        "After": (ends, {"color": style.ACCENT}),
    }
    points = [
        {
            "name": name,
            "x": values,
            "y": rows,
            "text": words,
            "mode": "markers",
            "marker": {"size": 12 if name == "Before" else 9} | marker,
            "hovertemplate": "%{text}: %{x:.3~g}",
        }
        for name, (values, marker) in markers.items()
    ]
    extent, shown = [len(rows) - 0.5, -0.5], [*before[measure], *after[measure]]
    if measure == "embedding":
        for name, table, colour in (("before", before, style.INK), ("after", after, style.ACCENT)):
            boundary = table["boundary"].iloc[0]
            line = {"color": colour, "width": 1, "dash": "dot"}
            points.append(style.guide(f"Boundary {name}", [boundary] * 2, extent, line=line))
            shown.append(boundary)
    x_axis = style.bias_axis(wording, measure, shown)
    y_axis = style.axis("", [], range=extent, tickvals=rows, ticktext=words, zeroline=False)
    return {"data": [links, *points], "layout": style.layout(x_axis, y_axis)}
