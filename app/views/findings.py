"""The paper's claims against this run."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

from dash import html

from birth_of_bias.app.views.parts import section
from birth_of_bias.app.wording import Wording, signed
from birth_of_bias.backend.seeds import Seeds

_COSTS = {
    "perplexity_ratio": "Perplexity ratio",
    "topological_similarity": "Topological similarity",
}
_HEADS = ("Claim", "Statistic", "Claimed", "The paper", "Here", "95% interval", "Verdict")


def view(run: Seeds, wording: Wording) -> html.Section:
    findings = run.findings
    claims = findings.drop_duplicates("claim").groupby("overall", sort=False)["claim"]
    tally = " ".join(
        f"{str(verdict).capitalize()}: {', '.join(map(str, numbers))}."
        for verdict, numbers in claims
    )
    bodies = []
    for number, rows in findings.groupby("claim"):
        cells = [_cells(row, wording) for row in rows.to_dict("records")]
        statement = f"{number}. {rows['statement'].iloc[0]}"
        cells[0].insert(0, html.Th(statement, rowSpan=len(cells), scope="rowgroup"))
        bodies.append(html.Tbody([html.Tr(each) for each in cells]))
    spans = " With several seeds it spans all of theirs." * (wording.seeds > 1)
    return section(
        "findings",
        "Findings",
        f"The paper’s eleven claims, put to the last checkpoint. {tally}",
        html.P(
            f"To hold, a claim needs an interval that clears its threshold.{spans} Rows marked † "
            "are this project’s variants, and do not decide a claim. The paper’s figures are "
            "model-read from its authors’ plots.",
            className="hint",
        ),
        html.Div(
            html.Table([html.Thead(html.Tr([html.Th(head) for head in _HEADS])), *bodies]),
            className="scrolls",
        ),
    )


def _cells(row: Mapping[Hashable, Any], wording: Wording) -> list[Any]:
    measure = row["measure"]
    name = _COSTS.get(measure) or (wording.unit if measure == "unit" else wording.measure(measure))
    paper, value, low, high = (
        "" if math.isnan(row[key]) else signed(row[key], ".3f" if measure in _COSTS else "#.2g")
        for key in ("paper", "value", "low", "high")
    )
    found = [html.Td(value), html.Td(f"{low} to {high}")]
    return [
        html.Td(
            f"{name[0].upper()}{name[1:]}{'†' * row['extra']}: {row['statistic']}",
            className="wraps",
        ),
        html.Td(row["claimed"]),
        html.Td(paper),
        *(found if value else [html.Td(row["note"], colSpan=2, className="wraps hint")]),
        html.Td(html.Span(row["verdict"], className=f"verdict {row['verdict'].replace(' ', '-')}")),
    ]
