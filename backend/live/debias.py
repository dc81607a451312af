"""Debiasing on request, for the terminal and the page alike."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.experiment import Debiased, Debiaser, from_median_words
from birth_of_bias.backend.erasure.method import MOVE_COLUMNS
from birth_of_bias.backend.erasure.registry import CONTROL, ERASERS, check_steps
from birth_of_bias.backend.erasure.topology import reference_words
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.limits import MANY_WORDS, MAX_WORDS
from birth_of_bias.backend.live.lookup import check_known
from birth_of_bias.backend.measures.agreement import AGREEMENTS, agreement
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.measures.scoring import anchor_gaps
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import VOCABULARY, weights_file
from birth_of_bias.backend.store.schema import File, Place
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.study.terms import one_term
from birth_of_bias.backend.tables.debias import mean_sizes

# A cache: gives the bytes that it has under a key's parts, or else computes and keeps them.
Remember = Callable[[list[Any], Callable[[], bytes]], bytes]

_CORES = 2


@dataclass(frozen=True)
class Experiment:
    """A method at its steps, beside as many random directions as the chosen step k removes."""

    checkpoint: int
    method: str
    scope: str
    k: int
    result: Debiased
    # Computed when first asked for, and then kept.
    find_control: Callable[[], Debiased] = field(repr=False)
    summarise_control: Callable[[], pd.DataFrame] = field(repr=False)

    @cached_property
    def before(self) -> pd.DataFrame:
        return _words_at(self.result, 0)

    @cached_property
    def after(self) -> pd.DataFrame:
        return _words_at(self.result, self.k)

    @cached_property
    def random(self) -> pd.DataFrame:
        return _words_at(self.find_control(), self.k)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """By k: the mean sizes, the shares removed, the topological similarity and agreement."""
        return _summary(self.result)

    @property
    def moves(self) -> pd.DataFrame:
        """Each word's own move at step k, if the method makes such."""
        rows = self.result.moves.reindex(columns=["k", "word", *MOVE_COLUMNS])
        return rows[rows["k"] == self.k].astype({"balanced": bool})

    @cached_property
    def control(self) -> pd.DataFrame:
        """As `steps`, for the control at 0 and k."""
        return self.summarise_control().query(f"k in (0, {self.k})").reset_index(drop=True)


def experiment(
    run: Run,
    checkpoint: int,
    words: Sequence[str],
    method: str,
    scope: str | None,
    k: int | None,
    remember: Remember | None = None,
    stop_at_k: bool = False,
    before_step: Callable[[], None] = lambda: None,
) -> Experiment:
    """Without `scope`, the method's first. Without `k`, its last step.

    Reading sentences is nearly all of the work. `before_step` is called before each batch of them,
    on any thread, and may wait or raise an error.
    """
    words, k = run.as_read(check_request(words, method, scope, k)), check_steps(method, k)
    scope = scope or ERASERS[method].scopes[0]
    run.check_debiasing(words, method, scope)
    names = run.folder.listed(VOCABULARY), weights_file(checkpoint)
    hashes = [run.manifest.files.get(name) for name in names]
    weights = [*hashes, run.study.key, run.manifest.settings.max_templates]

    @cache
    def debiaser() -> Debiaser:
        read_anchors = partial(_remembered_anchors, remember, weights) if remember else anchor_gaps
        return _debiaser(run, checkpoint, words, method, read_anchors, before_step)

    @cache
    def debias(method: str, ks: range | tuple[int]) -> Debiased:
        def compute() -> bytes:
            has_network = run.abilities != run.manifest.stored_abilities  # It has its own threads.
            mapper = map if has_network or len(words) > MANY_WORDS else _pool(os.getpid()).map
            tables = debiaser().debias(method, scope, ks, mapper)
            return json.dumps([table.to_dict("list") for table in tables]).encode()

        data = remember([*weights, method, scope, words, [*ks]], compute) if remember else compute()
        found = _with_stored(run, checkpoint, Debiased(*map(pd.DataFrame, json.loads(data))))
        if set(words) <= set(run.coverage.targets) and "word_ids" in run.tensors(checkpoint):
            found = _with_stored_median(run, checkpoint, found)
        return found._replace(words=from_median_words(found.words, found.steps))

    ks = range(1 + (k if stop_at_k else ERASERS[method].steps))
    find_control = partial(debias, CONTROL.name, ks if method == CONTROL.name else (k,))
    summarise_control = cache(lambda: _summary(find_control()))
    return Experiment(
        checkpoint, method, scope, k, debias(method, ks), find_control, summarise_control
    )


def check_request(words: Sequence[str], method: str, scope: str | None, k: int | None) -> list[str]:
    """The words as the tokeniser writes them, once each. Refuses what is past the limits."""
    if not 1 <= len(words) <= MAX_WORDS:
        raise UserError(f"Choose from 1 to {MAX_WORDS} words.")
    check_steps(method, k)
    if scope not in (None, *ERASERS[method].scopes):
        raise UserError(f"The scope of `{method}` is {' or '.join(ERASERS[method].scopes)}.")
    return list(dict.fromkeys(map(one_term, words)))


