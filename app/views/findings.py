"""The paper's claims against this run."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

from dash import html

from birth_of_bias.app.views.parts import section
from birth_of_bias.app.wording import Wording, signed
from birth_of_bias.backend.seeds import Seeds

_NAMES = {
    "unit": "Unit",
    "perplexity_ratio": "Perplexity ratio",
    "topological_similarity": "Topological similarity",
}
_HEADS = ("Claim", "Statistic", "Claimed", "The paper", "Here", "95% interval", "Verdict")


def view(run: Seeds, wording: Wording) -> html.Section:
    findings = run.findings
    claims = findings.drop_duplicates("claim").groupby("overall", sort=False)["claim"]
    tally = "; ".join(f"{verdict}: {', '.join(map(str, numbers))}" for verdict, numbers in claims)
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
        f"The paper makes eleven claims. Here, at the last checkpoint, the verdict is {tally}.",
        html.P(
            f"A claim holds if its whole interval lies on the claimed side.{spans} Rows marked † "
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
    measure = _NAMES.get(row["measure"]) or wording.measure(row["measure"])
    is_measured = not math.isnan(row["value"])
    return [
        html.Td(f"{measure}{'†' * row['extra']}: {row['statistic']}", className="wraps"),
        html.Td(row["claimed"]),
        html.Td(_number(row["paper"])),
        *(
            [
                html.Td(_number(row["value"])),
                html.Td(f"{_number(row['low'])} to {_number(row['high'])}"),
            ]
            if is_measured
            else [html.Td(row["note"], colSpan=2, className="wraps hint")]
        ),
        html.Td(html.Span(row["verdict"], className=f"verdict {row['verdict'].replace(' ', '-')}")),
    ]


def _number(value: float) -> str:
    digits = 4 if 0.9 < value < 1.1 else 2  # a cost is near 1
    return "" if math.isnan(value) else signed(value, f".{digits}g")
