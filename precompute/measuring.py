"""Measuring a run's checkpoints, from the weights as stored. Only what is missing is measured."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import safetensors.numpy

from birth_of_bias.backend import results
from birth_of_bias.backend.direction import fit_direction, pair_vectors
from birth_of_bias.backend.erasers import METHODS
from birth_of_bias.backend.manifest import Checkpoint
from birth_of_bias.backend.model import Model
from birth_of_bias.backend.peers import Peers, choose_peers
from birth_of_bias.backend.results import Tables, encode_tables
from birth_of_bias.backend.run import Run
from birth_of_bias.backend.weat import weat
from birth_of_bias.precompute import checkpoint_tables
from birth_of_bias.precompute.cooccurrence import count_cooccurrences
from birth_of_bias.precompute.corpus import Ints
from birth_of_bias.precompute.progress import progress_bar
from birth_of_bias.precompute.schedule import Schedule
from birth_of_bias.precompute.split import Dataset

# Gives a result file's content, or None if the checkpoint lacks the words for it.
Task = Callable[[Model], Tables | bytes | None]

# Of the way through the debiased checkpoints: where every method is tried, and not only INLP.
_COMPARED_AT = (1 / 4, 1 / 2, 1)

logger = logging.getLogger(__name__)


def measure_missing(
    run: Run,
    dataset: Dataset | None,
    load: Callable[[int], Model],
    passages_of: Callable[[int], Ints] | None,
    planned: Sequence[Checkpoint] = (),
) -> None:
    """`passages_of` gives so many tokens to score. An import plans checkpoints that `load` adds."""
    folder, settings = run.folder, run.manifest.settings
    # A lost result stays in the manifest, so that it is still reported if it cannot be replaced.
    if lost := folder.problems(f"results/{run.study_key}/"):
        logger.warning("Missing or damaged, and measured again if possible: %s", ", ".join(lost))
    whole = folder.manifest.files.keys() - lost
    outdated = {name for name in whole if run.stored.is_outdated(name)}
    done = whole - outdated

    def store(name: str, content: Tables | bytes | None) -> None:
        if content is not None:
            if name in outdated:  # first, so that no kill leaves a file beside another's hash
                folder.commit({}, remove=[name])
            folder.commit({name: content if isinstance(content, bytes) else encode_tables(content)})

    if dataset and (name := results.dataset_file(run.study_key)) not in done:
        schedule = None
        if trained := run.manifest.trained:
            steps = dataset.batches_per_epoch(trained.batch_size, trained.sequence_length)
            schedule = Schedule(trained, steps)
        store(name, count_cooccurrences(dataset, run.study, run.coverage.targets, schedule))

    passages_of = passages_of if run.manifest.reads_sentences else None
    passages = passages_of(settings.debias_perplexity_tokens) if passages_of else None
    peers = choose_peers(run.coverage, run.vocabulary)
    stored, missing = run.manifest.checkpoints, {}
    for entry in planned or stored:
        if entry.checkpoint in run.checkpoints_with_weights or entry.checkpoint >= len(stored):
            methods = _methods(run, planned or stored, entry)
            tasks = _tasks(run, entry.checkpoint, methods, peers, passages)
            missing[entry.checkpoint] = {name: tasks[name] for name in tasks if name not in done}
            if passages_of and entry.perplexity is None:
                text = passages_of(settings.perplexity_tokens)
                missing[entry.checkpoint][""] = partial(
                    _note_perplexity, run, entry.checkpoint, text
                )
    if not (total := sum(map(len, missing.values()))):
        return
    with progress_bar("Measuring", total=total, unit=" tasks", smoothing=0) as bar:
        for checkpoint, tasks in missing.items():
            if tasks and run.holds_study(model := load(checkpoint)):
                for name, task in tasks.items():
                    store(name, task(model))
                    bar.update()
                del model  # before the next is loaded, as it may be large
            else:
                bar.update(len(tasks))


def _tasks(
    run: Run, number: int, methods: list[str], peers: Peers, passages: Ints | None
) -> dict[str, Task]:
    """What a checkpoint should have, by the name of its result file."""
    key = run.study_key
    tasks: dict[str, Task] = {
        results.measures_file(key, number): partial(checkpoint_tables.measures, run, number, peers)
    }
    if not run.coverage.direction_pairs:
        return tasks
    tasks[results.vocabulary_bias_file(key, number)] = partial(_vocabulary_bias, run)
    if run.coverage.weat:
        tasks[results.weat_file(key, number)] = partial(_weat, run)
    for method in methods:
        name = results.debias_file(key, number, method)
        tasks[name] = partial(checkpoint_tables.debiasing, run, method)
        if passages is not None:
            name = results.debias_perplexity_file(key, number, method)
            tasks[name] = partial(checkpoint_tables.debiasing_perplexity, run, method, passages)
    return tasks


def _methods(run: Run, checkpoints: Sequence[Checkpoint], entry: Checkpoint) -> list[str]:
    if not entry.debiased:
        return []
    place = sum(each.debiased for each in checkpoints[: entry.checkpoint + 1])
    places = {math.ceil(at * run.manifest.settings.debiased_checkpoints) for at in _COMPARED_AT}
    is_final = entry == checkpoints[-1] and not run.folder.resume_files
    return list(METHODS) if place in places or is_final else ["inlp"]


def _note_perplexity(run: Run, number: int, passages: Ints, model: Model) -> None:
    """Training notes it as it saves a checkpoint, and an import has none until it gets text."""
    entries = list(run.folder.manifest.checkpoints)
    perplexity = checkpoint_tables.perplexity(run, passages, model)
    entries[number] = replace(entries[number], perplexity=perplexity)
    run.folder.commit({}, checkpoints=tuple(entries))


def _vocabulary_bias(run: Run, model: Model) -> bytes | None:
    words = run.vocabulary.real_words
    direction = fit_direction(*pair_vectors(model, run.coverage.direction_pairs))
    if not (direction and all(map(model.knows, words))):
        return None
    scores = direction.project(model.word_vectors(words)).astype(np.float16)
    return safetensors.numpy.save({"embedding": scores})


def _weat(run: Run, model: Model) -> Tables | None:
    if not all(model.knows(word) for words in run.coverage.weat for word in words):
        return None
    return {"weat": pd.DataFrame([weat(model, run.coverage)])}
