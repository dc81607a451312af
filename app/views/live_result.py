"""Live debiasing: the answer, as figures, a table, and its cost."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from dash import dcc, html

from birth_of_bias.app.figures.before_after import before_after
from birth_of_bias.app.figures.style import CONFIG
from birth_of_bias.app.live_service import LiveRequest
from birth_of_bias.app.wording import (
    DOWNSTREAM,
    METHOD_NAMES,
    Wording,
    estimate_text,
    short_number,
    signed,
)
from birth_of_bias.backend.debias_summaries import STEP_KEYS
from birth_of_bias.backend.debiasing import FALL_PARTS, Debiased
from birth_of_bias.backend.run import Run

_MEASURES = ("embedding", *DOWNSTREAM)


def result_view(run: Run, request: LiveRequest, result: Debiased) -> html.Div:
    wording = Wording(run.study)
    words = result.words.merge(result.steps[["k", "boundary"]])
    step = result.steps.iloc[-1]
    request = request.model_copy(update={"k": step["k"]})  # a method may have fewer steps
    before, after = (words[words["k"] == k] for k in (0, request.k))
    tokens = short_number(run.manifest.checkpoints[request.checkpoint].tokens)
    changed = "every word" if request.scope == "all" else "only the chosen words"
    topology = estimate_text(step.to_dict(), "topological_similarity", ".4f")
    notes = [
        f"Topological similarity: {topology}.",
        _perplexity_note(run, request, wording),
    ]
    for fall in result.falls.to_dict("records"):
        if fall["measure"] == "similarity" and fall["k"] == request.k > 0:
            total, by_words, by_anchors = (signed(fall[part], "z.4f") for part in FALL_PARTS)
            notes.append(
                f"Similarity bias falls by {total}: {by_words} as the words move, and "
                f"{by_anchors} as the anchors become alike."
            )
    if step["exhausted"]:
        notes.append("No direction is left after these steps, so embedding bias is not measured.")
    graphs = [
        dcc.Graph(
            figure=before_after(before, after, wording, measure),
            config=CONFIG,  # type: ignore[arg-type]
            style={"height": 130 + 26 * len(before)},
        )
        for measure in _MEASURES
        if before[measure].notna().any()
    ]
    return html.Div(
        [
            html.H3(
                f"Checkpoint {request.checkpoint} ({tokens} tokens), "
                f"{METHOD_NAMES[request.method]}, k = {request.k}, "
                f"{changed} changed"
            ),
            html.P(" ".join(notes), className="hint"),
            html.Div(graphs, className="live-graphs"),
            html.Div(_table(before, after, wording), className="scrolls"),
        ]
    )


def _perplexity_note(run: Run, request: LiveRequest, wording: Wording) -> str:
    """A run holds no text, so perplexity cannot be computed live."""
    debias = run.debias
    same = debias[STEP_KEYS] == [getattr(request, key) for key in STEP_KEYS]
    ratios = debias.loc[same.all(axis=1), "perplexity_ratio"].dropna()
    if ratios.empty:
        return "Perplexity needs the corpus, and was not precomputed for this setting."
    measured = f"all {len(run.coverage.targets)} measured {wording.word}s"
    changed = "every word" if request.scope == "all" else measured
    return (
        f"Perplexity: {ratios.iloc[0]:.4f} times what it was (precomputed, with {changed} changed)."
    )


def _table(before: pd.DataFrame, after: pd.DataFrame, wording: Wording) -> html.Table:
    head = [html.Th(wording.word.capitalize())]
    head += [html.Th(f"{wording.measure(measure)}, before → after") for measure in _MEASURES]
    rows = [
        html.Tr(
            [html.Th(old["word"], scope="row")]
            + [html.Td([*_number(old, m), " → ", *_number(new, m)]) for m in _MEASURES]
        )
        for old, new in zip(before.to_dict("records"), after.to_dict("records"), strict=True)
    ]
    return html.Table([html.Thead(html.Tr(head)), html.Tbody(rows)])


def _number(row: Mapping[Hashable, Any], measure: str) -> list[Any]:
    value, margin = row[measure], row[f"{measure}_margin"]
    if math.isnan(value):
        return ["not measured"]
    return [signed(value, "+.3g"), None if math.isnan(margin) else html.Small(f" ±{margin:.2g}")]
