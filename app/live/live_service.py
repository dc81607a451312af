"""Debiasing for the page: checked, bounded and cached."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, cached_property

import pandas as pd

from birth_of_bias.app.live.anchor_cache import KeepsAnchors
from birth_of_bias.app.server.cache import fingerprint, remember
from birth_of_bias.backend.erasure.erasers import MAX_STEPS, METHODS
from birth_of_bias.backend.erasure.experiment import Debiased, Mapper, Plan, debias
from birth_of_bias.backend.live.debias import check_request, model_to_debias, with_precomputed
from birth_of_bias.backend.measures.topology import reference_words
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import VOCABULARY, weights_file
from birth_of_bias.backend.store.results import decode_tables, encode_tables
from birth_of_bias.backend.tables.debias import mean_sizes

_CORES = 2

# Each word's sentences take memory, so many words are read one step and one request at a time.
_MANY_WORDS = 30
_one_large_request = threading.Lock()


@dataclass(frozen=True)
class Experiment:
    """A method at all its steps, and as many random directions as the chosen step removes."""

    checkpoint: int
    method: str
    scope: str
    k: int
    result: Debiased
    by_chance: Debiased

    @cached_property
    def before(self) -> pd.DataFrame:
        return _at(self.result, 0)

    @cached_property
    def after(self) -> pd.DataFrame:
        return _at(self.result, self.k)

    @cached_property
    def random(self) -> pd.DataFrame:
        return _at(self.by_chance, self.k)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """By k: the mean sizes, the shares removed, and the topological similarity."""
        return self._summary(self.result)

    @cached_property
    def control(self) -> pd.DataFrame:
        return self._summary(self.by_chance)

    def _summary(self, result: Debiased) -> pd.DataFrame:
        # The control skips steps, and `mean_sizes` counts on none being left out.
        in_order = result.words.assign(checkpoint=0, k=result.words["k"].factorize()[0])
        return result.steps.join(mean_sizes(in_order).iloc[:, 4:])


def experiment(
    run: Run, checkpoint: int, words: Sequence[str], method: str, scope: str, k: int
) -> Experiment:
    words = check_request(words, method, scope, k)
    k = min(k, METHODS[method])
    result = _debias(run, checkpoint, Plan(method, scope, words, range(MAX_STEPS + 1)))
    by_chance = _debias(run, checkpoint, Plan("random", scope, words, [k]))
    return Experiment(checkpoint, method, scope, k, result, by_chance)


def _debias(run: Run, checkpoint: int, plan: Plan) -> Debiased:
    hashes = [run.manifest.files.get(name) for name in (VOCABULARY, weights_file(checkpoint))]
    weights = fingerprint(hashes, run.study.key, run.manifest.settings.max_templates)

    def compute() -> bytes:
        stored = model_to_debias(run, checkpoint, plan)
        model = (
            KeepsAnchors(stored, run.coverage, weights) if isinstance(stored, LstmModel) else stored
        )
        reference = reference_words(run.study, run.vocabulary)
        is_large = len(plan.words) > _MANY_WORDS
        with _one_large_request if is_large else nullcontext():
            mapper: Mapper = map if is_large else _pool(os.getpid()).map
            return encode_tables(vars(debias(model, run.coverage, plan, reference, mapper)))

    key = fingerprint(weights, plan.method, plan.scope, plan.words, list(plan.ks))
    return with_precomputed(run, checkpoint, Debiased(**decode_tables(remember(key, compute))))


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Once per process, as threads do not cross a fork."""
    return ThreadPoolExecutor(_CORES)


def _at(result: Debiased, k: int) -> pd.DataFrame:
    return result.words[result.words["k"] == k].merge(result.steps[["k", "boundary"]])
