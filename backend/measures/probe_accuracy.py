"""The probes' table: accuracies with intervals over word families, chance, and the phases."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import ALPHA, Estimate, Statistic, estimate
from birth_of_bias.backend.measures.probes import PROBES, correctness
from birth_of_bias.backend.study.definition import WordPair

PHASES = ("formation", "consolidation", "specialisation")
CHANCE = 0.5

# The shuffled probe that shows what each one can score by luck.
_LUCK_OF = {"all": "all", "rest": "all", "unit": "unit", "second": "unit", "rotated": "unit"}


def estimate_accuracy(correct: Floats, families: Sequence[str]) -> Estimate:
    """`correct` has a row per word."""
    return _over_families(correct, families).apply(lambda share: np.clip(share, 0, 1))


def probe_statistics(
    pair_words: pd.DataFrame, shuffles: pd.DataFrame, groups: WordPair
) -> pd.DataFrame:
    """One row per checkpoint."""
    words = pair_words.drop_duplicates("word")
    families, checkpoints = words["family"].to_numpy(), pair_words["checkpoint"].unique()
    sides = {group: (words["group"] == group).to_numpy() for group in groups}

    def matrix(column: str) -> Floats:  # (words, checkpoints)
        return pair_words[column].to_numpy(float).reshape(len(checkpoints), len(words)).T

    correct = {probe: correctness(matrix(f"distance_{probe}")) for probe in (*PROBES, "second")}
    correct["rotated"] = matrix("correct_rotated")
    luck = {probe: _luck(shuffles[f"accuracy_{probe}"]) for probe in ("all", "unit")}

    def stretch(interval: Estimate, to: float, unless: NDArray[np.bool_]) -> Estimate:
        """Resampling the judged words leaves out the luck of fitting, which only shuffles show."""
        value, low, high = interval
        end = np.where(unless, value, to if len(shuffles) else np.nan)
        return Estimate(value, np.minimum(low, end), np.maximum(high, end))

    columns: dict[str, Floats] = {}
    beats_luck = {}
    for probe, values in correct.items():
        accuracy, (lowest, highest) = estimate_accuracy(values, [*families]), luck[_LUCK_OF[probe]]
        beats_luck[probe] = accuracy.value > highest
        is_clear = beats_luck[probe] | (accuracy.value < lowest)
        columns |= stretch(accuracy, CHANCE, is_clear).columns(f"accuracy_{probe}")

    shuffled = shuffles.groupby("checkpoint")["accuracy_unit"].mean().reindex(checkpoints)
    columns |= Estimate(shuffled.to_numpy(), *luck["unit"]).columns("accuracy_shuffled")
    for probe in PROBES:
        for group, side in sides.items():
            accuracy = estimate_accuracy(correct[probe][side], [*families[side]])
            columns |= accuracy.columns(f"accuracy_{probe}_{group}_words")
    lead = _over_families(correct["unit"] - correct["rest"], [*families])
    leader_beats_luck = np.where(lead.value > 0, beats_luck["unit"], beats_luck["rest"])
    columns |= stretch(lead, 0, leader_beats_luck).columns("unit_lead")

    first, second = (
        _family_mean(matrix("unit_position")[side], [*families[side]]) for side in sides.values()
    )
    asymmetry = estimate(lambda w: np.abs(second(w)) - np.abs(first(w)), len({*families}))
    columns |= stretch(asymmetry, 0, beats_luck["unit"]).columns("unit_asymmetry")
    return pd.DataFrame({"checkpoint": checkpoints} | columns)


def phases(probes: pd.DataFrame) -> pd.DataFrame:
    """One row for each phase that the run passes through."""
    probes = probes.dropna(subset=["accuracy_unit", "accuracy_shuffled_high"])
    formed = _stays(probes["accuracy_unit"] > probes["accuracy_shuffled_high"])
    ahead = formed & _stays(probes["accuracy_unit"] >= probes["accuracy_rest"])
    phase = np.array(PHASES)[formed.to_numpy(int) + ahead.to_numpy(int)]
    return (
        probes.assign(phase=phase)
        .groupby("phase", as_index=False, sort=False)
        .agg(
            first_checkpoint=("checkpoint", "min"),
            last_checkpoint=("checkpoint", "max"),
            first_tokens=("tokens", "min"),
            last_tokens=("tokens", "max"),
        )
    )


def _stays(condition: "pd.Series[bool]") -> "pd.Series[bool]":
    """True from the point after which the condition never fails again."""
    return condition[::-1].cummin()[::-1]


def _luck(accuracies: "pd.Series[float]") -> Floats:
    """The range in which one more shuffle would fall, 95 times in 100."""
    if accuracies.empty:
        return np.full(2, np.nan)
    return np.quantile(accuracies, [ALPHA / 2, 1 - ALPHA / 2], method="weibull")


def _over_families(values: Floats, families: Sequence[str]) -> Estimate:
    return estimate(_family_mean(values, families), len(set(families)))


def _family_mean(values: Floats, families: Sequence[str]) -> Statistic:
    """The mean over words, each of which counts as often as its family does."""
    members = np.unique(families)[:, None] == np.array(families)  # (families, words)
    sums, sizes = members @ values, members @ np.ones_like(values)
    return lambda weights: (weights @ sums) / (weights @ sizes)
