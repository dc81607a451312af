"""What the run is, what it could not measure, and how to cite it."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    introduction,
)
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.report.notes import share_of
from birth_of_bias.backend.report.text_changes import text_changes
from birth_of_bias.backend.runs.methods_paragraph import CITATION, PAPER_URL, departures, paragraph


def layout(displayed: DisplayedRun) -> list[Any]:
    wording = displayed.wording
    notes = [note.replace("`", "") for note in displayed.seeds.notes]
    if wording.is_occupations:
        notes.append(
            "The shares of workers are the US Bureau of Labor Statistics’, as mapped by Rudinger "
            "et al. (2018)."
        )
    else:
        notes.append(f"The study is “{wording.study.name}”.")
    prose = [
        html.P(credit()),
        html.H3("Methods"),
        html.P(paragraph(displayed.seeds)),
        html.H3("Departures from the paper"),
        html.Ul(list(map(html.Li, departures(displayed.seeds)))),
        html.H3("Notes"),
        html.Ul(list(map(html.Li, notes)), id="notes"),
        html.H3("Cite"),
        html.Pre(CITATION),
    ]
    if wording.has_timeline:
        keys = "Space plays and pauses. The left and right arrows move one checkpoint."
        prose += [html.H3("Keys"), html.P(keys)]
    lead = "The address of this page always holds the whole view, so it can be shared."
    return [*introduction("About this run", lead), html.Div(prose, className="prose timeless")]


def credit() -> list[Any]:
    return [
        "An independent implementation of ",
        html.A("The Birth of Bias", href=PAPER_URL, rel="noreferrer"),
        ", by van der Wal, Jumelet, Schulz and Zuidema (2022).",
    ]


def corpus_text(displayed: DisplayedRun) -> str:
    manifest = displayed.seeds.lead.manifest
    corpus = manifest.corpus  # Its files' names may be private, so the page never shows them.
    size = f"{corpus.training_tokens + corpus.heldout_tokens:,} tokens" if corpus else ""
    text = manifest.description or f"A text of {size}"
    if imported := manifest.imported:
        model = (
            manifest.description or f"{manifest.checkpoints[-1].source} ({imported.architecture})"
        )
        text = f"{model.removesuffix('.')}. " + (
            f"The text has {size}" if corpus else "No text was given"
        )
    text = text.removesuffix(".") + "."
    if corpus and corpus.is_sampled:
        text += f" The model read a random sample of {share_of(corpus)} of the corpus."
    text = " ".join([text, *text_changes(manifest)])
    return text if manifest.finished else f"{text} The run is unfinished."


VIEW = View("about", lambda _: "About", layout, has_words=False)
