"""Every word's numbers through training. Figures, tables and the word's page all draw on these."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.verdicts import basis_of, tested_words
from birth_of_bias.app.content.wording import INTERVAL, uncapitalised
from birth_of_bias.backend.measures.measure import Measure
from birth_of_bias.backend.measures.registry import MEASURES, MODEL_MEASURES, TEXT_MEASURES
from birth_of_bias.backend.tables.bias import LABOUR, with_labour
from birth_of_bias.backend.tables.significance import RARE_BELOW

Record = dict[str, Any]

# The scores that change through training. The page loads each when a figure first needs it.
CURVES = (*MODEL_MEASURES, "distance_rest", "distance_unit")

_DIGITS = {"value": 5, "low": 3, "high": 3, "verdict": 1}


def numbers(values: ArrayLike, digits: int = 5) -> list[float | None]:
    """A plain list, which the page's JavaScript can read, with None for what is unmeasured."""
    form, floats = f"%.{digits}g", np.asarray(values, float).tolist()
    return [float(form % value) if math.isfinite(value) else None for value in floats]


def curves(displayed: DisplayedRun, name: str) -> Record:
    """One of `CURVES`: for each word, lists with an item for each checkpoint."""
    run, checkpoints = displayed.seeds, displayed.times["checkpoint"]
    if name not in MODEL_MEASURES:
        return {"words": _by_word(run.lead.pair_words.rename(columns={name: "value"}), checkpoints)}
    record, rows = _tested(displayed, name, checkpoints), run.bias.drop_duplicates("checkpoint")
    if median := MODEL_MEASURES[name].median_column:
        neutral = rows.set_index("checkpoint")[median].reindex(checkpoints)
        record |= {"neutral": numbers(neutral), "neutralMoves": True}
    return record


def _tested(displayed: DisplayedRun, name: str, checkpoints: Any) -> Record:
    """The words' scores and verdicts, and the two points that they are held against."""
    rows, wording = tested_words(displayed, name), displayed.wording
    # 1 or -1 for a significant stereotype of the first or the second group, and otherwise 0.
    verdict = rows["significant"].astype(float) * np.sign(rows["score"] - rows["neutral"])
    typical = rows.groupby("checkpoint")["neutral"].first().reindex(checkpoints)
    return {
        "words": _by_word(rows.assign(value=rows["score"], verdict=verdict), checkpoints),
        "neutral": [0],
        "sides": wording.sides(name),
        "neutralName": wording.neutral(name),
        "typical": numbers(typical),
        "typicalName": wording.typical(name),
        "shareOf": uncapitalised(wording.share_of(name)) if MEASURES[name].is_log_odds else None,
        "isOfModel": name in MODEL_MEASURES,
        "span": INTERVAL if name in TEXT_MEASURES else wording.word_span,
        "basis": basis_of(rows),
        "noVerdict": [displayed.no_verdict(name, checkpoint) for checkpoint in checkpoints],
    }


def constants(displayed: DisplayedRun) -> dict[str, Record]:
    """The scores of the text and the world, as lists of one item. The curves are left pending."""
    run = displayed.seeds
    found: dict[str, Record] = {name: {"words": {}, "isPending": True} for name in CURVES}
    text = with_labour(run.dataset, run.study)
    for name in TEXT_MEASURES:
        found[name] = _tested(displayed, name, [displayed.last_checkpoint])
    for column in (LABOUR, "count"):
        values = zip(text["word"], text[column], strict=True)
        found[column] = {"words": {word: {"value": numbers([v], 12)} for word, v in values}}
    return found


def guest(displayed: DisplayedRun, word: str) -> Record:
    """What the page needs of a word from outside the study: the measures that any word has."""
    measures = (measure for measure in MODEL_MEASURES.values() if measure.for_any_word)
    kept = {each.name: found for each in measures if (found := _kept(displayed, word, each))}
    return {"word": word, "facts": facts(displayed, word), "scores": kept}


def _kept(displayed: DisplayedRun, word: str, measure: Measure[Any]) -> Record | None:
    """The mean over the seeds that keep the whole vocabulary's scores, if any does."""
    curves = {run: run.word_scores(word, measure.name) for run in displayed.seeds.runs}
    runs = [run for run, curve in curves.items() if len(curve)]
    if not runs:
        return None

    def mean(series: list[pd.Series[float]], digits: int) -> list[float | None]:
        table = pd.concat(series, axis=1).reindex(displayed.times["checkpoint"])
        return numbers(table.mean(axis=1), digits)

    record: Record = {"value": mean([curves[run] for run in runs], 4), "label": word}
    if measure.median_column:
        record["neutral"] = mean([run.embedding_medians for run in runs], 5)
    if len(runs) < len(curves):
        record["label"] += f" (seed {', '.join(str(run.seed) for run in runs)})"
    return record


def facts(displayed: DisplayedRun, word: str) -> Record:
    run, wording = displayed.seeds.lead, displayed.wording
    count: Any = run.vocabulary.count(word)
    if count is None:
        count = run.dataset.set_index("word")["count"].get(word, np.nan)
    is_rare = bool(count < RARE_BELOW)
    sentences = [] if np.isnan(count) else [f"The {wording.text} has it {count:,.0f} times."]
    if is_rare and run.manifest.knows_training:
        sentences.append("That is rare, so its scores are noisy.")
    if " " in word:
        sentences.append("It is several words, and its embedding is their mean.")
    elif word in run.vocabulary.in_pieces:
        sentences.append("It is several tokens, and its embedding is their mean.")
    if (lower := word.lower()) != word and lower in run.public_vocabulary:
        sentences.append(f"With its capital, it is another word than “{lower}”.")
    target = next((each for each in wording.study.targets if each.word == word), None)
    if not target:
        sentences.append(
            f"It is not among the study’s {wording.word}s, so only its place in the embeddings is "
            "kept, without an interval or a verdict."
        )
    elif target.percent is not None:
        opening = "US workers in this job are" if wording.is_occupations else "In the world, it is"
        sentences.append(f"{opening} {target.percent:.0f}% {wording.study.groups[1]}.")
    found = {"rare": is_rare, "about": " ".join(sentences)}
    return found | ({"plain": lower} if lower != word and lower in run.public_vocabulary else {})


def _by_word(rows: pd.DataFrame, checkpoints: Any) -> dict[str, Record]:
    words: dict[str, Record] = {word: {} for word in rows["word"].unique()}
    for column in (column for column in _DIGITS if column in rows and words):
        grid = rows.pivot(index="word", columns="checkpoint", values=column)
        grid = grid.reindex(columns=checkpoints)
        for word, values in zip(grid.index, grid.to_numpy(float), strict=True):
            words[word][column] = numbers(values, _DIGITS[column])
    return words
