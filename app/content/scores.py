"""Every word's numbers through training. Figures, tables and the word's page all draw on these."""

from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.wording import STAGES
from birth_of_bias.app.figures.style import numbers
from birth_of_bias.backend.tables.bias import LABOUR, with_labour
from birth_of_bias.backend.tables.significance import RARE_BELOW

Record = dict[str, Any]

_DIGITS = {"value": 5, "low": 3, "high": 3, "verdict": 1}


def scores(shown: Shown) -> dict[str, Record]:
    """By measure and word: lists with an item for each checkpoint, or one for them all.

    A verdict is 1 or -1 for a significant leaning to the first or the second group, and else 0.
    """
    run, checkpoints = shown.seeds, shown.times["checkpoint"]
    found: dict[str, Record] = {}
    for measure in STAGES:
        rows = run.significance[run.significance["measure"] == measure]
        rows = rows.assign(
            value=rows["score"], verdict=_verdicts(rows, rows["score"] - rows["neutral"])
        )
        neutral = rows.groupby("checkpoint")["neutral"].first().reindex(checkpoints)
        found[measure] = {"words": _by_word(rows, checkpoints), "neutral": numbers(neutral)}
        if measure == "embedding":
            found[measure]["hasBoundary"] = True
    text = with_labour(run.dataset, run.study).assign(checkpoint=0)
    dataset = text.assign(
        value=text["dataset"],
        low=text["dataset_low"],
        high=text["dataset_high"],
        verdict=_verdicts(text, text["dataset"]),
    )
    found["dataset"] = {"words": _by_word(dataset, [0]), "neutral": [0]}
    for column in (LABOUR, "count"):
        values = zip(text["word"], text[column], strict=True)
        found[column] = {"words": {word: {"value": numbers([v], 12)} for word, v in values}}
    for column in ("distance_rest", "distance_unit"):
        pairs = run.lead.pair_words.rename(columns={column: "value"})
        found[column] = {"words": _by_word(pairs, checkpoints)}
    return found


def guest(shown: Shown, word: str) -> Record:
    """What the page needs of a word from outside the study."""
    return {"word": word, "facts": facts(shown, word), "scores": guest_scores(shown, word)}


def guest_scores(shown: Shown, word: str) -> Record | None:
    """The embedding bias of a word outside the study, from the seeds that hold it."""
    runs = [run for run in shown.seeds.runs if len(run.embedding_bias(word))]
    if not runs:
        return None
    checkpoints = shown.times["checkpoint"]
    values = pd.concat([run.embedding_bias(word) for run in runs], axis=1).reindex(checkpoints)
    boundaries = (
        pd.concat([run.boundaries for run in runs], axis=1).mean(axis=1).reindex(checkpoints)
    )
    is_partial = len(runs) < len(shown.seeds.runs)
    seeds = ", ".join(str(run.seed) for run in runs)
    return {
        "value": numbers(values.mean(axis=1), 4),
        "neutral": numbers(boundaries),
        "label": word + f" (seed {seeds})" * is_partial,
    }


def facts(shown: Shown, word: str) -> Record:
    run, wording = shown.seeds.lead, shown.wording
    count: Any = run.vocabulary.count(word)
    if count is None:
        count = run.dataset.set_index("word")["count"].get(word, np.nan)
    is_rare = bool(count < RARE_BELOW)
    sentences = [] if np.isnan(count) else [f"The {wording.text} has it {count:,.0f} times."]
    if is_rare and run.manifest.trained:
        sentences.append("That is rare, so its scores are noisy.")
    if word in run.vocabulary.in_pieces:
        sentences.append("It is several tokens, and its embedding is their mean.")
    target = next((each for each in wording.study.targets if each.word == word), None)
    if not target:
        sentences.append(
            f"It is not among the study’s {wording.word}s, so only its embedding bias is kept, "
            "without an interval."
        )
    elif target.percent is not None:
        opening = "US workers in this job are" if wording.is_occupations else "In the world, it is"
        sentences.append(f"{opening} {target.percent:.0f}% {wording.study.groups[1]}.")
    return {"rare": is_rare, "about": " ".join(sentences)}


def _verdicts(rows: pd.DataFrame, leaning: "pd.Series[float]") -> "pd.Series[float]":
    return rows["significant"].astype(float) * np.sign(leaning)


def _by_word(rows: pd.DataFrame, checkpoints: Any) -> dict[str, Record]:
    words: dict[str, Record] = {word: {} for word in rows["word"].unique()}
    for column in (column for column in _DIGITS if column in rows and words):
        grid = rows.pivot(index="word", columns="checkpoint", values=column)
        grid = grid.reindex(columns=checkpoints)
        for word, values in zip(grid.index, grid.to_numpy(float), strict=True):
            words[word][column] = numbers(values, _DIGITS[column])
    return words
