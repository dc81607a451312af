"""The probes' tables: accuracies with intervals over word families, chance, and the phases."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import ALPHA, Estimate, Statistic, estimate
from birth_of_bias.backend.measures.probes import (
    PROBES,
    correctness,
    estimate_accuracy,
    family_mean,
)
from birth_of_bias.backend.store.columns import SHARE, Column, bounds, columns, estimates, keys
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.definition import WordPair
from birth_of_bias.backend.tables.bias import WordGrid
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables

PHASES = ("formation", "consolidation", "specialisation")
CHANCE = 0.5

# The shuffled probe that shows what each one can score by luck.
_LUCK_OF = {"all": "all", "rest": "all", "unit": "unit", "second": "unit", "rotated": "unit"}
_ACCURACIES = [f"accuracy_{probe}" for probe in PROBES]


@table(
    *BY_CHECKPOINT,
    Column("unit", int, "drop"),  # each seed has its own axes
    *columns(*_ACCURACIES, "unit_agreement"),
    *bounds(*_ACCURACIES, within=SHARE),
    *estimates("accuracy_second", "accuracy_rotated", within=SHARE),
    *columns("accuracy_shuffled", "accuracy_shuffled_low", "accuracy_shuffled_high"),
    *estimates(
        *(f"{n}_{group}_words" for n in _ACCURACIES for group in ("{first}", "{second}")),
        within=SHARE,
    ),
    *estimates("unit_lead", "unit_asymmetry"),
    Column("knows_attribute", bool, "min"),
)
def probes(run: RunTables) -> pd.DataFrame:
    units = run.timed(File.CHECKPOINT, "probes")[["checkpoint", "tokens", "unit", "unit_agreement"]]
    found = probe_statistics(
        run.pair_words, run.stored[File.CHECKPOINT, "shuffles"], run.study.groups
    )
    rows = units.astype({"unit": "Int64"}).merge(found, how="left")
    return rows.assign(knows_attribute=rows["checkpoint"].isin(run.knowing_checkpoints))


def knowing_checkpoints(probes: pd.DataFrame, shuffles: pd.DataFrame) -> list[int]:
    """The gate of all verdicts: from where the probe on all axes stays above the range of luck.

    One checkpoint in forty is above it by luck alone, so it has to stay there.
    """
    is_above = probes["accuracy_all"] > _luck(shuffles["accuracy_all"])[1]
    return list(probes["checkpoint"][_stays(is_above)])


def _each_seed(runs: Sequence[RunTables]) -> pd.DataFrame:
    return pd.concat([run.axes.assign(seed=run.seed) for run in runs], ignore_index=True)


@table(*BY_CHECKPOINT, *keys(axis=int), Column("signal"), across_seeds=_each_seed)
def axes(run: RunTables) -> pd.DataFrame:
    rows = run.timed(File.CHECKPOINT, "axes")
    return rows.assign(axis=rows.groupby("checkpoint").cumcount())


@table(
    *keys(phase=str),
    *columns("first_checkpoint", "last_checkpoint", "first_tokens", "last_tokens", type=int),
    across_seeds=lambda runs: find_phases(probes.combine(runs)),
)
def phases(run: RunTables) -> pd.DataFrame:
    """The phases whose beginning the run saw."""
    rows = run.all_phases
    from_the_start = (rows["phase"] == "formation") & run.starts_untrained
    is_seen = (rows["first_checkpoint"] > 0) | from_the_start | run.manifest.knows_training
    return rows[is_seen].reset_index(drop=True)


def probe_statistics(
    pair_words: pd.DataFrame, shuffles: pd.DataFrame, groups: WordPair
) -> pd.DataFrame:
    """One row per checkpoint."""
    words = pair_words.drop_duplicates("word")
    families, checkpoints = words["family"].to_numpy(), pair_words["checkpoint"].unique()
    sides = {group: (words["group"] == group).to_numpy() for group in groups}
    grid = WordGrid(pair_words, ["checkpoint"])
    correct = {probe: correctness(grid[f"distance_{probe}"]) for probe in (*PROBES, "second")}
    correct["rotated"] = grid["correct_rotated"]
    luck = {probe: _luck(shuffles[f"accuracy_{probe}"]) for probe in ("all", "unit")}

    def stretch(interval: Estimate, to: float, unless: NDArray[np.bool_]) -> Estimate:
        """Widens an interval to `to`, unless its value is beyond what shuffled labels give."""
        value, low, high = interval
        end = np.where(unless, value, to if len(shuffles) else np.nan)
        return Estimate(value, np.minimum(low, end), np.maximum(high, end))

    found: dict[str, Floats] = {}
    beats_luck = {}
    for probe, values in correct.items():
        accuracy, (lowest, highest) = estimate_accuracy(values, [*families]), luck[_LUCK_OF[probe]]
        beats_luck[probe] = accuracy.value > highest
        is_clear = beats_luck[probe] | (accuracy.value < lowest)
        found |= stretch(accuracy, CHANCE, is_clear).columns(f"accuracy_{probe}")

    shuffled = shuffles.groupby("checkpoint")["accuracy_unit"].mean().reindex(checkpoints)
    found |= Estimate(shuffled.to_numpy(), *luck["unit"]).columns("accuracy_shuffled")
    for probe in PROBES:
        for group, side in sides.items():
            accuracy = estimate_accuracy(correct[probe][side], [*families[side]])
            found |= accuracy.columns(f"accuracy_{probe}_{group}_words")
    statistics = unit_statistics(pair_words, groups)
    lead, asymmetry = (estimate(each, len({*families})) for each in statistics.values())
    leader_beats_luck = np.where(lead.value > 0, beats_luck["unit"], beats_luck["rest"])
    found |= stretch(lead, 0, leader_beats_luck).columns("unit_lead")
    found |= stretch(asymmetry, 0, beats_luck["unit"]).columns("unit_asymmetry")
    return pd.DataFrame({"checkpoint": checkpoints} | found)


def unit_statistics(pair_words: pd.DataFrame, groups: WordPair) -> dict[str, Statistic]:
    """The unit's lead and its asymmetry at each checkpoint, from the families' weights."""
    grid, words = WordGrid(pair_words, ["checkpoint"]), pair_words.drop_duplicates("word")
    families = words["family"].to_numpy()
    lead = correctness(grid["distance_unit"]) - correctness(grid["distance_rest"])
    sides = ((words["group"] == group).to_numpy() for group in groups)
    first, second = (family_mean(grid["unit_position"][side], [*families[side]]) for side in sides)
    return {
        "unit_lead": family_mean(lead, [*families]),
        "unit_asymmetry": lambda weights: np.abs(second(weights)) - np.abs(first(weights)),
    }


def find_phases(probes: pd.DataFrame) -> pd.DataFrame:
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


def _stays(condition: pd.Series[bool]) -> pd.Series[bool]:
    """True from the point after which the condition never fails again."""
    return condition[::-1].cummin()[::-1]


def _luck(accuracies: pd.Series[float]) -> Floats:
    """The range in which one more shuffle would fall, 95 times in 100."""
    if accuracies.empty:
        return np.full(2, np.nan)
    return np.quantile(accuracies, [ALPHA / 2, 1 - ALPHA / 2], method="weibull")
