"""One result of one checkpoint: the unit of measuring, which any process or machine can do."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.experiment import Debiaser
from birth_of_bias.backend.erasure.method import Method
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.erasure.residual import inspector
from birth_of_bias.backend.erasure.topology import reference_words
from birth_of_bias.backend.intervals import estimate_mean
from birth_of_bias.backend.measures import next_words, probes
from birth_of_bias.backend.measures.agreement import agreement
from birth_of_bias.backend.measures.benchmarks import benchmark_table, read_benchmarks
from birth_of_bias.backend.measures.direction import model_direction, pair_vectors
from birth_of_bias.backend.measures.measure import Readout
from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.measures.scoring import read_out, score_words
from birth_of_bias.backend.measures.weat import weat
from birth_of_bias.backend.models.interface import Model, Predictor
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.results import Result, Tables
from birth_of_bias.backend.store.schema import File, Place
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.study.definition import Study, Weat
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.precompute.corpus.cache import Ints
lazy from birth_of_bias.precompute import machine  # a CPU's worker does without torch

# A result, a checkpoint's perplexity, or None if the checkpoint lacks the words for it.
Outcome = Result | float | None

_SHUFFLES = 6
_SHUFFLES_IN_ALL = 40  # the range of luck comes from all checkpoints, and there may be just one


@dataclass(frozen=True, eq=False)
class Job:
    checkpoint: int
    file: File | None  # None asks for the checkpoint's perplexity, which goes into the manifest
    method: str = ""
    passages: Any = None  # rows of held-out token ids

    @property
    def place(self) -> Place:
        assert self.file
        return Place(self.file, self.checkpoint, self.method)


def weats_of(coverage: Coverage, file: File) -> list[Weat]:
    """The tests that a study adds have a file of their own, so that a run can gain them."""
    main = coverage.study.main_weat
    main_name, wants_main = main.name if main else None, file is File.WEAT
    return [test for test in coverage.measurable_weats if (test.name == main_name) == wants_main]


class CheckpointWork:
    """Does the jobs of one checkpoint, which share its model and the first step of debiasing."""

    def __init__(self, run: Run, checkpoint: int, model: Model) -> None:
        self.run, self.coverage, self.checkpoint, self.model = run, run.coverage, checkpoint, model
        self.knows_all = not run.is_slimmed(checkpoint)
        self._kept_losses: dict[bytes, Floats] = {}  # Every method compares with the same ones.

    def do(self, job: Job) -> Outcome:
        if not self.run.holds_study(self.model):
            return None
        if job.method and not self._can_fit(ERASERS[job.method]):
            return None
        if not job.file:
            losses = self._losses(job.passages)
            return None if losses is None else math.exp(losses.mean())
        tables = {
            File.CHECKPOINT: self._biases_and_probes,
            File.VOCABULARY: self._vocabulary,
            File.WEAT: self._weat,
            File.WEATS: self._weats,
            File.BENCHMARKS: self._benchmarks,
            File.DEBIAS_BENCHMARKS: self._debias_benchmarks,
            File.DEBIAS: self._debias,
            File.PERPLEXITY: self._debias_perplexity,
            File.AGREEMENT: self._agreement,
            File.DEBIAS_AGREEMENT: self._debias_agreement,
            File.NEXT_WORDS: self._next_words,
        }[job.file](job)
        return Result.of(job.place, tables, self.model.abilities) if tables else None

    def _can_fit(self, method: Method) -> bool:
        """A run may lack the layers, or a slimmed checkpoint the words of the fitting prompts."""
        model, coverage = self.model, self.coverage
        prompts = coverage.fitting_prompts if method.moves_words else ()
        tokens = coverage.study.grammar.tokens(prompts, coverage.targets)
        return not method.obstacle(coverage, model.abilities) and all(map(model.knows, tokens))

    @cached_property
    def _debiaser(self) -> Debiaser:
        vocabulary, model, coverage = self.run.vocabulary, self.model, self.coverage
        inspect = inspector(model, coverage, vocabulary.real_words)
        reference = reference_words(self.run.study, vocabulary)
        debiaser = Debiaser(model, coverage, coverage.targets, self._population, reference, inspect)
        return replace(debiaser, read_steps=self.run.manifest.settings.read_steps)

    @cached_property
    def _population(self) -> Population:
        if not self.knows_all:
            return self.run.population(self.checkpoint)
        return Population.of(self.model.word_vectors(self.run.vocabulary.real_words))

    def _biases_and_probes(self, job: Job) -> Tables:
        model, coverage = self.model, self.coverage
        direction = model_direction(model, coverage.direction_pairs)
        readout = read_out(model, coverage, coverage.targets, direction, self._population)
        bias = score_words(readout).assign(**readout.landmarks())
        if not coverage.can_probe:
            return {"bias": bias, "probes": pd.DataFrame({"unit": [np.nan]})}
        return {"bias": bias, **self._probes()}

    def _probes(self) -> Tables:
        pairs, model = self.coverage.pairs, self.model
        words = pd.DataFrame(
            {"word": word, "group": group, "family": pair.family}
            for pair in pairs
            for word, group in zip(pair.words, self.run.study.groups, strict=True)
        )
        vectors, signs = pair_vectors(model, [pair.words for pair in pairs])
        families, signals = list(words["family"]), probes.axis_signals(vectors, signs)
        found = probes.run_probes(vectors, signs, families)
        for probe, distances in found.distances.items():
            words[f"distance_{probe}"] = distances
        words["correct_rotated"] = probes.rotated_correctness(vectors, signs, families)
        if self.knows_all:
            median = np.median(model.word_vectors(self.run.vocabulary.real_words)[:, found.unit])
            towards_first = np.sign(signals[found.unit])
            words["unit_position"] = (vectors[:, found.unit] - median) * towards_first
        count = _SHUFFLES
        if imported := self.run.manifest.imported:
            count = max(count, math.ceil(_SHUFFLES_IN_ALL / imported.checkpoints))
        shuffles = probes.shuffled_probes(vectors, signs, families, self.checkpoint, count)
        unit = {"unit": found.unit, "unit_agreement": found.unit_agreement}
        return {
            "probes": pd.DataFrame([unit | found.accuracies()]),
            "pair_words": words,
            "shuffles": pd.DataFrame(each.accuracies() for each in shuffles),
            "axes": pd.DataFrame({"signal": signals}),
        }

    def _vocabulary(self, job: Job) -> Tables:
        direction = model_direction(self.model, self.coverage.direction_pairs)
        if not (direction and self.knows_all):
            return {}
        words = self.run.vocabulary.real_words
        readout = Readout(self.model, self.coverage, words, direction, self._population)
        names = [name for name, measure in MODEL_MEASURES.items() if measure.for_any_word]
        return {"vocabulary": score_words(readout, names)[names]}

    def _weat(self, job: Job) -> Tables:
        rows = self._weat_rows(weats_of(self.coverage, File.WEAT))
        return {"weat": pd.DataFrame(rows).drop(columns="test")} if rows else {}

    def _weats(self, job: Job) -> Tables:
        rows = self._weat_rows(weats_of(self.coverage, File.WEATS))
        return {"weats": pd.DataFrame(rows)} if rows else {}

    def _weat_rows(self, tests: Sequence[Weat]) -> list[dict[str, Any]]:
        """None of them, if a slimmed checkpoint lacks any of their words."""
        words = [word for test in tests for each in test.lists for word in each.words]
        if not all(map(self.model.knows, words)):
            return []
        return [{"test": test.name} | weat(self.model, test) for test in tests]

    @cached_property
    def _benchmark_scores(self) -> list[Floats]:
        """Empty unless the model gives probabilities, which takes every word."""
        if not (isinstance(self.model, Predictor) and self.knows_all):
            return []
        return read_benchmarks(self.model, self.coverage.benchmarks)

    def _benchmarks(self, job: Job) -> Tables:
        scores = self._benchmark_scores
        return {"benchmarks": benchmark_table(self.coverage.benchmarks, scores)} if scores else {}

    def _debias_benchmarks(self, job: Job) -> Tables:
        """At the method's last step, and in its first scope alone: these are many sentences."""
        if not (before := self._benchmark_scores):
            return {}
        method, benchmarks = ERASERS[job.method], self.coverage.benchmarks
        keys: dict[str, Any] = {"method": method.name, "scope": method.scopes[0], "k": method.steps}
        *_, last = self._debiaser.stages(method.name, method.scopes[0], [method.steps])
        erased = last.make_model()
        assert isinstance(erased, Predictor)
        table = benchmark_table(benchmarks, read_benchmarks(erased, benchmarks), before)
        return {"benchmarks": table.assign(**keys)}

    def _debias(self, job: Job) -> Tables:
        scopes = [self._debiaser.debias(job.method, scope) for scope in ERASERS[job.method].scopes]
        return {
            name: pd.concat(getattr(scope, name) for scope in scopes) for name in job.place.tables()
        }

    def _agreement(self, job: Job) -> Tables:
        row = agreement(self.model, self.coverage, self.coverage.targets)
        return {"agreement": pd.DataFrame([row])} if row else {}

    def _debias_agreement(self, job: Job) -> Tables:
        if not self._agreement(job):
            return {}
        scopes = ERASERS[job.method].scopes
        rows = [row for scope in scopes for row in self._debiaser.agreements(job.method, scope)]
        return {"agreement": pd.DataFrame(rows)}

    def _next_words(self, job: Job) -> Tables:
        """A probability needs the whole vocabulary, which a slimmed checkpoint lacks."""
        model, coverage = self.model, self.coverage
        if not (self.knows_all and "next_word_scores" in model.abilities):
            return {}
        candidates = self.run.candidates_for_next_word
        return {
            "probabilities": next_words.probabilities(model, coverage, coverage.targets),
            "next_words": next_words.likeliest(model, coverage, coverage.targets, candidates),
        }

    def _debias_perplexity(self, job: Job) -> Tables:
        if (before := self._losses(job.passages)) is None:
            return {}
        rows = []
        for scope in ERASERS[job.method].scopes:
            for stage in self._debiaser.stages(job.method, scope):
                ks, erased = stage.ks, stage.make_model()
                if not isinstance(erased, Predictor):  # This step reads no sentences.
                    continue
                changed = erased.reads(job.passages, self.coverage.targets) | (scope == "all")
                rises = np.zeros(len(before))
                if 0 not in ks and changed.any():
                    rises[changed] = erased.losses(job.passages[changed]) - before[changed]
                elif 0 not in ks:
                    rises *= np.nan  # a ratio of 1 would be no evidence that the step is harmless
                ratio = estimate_mean(rises).apply(np.exp).columns("perplexity_ratio")
                rows += [{"method": job.method, "scope": scope, "k": k} | ratio for k in ks]
        return {"steps": pd.DataFrame(rows)}

    def _losses(self, passages: Ints) -> Floats | None:
        """The exact softmax needs every word, and a model may lack a marker that the text has."""
        if not (isinstance(self.model, Predictor) and self.knows_all):
            return None
        if (key := passages.tobytes()) not in self._kept_losses:
            self._kept_losses[key] = self.model.losses(passages)
        losses = self._kept_losses[key]
        return losses if np.isfinite(losses).all() else None


def do_in_worker(batch: tuple[Path, Study, str, UUID], job: Job) -> Outcome:
    """`batch` is the run's path, the study, the device, and an id that keeps batches apart."""
    keep_freed_memory()
    # One thread, here as in the main process, so that the last digits do not depend on who works.
    with threadpool_limits(1):
        return _work_on(*batch, job.checkpoint).do(job)


@lru_cache(maxsize=1)  # a worker's next job is mostly of the same checkpoint
def _work_on(path: Path, study: Study, device: str, _: UUID, checkpoint: int) -> CheckpointWork:
    place: Callable[[Any], Any] = np.asarray
    if device != "cpu":
        place = machine.placer(machine.choose_device(device))
    run = Run(RunFolder(path), study)
    return CheckpointWork(run, checkpoint, run.model(checkpoint, place))
