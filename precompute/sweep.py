"""Many runs at once: a worker trains each, and then any worker measures any checkpoint."""

import itertools
import logging
import math
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
import torch
from pydantic import Field, TypeAdapter, ValidationError
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.errors import Locked, UserError, first_problem
from birth_of_bias.backend.measures.probes import PROBES
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import MANIFEST, RunFolder, locked
from birth_of_bias.backend.store.manifest import Reading, Settings
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.system.disk import check_space
from birth_of_bias.backend.system.workers import Workers
from birth_of_bias.precompute import machine, pipeline, progress
from birth_of_bias.precompute.measuring import plan
from birth_of_bias.precompute.training.loop import train

MAX_RUNS = 1_000

_COUNT = Annotated[int, Field(ge=1)]
_POSITIVE = Annotated[float, Field(gt=0, allow_inf_nan=False)]
SETTINGS: dict[str, Any] = {
    "layers": _COUNT,
    "width": Annotated[int, Field(ge=2)],
    "vocabulary_size": _COUNT,
    "epochs": _COUNT,
    "tokens": _COUNT,
    "negatives": Annotated[int, Field(ge=32)],  # with fewer, a step may draw none
    "batch_size": _COUNT,
    "sequence_length": _COUNT,
    "learning_rate": _POSITIVE,
    "clip": _POSITIVE,
    "dropout": Annotated[float, Field(ge=0, lt=1)],
    "swap_fraction": Annotated[float, Field(ge=0, le=1)],
    "softmax": Literal["sampled", "exact"],
    "schedule": Literal["falling", "linear", "plateau"],
}

# torch's generator and its number of threads belong to the whole process.
_training = threading.Lock()
# Each run that is measured takes memory and threads here, and a few keep all workers busy.
_measuring = threading.Semaphore(4)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sweep:
    corpus: Sequence[Path]
    reading: Reading
    study: Study
    runs: Mapping[Path, Settings]
    device: str = "auto"
    description: str = ""
    keep_tokens: bool = False

    def prepare(self, out: Path, settings: Settings) -> pipeline.Prepared:
        return pipeline.prepare(
            self.corpus, out, settings, self.study, self.reading, self.keep_tokens
        )


def plan_runs(
    out: Path, preset: Settings, seeds: Sequence[int], varied: Sequence[tuple[str, str]]
) -> dict[Path, Settings]:
    """A run for every combination of the values, in a folder that is named after them."""
    values: dict[str, list[Any]] = {}
    for name, text in varied:
        name = name.replace("-", "_")
        if name not in SETTINGS or name in values:
            raise UserError(f"--set takes each of {', '.join(SETTINGS)} once, and not '{name}'.")
        try:
            values[name] = list(map(TypeAdapter(SETTINGS[name]).validate_python, text.split(",")))
        except ValidationError as error:
            raise UserError(f"--set {name}={text}: {first_problem(error)}") from None
    values = dict(sorted(values.items())) | {"seed": list(seeds)}
    if math.prod(map(len, values.values())) > MAX_RUNS:
        raise UserError(f"That is more than {MAX_RUNS:,} runs.")
    if values.keys() & {"epochs", "tokens"}:  # as with `precompute`, they replace the preset's
        preset = replace(preset, epochs=None, tokens=None)
    if preset.near and not any(values.get("swap_fraction", ())):
        raise UserError("--near says where words are swapped. Add --set swap_fraction=0,1.")
    runs = {}
    for combination in itertools.product(*values.values()):
        chosen = dict(zip(values, combination, strict=True))
        folder = "_".join(f"{name.replace('_', '-')}-{value}" for name, value in chosen.items())
        settings = replace(preset, **chosen)
        # A run that swaps nothing is the original, with which those of --near are paired.
        runs[out / folder] = settings if settings.swap_fraction else replace(settings, near=())
    return runs


def run_sweep(request: Sweep, workers: Workers) -> dict[Path, str]:
    """Make every run, and return why each failed one failed. It does not stop the others."""
    # Prepare every run here first, to report mistakes before any training and to tokenise once.
    needed, notes, corpora = 0.0, dict[str, None](), []
    for out, settings in request.runs.items():
        with suppress(Locked):  # a cluster may still be training it, which `_make_run` reports
            prepared = request.prepare(out, settings)
            corpora.append(prepared.dataset.training.corpus)  # Tokens last while they are held.
            needed += prepared.bytes_needed
            notes |= dict.fromkeys(prepared.warnings)
    for note in notes:
        logger.warning(note)
    check_space(next(iter(request.runs)).parent, needed)
    threads = ThreadPoolExecutor(min(len(request.runs), 2 * workers.capacity))
    try:
        sent = {out: threads.submit(_make_run, request, out, workers) for out in request.runs}
        with progress.progress_bar("Trained", unit=" checkpoints") as bar:
            while wait(sent.values(), timeout=1).not_done:
                bar.update(sum(len([*out.glob("weights/*.safetensors")]) for out in sent) - bar.n)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    return {out: reason for out, future in sent.items() if (reason := future.result())}


def summary(paths: Sequence[Path]) -> pd.DataFrame:
    """Each run's settings and its last checkpoint."""
    rows = []
    for path in paths:
        run = Run(RunFolder(path))
        settings = {name: getattr(run.manifest.settings, name) for name in ("seed", *SETTINGS)}
        probes = {f"accuracy_{each}": run.probes[f"accuracy_{each}"].iloc[-1] for each in PROBES}
        perplexity = run.training["perplexity"].iloc[-1]
        rows.append({"run": str(path), **settings, "perplexity": perplexity} | probes)
    return pd.DataFrame(rows)


def _make_run(request: Sweep, out: Path, workers: Workers) -> str | None:
    try:
        if not ((out / MANIFEST).exists() and RunFolder(out).manifest.finished):
            sent = replace(request, corpus=[path.resolve() for path in request.corpus], runs={})
            trained = workers.call(_train, sent, out.resolve(), request.runs[out])
            if not (out / MANIFEST).exists() or RunFolder(out).manifest.files != trained:
                raise UserError("This is not what the worker wrote. Put --out on a shared disk.")
        with _measuring:
            prepared = request.prepare(out, request.runs[out])
            with locked(out):
                runner = partial(plan.on, workers, request.device)
                pipeline.finish(RunFolder(out), prepared.dataset, runner)
    except Exception as error:  # such as a lack of memory for one run's size
        return str(error) if isinstance(error, UserError | OSError) else repr(error)
    logger.info("Finished %s.", out)
    return None


def _train(request: Sweep, out: Path, settings: Settings) -> dict[str, str]:
    """Return the files' hashes. With one thread, a run is the same wherever it is trained."""
    with _training, threadpool_limits(1):
        torch.set_num_threads(1)
        prepared = request.prepare(out, settings)
        with locked(out):
            device = machine.choose_device(request.device)
            folder = pipeline.begin(prepared, device, request.description)
            train(folder, prepared.settings, prepared.dataset, device)
            return folder.manifest.files
