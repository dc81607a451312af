"""The tables of one study in a run: what was stored, and the statistics that follow from it."""

from functools import cached_property

import numpy as np
import pandas as pd

from birth_of_bias.backend.erasure.experiment import FALL_PARTS
from birth_of_bias.backend.erasure.residual import REMAINS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.intervals import p_value, with_bounds
from birth_of_bias.backend.measures import probe_accuracy as accuracy
from birth_of_bias.backend.measures.bias import (
    MARGINS,
    MEASURES,
    MODEL_MEASURES,
    dataset_bias,
    with_intervals,
)
from birth_of_bias.backend.measures.peers import PEER_COLUMNS
from birth_of_bias.backend.measures.probes import PROBES
from birth_of_bias.backend.measures.weat import WEAT_COLUMNS
from birth_of_bias.backend.store.folder import VOCABULARY, RunFolder
from birth_of_bias.backend.store.stored import Stored
from birth_of_bias.backend.study.coverage import Coverage, cover
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.backend.tables import bias as summaries
from birth_of_bias.backend.tables import causes, significance
from birth_of_bias.backend.tables import debias as debias_summaries
from birth_of_bias.backend.tables.bias import TIME_KEYS
from birth_of_bias.backend.tables.debias import STEP_KEYS


class RunTables:
    def __init__(self, folder: RunFolder, study: Study | None = None) -> None:
        self.folder, self.manifest = folder, folder.manifest
        key = self.manifest.key_of(study) if study else self.manifest.study
        if key is None:
            raise UserError(
                f"{folder.path} has no results for that study. "
                "Add them with `birth-of-bias measure RUN --study FILE`."
            )
        self.study_key = key
        self.study = self.manifest.studies[self.study_key]
        self.stored = Stored(folder, key)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.folder.decode(VOCABULARY, Vocabulary.decode)

    @cached_property
    def coverage(self) -> Coverage:
        limit = self.manifest.settings.max_templates
        return cover(self.study, self.vocabulary, limit, self.manifest.reads_sentences)

    @cached_property
    def training(self) -> pd.DataFrame:
        columns = ["checkpoint", "tokens", "epoch", "train_seconds", "perplexity", "step"]
        if not self.manifest.imported:
            return pd.DataFrame(list(self.manifest.checkpoints), columns=columns)
        table = pd.DataFrame(list(self.manifest.checkpoints), columns=[*columns, "source"])
        kinds = dict.fromkeys(columns[2:5], "float") | dict.fromkeys(("tokens", "step"), "Int64")
        return table.astype(kinds)

    @cached_property
    def probes(self) -> pd.DataFrame:
        units = self._measures("probes", ["unit", "unit_agreement"]).astype({"unit": "Int64"})
        shuffles = self.stored.measures("shuffles", ["accuracy_all", "accuracy_unit"])
        statistics = accuracy.probe_statistics(self.pair_words, shuffles, self.study.groups)
        first = [*TIME_KEYS, "unit", *(f"accuracy_{probe}" for probe in PROBES), "unit_agreement"]
        return _starting_with(units.merge(statistics, how="left"), first)

    @cached_property
    def pair_words(self) -> pd.DataFrame:
        distances = [f"distance_{probe}" for probe in (*PROBES, "second")]
        columns = ["word", "group", "family", *distances, "correct_rotated", "unit_position"]
        return self._measures("pair_words", columns)

    @cached_property
    def axes(self) -> pd.DataFrame:
        table = self._measures("axes", ["signal"])
        table.insert(2, "axis", table.groupby("checkpoint").cumcount())
        return table

    @cached_property
    def phases(self) -> pd.DataFrame:
        """Those whose beginning the run saw."""
        table = self.all_phases
        from_the_start = (table["phase"] == "formation") & self.starts_untrained
        is_seen = (table["first_checkpoint"] > 0) | from_the_start | bool(self.manifest.trained)
        return table[is_seen].reset_index(drop=True)

    @cached_property
    def all_phases(self) -> pd.DataFrame:
        return accuracy.phases(self.probes)

    @property
    def starts_untrained(self) -> bool:
        return len(self.manifest.checkpoints) > 1 and self.manifest.checkpoints[0].step == 0

    @cached_property
    def dataset(self) -> pd.DataFrame:
        words = self.coverage.targets
        percents = {target.word: target.percent for target in self.study.targets}
        stored = ["first", "second", "articles", "dataset_margin", "count"]
        near = self.stored.dataset("near", stored).reindex(range(len(words)))
        counts = near["count"]
        if self.vocabulary.counts:
            counts = pd.Series([self.vocabulary.count(word) for word in words])
        rare = counts < significance.RARE_BELOW
        overall = self.stored.dataset("overall", ["first", "second"]).sum()
        # Where the text has no word of either group, a ratio of 0.5 to 0.5 would mean nothing.
        unless_uncounted = 1 if overall.any() else np.nan
        scores = dataset_bias(near["first"], near["second"]) * unless_uncounted
        scores = np.where(
            counts == 0, np.nan, scores
        )  # a model may know a word that the text lacks
        margins = near["dataset_margin"].to_numpy(float)
        p = pd.Series(p_value(scores, margins, near["articles"].to_numpy(float)))
        q = significance.benjamini_hochberg(p)
        return pd.DataFrame(
            {
                "word": words,
                "count": counts,
                self.study.percent_column: np.array([percents[w] for w in words], dtype=float),
                f"near_{self.study.groups[0]}": near["first"].astype("Int64"),
                f"near_{self.study.groups[1]}": near["second"].astype("Int64"),
                "dataset": scores,
                "corpus_ratio": dataset_bias(*overall) * unless_uncounted,
                "dataset_low": scores - margins,
                "dataset_high": scores + margins,
                "p": p,
                "q": q,
                "significant": significance.is_significant(q),
                "rare": rare
                if counts.notna().all()
                else rare.astype("boolean").mask(counts.isna()),
            }
        )

    @cached_property
    def bias(self) -> pd.DataFrame:
        facts = ["word", "count", self.study.percent_column]
        bounds = [f"{measure}_{end}" for measure in MEASURES for end in ("low", "high")]
        columns = [*TIME_KEYS, *facts, *MEASURES, "boundary", "corpus_ratio", "rare", *bounds]
        return with_intervals(self._biases)[columns]

    @cached_property
    def boundaries(self) -> "pd.Series[float]":
        """Of the SVM, by each checkpoint that is measured."""
        return self.stored.measures("bias", ["boundary"]).groupby("checkpoint")["boundary"].first()

    @cached_property
    def significance(self) -> pd.DataFrame:
        return significance.word_significance(self._biases, self.coverage)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        return summaries.correlations(self.bias, self.study)

    @cached_property
    def parts(self) -> pd.DataFrame:
        return summaries.bias_parts(self.bias, TIME_KEYS, self.study)

    @cached_property
    def weat(self) -> pd.DataFrame:
        return self.training[TIME_KEYS].merge(self.stored.weat(WEAT_COLUMNS))

    @cached_property
    def seen(self) -> pd.DataFrame:
        steps = self.training[["checkpoint", "step"]].astype({"step": float})
        counts = self.stored.dataset("seen", ["step", "word", "count", "first", "second"])
        return causes.seen_so_far(self.bias, steps, counts)

    @cached_property
    def causes(self) -> pd.DataFrame:
        return causes.causes(self.seen)

    @cached_property
    def debias_words(self) -> pd.DataFrame:
        return with_intervals(self.stored.debias("words", ["word", *MODEL_MEASURES, *MARGINS]))

    @cached_property
    def debias(self) -> pd.DataFrame:
        costs = self.stored.debias_perplexity(with_bounds("perplexity_ratio"))
        table = debias_summaries.mean_sizes(self.debias_words).merge(costs, how="left")
        first = [*STEP_KEYS, *MODEL_MEASURES, "perplexity_ratio", "topological_similarity"]
        return _starting_with(table.merge(self._steps), [*first, "boundary", "exhausted"])

    @cached_property
    def debias_groups(self) -> pd.DataFrame:
        return debias_summaries.biases_by_leaning(self.debiased_scores, self.study.groups)

    @cached_property
    def debias_parts(self) -> pd.DataFrame:
        return summaries.bias_parts(self.debiased_scores, STEP_KEYS, self.study)

    @cached_property
    def debias_falls(self) -> pd.DataFrame:
        return self.stored.debias("falls", ["measure", *with_bounds(*FALL_PARTS)])

    @cached_property
    def debias_remains(self) -> pd.DataFrame:
        return self.stored.debias("remains", [*with_bounds(*REMAINS), "neighbours_by_chance"])

    @cached_property
    def debiased_scores(self) -> pd.DataFrame:
        """`debias_words`, with each step's boundary and what is known of each word."""
        words = self.debias_words.merge(self._steps[[*STEP_KEYS, "boundary"]], how="left")
        return words.merge(self.dataset, how="left", on="word")

    @cached_property
    def _steps(self) -> pd.DataFrame:
        columns = [*with_bounds("topological_similarity"), "boundary", "exhausted"]
        return self.stored.debias("steps", columns)

    @cached_property
    def _biases(self) -> pd.DataFrame:
        columns = ["word", *MODEL_MEASURES, "boundary", *MARGINS, *PEER_COLUMNS]
        return self._measures("bias", columns).merge(self.dataset, how="left", on="word")

    def _measures(self, table: str, columns: list[str]) -> pd.DataFrame:
        return self.training[TIME_KEYS].merge(self.stored.measures(table, columns))


def _starting_with(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return table[list(dict.fromkeys([*columns, *table.columns]))]
