"""The paper's claims against this run."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    data,
    facts,
    fold,
    link,
    opening,
    table,
    widget,
)
from birth_of_bias.app.content.wording import Wording, listed, number_word, signed
from birth_of_bias.app.figures.agreement import has_agreement
from birth_of_bias.app.story.repairs import Repairs
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
from birth_of_bias.backend.report.claims import CLAIMS, Test, tests_for
from birth_of_bias.backend.report.notes import why_gate_is_closed
from birth_of_bias.backend.report.stats import CHEAP_STEPS, Shared
from birth_of_bias.backend.runs.run import Run

_COSTS = {
    "perplexity_ratio": "Perplexity ratio",
    "topological_similarity": "Topological similarity",
}
_LETTERS = {
    "r": "A correlation, from −1 to 1. Its square, r², is the share of variance explained.",
    "k": "The number of steps of erasing.",
}
_HEADS = (
    "Claim",
    "Statistic",
    "Claimed",
    "The paper",
    "Here",
    "95% interval",
    "Evidence",
    "Verdict",
)


def layout(displayed: DisplayedRun) -> list[Any]:
    run, wording = displayed.seeds, displayed.wording
    findings = run.findings
    claims = findings.drop_duplicates("claim").groupby("overall", sort=False)["claim"]
    tally = " ".join(
        f"{_so_far(str(verdict), wording).capitalize()}: {_claims(numbers)}."
        for verdict, numbers in claims
    )
    doubted = findings.query("extra and overall == 'holds' and verdict == 'does not hold'")
    if len(numbers := doubted["claim"].unique()):
        tally += f" By another measure, {_claims(numbers)} would not hold."
    rows = findings.to_dict("records")
    tests, shared = [test for _, test in tests_for(run.study)], Shared(run.runs)
    closed, by_claim = why_gate_is_closed(run.runs, displayed.last_checkpoint), defaultdict(list)
    for row, test in zip(rows, tests, strict=True):
        if row["note"] == closed:  # The introduction says it once for all.
            row["note"] = None
        # A variant on a measure that this run lacks would only be an empty row.
        if not test.is_extra or test.measure in displayed.measures():
            picture = _evidence(row, test, run.runs, shared)
            by_claim[row["claim"], row["statement"]].append(_cells(row, picture, wording))
    bodies = []
    for (number, statement), cells in by_claim.items():
        # The claims are on the paper's measures, so their backgrounds are too.
        state: dict[str, Any] = {"vectors": "embedding", **CLAIMS[number].figure}
        background = link("Background", **state, checkpoint=None)
        head: list[Any] = [f"{number}. {statement} ", html.Span(background, className="hint")]
        if CLAIMS[number].tests[0].measure in _COSTS and has_agreement(displayed):
            cost = Repairs(displayed).cost(DEFAULT_ERASER.name, "all", CHEAP_STEPS)
            head.append(html.P(f"These statistics leave out grammar. {cost}", className="hint"))
        cells[0].insert(0, html.Th(head, rowSpan=len(cells), scope="rowgroup"))
        bodies.append(html.Tbody([html.Tr(each) for each in cells]))
    which = f"The paper’s {number_word(len(CLAIMS))} claims"
    if findings["claim"].nunique() < len(CLAIMS):
        which = "Those of the paper’s claims that apply to this study"
    basis, rings = "They are judged in this model, and another training may differ.", ""
    if wording.seeds > 1:
        basis = (
            f"They are judged across the {wording.seeds} seeds. With few seeds an interval is "
            "wide, so a claim may be inconclusive although it holds in each."
        )
        rings = " The rings are the seeds."
    moment = "the last checkpoint"
    if not displayed.manifest.finished:
        moment = "the newest checkpoint. The run is unfinished, so any verdict may still change"
    return [
        *opening(
            "Findings", closed or tally, f"{which}, put to {moment}. {'' if closed else basis}"
        ),
        html.P(
            "In each picture, the dot is the value and the bar its 95% interval. A claim holds if "
            f"the whole bar lies on the shaded side of its threshold.{rings} Rows marked † are "
            "this project’s variants, and do not decide a claim. The paper’s figures are "
            "model-read from its authors’ plots.",
            className="hint",
        ),
        html.Div(table("Findings", _HEADS, bodies), className="timeless"),
        fold("What the measures and letters mean", facts(displayed.definitions | _LETTERS)),
    ]


def _evidence(
    row: Mapping[Hashable, Any], test: Test, runs: Sequence[Run], shared: Shared
) -> html.Div | None:
    """A picture of the very numbers that give the row its verdict."""
    if math.isnan(row["low"]):
        return None
    seeds = []
    label = f"The 95% interval against the threshold of {test.threshold:g}."
    if runs[1:]:
        seeds = [float(test.compute(run, test.measure, shared).estimate.value) for run in runs]
        label += f" The seeds give {listed([_number(each, test.measure) for each in seeds])}."
    estimate = {name: row[name] for name in ("value", "low", "high")}
    claimed = {"threshold": test.threshold, "side": test.side}
    return html.Div(**widget("evidence", **estimate, **claimed, seeds=seeds, label=label))


def _claims(numbers: Collection[int]) -> str:
    return f"claim{'s' if len(numbers) > 1 else ''} {listed([str(each) for each in numbers])}"


def _so_far(verdict: str, wording: Wording) -> str:
    return verdict if wording.manifest.finished else f"{verdict} so far"


def _number(value: float, measure: str) -> str:
    return "" if math.isnan(value) else signed(value, ".4f" if measure in _COSTS else "#.2g")


def _cells(row: Mapping[Hashable, Any], picture: html.Div | None, wording: Wording) -> list[Any]:
    measure = row["measure"]
    name = _COSTS.get(measure) or (wording.unit if measure == "unit" else wording.measure(measure))
    value, low, high = (_number(row[key], measure) for key in ("value", "low", "high"))
    paper = "" if math.isnan(row["paper"]) else signed(row["paper"], "g")
    found = [
        html.Td(f"{low} to {high}", **data(head="95% interval")),
        html.Td(picture),
    ]
    if picture is None:
        found = [html.Td(row["note"], colSpan=2, className="wraps hint")]
    kind, holding = row["verdict"].replace(" ", "-"), row.get("seeds_holding", 0)
    verdict: list[Any] = [html.Span(_so_far(row["verdict"], wording), className=f"verdict {kind}")]
    if 0 < holding < wording.seeds:
        verdict.append(
            html.Div(f"holds in {holding} of {wording.seeds} single seeds", className="hint")
        )
    dagger = "†" if row["extra"] else ""
    return [
        html.Td(f"{name[0].upper()}{name[1:]}{dagger}: {row['statistic']}", className="wraps"),
        html.Td(row["claimed"], **data(head="Claimed")),
        html.Td(paper or None, **data(head="The paper")),
        html.Td(value or None, **data(head="Here")),
        *found,
        html.Td(verdict),
    ]


VIEW = View("findings", lambda _: "Findings", layout, has_words=False)
