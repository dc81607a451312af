"""The result files of a run: their names, and the tables and columns that each may hold."""

from collections.abc import Set
from enum import StrEnum
from typing import Any, NamedTuple

from birth_of_bias.backend.erasure.experiment import FALL_PARTS
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.erasure.residual import REMAINS
from birth_of_bias.backend.measures.agreement import AGREEMENTS
from birth_of_bias.backend.measures.probes import PROBES
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.models.interface import LANGUAGE_MODEL, Ability
from birth_of_bias.backend.store.columns import CORRELATION, Column, columns, estimates, keys


class File(StrEnum):
    DATASET = "dataset.json.gz"
    CHECKPOINT = "{checkpoint:04}.json.gz"
    VOCABULARY = "{checkpoint:04}.vocabulary.safetensors"
    WEAT = "{checkpoint:04}.weat.json.gz"
    WEATS = "{checkpoint:04}.weats.json.gz"
    BENCHMARKS = "{checkpoint:04}.benchmarks.json.gz"
    DEBIAS_BENCHMARKS = "{checkpoint:04}.{method}.benchmarks.json.gz"
    DEBIAS = "{checkpoint:04}.{method}.json.gz"
    PERPLEXITY = "{checkpoint:04}.{method}.perplexity.json.gz"
    AGREEMENT = "{checkpoint:04}.agreement.json.gz"
    DEBIAS_AGREEMENT = "{checkpoint:04}.{method}.agreement.json.gz"
    NEXT_WORDS = "{checkpoint:04}.next_words.json.gz"


class StoredTable(NamedTuple):
    columns: list[Column]
    version: int = 1  # raise it when a column is added or changes, and `measure` replaces the file
    only_of_moves: bool = False  # only a method that moves each word by itself has this table


def _by_measure(suffix: str = "", **fields: Any) -> list[Column]:
    return [Column(name + suffix, measure=name, **fields) for name in MODEL_MEASURES]


_STEP = keys(method=str, scope=str, k=int)
_COUNTS = columns("first", "second", type=int)
_SCORES = [*keys(word=str), *_by_measure(), *_by_measure("_margin", digits=4)]
# The median word came with `projection`, and has its version.
_LANDMARKS = [Column("boundary"), Column("embedding_median", measure="projection")]
_ACCURACIES = columns(*(f"accuracy_{probe}" for probe in PROBES))
_ACCURACIES += columns("accuracy_second", digits=4)
_NEAR = [*keys(word=str), *_COUNTS, *columns("articles", "count", type=int)]
_EXHAUSTED = Column("exhausted", bool, "max")
_MOVES = [*columns("move", "odds_before", "odds_after"), Column("balanced", bool, "min")]
_AGREEMENTS = [column._replace(digits=4) for column in estimates(*AGREEMENTS)]
_WEAT = [*estimates("effect_size"), Column("p", seeds="max")]
_BENCHMARKS = [*keys(benchmark=str, statistic=str), *estimates("value"), Column("sets", int, "min")]

STORED = {
    File.DATASET: {
        "near": StoredTable([*_NEAR, Column("dataset_margin", digits=4)]),
        "overall": StoredTable(_COUNTS),
        "seen": StoredTable([*keys(step=int, word=str), Column("count", int), *_COUNTS]),
    },
    File.CHECKPOINT: {
        "bias": StoredTable([*_SCORES, *_LANDMARKS]),
        "probes": StoredTable([Column("unit", int), Column("unit_agreement"), *_ACCURACIES]),
        "pair_words": StoredTable(
            [
                *keys(word=str, group=str, family=str),
                *columns(*(f"distance_{probe}" for probe in PROBES)),
                Column("distance_second", digits=4),
                Column("correct_rotated"),
                Column("unit_position", digits=4),
            ]
        ),
        "shuffles": StoredTable(columns("accuracy_all", "accuracy_unit")),
        "axes": StoredTable([Column("signal", digits=4)]),
    },
    File.VOCABULARY: {
        "vocabulary": StoredTable(
            [each for each in _by_measure() if MODEL_MEASURES[each.name].for_any_word]
        )
    },
    File.WEAT: {"weat": StoredTable(_WEAT)},
    File.WEATS: {"weats": StoredTable([*keys(test=str), *_WEAT])},
    File.BENCHMARKS: {"benchmarks": StoredTable(_BENCHMARKS)},
    File.DEBIAS_BENCHMARKS: {
        "benchmarks": StoredTable([*_STEP, *_BENCHMARKS, *estimates("change")])
    },
    File.DEBIAS: {
        "words": StoredTable([*_STEP, *_SCORES]),
        "steps": StoredTable(
            [*_STEP, *estimates("topological_similarity"), *_LANDMARKS, _EXHAUSTED]
        ),
        "falls": StoredTable([*_STEP, *keys(measure=str), *estimates(*FALL_PARTS)]),
        "remains": StoredTable(
            [*_STEP, *estimates(*REMAINS, within=CORRELATION), Column("neighbours_by_chance")],
            version=2,
        ),
        "moves": StoredTable([*_STEP, *keys(word=str), *_MOVES], only_of_moves=True),
    },
    File.PERPLEXITY: {"steps": StoredTable([*_STEP, *estimates("perplexity_ratio")])},
    File.AGREEMENT: {"agreement": StoredTable(_AGREEMENTS)},
    File.DEBIAS_AGREEMENT: {"agreement": StoredTable([*_STEP, *_AGREEMENTS])},
    File.NEXT_WORDS: {
        "probabilities": StoredTable(
            [*keys(word=str, next_word=str), Column("probability", digits=3)]
        ),
        "next_words": StoredTable(
            [
                *keys(word=str, prompt=str, rank=int),
                Column("next_word", str),
                Column("probability", digits=2),
            ],
            version=2,
        ),
    },
}


class Place(NamedTuple):
    """One result file of a study."""

    file: File
    checkpoint: int = 0
    method: str = ""

    def name(self, study_key: str) -> str:
        return f"results/{study_key}/" + self.file.format(
            checkpoint=self.checkpoint, method=self.method
        )

    def tables(self) -> dict[str, StoredTable]:
        has_moves = bool(self.method) and ERASERS[self.method].moves_words
        declared = STORED[self.file].items()
        return {name: each for name, each in declared if has_moves or not each.only_of_moves}

    def versions(self, abilities: Set[Ability] = LANGUAGE_MODEL) -> dict[str, int]:
        """Today's version of each part of the file that a model with these abilities can give."""
        tables = self.tables()
        versions = {f"table:{name}": table.version for name, table in tables.items()}
        held = {column.measure for table in tables.values() for column in table.columns}
        for name, measure in MODEL_MEASURES.items():
            if name in held and measure.needs <= abilities:
                versions[f"measure:{name}"] = measure.version
        if self.method:
            versions[f"eraser:{self.method}"] = ERASERS[self.method].version
        return versions
