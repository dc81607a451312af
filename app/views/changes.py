"""The part of the Causes view that compares a run made with --near or --drop with its original."""

import math
from collections.abc import Mapping
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    fold,
    row,
    select,
    stage_switch,
    table,
    when,
)
from birth_of_bias.app.content.url_state import Labels, Option
from birth_of_bias.app.content.wording import Wording, interval_text, measures_in, signed
from birth_of_bias.app.figures.changes import number_format, verdict
from birth_of_bias.backend.intervals import with_bounds
from birth_of_bias.backend.measures.registry import TEXT_MEASURES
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
        html.P(
            "The effect is the word’s change minus the one that luck would give. That can be "
            "large, where the untouched words show that an extreme score seldom comes twice. With "
            "several named words, a verdict takes more than an interval that is just clear of 0.",
            className="hint",
        ),
        *(when(f"pair={n}", _final_table(displayed, pair)) for n, pair in numbered),
    ]
    return [fold("With the text changed near a few words", *parts, opens_for="pair stage")]


def _what_changed(pair: Pair) -> str:
    seeds = pair.changed.seeds
    scope = f"This is seed {seeds[0]} alone, so a verdict is about this pair of models only."
    if len(seeds) > 1:
        scope = f"Scores are means over the paired seeds {', '.join(map(str, seeds))}."
    return " ".join([*pair.notes, scope])


def _final_table(displayed: DisplayedRun, pair: Pair) -> html.Div:
    last = where(pair.changes, checkpoint=pair.moments["checkpoint"].max(), named=True)
    bodies = []
    for word in last["word"].unique():
        lines = [
            html.Tr([html.Th(word, scope="row"), *map(html.Td, _cells(found, displayed.wording))])
            for measure in measures_in()
            for found in where(last, word=word, measure=measure).to_dict("records")
        ]
        bodies.append(html.Tbody(lines))
    head = ["Word", "Measure", "Original", "Changed", "Expected change", "Effect", "Verdict"]
    return table("The named words’ changes", head, bodies)


def _cells(found: Mapping[Any, Any], wording: Wording) -> list[str]:
    of_score, form = (number_format(found["measure"], each) for each in (False, True))
    before, after, expected = (
        "" if math.isnan(found[name]) else signed(found[name], shown)
        for name, shown in (("original", of_score), ("changed", of_score), ("expected", form))
    )
    scores = [wording.short(found["measure"]), before, after or "not measured", expected]
    if found["measure"] in TEXT_MEASURES:  # a count of the text, with no luck to test
        return [*scores, "", ""]
    effect = interval_text((found[name] for name in with_bounds("effect")), form)
    sides = wording.sides(found["measure"])
    return [*scores, effect, verdict(found["significant"], found["effect"], sides)]