def is_precomputed(
    run: Run, checkpoint: int, words: Sequence[str], method: str, k: int | None
) -> bool:
    read = run.manifest.settings.read_steps
    if read and check_steps(method, k) not in (0, *read):
        return False
    is_stored = Place(File.DEBIAS, checkpoint, method) in run.stored.places(File.DEBIAS)
    return is_stored and set(words) <= set(run.coverage.targets)


def limits_of(run: Run) -> str:
    """What cannot be computed on request, and why. Empty if all can."""
    if "sentence_vectors" in run.abilities:
        return ""
    if not run.manifest.reads_sentences:
        return "Word vectors alone read no sentence, so there are no downstream scores."
    note = (
        "The run holds this model's word vectors, and not its layers. So the downstream scores are "
        "precomputed ones, which only the study's words have."
    )
    if read := run.manifest.settings.read_steps:
        note += f" They are of steps {', '.join(map(str, read))}."
    if len(entries := run.manifest.checkpoints) > 1:
        numbers = ", ".join(str(entry.checkpoint) for entry in entries if entry.debiased)
        note += f" INLP has them at checkpoints {numbers}, and the other methods at some of these."
    return note


def _debiaser(
    run: Run,
    checkpoint: int,
    words: Sequence[str],
    method: str,
    read_anchors: Any,
    before_step: Callable[[], None],
) -> Debiaser:
    coverage, reference = run.coverage, reference_words(run.study, run.vocabulary)
    needed = run.study.grammar.tokens(coverage.templates + coverage.prompts, words)
    needed += [word for word in run.study.all_words() if word in run.vocabulary]
    check_known(run, needed)
    optional = run.study.grammar.tokens(sum(coverage.agreement, ()), words)
    mapper = partial(_map_in_steps, before_step)
    debiaser = run.debiaser(checkpoint, words, method, needed + reference, optional, mapper)
    inspect = partial(agreement, coverage=coverage, words=words)
    return replace(debiaser, reference=reference, inspect=inspect, read_anchors=read_anchors)


def _map_in_steps(
    before_step: Callable[[], None], read: Callable[[Any], Any], batches: Iterable[Any]
) -> Iterator[Any]:
    for batch in batches:
        before_step()
        yield read(batch)


def _remembered_anchors(
    remember: Remember, weights: list[Any], model: Model, coverage: Coverage
) -> Floats:
    """The anchors' sentences are most of a request's work, and most requests share them."""
    # The key is the embeddings that they read, as a chosen word may also stand in a template.
    read = coverage.study.grammar.tokens(coverage.templates, coverage.anchor_words)
    key = [*weights, "anchors", hashlib.sha256(model.word_vectors(read).tobytes()).hexdigest()]
    data = remember(key, lambda: anchor_gaps(model, coverage).tobytes())
    shape = len(coverage.anchors), len(coverage.templates), -1
    return np.frombuffer(data, np.float32).reshape(shape)


def _with_stored(run: Run, checkpoint: int, found: Debiased) -> Debiased:
    """A measure that the run's weights cannot give has the scores that were stored, or none."""
    names = [name for name, each in MODEL_MEASURES.items() if not each.needs <= run.abilities]
    if not (columns := [name + end for name in names for end in ("", "_margin")]):
        return found
    stored = run.stored[File.DEBIAS, "words"]
    stored = stored[stored["checkpoint"] == checkpoint][["method", "scope", "k", "word", *columns]]
    words = found.words.drop(columns=columns).merge(stored, how="left")
    return found._replace(words=words[found.words.columns])


def _with_stored_median(run: Run, checkpoint: int, found: Debiased) -> Debiased:
    """A slimmed checkpoint can only estimate the median word. A stored step had the real one."""

    def mended(rows: pd.DataFrame, table: str, *columns: str) -> pd.DataFrame:
        stored = run.stored[File.DEBIAS, table].query(f"checkpoint == {checkpoint}")
        exact = rows.filter(["method", "scope", "k", "word"]).merge(stored, how="left")
        return rows.assign(**{name: exact[name].fillna(rows[name]) for name in columns})

    return found._replace(
        words=mended(found.words, "words", "projection", "projection_margin"),
        steps=mended(found.steps, "steps", "embedding_median"),
    )


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(_CORES)


def _words_at(result: Debiased, k: int) -> pd.DataFrame:
    return result.words[result.words["k"] == k].reset_index(drop=True)


def _summary(result: Debiased) -> pd.DataFrame:
    agreements = result.remains.reindex(columns=["k", *AGREEMENTS])
    return result.steps.merge(mean_sizes(result.words, ["k"])).merge(agreements)
