"""The tables that are stored for one checkpoint."""

import math

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.erasers import MAX_STEPS
from birth_of_bias.backend.erasure.experiment import SCOPES, Plan, debias, erased_models
from birth_of_bias.backend.erasure.residual import remains
from birth_of_bias.backend.intervals import estimate_mean
from birth_of_bias.backend.measures import probes
from birth_of_bias.backend.measures.bias import model_biases
from birth_of_bias.backend.measures.direction import fit_direction, pair_vectors
from birth_of_bias.backend.measures.peers import Peers, compare_with_peers
from birth_of_bias.backend.measures.topology import reference_words
from birth_of_bias.backend.models.interface import Model, Predictor
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.results import Tables
from birth_of_bias.precompute.corpus.cache import Ints

_SHUFFLES = 6
_SHUFFLES_IN_ALL = 40  # the range of luck comes from all checkpoints, and there may be just one


def measures(run: Run, checkpoint: int, peers: Peers, model: Model) -> Tables:
    coverage = run.coverage
    direction = None
    if coverage.direction_pairs:
        direction = fit_direction(*pair_vectors(model, coverage.direction_pairs))
    bias = model_biases(model, coverage, coverage.targets, direction).table
    bias["boundary"] = direction.boundary if direction else np.nan
    bias = bias.join(compare_with_peers(model, coverage, peers, direction))
    if not coverage.can_probe:
        return {"bias": bias, "probes": pd.DataFrame({"unit": [np.nan]})}
    return {"bias": bias, **_probe_tables(run, checkpoint, model)}


def debiasing(run: Run, method: str, model: Model) -> Tables:
    reference, plans = reference_words(run.study, run.vocabulary), _plans(run, method)
    scopes = [debias(model, run.coverage, plan, reference) for plan in plans]
    return {
        "words": pd.concat(scope.words for scope in scopes),
        "steps": pd.concat(scope.steps for scope in scopes),
        "falls": pd.concat(scope.falls for scope in scopes),
        "remains": pd.concat(
            remains(model, run.coverage, plan, run.vocabulary.real_words) for plan in plans
        ),
    }


def perplexity(run: Run, passages: Ints, model: Model) -> float | None:
    found = _losses(run, passages, model)
    return None if found is None else math.exp(found.mean())


def debiasing_perplexity(run: Run, method: str, passages: Ints, model: Model) -> Tables | None:
    if (before := _losses(run, passages, model)) is None:
        return None
    assert isinstance(model, Predictor)
    rows = []
    for plan in _plans(run, method):
        changed = model.reads(passages, run.coverage.targets) | (plan.scope == "all")
        for ks, erased, _ in erased_models(model, run.coverage, plan):
            rises = np.zeros(len(passages))
            if 0 not in ks and changed.any():
                rises[changed] = erased.losses(passages[changed]) - before[changed]
            elif 0 not in ks:
                rises *= np.nan  # a ratio of 1 would be no evidence that the step is harmless
            ratio = estimate_mean(rises).apply(np.exp).columns("perplexity_ratio")
            rows += [plan.keys(k) | ratio for k in ks]
    return {"steps": pd.DataFrame(rows)}


def _losses(run: Run, passages: Ints, model: Model) -> Floats | None:
    """The exact softmax needs every word, and a model may lack a marker that the text has."""
    if not (isinstance(model, Predictor) and all(map(model.knows, run.vocabulary.real_words))):
        return None
    losses = model.losses(passages)
    return losses if np.isfinite(losses).all() else None


def _plans(run: Run, method: str) -> list[Plan]:
    return [Plan(method, scope, run.coverage.targets, range(MAX_STEPS + 1)) for scope in SCOPES]


def _probe_tables(run: Run, checkpoint: int, model: Model) -> Tables:
    pairs = run.coverage.pairs
    words = pd.DataFrame(
        {"word": word, "group": group, "family": pair.family}
        for pair in pairs
        for word, group in zip(pair.words, run.study.groups, strict=True)
    )
    vectors, signs = pair_vectors(model, [pair.words for pair in pairs])
    families = list(words["family"])
    found, signals = (
        probes.run_probes(vectors, signs, families),
        probes.axis_signals(vectors, signs),
    )
    for probe, distances in found.distances.items():
        words[f"distance_{probe}"] = distances
    words["correct_rotated"] = probes.rotated_correctness(vectors, signs, families)
    if all(map(model.knows, run.vocabulary.real_words)):
        median = np.median(model.word_vectors(run.vocabulary.real_words)[:, found.unit])
        words["unit_position"] = (vectors[:, found.unit] - median) * np.sign(signals[found.unit])

    def accuracies(result: probes.Probes) -> dict[str, float]:
        return {f"accuracy_{probe}": result.accuracy(probe) for probe in result.distances}

    summary = {"unit": found.unit, "unit_agreement": found.unit_agreement} | accuracies(found)
    count = _SHUFFLES
    if imported := run.manifest.imported:
        count = max(count, math.ceil(_SHUFFLES_IN_ALL / imported.checkpoints))
    shuffles = probes.shuffled_probes(vectors, signs, families, checkpoint, count)
    return {
        "probes": pd.DataFrame([summary]),
        "pair_words": words,
        "shuffles": pd.DataFrame(map(accuracies, shuffles)),
        "axes": pd.DataFrame({"signal": signals}),
    }
