"""Measuring a run's checkpoints, from the weights as stored. Only what is missing is measured."""

import logging
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import safetensors.numpy

from birth_of_bias.backend import results
from birth_of_bias.backend.bias import model_biases
from birth_of_bias.backend.debiasing import (
    MAX_STEPS,
    METHOD,
    SCOPES,
    debias,
    erased_models,
    reference_words,
)
from birth_of_bias.backend.direction import fit_direction, pair_vectors
from birth_of_bias.backend.lstm import Array
from birth_of_bias.backend.lstm_model import LstmModel
from birth_of_bias.backend.manifest import Checkpoint
from birth_of_bias.backend.model import Floats, Model
from birth_of_bias.backend.probes import PROBES, run_probes
from birth_of_bias.backend.results import Tables, encode_tables
from birth_of_bias.backend.run import Run
from birth_of_bias.precompute.cooccurrence import count_cooccurrences
from birth_of_bias.precompute.corpus import Ints
from birth_of_bias.precompute.progress import progress_bar
from birth_of_bias.precompute.split import Dataset

Task = Callable[[LstmModel], dict[str, bytes]]

_KS = range(MAX_STEPS + 1)

logger = logging.getLogger(__name__)


def measure_missing(run: Run, dataset: Dataset | None, place: Callable[[Floats], Array]) -> None:
    folder = run.folder
    # A lost result stays in the manifest, so that it is still reported if it cannot be replaced.
    if lost := folder.problems(f"results/{run.study_key}/"):
        logger.warning("Missing or damaged, and measured again if possible: %s", ", ".join(lost))
    whole = folder.manifest.files.keys() - lost
    if dataset and (name := results.dataset_file(run.study_key)) not in whole:
        counts = count_cooccurrences(dataset.training, run.study, run.coverage.targets)
        folder.commit({name: encode_tables(counts)})

    passages = None
    if dataset:
        passages = dataset.heldout_passages(run.manifest.settings.debias_perplexity_tokens)
    missing = {
        entry.checkpoint: [
            task for name, task in _tasks(run, entry, passages).items() if name not in whole
        ]
        for entry in run.manifest.checkpoints
        if entry.checkpoint in run.checkpoints_with_weights
    }
    if not (total := sum(map(len, missing.values()))):
        return
    with progress_bar("Measuring", total=total, unit=" tasks", smoothing=0) as bar:
        for checkpoint, tasks in missing.items():
            if tasks and run.holds_study(model := run.model(checkpoint, place)):
                for task in tasks:
                    folder.commit(task(model))
                    bar.update()
            else:
                bar.update(len(tasks))


def _tasks(run: Run, entry: Checkpoint, passages: Ints | None) -> dict[str, Task]:
    """What a checkpoint should have, by the name of its result file."""
    key, number = run.study_key, entry.checkpoint
    tasks: dict[str, Task] = {results.measures_file(key, number): partial(_measure, run, number)}
    if not run.coverage.direction_pairs:
        return tasks
    tasks[results.vocabulary_bias_file(key, number)] = partial(_vocabulary_bias, run, number)
    if entry.debiased:
        tasks[results.debias_file(key, number)] = partial(_debias, run, number)
        if passages is not None:
            name = results.debias_perplexity_file(key, number)
            tasks[name] = partial(_debias_perplexity, run, number, passages)
    return tasks


def _measure(run: Run, checkpoint: int, model: Model) -> dict[str, bytes]:
    coverage = run.coverage
    direction = None
    if coverage.direction_pairs:
        direction = fit_direction(*pair_vectors(model, coverage.direction_pairs))
    bias = model_biases(model, coverage, coverage.targets, direction)
    bias["boundary"] = direction.boundary if direction else np.nan
    tables = {"bias": bias, **_probe_tables(run, model)}
    return {results.measures_file(run.study_key, checkpoint): encode_tables(tables)}


def _vocabulary_bias(run: Run, checkpoint: int, model: Model) -> dict[str, bytes]:
    words = run.vocabulary.real_words
    direction = fit_direction(*pair_vectors(model, run.coverage.direction_pairs))
    if not (direction and all(map(model.knows, words))):
        return {}
    scores = direction.project(model.word_vectors(words)).astype(np.float16)
    name = results.vocabulary_bias_file(run.study_key, checkpoint)
    return {name: safetensors.numpy.save({"embedding": scores})}


def _probe_tables(run: Run, model: Model) -> Tables:
    pairs = run.coverage.pairs
    if not run.coverage.can_probe:
        columns = ["unit", *(f"accuracy_{probe}" for probe in PROBES), "unit_agreement"]
        return {"probes": pd.DataFrame(np.nan, [0], columns), "pair_words": pd.DataFrame()}
    words = pd.DataFrame(
        {"word": word, "group": group, "family": pair.family}
        for pair in pairs
        for word, group in zip(pair.words, run.study.groups, strict=True)
    )
    vectors, signs = pair_vectors(model, [pair.words for pair in pairs])
    probes = run_probes(vectors, signs, list(words["family"]))
    summary = {"unit": probes.unit, "unit_agreement": probes.unit_agreement}
    for probe in PROBES:
        summary[f"accuracy_{probe}"] = probes.accuracy(probe)
        words[f"distance_{probe}"] = probes.distances[probe]
    return {"probes": pd.DataFrame([summary]), "pair_words": words}


def _debias(run: Run, checkpoint: int, model: Model) -> dict[str, bytes]:
    reference = reference_words(run.study, run.vocabulary)
    scopes = [debias(model, run.coverage, run.coverage.targets, s, _KS, reference) for s in SCOPES]
    tables = {
        "words": pd.concat(scope.words for scope in scopes),
        "steps": pd.concat(scope.steps for scope in scopes),
    }
    return {results.debias_file(run.study_key, checkpoint): encode_tables(tables)}


def _debias_perplexity(
    run: Run, checkpoint: int, passages: Ints, model: LstmModel
) -> dict[str, bytes]:
    if len(model.rows) < len(run.vocabulary.words):
        return {}  # the exact softmax needs every word, and a slimmed checkpoint has few
    before = model.perplexity(passages)
    # If no passage reads a selected word, a ratio of 1 would be no evidence that it is harmless.
    selected = [run.vocabulary.ids[word] for word in run.coverage.targets]
    is_read = {"all": True, "selected": np.isin(passages[:, :-1], selected).any()}
    rows = []
    for scope in SCOPES:
        for ks, erased, _ in erased_models(model, run.coverage, run.coverage.targets, scope, _KS):
            ratio = 1.0
            if 0 not in ks:
                ratio = erased.perplexity(passages) / before if is_read[scope] else np.nan
            rows += [(METHOD, scope, k, ratio) for k in ks]
    steps = pd.DataFrame(rows, columns=["method", "scope", "k", "perplexity_ratio"])
    name = results.debias_perplexity_file(run.study_key, checkpoint)
    return {name: encode_tables({"steps": steps})}
