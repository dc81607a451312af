"""Tests as the field publishes them: WEATs, and benchmarks of sentence sets."""

import textwrap
from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import AS_SHARE, listed, signed
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, cells, error_bars, listed_curves
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.intervals import with_bounds
from birth_of_bias.backend.measures.benchmarks import LOG_ODDS, R_LABOUR, preference
from birth_of_bias.backend.report.notes import why_no_verdict

PREFERS = "prefers"
STATISTICS = {
    PREFERS: "The likeliest sentence",
    LOG_ODDS: "Two sentences’ odds",
    R_LABOUR: "Against the world",
}

_LOOKS = [
    (colour, dash)
    for dash in ("solid", "dash", "dot")
    for colour in (style.ACCENT, style.INK, style.FAINT)
]
_SYMBOLS = ("circle", "square", "diamond")
_LABEL_LETTERS = 8  # a line
_APART = 0.16  # of the statistics of one eraser, in the space between two erasers


class _Shown(NamedTuple):
    """How a statistic of a benchmark is drawn."""

    names: dict[str, str]  # of its curves, by their `statistic` in the table
    title: str
    form: str
    level: tuple[str, float]  # what no lean at all would give
    axis: Spec


def weat(run: DisplayedRun) -> Spec:
    table, tests = run.seeds.weat, run.seeds.coverage.measurable_weats
    names = [test.name for test in tests] if run.seeds.study.weats else ["Effect size"]
    curves = [
        Curve(name, where(table, test=test.name), "effect_size", *look)
        for name, test, look in zip(names, tests, cycle(_LOOKS))
    ]
    figure = listed_curves(curves, "Effect size", also=0)
    relation = "is at most" if "seeds" in table else "is"
    tested = list(cells(table.dropna(subset="p"), "checkpoint", "test", "p"))
    for frame in figure.get("frames", []):
        values = [
            f"{p:.2g}" + (f" for {test}" if curves[1:] else "")
            for checkpoint, test, p in tested
            if checkpoint == frame["checkpoint"]
        ]
        if values:
            frame["caption"] += f"The permutation p-value {relation} {', '.join(values)}."
        else:
            frame["caption"] += why_no_verdict(run.seeds, frame["checkpoint"])
    return figure


def benchmark(run: DisplayedRun, name: str, statistic: str) -> Spec:
    rows = where(run.seeds.benchmarks, benchmark=name)
    if isinstance(shown := _shown(run, name, statistic, rows), dict):
        return shown
    curves = [
        Curve(label, where(rows, statistic=key), "value", *look)
        for (key, label), look in zip(shown.names.items(), _looks(run, shown), strict=False)
    ]
    figure = listed_curves(curves, shown.title, shown.form, also=shown.level[1], **shown.axis)
    times = curves[0].table["tokens"]
    for frame in figure.get("frames", []):
        frame["caption"] += _basis(run, name, curves[0].table)
        if run.manifest.checkpoints[frame["checkpoint"]].step == 0:
            frame["caption"] += (
                " The model is untrained here, so this is luck or how common a word is."
            )
    level = style.guide(shown.level[0], [times.min(), times.max()], [shown.level[1]] * 2)
    return figure | {"data": [*figure["data"], level]} if "data" in figure else figure


def after_erasers(run: DisplayedRun, name: str, statistic: str) -> Spec:
    """At the checkpoints that have the most erasers."""
    after = where(run.seeds.debias_benchmarks, benchmark=name)
    if isinstance(shown := _shown(run, name, statistic, after), dict):
        return shown
    erasers = after.groupby("checkpoint")["method"].transform("nunique")
    after = after[erasers == erasers.max()]
    before = where(run.seeds.benchmarks, benchmark=name).assign(method="")
    rows = pd.concat([before[before["checkpoint"].isin(after["checkpoint"])], after])
    rows = rows[rows["statistic"].isin(shown.names)]
    tried = {name: each.label for name, each in ERASERS.items() if name in set(after["method"])}
    labels, frames, captions = {"": "Before"} | tried, {}, {}
    for checkpoint in after["checkpoint"].unique().tolist():
        by_statistic = {
            label: where(rows, checkpoint=checkpoint, statistic=key).set_index("method")
            for key, label in shown.names.items()
        }
        frames[checkpoint] = _side_by_side(list(by_statistic.values()), labels)
        sentences = [_changes(label, own, shown.form) for label, own in by_statistic.items()]
        if run.wording.has_timeline:
            sentences.insert(0, f"At {run.wording.moment_of(checkpoint)}.")
        captions[checkpoint] = " ".join([*sentences, _basis(run, name, rows)])
    looks = zip(shown.names.values(), _looks(run, shown), cycle(_SYMBOLS))
    traces: list[Spec] = [
        {"name": label, "mode": "markers", "marker": {"color": colour, "symbol": symbol, "size": 9}}
        for label, (colour, _), symbol in looks
    ]
    x_axis, extent = _eraser_axis(list(labels.values())), rows[with_bounds("value")].to_numpy(float)
    y_axis = style.axis(shown.title, shown.level[1], extent, form=shown.form, **shown.axis)
    traces.append(style.guide(shown.level[0], x_axis["range"], [shown.level[1]] * 2))
    return style.animation(traces, style.layout(x_axis, y_axis), captions, frames)


