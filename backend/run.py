"""A run as its readers see it: tidy tables, and the models of its checkpoints."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import safetensors.numpy

from birth_of_bias.backend import results, summaries
from birth_of_bias.backend.bias import MEASURES, MODEL_MEASURES, dataset_bias
from birth_of_bias.backend.coverage import Coverage, cover
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.lstm import Array
from birth_of_bias.backend.lstm_model import LstmModel
from birth_of_bias.backend.model import Floats
from birth_of_bias.backend.probes import PROBES
from birth_of_bias.backend.run_folder import VOCABULARY, RunFolder, weights_file
from birth_of_bias.backend.study import Study
from birth_of_bias.backend.summaries import STEP_KEYS
from birth_of_bias.backend.vocabulary import Vocabulary

_TEXT_COLUMNS = {"word", "group", "family", "method", "scope"}
_OVERFITTED = 1.5  # times the best perplexity
_STEP_COLUMNS = ["topological_similarity", "boundary", "exhausted"]


class Run:
    """Each table is an attribute that holds a DataFrame. NaN is what could not be measured."""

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

    def __repr__(self) -> str:
        return f"<Run {self.folder.path.name!r}: {len(self.manifest.checkpoints)} checkpoints>"

    @cached_property
    def training(self) -> pd.DataFrame:
        columns = ["checkpoint", "tokens", "epoch", "train_seconds", "perplexity"]
        return pd.DataFrame(list(self.manifest.checkpoints), columns=columns)

    @cached_property
    def probes(self) -> pd.DataFrame:
        columns = ["unit", *(f"accuracy_{probe}" for probe in PROBES), "unit_agreement"]
        table = self._stored(results.measures_file, "probes", columns)
        return self._with_tokens(table).astype({"unit": "Int64"})

    @cached_property
    def pair_words(self) -> pd.DataFrame:
        columns = ["word", "group", "family", *(f"distance_{probe}" for probe in PROBES)]
        return self._with_tokens(self._stored(results.measures_file, "pair_words", columns))

    @cached_property
    def dataset(self) -> pd.DataFrame:
        words = self.coverage.targets
        percents = {target.word: target.percent for target in self.study.targets}
        name = results.dataset_file(self.study_key)
        if name in self.folder:
            stored = results.decode_tables(self.folder.read(name))
            near, overall = stored["near"], stored["overall"]
        else:
            near = overall = pd.DataFrame({"first": np.nan, "second": np.nan}, range(len(words)))
        # Where the text has no word of either group, a ratio of 0.5 to 0.5 would mean nothing.
        any_counted = overall.to_numpy().sum() > 0
        return pd.DataFrame(
            {
                "word": words,
                "count": [self.vocabulary.count(word) for word in words],
                self.study.percent_column: np.array([percents[w] for w in words], dtype=float),
                f"near_{self.study.groups[0]}": near["first"].astype("Int64"),
                f"near_{self.study.groups[1]}": near["second"].astype("Int64"),
                "dataset": dataset_bias(near["first"], near["second"]) if any_counted else np.nan,
                "corpus_ratio": dataset_bias(*overall.iloc[0]).item() if any_counted else np.nan,
            }
        )

    @cached_property
    def bias(self) -> pd.DataFrame:
        stored = self._stored(results.measures_file, "bias", ["word", *MODEL_MEASURES, "boundary"])
        table = self._with_tokens(stored).merge(self.dataset, how="left", on="word")
        columns = [
            "word",
            "count",
            self.study.percent_column,
            *MEASURES,
            "boundary",
            "corpus_ratio",
        ]
        return table[["checkpoint", "tokens", *columns]]

    @cached_property
    def correlations(self) -> pd.DataFrame:
        return summaries.correlations(self.bias, self.study)

    @cached_property
    def debias_words(self) -> pd.DataFrame:
        return self._stored(results.debias_file, "words", [*STEP_KEYS[1:], "word", *MODEL_MEASURES])

    @cached_property
    def debias(self) -> pd.DataFrame:
        keys = STEP_KEYS[1:]
        costs = self._stored(results.debias_perplexity_file, "steps", [*keys, "perplexity_ratio"])
        steps = self._stored(results.debias_file, "steps", [*keys, *_STEP_COLUMNS])
        means = summaries.mean_absolute_biases(self.debias_words)
        return means.merge(costs, how="left", on=STEP_KEYS).merge(steps, on=STEP_KEYS)

    @cached_property
    def debias_groups(self) -> pd.DataFrame:
        return summaries.biases_by_leaning(self.debias_words, self.debias, self.study)

    @cached_property
    def notes(self) -> list[str]:
        """Why words are missing from the tables, or values are empty."""
        notes = self.coverage.notes()
        if not self.manifest.finished:
            notes.append("The run is unfinished. The command that began it goes on with it.")
        elif (measured := self.bias["checkpoint"].nunique()) < len(self.training):
            notes.append(
                f"This study is measured at {measured} of {len(self.training)} checkpoints. "
                "`birth-of-bias measure` adds the others, where the run has their weights."
            )
        perplexity = self.training["perplexity"]
        if len(perplexity) and perplexity.iloc[-1] > _OVERFITTED * perplexity.min():
            notes.append(
                f"Held-out perplexity was {perplexity.min():.0f} at checkpoint "
                f"{perplexity.idxmin()} and {perplexity.iloc[-1]:.0f} at the last: the text is "
                "probably too short for this much training, and the model learnt it by heart."
            )
        if results.dataset_file(self.study_key) not in self.folder:
            notes.append(
                "`dataset` and `perplexity_ratio` are empty: they need the corpus. "
                "`birth-of-bias measure RUN --corpus FILE` adds them."
            )
        else:
            if self.dataset["dataset"].isna().all():
                notes.append("`dataset` is empty: the corpus has no word of either group.")
            if self.manifest.finished and self.debias["perplexity_ratio"].isna().any():
                notes.append(
                    "`perplexity_ratio` is empty where the held-out passages hold none of the "
                    "selected words, or a slimmed checkpoint lacks the whole vocabulary."
                )
        if self.debias["exhausted"].any():
            notes.append(
                "`embedding` is empty where INLP is exhausted: the groups' means coincide, so "
                "there is no direction left to measure or remove."
            )
        return notes

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.decode(self.folder.read(VOCABULARY))

    @cached_property
    def coverage(self) -> Coverage:
        return cover(self.study, self.vocabulary, self.manifest.settings.max_templates)

    @property
    def checkpoints_with_weights(self) -> list[int]:
        numbers = (entry.checkpoint for entry in self.manifest.checkpoints)
        return [number for number in numbers if weights_file(number) in self.folder]

    def find_checkpoint(self, name: int | str) -> int:
        """A checkpoint's number, from that number or "last"."""
        count = len(self.manifest.checkpoints)
        if not count:
            raise UserError("The run has no checkpoint yet.")
        if name == "last":
            return count - 1
        if str(name) not in map(str, range(count)):
            raise UserError(f"There is no checkpoint '{name}'. Give 0 to {count - 1}, or 'last'.")
        return int(name)

    def model(self, checkpoint: int, place: Callable[[Floats], Array] = np.asarray) -> LstmModel:
        if checkpoint not in self.checkpoints_with_weights:
            raise UserError(
                f"This slimmed run has no weights at checkpoint {checkpoint}. "
                f"It has them at {', '.join(map(str, self.checkpoints_with_weights))}."
            )
        tensors = safetensors.numpy.load(self.folder.read(weights_file(checkpoint)))
        return LstmModel.from_tensors(tensors, self.vocabulary, place)

    def holds_study(self, model: LstmModel) -> bool:
        """False for a checkpoint that was slimmed before this study was known."""
        return all(model.knows(word) for word in self.study.all_words() if word in self.vocabulary)

    def vectors(self, checkpoint: int | str = "last") -> pd.DataFrame:
        """A checkpoint's input embeddings, one row per word that it holds."""
        model = self.model(self.find_checkpoint(checkpoint))
        words = [word for word in model.rows if model.knows(word)]
        return pd.DataFrame(model.word_vectors(words), index=pd.Index(words, name="word"))

    def vocabulary_bias(self) -> pd.DataFrame:
        """Every word's embedding bias, with one column per checkpoint."""
        columns = {}
        for entry in self.manifest.checkpoints:
            name = results.vocabulary_bias_file(self.study_key, entry.checkpoint)
            if name in self.folder:
                stored = safetensors.numpy.load(self.folder.read(name))
                columns[entry.checkpoint] = stored["embedding"].astype(np.float32)
        return pd.DataFrame(columns, index=pd.Index(self.vocabulary.real_words, name="word"))

    def _stored(
        self, file: Callable[[str, int], str], table: str, columns: list[str]
    ) -> pd.DataFrame:
        """One table from every checkpoint's file of a kind."""
        parts = [
            results.decode_tables(self.folder.read(name))[table].assign(checkpoint=entry.checkpoint)
            for entry in self.manifest.checkpoints
            if (name := file(self.study_key, entry.checkpoint)) in self.folder
        ]
        columns = ["checkpoint", *columns]
        if parts := [part for part in parts if len(part)]:
            return pd.concat(parts, ignore_index=True)[columns]
        return pd.DataFrame(
            {c: pd.Series(dtype=str if c in _TEXT_COLUMNS else float) for c in columns}
        )

    def _with_tokens(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.training[["checkpoint", "tokens"]].merge(table, on="checkpoint")
