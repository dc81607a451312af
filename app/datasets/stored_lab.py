"""The lab's answer for the study's words, from the run's stored results. It needs no server."""

import math
from typing import Any

import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import (
    LEAST_RISE_IN_PERPLEXITY,
    guessing_text,
    listed,
    percent,
)
from birth_of_bias.app.datasets import said
from birth_of_bias.backend.erasure.registry import CONTROL
from birth_of_bias.backend.live.outcome import Change, Outcome
from birth_of_bias.backend.report.notes import why_gate_is_closed
from birth_of_bias.backend.store.schema import File

# For one word, and as the answer for all where every word has the same.
VERDICTS: dict[Change, tuple[str, str]] = {
    "fell": ("more even than before", "It helped."),
    "rose": ("less even than before", "It made the bias worse."),
    "same": ("no clear change", "It did not clearly help."),
    "fell by chance": ("no better than by chance", "It did not clearly help."),
    "noise": ("about even to begin with", "There was no clear bias to remove."),
    "untested": ("no verdict", "It cannot be said whether this helped."),
    "unmeasured": ("not measured", "It cannot be said whether this helped."),
}
_LEAST_FALL_IN_AGREEMENT = 0.005
_CODES = {change: code for code, change in enumerate(VERDICTS)}
MIXED = "It helped for some words only.", "It did not help."  # with any that fell, and without


def has_answers(displayed: DisplayedRun) -> bool:
    return bool(displayed.seeds.lead.stored[File.DEBIAS, "words"]["pronoun"].notna().any())


def answers(displayed: DisplayedRun, scope: str, method: str) -> dict[int, Any]:
    """By checkpoint, an item for each step: every word's `pronoun` and its change, and the cost."""
    run = displayed.seeds.lead
    scores, control = (
        _scores(displayed, scope, each, "pronoun") for each in (method, CONTROL.name)
    )
    margins = _scores(displayed, scope, method, "pronoun_margin")
    perplexity, agreement = (
        where(rows, scope=scope, method=method).set_index(["checkpoint", "k"])[column].to_dict()
        for rows, column in (
            (run.perplexity_ratios, "perplexity_ratio"),
            (run.stored[File.DEBIAS_AGREEMENT, "agreement"], "agreement"),
        )
    )
    found: dict[int, Any] = {}
    for (checkpoint, k), after in scores.items():
        if not k:
            found[checkpoint] = {"steps": [], "note": why_gate_is_closed([run], checkpoint)}
        by_chance = control.get((checkpoint, k), [math.nan] * len(after))
        sizes = zip(scores[checkpoint, 0], after, by_chance, margins[checkpoint, 0], strict=True)
        changes = [Outcome(*map(abs, each)).change(method == CONTROL.name) for each in sizes]
        if found[checkpoint]["note"]:
            changes = ["untested"] * len(changes)
        agreements = (agreement.get((checkpoint, step), math.nan) for step in (0, k))
        cost = cost_text(displayed, perplexity.get((checkpoint, k), math.nan), *agreements)
        if (read := run.manifest.settings.read_steps) and all(map(math.isnan, after)):
            cost = f"This model read sentences only after steps {listed(list(map(str, read)))}."
        codes = [_CODES[change] for change in changes]
        found[checkpoint]["steps"].append(
            {"scores": numbers(after, 3), "changes": codes, "cost": cost}
        )
    return found


def cost_text(displayed: DisplayedRun, perplexity_ratio: float, before: float, after: float) -> str:
    """`before` and `after` are the model's agreement. A gain is never listed as a cost."""
    harms, others, stating = list[str](), list[str](), displayed.seeds.coverage.agreement
    if not math.isnan(before + after):
        example = said.sentence(displayed, displayed.followed[0], stating[0][1])
        often = f"{percent(after)} of the time, against {percent(before)} before"
        if percent(after) == percent(before):
            often = "as often as before"
        word = "pronoun" if displayed.seeds.study.is_gender else "word"
        fitting = f"after starts like “{example}”, it picks the fitting {word} {often}"
        (harms if after < before - _LEAST_FALL_IN_AGREEMENT else others).append(fitting)
    if not math.isnan(rise := perplexity_ratio - 1):
        guessing = f"it is {guessing_text(rise)}"
        (harms if rise >= LEAST_RISE_IN_PERPLEXITY else others).append(guessing)
    if harms:
        return f"The cost: {', and '.join(harms)}." + "".join(f" But {text}." for text in others)
    return (
        f"No cost shows: {', and '.join(others)}." if others else "Its cost is not measured here."
    )


def _scores(displayed: DisplayedRun, scope: str, method: str, column: str) -> dict[Any, Any]:
    """By checkpoint and step, a value for each of the study's words."""
    run = displayed.seeds.lead
    rows: pd.DataFrame = where(run.stored[File.DEBIAS, "words"], scope=scope, method=method)
    count = len(run.coverage.targets)
    steps = rows[["checkpoint", "k"]].to_numpy(int)[::count].tolist()
    values = rows[column].to_numpy(float).reshape(-1, count).tolist()
    return dict(zip(map(tuple, steps), values, strict=True))
