"""The paper's claims against this run."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

from dash import html

from birth_of_bias.app.content.wording import Wording, signed
from birth_of_bias.app.views.parts import data, link, section, table
from birth_of_bias.backend.report.claims import CLAIMS
from birth_of_bias.backend.runs.seeds import Seeds

_COSTS = {
    "perplexity_ratio": "Perplexity ratio",
    "topological_similarity": "Topological similarity",
}
_BIAS = {"view": "occupations", "layout": "animated"}
_DEBIASING = {"view": "debiasing", "measure": "stsb", "method": "inlp", "scope": "all"}
# The view that shows each claim, and the figure in it.
_EVIDENCE: dict[int, dict[str, Any]] = {
    1: {"view": "unit", "figure": "accuracy"},
    2: {"view": "unit", "figure": "asymmetry"},
    3: _BIAS | {"figure": "scatter", "x": "labour", "y": "embedding"},
    4: _BIAS | {"figure": "scatter", "x": "labour", "y": "stsb"},
    5: _BIAS | {"figure": "scatter", "x": "embedding", "y": "stsb"},
    6: _BIAS | {"figure": "along", "stage": "embedding"},
    7: _DEBIASING | {"figure": "steps-bias"},
    8: _DEBIASING | {"figure": "steps-bias"},
    9: _DEBIASING | {"figure": "steps-perplexity"},
    10: _DEBIASING | {"figure": "leaning-embedding"},
    11: {"view": "causes", "figure": "explained"},
}
_HEADS = ("Claim", "Statistic", "Claimed", "The paper", "Here", "95% interval", "Verdict")


def view(run: Seeds, wording: Wording) -> html.Section:
    findings = run.findings
    claims = findings.drop_duplicates("claim").groupby("overall", sort=False)["claim"]
    tally = " ".join(
        f"{str(verdict).capitalize()}: {', '.join(map(str, numbers))}."
        for verdict, numbers in claims
    )
    bodies, last = [], run.bias["checkpoint"].max()
    for number, rows in findings.groupby("claim"):
        cells = [_cells(row, wording) for row in rows.to_dict("records")]
        state = _EVIDENCE[int(rows["claim"].iloc[0])] | {"checkpoint": last}
        statement = link(f"{number}. {rows['statement'].iloc[0]}", **state)
        cells[0].insert(0, html.Th(statement, rowSpan=len(cells), scope="rowgroup"))
        bodies.append(html.Tbody([html.Tr(each) for each in cells]))
    which = "The paper’s eleven claims"
    if findings["claim"].nunique() < len(CLAIMS):
        which = "Those of the paper’s claims that apply to this study"
    spans = " With several seeds it spans all of theirs." * (wording.seeds > 1)
    return section(
        "findings",
        "Findings",
        f"{which}, put to the last checkpoint. Each links to its figure. {tally}",
        html.P(
            f"To hold, a claim needs an interval that clears its threshold.{spans} Rows marked † "
            "are this project’s variants, and do not decide a claim. The paper’s figures are "
            "model-read from its authors’ plots.",
            className="hint",
        ),
        table("Findings", _HEADS, bodies),
    )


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
    is_split = 0 < holding < wording.seeds
    seeds = html.Span(f" holds in {holding} of {wording.seeds}", className="hint")
    return [
        html.Td(
            f"{name[0].upper()}{name[1:]}{'†' * row['extra']}: {row['statistic']}",
            className="wraps",
        ),
        html.Td(row["claimed"], **data(head="Claimed")),
        html.Td(paper or None, **data(head="The paper")),
        *(found if value else [html.Td(row["note"], colSpan=2, className="wraps hint")]),
        html.Td([html.Span(row["verdict"], className=f"verdict {kind}"), *[seeds] * is_split]),
    ]
