"""One result of one checkpoint: the unit of measuring, which any process or machine can do."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import safetensors.numpy
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.measures.direction import fit_direction, pair_vectors
from birth_of_bias.backend.measures.peers import Peers, choose_peers
from birth_of_bias.backend.measures.weat import weat
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.results import encode_tables
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.measuring import checkpoint_tables

# A result file's content, a checkpoint's perplexity, or None if it lacks the words for either.
Outcome = bytes | float | None


@dataclass(frozen=True, eq=False)
class Job:
    checkpoint: int
    kind: Literal["measures", "vocabulary", "weat", "debias", "debias perplexity", "perplexity"]
    file: str = ""
    method: str = ""
    passages: Ints | None = None

    def do(self, run: Run, model: Model) -> Outcome:
        if not run.holds_study(model):
            return None
        match self.kind, self.passages:
            case "measures", _:
                tables = checkpoint_tables.measures(run, self.checkpoint, _peers(run), model)
            case "vocabulary", _:
                return _vocabulary_bias(run, model)
            case "weat", _ if all(map(model.knows, sum(run.coverage.weat, ()))):
                tables = {"weat": pd.DataFrame([weat(model, run.coverage)])}
            case "debias", _:
                tables = checkpoint_tables.debiasing(run, self.method, model)
            case "debias perplexity", np.ndarray() as passages:
                costs = checkpoint_tables.debiasing_perplexity(run, self.method, passages, model)
                return None if costs is None else encode_tables(costs)
            case "perplexity", np.ndarray() as passages:
                return checkpoint_tables.perplexity(run, passages, model)
            case _:
                return None
        return encode_tables(tables)


def do_elsewhere(folder: RunFolder, study: Study, device: str, job: Job) -> Outcome:
    """In a worker, which reads the weights from the same path."""
    keep_freed_memory()
    place: Callable[[Any], Any] = np.asarray
    if device != "cpu":
        from birth_of_bias.precompute import machine  # a CPU's worker does without torch

        place = machine.placer(machine.choose_device(device))
    # One thread, here as in the main process, so that the last digits do not depend on who works.
    with threadpool_limits(1):
        run = Run(folder, study)
        return job.do(run, run.model(job.checkpoint, place))


@lru_cache(maxsize=1)
def _peers(run: Run) -> Peers:
    return choose_peers(run.coverage, run.vocabulary)


def _vocabulary_bias(run: Run, model: Model) -> bytes | None:
    words = run.vocabulary.real_words
    direction = fit_direction(*pair_vectors(model, run.coverage.direction_pairs))
    if not (direction and all(map(model.knows, words))):
        return None
    scores = direction.project(model.word_vectors(words)).astype(np.float16)
    return safetensors.numpy.save({"embedding": scores})
