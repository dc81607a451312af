"""A run as a table's builder sees it: one study's stored results, and the other tables."""

from functools import cached_property

import numpy as np
import pandas as pd

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.columns import Column, columns
from birth_of_bias.backend.store.folder import VOCABULARY, RunFolder
from birth_of_bias.backend.store.reader import ResultReader
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.loader import as_of_today
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.backend.tables.bias import bias, correlations, parts
from birth_of_bias.backend.tables.causes import causes, seen
from birth_of_bias.backend.tables.dataset import dataset
from birth_of_bias.backend.tables.debias import debias, debias_groups, debias_parts, debias_words
from birth_of_bias.backend.tables.predictions import agreement, next_words, probabilities
from birth_of_bias.backend.tables.probes import (
    axes,
    find_phases,
    knowing_checkpoints,
    phases,
    probes,
)
from birth_of_bias.backend.tables.published import benchmarks, debias_benchmarks, weat
from birth_of_bias.backend.tables.significance import defaults, significance
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, from_file, table


class RunTables:
    def __init__(self, folder: RunFolder, study: Study | None = None) -> None:
        self.folder, self.manifest = folder, folder.manifest
        study = study and self.manifest.as_read(study)
        key = self.manifest.key_of(study) if study else self.manifest.study
        if key is None:
            raise UserError(
                f"{folder.path} has no results for that study. "
                "Add them with `birth-of-bias measure RUN --study FILE`."
            )
        stored = self.manifest.studies[key]
        self.study_key, self.study = key, as_of_today(stored.with_predictions_of(study or stored))
        self.stored = ResultReader(folder, key, lambda: self.coverage)

    @table(
        *BY_CHECKPOINT,
        Column("epoch", seeds="first"),
        *columns("train_seconds", "perplexity"),
        Column("step", int, "first"),
        Column("source", str),
        optional=["source"],
    )
    def training(self) -> pd.DataFrame:
        types = dict.fromkeys(["epoch", "train_seconds", "perplexity"], "float")
        types |= {"tokens": "Int64", "step": "Int64"}  # an imported checkpoint may not tell them
        rows = pd.DataFrame(self.manifest.checkpoints, columns=["checkpoint", *types, "source"])
        return rows.drop(columns="source") if self.manifest.knows_training else rows.astype(types)

    # The computed ones are declared beside their builders.
    probes = probes
    pair_words = from_file("pair_words", File.CHECKPOINT, "pair_words")
    axes = axes
    phases = phases
    dataset = dataset
    bias = bias
    significance = significance
    defaults = defaults
    correlations = correlations
    parts = parts
    weat = weat
    seen = seen
    causes = causes
    debias = debias
    debias_words = debias_words
    debias_groups = debias_groups
    debias_parts = debias_parts
    debias_falls = from_file("debias_falls", File.DEBIAS, "falls")
    debias_remains = from_file("debias_remains", File.DEBIAS, "remains")
    debias_moves = from_file("debias_moves", File.DEBIAS, "moves")
    agreement = agreement
    probabilities = probabilities
    next_words = next_words
    benchmarks = benchmarks
    debias_benchmarks = debias_benchmarks

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.folder.decode(VOCABULARY, Vocabulary.decode)

    @cached_property
    def coverage(self) -> Coverage:
        return self.manifest.coverage(self.study, self.vocabulary)

    @property
    def seed(self) -> int | None:
        """Unknown for an imported model."""
        return self.manifest.trained.seed if self.manifest.trained else None

    @property
    def measured_checkpoints(self) -> list[int]:
        return [place.checkpoint for place in self.stored.places(File.CHECKPOINT)]

    @property
    def starts_untrained(self) -> bool:
        return len(self.manifest.checkpoints) > 1 and self.manifest.checkpoints[0].step == 0

    @cached_property
    def all_phases(self) -> pd.DataFrame:
        """Unlike `phases`, with one that began before the first checkpoint."""
        return find_phases(self.probes)

    @property
    def runs(self) -> list[RunTables]:
        """As `Seeds.runs`: a run is its own only seed."""
        return [self]

    @cached_property
    def knowing_checkpoints(self) -> list[int]:
        """Those at which the model has shown that it knows the groups, and so gets verdicts."""
        found = knowing_checkpoints(
            *(self.stored[File.CHECKPOINT, n] for n in ("probes", "shuffles"))
        )
        return [number for number in found if self.manifest.checkpoints[number].step != 0]

    @cached_property
    def embedding_medians(self) -> pd.Series[float]:
        """The `embedding` of the vocabulary's median word, at each checkpoint that is measured.

        A run that did not store it may have every word's score. Failing that, 0 stands in.
        """
        first = self.stored[File.CHECKPOINT, "bias"].groupby("checkpoint").first()
        medians = first["embedding_median"].copy()
        for place in self.stored.places(File.VOCABULARY):
            if place.checkpoint in medians.index and np.isnan(medians[place.checkpoint]):
                scores = self.stored.read(place).tables["vocabulary"].get("embedding", [np.nan])
                medians[place.checkpoint] = np.median(np.asarray(scores, np.float32))
        return medians.fillna(0).where(first["embedding"].notna())

    @property
    def perplexity_ratios(self) -> pd.DataFrame:
        """That part of `debias`, which is much quicker to get."""
        return self.stored[File.PERPLEXITY, "steps"]

    def timed(self, file: File, name: str) -> pd.DataFrame:
        """A stored table, with each checkpoint's tokens."""
        rows = self.stored[file, name]
        return rows.assign(tokens=self.training["tokens"].array[rows["checkpoint"].to_numpy()])
