"""The commands that make a run, and need torch."""

import logging
import shlex
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

lazy import torch

from birth_of_bias import load_run
from birth_of_bias.backend.errors import UserError
from birth_of_bias.commands.needing import needing, set_up_device
lazy from birth_of_bias.assets import DEFAULT_STUDY
lazy from birth_of_bias.backend.report.notes import identical_checkpoints, sampling_notes
lazy from birth_of_bias.backend.store.manifest import Reading, Settings
lazy from birth_of_bias.backend.study.loader import read_study
lazy from birth_of_bias.backend.system.workers import LocalWorkers
lazy from birth_of_bias.commands.watching import serving
lazy from birth_of_bias.output import csv, write
lazy from birth_of_bias.precompute import measure_again, pipeline
lazy from birth_of_bias.precompute.dask import DaskWorkers
lazy from birth_of_bias.precompute.importers.pipeline import Request, import_models
lazy from birth_of_bias.precompute.importers.series import find_series
lazy from birth_of_bias.precompute.presets import PRESETS
lazy from birth_of_bias.precompute.sweep import Sweep, plan_runs, run_sweep, summary

logger = logging.getLogger(__name__)


def precompute(
    corpus: list[Path],
    out: Path,
    preset: str,
    study: Path | None,
    seed: int,
    tokens: int | None,
    epochs: int | None,
    softmax: Literal["sampled", "exact"],
    swap_gender: float,
    near: list[str],
    drop: list[str],
    keep_tokens: bool,
    description: str,
    device: str,
    threads: int | None,
    serve: bool,
    port: int | None,
    **reading: Any,
) -> None:
    """Train a model on a corpus and measure every checkpoint, or go on with a stopped run."""
    if port and not serve:
        raise UserError("--port goes with --serve.")
    chosen_study = read_study(study or DEFAULT_STUDY)
    settings = replace(PRESETS[preset], seed=seed, softmax=softmax, swap_fraction=swap_gender)
    settings = _with_named_words(settings, near, drop)
    if tokens or epochs:
        settings = replace(settings, tokens=tokens, epochs=epochs)
    with serving(out, port or 8050) if serve else nullcontext():
        with needing("train"):
            chosen_device = set_up_device(device, threads)
        pipeline.precompute(
            corpus,
            out,
            settings,
            chosen_study,
            chosen_device,
            description,
            Reading(**reading),
            keep_tokens,
        )
        _report_finished("Finished", out)


def sweep(
    corpus: list[Path],
    out: Path,
    preset: str,
    study: Path | None,
    seeds: list[int],
    settings: list[tuple[str, str]],
    near: list[str],
    drop: list[str],
    workers: int | None,
    scheduler: str | None,
    keep_tokens: bool,
    description: str,
    device: str,
    **reading: Any,
) -> None:
    """Make a run for each seed and each combination of settings, on all cores or on a cluster."""
    chosen_study = read_study(study or DEFAULT_STUDY)
    if pipes := [path for path in corpus if str(path) == "-" or path.is_fifo()]:
        raise UserError(f"Every run reads the corpus, and {pipes[0]} can be read once. Save it.")
    with needing("train"):
        runs = plan_runs(out, _with_named_words(PRESETS[preset], near, drop), seeds, settings)
    plan = Sweep(corpus, Reading(**reading), chosen_study, runs, device, description, keep_tokens)
    if scheduler:
        with needing("dask"):
            pool: DaskWorkers | LocalWorkers = DaskWorkers(scheduler)
    else:
        on_gpu = set_up_device(device, None).type == "cuda"
        plan = replace(plan, device="cuda" if on_gpu else "cpu")
        pool = LocalWorkers(workers or (1 if on_gpu else torch.get_num_threads()))
    with pool:
        failed = run_sweep(plan, pool)
    write(csv(summary([path for path in runs if path not in failed])))
    if failed:
        raise UserError("\n".join(f"{path}: {reason}" for path, reason in failed.items()))
    logger.info("To see them: birth-of-bias serve %s/*", shlex.quote(str(out)))


def measure(
    run: Path,
    study: Path | None,
    corpus: list[Path],
    models: list[str],
    tokenizer: str | None,
    device: str,
    threads: int | None,
    **reading: Any,
) -> None:
    """Measure what a run lacks, or apply another study, without training again."""
    chosen_study = read_study(study) if study else None
    with needing("train"):
        chosen_device = set_up_device(device, threads)

    with needing("transformers"):
        measure_again.measure(
            run, chosen_study, corpus, chosen_device, Reading(**reading), models, tokenizer
        )
    _report_finished("Measured", run)


def import_(
    models: list[str],
    out: Path,
    study: Path | None,
    preset: str,
    corpus: list[Path],
    revisions: str,
    tokens_per_step: int | None,
    tokenizer: str | None,
    vocabulary: Path | None,
    every_step: bool,
    description: str,
    device: str,
    threads: int | None,
    **reading: Any,
) -> None:
    """Measure a model that was trained elsewhere: Hugging Face, an LSTM, or word vectors."""
    chosen_study = read_study(study or DEFAULT_STUDY)
    with needing("transformers"):
        series = find_series(models, revisions.replace(",", " ").split(), tokens_per_step)
    with needing("transformers" if series[0].kind == "transformer" else "train"):
        chosen_device = set_up_device(device, threads)
        logger.info("Importing, in this order: %s", _in_short([each.name for each in series]))
        extras = corpus, Reading(**reading), tokenizer, vocabulary, description, every_step
        import_models(Request(series, chosen_study, PRESETS[preset], *extras), out, chosen_device)
    _report_finished("Imported", out)


def _with_named_words(settings: Settings, near: list[str], drop: list[str]) -> Settings:
    """In one order, so that the same words make the same run however they are listed."""
    return replace(settings, near=tuple(sorted({*near})), drop=tuple(sorted({*drop})))


def _in_short(names: list[str]) -> str:
    return ", ".join(names) if len(names) < 7 else f"{', '.join(names[:3])}, … {names[-1]}"


def _report_finished(outcome: str, path: Path) -> None:
    run = load_run(path)
    said = run.coverage.notes() + identical_checkpoints(run.manifest)  # warned of already
    if run.manifest.corpus and run.manifest.trained:
        said += sampling_notes(run.manifest.corpus, run.manifest.trained)
    for note in run.notes:
        if note not in said:
            logger.warning(note)
    logger.info("%s. To see it: birth-of-bias serve %s", outcome, shlex.quote(str(path)))
