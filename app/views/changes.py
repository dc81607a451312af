"""The part of the Causes view that compares a run made with --near or --drop with its original."""

import math
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    row,
    select,
    stage_switch,
    table,
    when,
)
from birth_of_bias.app.content.url_state import Labels, Option
from birth_of_bias.app.content.wording import interval_text, measures_in, signed
from birth_of_bias.app.figures.changes import number_format, verdict
from birth_of_bias.app.figures.shapes import cells
from birth_of_bias.backend.runs.pair import Pair


def _pairs(displayed: DisplayedRun) -> Labels:
    names = (pair.changed.lead.folder.path.resolve().name for pair in displayed.pairs)
    return {str(number): name for number, name in enumerate(names, 1)} or {"1": "None"}


PAIR = Option("pair", _pairs, belongs_to_run=True)


def changes_section(displayed: DisplayedRun) -> list[Any]:
    if not displayed.pairs:
        return []
    lead = (
        "The same model was trained again, with the same seed, on a text that was changed around "
        "a few named words. That moves every word a little, by luck. A word’s effect is how much "
        "further it moved than the untouched words lead one to expect."
    )
    choice = [select(PAIR, "Changed run")] if len(displayed.pairs) > 1 else []
    numbered = list(enumerate(displayed.pairs, 1))
    parts = [
        html.P(lead, className="lead"),
        *(when(f"pair={n}", html.P(_what_changed(pair), className="lead")) for n, pair in numbered),
        controls(*choice, stage_switch()),
        row(
            figure("change-words", "Which words moved?", "A word on the line has not changed."),
            figure(
                "change-effect",
                "When did the named words part?",
                "A band is the effect’s 95% interval. It begins once the models know "
                f"{displayed.wording.attribute}.",
            ),
        ),
        html.H3("The named words at the end of training"),
        *(when(f"pair={n}", _final_table(displayed, pair)) for n, pair in numbered),
    ]
    return [html.Div(parts, className="rule")]


def _what_changed(pair: Pair) -> str:
    seeds = pair.changed.seeds
    scope = f"This is seed {seeds[0]} alone, so a verdict holds in this pair of models."
    if len(seeds) > 1:
        scope = f"Scores are means over the paired seeds {', '.join(map(str, seeds))}."
    return " ".join([*pair.notes, scope])


def _final_table(displayed: DisplayedRun, pair: Pair) -> html.Div:
    changes, wording = pair.changes, displayed.wording
    last = changes[changes["named"] & (changes["checkpoint"] == changes["checkpoint"].max())]
    columns = "original", "changed", "significant", "effect", "effect_low", "effect_high"
    bodies = []
    for word, rows in last.groupby("word", sort=False):
        lines = []
        for measure in measures_in("text", "embeddings", "downstream"):
            form, is_of_text = number_format(measure), measure in measures_in("text")
            found = cells(rows[rows["measure"] == measure], *columns)
            for before, after, is_significant, *estimate in found:
                texts = [wording.short(measure), signed(before, form)]
                texts.append("left out" if math.isnan(after) else signed(after, form))
                if is_of_text:  # a count, with no luck to test
                    texts += ["", ""]
                else:
                    outcome = verdict(is_significant, estimate[0], pair.study.groups)
                    texts += [interval_text(estimate, form), outcome]
                name = html.Th(str(word), scope="row")
                lines.append(html.Tr([name, *map(html.Td, texts)]))
        bodies.append(html.Tbody(lines))
    head = ["Word", "Measure", "Original", "Changed", "Effect", "Verdict"]
    return table("The named words’ changes", head, bodies)