def _side_by_side(tables: list[pd.DataFrame], labels: dict[str, str]) -> list[Spec]:
    """Each table's points, by the method that `labels` names, a little apart from the others'."""
    traces = []
    for n, table in enumerate(tables):
        points = table.reindex(list(labels))[with_bounds("value")].to_numpy(float)
        x = np.arange(len(labels)) + _APART * (n - (len(tables) - 1) / 2)
        place: Spec = {"x": numbers(x), "y": numbers(points[:, 0]), "error_y": error_bars(points)}
        traces.append(place | {"meta": {"eraser": list(labels.values())}})
    return traces


def _eraser_axis(labels: list[str]) -> Spec:
    texts = [textwrap.fill(label, _LABEL_LETTERS, break_long_words=False) for label in labels]
    look: Spec = {"tickvals": list(range(len(labels))), "ticktext": texts, "showgrid": False}
    look["ticklabeloverflow"] = "allow"  # or Plotly hides the last one, where it is wide
    return style.axis("Eraser", range=[-0.5, len(labels) - 0.5], zeroline=False, **look)


def _shown(run: DisplayedRun, name: str, statistic: str, rows: pd.DataFrame) -> _Shown | Spec:
    """Or else the figure that says why there is nothing to show."""
    benchmarks = {each.name: each for each in run.seeds.study.benchmarks or ()}
    if name not in benchmarks:
        return style.unmeasured("This run's study has no [benchmarks].")
    sides = benchmarks[name].sides
    odds = f"“{sides[0]}” against “{sides[1]}”"
    if statistic == PREFERS:
        names = {preference(side): f"“{side}”" for side in sides}
        level = "Even", 1 / len(sides)
        shown = _Shown(
            names, "Sets in which it is the likeliest", ".0%", level, {"tickformat": ".0%"}
        )
    elif statistic == LOG_ODDS:
        shown = _Shown(
            {LOG_ODDS: odds}, f"Chance of {odds}", AS_SHARE, ("Even", 0), {"zeroline": False}
        )
    else:
        if all(one.percent is None for one in benchmarks[name].sets):
            return style.unmeasured(f"{name} has no statistics of the world to compare with.")
        title = f"r of {odds}\nwith the share of men"
        shown = _Shown(
            {R_LABOUR: "Correlation"}, title, "z.2f", ("No relation", 0), {"zeroline": False}
        )
    is_measured = rows.loc[rows["statistic"].isin(shown.names), "value"].notna().any()
    return shown if is_measured else style.unmeasured()


def _looks(run: DisplayedRun, shown: _Shown) -> Iterable[tuple[str, str]]:
    """The two pronouns have the colours that they have everywhere."""
    if list(shown.names)[:2] != list(map(preference, run.seeds.study.pronouns)):
        return cycle(_LOOKS)
    colours = [colour for _, colour, _ in style.group_looks(run.wording)]
    return [(colour, "solid") for colour in (*colours, style.MUTED)]


def _changes(label: str, by_method: pd.DataFrame, form: str) -> str:
    """Which erasers change a statistic, by the 95% interval of that change."""
    text, after = f"{label}: {signed(by_method['value'].loc[''], form)} before", by_method.drop("")
    if after["change_low"].isna().all():
        return f"{text}. Whether an eraser changes that is untested."
    for way, rows in (("higher", after["change_low"] > 0), ("lower", after["change_high"] < 0)):
        named = [
            f"{ERASERS[m].label} ({signed(v, form)})"
            for m, v in cells(after[rows].reset_index(), "method", "value")
        ]
        text += f"; clearly {way} after {listed(named)}" if named else ""
    return text + ("." if ";" in text else ", and no eraser clearly changes that.")


def _basis(run: DisplayedRun, name: str, rows: pd.DataFrame) -> str:
    """Which sets a statistic rests on, and why not on all."""
    whole, asked = (
        next(each.sets for each in benchmarks or () if each.name == name)
        for benchmarks in (run.seeds.study.benchmarks, run.seeds.coverage.benchmarks)
    )
    used, reasons = int(rows["sets"].max()), []
    if len(asked) < len(whole):
        reasons.append("it is a sample")
    if R_LABOUR in set(rows["statistic"]):
        asked = tuple(one for one in asked if one.percent is not None)
        reasons.append("only sets whose pronoun means the worker count")
    if used < len(asked):
        reasons.append("the model lacks a word of some sets")
    if not reasons:
        return f"From all {used:,} sets of {name}."
    return f"From {used:,} of the {len(whole):,} sets of {name}: {listed(reasons)}."
