"""The lab's answer: the gain beside the control and the cost, a table, and the figures."""

import math
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.wording import (
    DOWNSTREAM,
    METHOD_NAMES,
    STAGES,
    Wording,
    signed,
)
from birth_of_bias.app.figures import lab
from birth_of_bias.app.figures.catalogue import Entry
from birth_of_bias.app.live.live_service import Experiment
from birth_of_bias.app.views.parts import data, table
from birth_of_bias.backend.erasure.experiment import FALL_PARTS
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.tables.debias import STEP_KEYS

FIGURES = ("lab-embedding", "lab-downstream", "lab-gain", "lab-cost")

_STORED = "The change in its mean size, where it was precomputed for all the chosen words."


def figures(found: Experiment, wording: Wording) -> dict[str, Entry]:
    entries = (
        Entry(partial(lab.arrows, found, wording, "embedding")),
        Entry(partial(lab.arrows, found, wording), ("measure",)),
        Entry(partial(lab.gain, found, wording), ("measure",)),
        Entry(partial(lab.cost, found)),
    )
    return dict(zip(FIGURES, entries, strict=True))


def reply(run: Run, found: Experiment, wording: Wording) -> dict[str, Any]:
    moment = f" at checkpoint {found.checkpoint}" * wording.has_timeline
    if moment and run.manifest.clock != "checkpoints":
        moment += f" ({wording.moment(run.manifest.times[found.checkpoint])})"
    changed = "every word" if found.scope == "all" else "only the chosen words"
    own, control = found.steps.iloc[found.k], found.control.iloc[-1]
    tiles = [
        _tile(title, _change(-row[f"{m}_removed"], "z.0%"), note, **data(when={"measure": m}))
        for m in DOWNSTREAM
        for title, row, note in (
            (wording.measure(m), own, _cause(found, m) if run.manifest.holds_network else _STORED),
            ("With random directions", control, "What removing anything at all would do."),
        )
    ]
    topology = f"With random directions: {control['topological_similarity']:.4f}."
    tiles += [
        _perplexity(run, found, wording),
        _tile("Similarities kept", f"{own['topological_similarity']:.4f}", topology),
    ]
    content = [
        html.H3(
            f"{METHOD_NAMES[found.method]}, k = {found.k},{moment}{',' * bool(moment)} "
            f"with {changed} changed"
        ),
        html.Dl(tiles, className="tiles"),
        html.Details([html.Summary("Each word’s numbers, before → after"), _table(found, wording)]),
    ]
    built = {name: entry.variants() for name, entry in figures(found, wording).items()}
    return {"content": content, "figures": built}


def _tile(title: str, value: str, note: str, **more: Any) -> html.Div:
    return html.Div([html.Dt(title), html.Dd(value, className="value"), html.Dd(note)], **more)


def _change(share: float, form: str) -> str:
    return "not measured" if math.isnan(share) else signed(share, "+" + form)


def _cause(found: Experiment, measure: str) -> str:
    for fall in found.result.falls.to_dict("records"):
        if fall["measure"] == measure and fall["k"] == found.k > 0:
            _, by_words, by_anchors = (signed(-fall[part], "+z.4f") for part in FALL_PARTS)
            return f"{by_words} as the words move, {by_anchors} as the anchors do."
    return "The change in its mean size."


def _perplexity(run: Run, found: Experiment, wording: Wording) -> html.Div:
    """A run holds no text, so perplexity cannot be computed live."""

    costs = run.stored.debias_perplexity(["perplexity_ratio"])

    def stored(method: str) -> float:
        same = costs[STEP_KEYS] == [found.checkpoint, method, found.scope, found.k]
        return float(costs.loc[same.all(axis=1), "perplexity_ratio"].mean()) - 1

    if math.isnan(rise := stored(found.method)):
        return _tile(
            "Perplexity", "not measured", "It needs the text, and was not precomputed here."
        )
    measured = f"all {len(run.coverage.targets)} {wording.word}s"
    note = f"Precomputed, with {'every word' if found.scope == 'all' else measured} changed."
    if not math.isnan(by_chance := stored("random")):
        note += f" With random directions: {_change(by_chance, 'z.2%')}."
    return _tile("Perplexity", _change(rise, "z.2%"), note)


def _table(found: Experiment, wording: Wording) -> html.Div:
    pairs = zip(found.before.to_dict("records"), found.after.to_dict("records"), strict=True)
    rows = [
        html.Tr(
            [html.Th(old["word"], scope="row")]
            + [html.Td(f"{_number(old, m)} → {_number(new, m)}") for m in STAGES]
        )
        for old, new in pairs
    ]
    return table("Before and after", ["Word", *map(wording.measure, STAGES)], [html.Tbody(rows)])


def _number(row: Mapping[Hashable, Any], measure: str) -> str:
    value, margin = row[measure], row[f"{measure}_margin"]
    if math.isnan(value):
        return "not measured"
    return signed(value, "+.3g") + ("" if math.isnan(margin) else f" ±{margin:.2g}")
