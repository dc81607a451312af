"""The paper's claims against this run."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    data,
    introduction,
    link,
    table,
)
from birth_of_bias.app.content.wording import Wording, number_word, signed
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.report.claims import CLAIMS

_COSTS = {
    "perplexity_ratio": "Perplexity ratio",
    "topological_similarity": "Topological similarity",
}
_HEADS = ("Claim", "Statistic", "Claimed", "The paper", "Here", "95% interval", "Verdict")


def layout(displayed: DisplayedRun) -> list[Any]:
    run, wording = displayed.seeds, displayed.wording
    findings = run.findings
    claims = findings.drop_duplicates("claim").groupby("overall", sort=False)["claim"]
    tally = " ".join(
        f"{str(verdict).capitalize()}: {', '.join(map(str, numbers))}."
        for verdict, numbers in claims
    )
    bodies, last = [], run.bias["checkpoint"].max()
    for number, rows in findings.groupby("claim"):
        cells = [_cells(row, wording) for row in rows.to_dict("records")]
        state = {**CLAIMS[int(rows["claim"].iloc[0])].figure, "checkpoint": last}
        statement = link(f"{number}. {rows['statement'].iloc[0]}", **state)
        cells[0].insert(0, html.Th(statement, rowSpan=len(cells), scope="rowgroup"))
        bodies.append(html.Tbody([html.Tr(each) for each in cells]))
    which = f"The paper’s {number_word(len(CLAIMS))} claims"
    if findings["claim"].nunique() < len(CLAIMS):
        which = "Those of the paper’s claims that apply to this study"
    spans = " With several seeds it spans all of theirs." if wording.seeds > 1 else ""
    return [
        *introduction(
            "Findings",
            f"{which}, put to the last checkpoint. Each links to its figure. {tally}",
        ),
        html.P(
            f"To hold, a claim needs an interval that clears its threshold.{spans} Rows marked † "
            "are this project’s variants, and do not decide a claim. The paper’s figures are "
            "model-read from its authors’ plots.",
            className="hint",
        ),
        table("Findings", _HEADS, bodies),
    ]


def _cells(row: Mapping[Hashable, Any], wording: Wording) -> list[Any]:
    measure = row["measure"]
    name = _COSTS.get(measure) or (wording.unit if measure == "unit" else wording.measure(measure))
    paper, value, low, high = (
        "" if math.isnan(row[key]) else signed(row[key], ".3f" if measure in _COSTS else "#.2g")
        for key in ("paper", "value", "low", "high")
    )
    found = [
        html.Td(value, **data(head="Here")),
        html.Td(f"{low} to {high}", **data(head="Interval")),
    ]
    kind, holding = row["verdict"].replace(" ", "-"), row.get("seeds_holding", 0)
    verdict = [html.Span(row["verdict"], className=f"verdict {kind}")]
    if 0 < holding < wording.seeds:
        verdict.append(html.Span(f" holds in {holding} of {wording.seeds}", className="hint"))
    dagger = "†" if row["extra"] else ""
    return [
        html.Td(f"{name[0].upper()}{name[1:]}{dagger}: {row['statistic']}", className="wraps"),
        html.Td(row["claimed"], **data(head="Claimed")),
        html.Td(paper or None, **data(head="The paper")),
        *(found if value else [html.Td(row["note"], colSpan=2, className="wraps hint")]),
        html.Td(verdict),
    ]


VIEW = View("findings", lambda _: "Findings", layout)
