"""A run as its readers see it: tidy tables, and the models of its checkpoints."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from threading import Condition
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.experiment import Debiaser, Stage
from birth_of_bias.backend.erasure.method import Affine, Moves, as_affine
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER, ERASERS, check_steps
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.measures.projection import group_axis
from birth_of_bias.backend.models.interface import Ability, Model
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.models.lstm_cell import Array
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.backend.report.findings import findings
from birth_of_bias.backend.report.notes import run_notes
from birth_of_bias.backend.store.folder import weights_file
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.terms import one_term
from birth_of_bias.backend.study.vocabulary import MIN_COUNT, Vocabulary
from birth_of_bias.backend.tables.run_tables import RunTables
from birth_of_bias.backend.tables.table import Table

StoredModel = LstmModel | VectorModel
Tensors = dict[str, NDArray[Any]]
Mapper = Callable[..., Iterable[Any]]  # `map`, or a function that takes its place

NO_DIRECTION = "This run cannot be debiased: its vocabulary has no direction pair."
_BYTES_KEPT = 12 * 2**20  # of weights: a `laptop` checkpoint and a few slimmed ones
_NO_WORDS = "To debias only some words, name one or more, and a method."

logger = logging.getLogger(__name__)


class LacksWeights(UserError):
    def __init__(self, problem: str, nearest: int) -> None:
        super().__init__(f"{problem} The nearest checkpoint that has them is {nearest}.")
        self.nearest = nearest


class Run(RunTables):
    """Each table is an attribute that holds a DataFrame. NaN is what could not be measured."""

    findings = findings

    def __repr__(self) -> str:
        return f"<Run {self.folder.path.name!r}: {len(self.manifest.checkpoints)} checkpoints>"

    @cached_property
    def notes(self) -> list[str]:
        """Why words are missing from the tables, or values are empty."""
        return run_notes(self)

    @property
    def abilities(self) -> frozenset[Ability]:
        """What the models that `model` gives can do."""
        return self.manifest.stored_abilities

    @property
    def lacks_words(self) -> bool:
        """Whether the model may know words that are not in `vocabulary`."""
        return bool(self.manifest.imported and self.manifest.imported.has_more_words)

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

    def model(
        self,
        checkpoint: int,
        place: Callable[[Floats], Array] = np.asarray,
        words: Collection[str] | None = None,
        if_held: Collection[str] = (),
        mapper: Mapper = map,
    ) -> StoredModel:
        """With `words` it knows those alone, which saves memory and makes erasing much quicker.

        It then also knows the words `if_held`, unless the checkpoint was slimmed of them.
        A model that reads sentences passes its batches of them through `mapper`.
        """
        tensors = self.tensors(checkpoint, words or ())
        with self.folder.decoding(weights_file(checkpoint)):
            if words is not None:
                tensors = self.vocabulary.cut_down(tensors, [*words, *if_held])
            if not self.manifest.weights_read_sentences:
                return VectorModel.from_tensors(tensors, self.vocabulary)
            return replace(LstmModel.from_tensors(tensors, self.vocabulary, place), mapper=mapper)

    def population(self, checkpoint: int) -> Population:
        """A slimmed checkpoint has one typical vector for all words. Without it, 0 stands in."""
        tensors = self.tensors(checkpoint)
        if "word_ids" not in tensors:
            name = weights_file(checkpoint)  # whose hash has just been checked
            return Population.read_by(lambda: self.folder.tensor(name, "embedding")[2:])
        origin = np.zeros((1, tensors["embedding"].shape[1]))
        return Population.of(tensors.get("typical_embedding", origin))

    @cached_property
    def _kept_population(self) -> Callable[[int], Population]:
        """Requests share a population, and with it the medians that it has found."""
        return lru_cache(maxsize=3)(self.population)

    @cached_property
    def _kept_weights(self) -> Callable[[str, str], Tensors]:
        """By a file's name and hash. Requests share one copy, and never change it."""
        room = LRUCache[Any, Tensors](
            _BYTES_KEPT, lambda kept: sum(t.nbytes for t in kept.values())
        )
        return cached(room, condition=Condition())(
            lambda name, _: self.folder.decode(name, safetensors.numpy.load)
        )

    def tensors(self, checkpoint: int, needed: Collection[str] = ()) -> Tensors:
        """A checkpoint's weights as stored. Refuses one that was slimmed of any needed word."""
        vocabulary, name = self.vocabulary, weights_file(checkpoint)
        needed = vocabulary.entries(needed)
        problem = f"This slimmed run has no weights at checkpoint {checkpoint}."
        if checkpoint in self.checkpoints_with_weights:
            tensors = dict(self._kept_weights(name, self.folder.manifest.files[name]))
            with self.folder.decoding(name):
                rows = vocabulary.rows(tensors.get("word_ids"))
                if len(tensors["embedding"]) != len(tensors.get("word_ids", rows)):
                    raise ValueError("its embedding does not have a row for each word")
            held = vocabulary.held_by(tensors) if vocabulary.added else rows
            if not (lacking := [word for word in needed if word not in held]):
                return tensors
            named = f"{len(lacking):,} words that this needs" if lacking[1:] else f"'{lacking[0]}'"
            problem = f"Checkpoint {checkpoint} lacks the weights of {named}."
            if lacking[0] in vocabulary.added:
                raise UserError(f"{problem} `birth-of-bias measure` was stopped, so run it again.")
        times, ids = self.manifest.times, [vocabulary.ids[w] for w in needed if w in vocabulary.ids]
        apart = {n: abs(times[n] - times[checkpoint]) for n in self.checkpoints_with_weights}
        for other in sorted(apart, key=apart.__getitem__):
            kept = self.folder.tensor(weights_file(other), "word_ids")
            if kept is None or np.isin(ids, kept).all():
                raise LacksWeights(problem, other)
        if apart:
            raise UserError(f"{problem} No checkpoint of this slimmed run has all that it needs.")
        raise UserError("This run was slimmed to its results, and has no weights.")

    @cached_property
    def studied_words(self) -> frozenset[str]:
        """Those of its studies, and those that `--near` or `--drop` named."""
        studies, trained = self.manifest.studies.values(), self.manifest.trained
        listed = (word for each in studies for word in each.wanted_words())
        return frozenset(listed).union(trained.named_words if trained else ())

    def holds(self, text: str) -> bool:
        """Whether this very text is in the run. Known words can still make a private name."""
        return text in self.vocabulary and (" " not in text or text in self.studied_words)

    @cached_property
    def public_vocabulary(self) -> Vocabulary:
        """The words that visitors may see. A run from before 0.6.0 may hold rarer ones too."""
        words = self.words_to_share(MIN_COUNT)
        is_whole = len(words) == len(self.vocabulary.real_words)
        return self.vocabulary if is_whole else self.vocabulary.reduced(words)

    @cached_property
    def candidates_for_next_word(self) -> list[str]:
        """Words of several tokens would each need a reading of their own, and are never likely."""
        vocabulary = self.public_vocabulary
        return [word for word in vocabulary.real_words if word not in vocabulary.in_pieces]

    def words_to_share(self, min_count: int) -> list[str]:
        vocabulary, corpus = self.vocabulary, self.manifest.corpus
        rare: Collection[str] = ()
        if vocabulary.counts:
            pairs = zip(vocabulary.words, vocabulary.counts, strict=True)
            rare = {word for word, count in pairs if count < min_count}
        elif corpus and corpus.reading.is_first_version:
            rare = vocabulary.in_pieces  # A Transformer has these from the text, and no counts.
        return [w for w in vocabulary.real_words if w not in rare or w in self.studied_words]

    def is_slimmed(self, checkpoint: int) -> bool:
        """Then its rows are not the vocabulary's, even if it lacks only the unknown token."""
        return self.folder.tensor(weights_file(checkpoint), "word_ids") is not None

    def holds_study(self, model: Model) -> bool:
        """False for a checkpoint that was slimmed before this study was known."""
        return all(map(model.knows, self._words_of_study))

    @cached_property
    def _words_of_study(self) -> list[str]:
        return [word for word in self.study.all_words() if word in self.vocabulary]

    def vectors(
        self,
        checkpoint: int | str = "last",
        method: str | None = None,
        steps: int | None = None,
        words: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """A checkpoint's input embeddings, a row per word that it holds. `method` debiases them.

        With `words`, it changes only those. `balance` changes the study's words by default.
        """
        number = self.find_checkpoint(checkpoint)
        every_word = self.vocabulary.real_words + self.vocabulary.added
        if words is not None and not method:
            raise UserError(_NO_WORDS)
        if method:
            model = self.debiased(number, method, steps, words).make_model()
        else:
            model = self.model(number)
        terms = [w for w in (*self.coverage.targets, *self.as_read(words or ())) if " " in w]
        joined = {term.replace(" ", "_") for term in terms}  # word2vec's own entries for them
        listed = dict.fromkeys(word for word in (*every_word, *terms) if word not in joined)
        held = list(filter(model.knows, listed))
        vectors = model.word_vectors(held) / self.manifest.checkpoints[number].scale
        return pd.DataFrame(vectors, index=pd.Index(held, name="word"))

    def debiased(
        self, checkpoint: int, method: str, steps: int | None, words: Sequence[str] | None
    ) -> Stage:
        """A method's last step, with a model of every word that the checkpoint holds."""
        if words is not None and not words:
            raise UserError(_NO_WORDS)
        steps = check_steps(method, steps)
        scope = "selected" if words else ERASERS[method].scopes[0]
        chosen = self.as_read(words or ())
        self.check_debiasing(chosen, method, scope)
        if scope == "selected":
            chosen = chosen or list(self.coverage.targets)
        debiaser = self.debiaser(checkpoint, chosen, method, if_held=self.vocabulary.words)
        *_, last = debiaser.stages(method, scope, [steps])
        if last.moves and not last.moves.balanced.all():
            failed = ", ".join(np.array(chosen)[~last.moves.balanced])
            logger.warning("These cannot be balanced, and get their best move: %s.", failed)
        return last

    def as_read(self, words: Iterable[str]) -> list[str]:
        """Typed words or terms as this run spells them, once each."""
        lower = self.manifest.settings.ignores_case
        return list(dict.fromkeys(one_term(word.lower() if lower else word) for word in words))

    def eraser(
        self,
        checkpoint: int | str = "last",
        method: str = DEFAULT_ERASER.name,
        steps: int | None = None,
    ) -> Affine:
        """A matrix and an offset: `embeddings @ matrix + offset` debiases that checkpoint's."""
        number, steps = self.find_checkpoint(checkpoint), check_steps(method, steps)
        if ERASERS[method].moves_words:
            raise UserError(
                f"`{method}` moves each word by its own amount, so it is no single matrix. "
                f"`export vectors --method {method}` gives the moved vectors, and "
                "`export debias_moves` each word's move."
            )
        self.check_debiasing([], method, "all")
        debiaser = self.debiaser(number, [], method)
        last = debiaser.fit(method, steps)[-1].eraser
        assert not isinstance(last, Moves)
        matrix, offset = as_affine(last, debiaser.model.word_vectors([]).shape[1])
        return Affine(matrix, offset / self.manifest.checkpoints[number].scale)

    def check_debiasing(self, words: Sequence[str], method: str, scope: str) -> None:
        """Refuses what no checkpoint of this run can do."""
        if not self.coverage.direction_pairs:
            raise UserError(NO_DIRECTION)
        if reason := ERASERS[method].obstacle(self.coverage, self.manifest.abilities):
            raise UserError(reason)
        anchors = [word for word in words if word in self.coverage.anchor_words]
        if anchors and scope == "selected" and not ERASERS[method].moves_words:
            raise UserError(
                f"'{anchors[0]}' is an anchor, and the scope 'selected' leaves anchors alone."
            )

    def debiaser(
        self,
        checkpoint: int,
        words: Sequence[str],
        method: str,
        to_read: Collection[str] = (),
        if_held: Collection[str] = (),
        mapper: Mapper = map,
    ) -> Debiaser:
        """Its model knows the words, what it takes to fit the method, and the tokens `to_read`."""
        coverage = self.coverage
        needed = [*words, *to_read, *sum(coverage.direction_pairs, ())]
        if ERASERS[method].moves_words:
            needed += [word for pair in coverage.pairs for word in pair.words]
            needed += self.study.grammar.tokens(coverage.fitting_prompts, words)
            needed += self.study.pronouns
        if unknown := [word for word in needed if word not in self.vocabulary]:
            raise UserError(f"'{unknown[0]}' is not in the model's vocabulary.")
        model = self.model(checkpoint, words=dict.fromkeys(needed), if_held=if_held, mapper=mapper)
        known = self._known_moves(checkpoint, model, words, method)
        return Debiaser(
            model, coverage, words, self._kept_population(checkpoint), known_moves=known
        )

    def _known_moves(
        self, checkpoint: int, model: Model, words: Sequence[str], method: str
    ) -> dict[str, list[Moves]]:
        """For `Debiaser`: where the run lacks the layers to fit a method, the moves it stored."""
        if not ERASERS[method].obstacle(self.coverage, model.abilities):
            return {}
        stored = self.debias_moves[lambda rows: rows["method"] == method]
        here = stored[stored["checkpoint"] == checkpoint].set_index("word", drop=False)
        axis = group_axis(model, self.coverage)
        if axis is not None and set(words) <= set(here.index):
            return {method: [Moves.from_table(here.loc[list(words)], axis)]}
        problem = f"`{method}` must run the model, and this run holds its word vectors only."
        if numbers := ", ".join(map(str, stored["checkpoint"].unique())):
            raise UserError(f"{problem} It has the moves of the study's words at: {numbers}.")
        raise UserError(f"{problem} Name the model with --model.")

    def vocabulary_bias(self, measure: str = "embedding") -> pd.DataFrame:
        """Every word's score by a measure that is kept for any word: words × checkpoints."""
        words = pd.Index(self.vocabulary.real_words, name="word")
        return pd.DataFrame(self._vocabulary_scores.get(measure), words, dtype=np.float32)

    def word_scores(self, word: str, measure: str) -> pd.Series[float]:
        """One row of `vocabulary_bias`. Empty if the run holds its tables only."""
        vocabulary = self.vocabulary
        entries = vocabulary.entries([word]) if word in vocabulary else []
        is_scored = entries and all(each in vocabulary.ids for each in entries)
        scores = self._vocabulary_scores.get(measure, {}) if is_scored else {}
        # These measures are linear, so a term's score is the mean of its words'.
        rows = [vocabulary.ids[each] - 2 for each in entries if scores]
        by_checkpoint = np.array([each[rows] for each in scores.values()], float, ndmin=2)
        return pd.Series(by_checkpoint.mean(axis=1) if scores else [], list(scores), dtype=float)

    @cached_property
    def _vocabulary_scores(self) -> dict[str, dict[int, Floats]]:
        found: dict[str, dict[int, Floats]] = {}
        size = len(self.vocabulary.real_words)
        for place in self.stored.places(File.VOCABULARY):
            for measure, scores in self.stored.read(place).tables["vocabulary"].items():
                with self.folder.decoding(place.name(self.study_key)):
                    found.setdefault(measure, {})[place.checkpoint] = scores.reshape(size)
        return found


TABLES = {
    name: each for name, each in (vars(RunTables) | vars(Run)).items() if isinstance(each, Table)
}
