"""The whole page of one run."""

from collections.abc import Mapping
from typing import Any

from dash import dcc, html

from birth_of_bias.app.views import causes, debiasing, findings, live, occupations, unit
from birth_of_bias.app.wording import Wording, short_number
from birth_of_bias.backend.seeds import Seeds

_PAPER = "https://arxiv.org/abs/2207.10245"


def page(
    run: Seeds, served: Mapping[int, Seeds], swaps: Mapping[float, Seeds], bundle_url: str
) -> list[Any]:
    """`served` has every run of the server, by its number in URLs."""
    wording = Wording(run.study, len(run.runs))
    sections: list[Any] = [
        unit.view(run, wording),
        occupations.view(run, wording),
        debiasing.view(wording),
        live.view(run.lead, wording),
        causes.view(wording, bool(swaps)),
        findings.view(run, wording),
    ]
    titles = [wording.unit, "bias", "debiasing", "live", "causes", "findings"]
    links = [
        html.A(title.capitalize(), href=f"#{section.id}")
        for title, section in zip(titles, sections, strict=True)
    ]
    return [
        dcc.Store(id="run", data=next(number for number in served if served[number] is run)),
        dcc.Store(id="bundle-url", data=bundle_url),
        dcc.Store(id="started"),
        _header(served, run, wording),
        html.Div(html.Div([html.Div(id="timeline"), html.Nav(links)]), className="bar"),
        html.Main(sections),
        _footer(run, wording),
    ]


def _header(served: Mapping[int, Seeds], run: Seeds, wording: Wording) -> html.Header:
    manifest, settings = run.lead.manifest, run.lead.manifest.settings
    bias = "gender bias" if wording.is_gender else "a bias"
    corpus = manifest.description or ", ".join(file.name for file in manifest.corpus.files)
    words = len(run.lead.vocabulary.real_words)
    facts = (
        f"An LSTM of {settings.layers} × {settings.width} with {words:,} "
        f"words, trained on {short_number(manifest.checkpoints[-1].tokens)} tokens and saved "
        f"{len(manifest.checkpoints)} times. "
        + (
            f"Seeds {', '.join(map(str, run.seeds))}. "
            if wording.seeds > 1
            else f"Seed {settings.seed}. "
        )
        + wording.bands
    )
    if settings.swap_fraction:
        groups = " and ".join(run.study.groups)
        corpus += (
            f" In {settings.swap_fraction:.0%} of the articles, {groups} words were exchanged."
        )
    if not manifest.finished:
        facts += " It is unfinished."
    choices = [
        html.A(
            other.lead.folder.path.resolve().name
            + f" ({len(other.runs)} seeds)" * (len(other.runs) > 1),
            href=f"?run={number}",
            className="current" if other is run else "",
        )
        for number, other in served.items()
    ]
    return html.Header(
        [
            html.H1("Birth of Bias"),
            html.P(
                f"Watch a language model learn {bias} as it trains, and see what removing it does.",
                className="tagline",
            ),
            html.P([html.B("The model. "), facts], className="hint"),
            html.P([html.B("The text. "), corpus], className="hint"),
            html.P([html.B("The study. "), run.study.name], className="hint")
            if not wording.is_occupations
            else None,
            html.Nav(["Runs:", *choices], className="runs") if len(served) > 1 else None,
        ]
    )


def _footer(run: Seeds, wording: Wording) -> html.Footer:
    notes = [note.replace("`", "") for note in run.notes]
    if wording.is_gender:
        notes.insert(0, "The word pairs that define these measures are binary. Gender is not.")
    if wording.is_occupations:
        notes.append(
            "The shares of workers are the US Bureau of Labor Statistics’, as mapped by Rudinger "
            "et al. (2018)."
        )
    credit: list[Any] = [
        "The study is ",
        html.A("The Birth of Bias", href=_PAPER, rel="noreferrer"),
        " by van der Wal, Jumelet, Schulz and Zuidema (2022). This is an independent "
        "implementation. The dataset, similarity and pronoun measures are its own, and its "
        "built-in probe pairs, templates, prompts and WEAT lists are model-written.",
    ]
    return html.Footer(
        [html.H2("Notes"), html.Ul([*map(html.Li, notes), html.Li(credit)])], id="notes"
    )
