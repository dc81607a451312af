"""The training loop: steps, checkpoints, and what it takes to go on after a stop."""

import math
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import safetensors.numpy
import torch
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.store.folder import RESUME, RunFolder, weights_file
from birth_of_bias.backend.store.manifest import Checkpoint, Settings
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.corpus.split import Dataset
from birth_of_bias.precompute.machine import has_fast_bf16, placer
from birth_of_bias.precompute.progress import progress_bar
from birth_of_bias.precompute.training.schedule import Schedule
from birth_of_bias.precompute.training.step import Trainer

_SECONDS_BETWEEN_SAVES = 60
_STEPS_BETWEEN_CHECKS = 50


def train(folder: RunFolder, settings: Settings, dataset: Dataset, device: torch.device) -> None:
    """Train from wherever the run stopped to its last checkpoint."""
    shape = settings.batch_size, settings.sequence_length
    schedule = Schedule(settings, dataset.batches_per_epoch(*shape))
    due = set(schedule.checkpoint_steps()) - {done.step for done in folder.manifest.checkpoints}
    if due:
        _train(folder, dataset, schedule, due, device)
    shutil.rmtree(folder.path / RESUME, ignore_errors=True)  # a kill may have left files there


def _train(
    folder: RunFolder, dataset: Dataset, schedule: Schedule, due: set[int], device: torch.device
) -> None:
    settings = schedule.settings
    shape = settings.batch_size, settings.sequence_length
    trainer = Trainer(settings, dataset.vocabulary.counts or (), device, has_fast_bf16(device))
    step, seconds = _resume(folder, trainer)
    last_save = time.monotonic()

    bar = progress_bar(
        "Resuming" if step else "Training",
        total=schedule.total_steps * schedule.tokens_per_step,
        initial=step * schedule.tokens_per_step,
        unit=" tokens",
        unit_scale=True,
        smoothing=0.02,
    )
    with bar, _stop_requests() as stop:
        while True:
            overdue = time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES
            stopping = stop.is_set()
            if step in due or overdue or stopping:
                _save(folder, trainer, dataset, schedule, step, seconds, step in due)
                last_save = time.monotonic()
            if step == schedule.total_steps:
                break
            if stopping:
                raise KeyboardInterrupt

            started = time.perf_counter()
            position = step % schedule.steps_per_epoch
            if position == 0:
                trainer.start_epoch()
            checkpoints = folder.manifest.checkpoints
            rate = schedule.learning_rate(step, checkpoints)
            loss = trainer.step(dataset.batch(position, *shape), step, rate)
            step += 1
            # This check waits for the GPU, so it is rare. It misses nothing, as a NaN persists.
            if (step % _STEPS_BETWEEN_CHECKS == 0 or step in due) and not loss.isfinite():
                raise _diverged(step)
            seconds += time.perf_counter() - started
            bar.set_postfix_str(f"perplexity {checkpoints[-1].perplexity:.1f}", refresh=False)
            bar.update(schedule.tokens_per_step)


def _save(
    folder: RunFolder,
    trainer: Trainer,
    dataset: Dataset,
    schedule: Schedule,
    step: int,
    seconds: float,
    is_checkpoint: bool,
) -> None:
    """The state to resume from and the checkpoint enter the manifest together, or not at all."""
    files = {}
    checkpoints = folder.manifest.checkpoints
    tensors = trainer.checkpoint_tensors()
    if not all(np.isfinite(values).all() for values in tensors.values()):
        raise _diverged(step)  # the last loss was computed before that step's update
    if is_checkpoint:
        model = LstmModel.from_tensors(tensors, dataset.vocabulary, placer(trainer.device))
        passages = dataset.heldout_passages(schedule.settings.perplexity_tokens)
        if not math.isfinite(perplexity := _perplexity(model, passages)):
            raise _diverged(step)
        checkpoint = Checkpoint(
            checkpoint=len(checkpoints),
            step=step,
            tokens=step * schedule.tokens_per_step,
            epoch=step / schedule.steps_per_epoch,
            train_seconds=seconds,
            perplexity=perplexity,
            debiased=step in schedule.debiased_steps(),
        )
        files[weights_file(checkpoint.checkpoint)] = safetensors.numpy.save(tensors)
        checkpoints += (checkpoint,)
    if step < schedule.total_steps:
        position = {"step": np.array([step]), "train_seconds": np.array([seconds])}
        state = safetensors.numpy.save(trainer.resume_tensors() | position)
        files[f"{RESUME}/{step}.safetensors"] = state
    folder.commit(files, remove=folder.resume_files, checkpoints=checkpoints)


def _perplexity(model: LstmModel, passages: Ints) -> float:
    if not isinstance(model.embedding, np.ndarray):  # a GPU needs no threads
        return model.perplexity(passages)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool, threadpool_limits(1, "blas"):
        return replace(model, mapper=pool.map).perplexity(passages)


def _diverged(step: int) -> UserError:
    return UserError(
        f"Training diverged at step {step}: the loss or the weights are no longer numbers. The "
        "checkpoints before it are intact. Try another --seed in a new folder."
    )


def _resume(folder: RunFolder, trainer: Trainer) -> tuple[int, float]:
    """Restore the trainer, and return the step and the seconds that training had reached."""
    if not folder.manifest.checkpoints:
        return 0, 0.0
    if not folder.resume_files:
        raise UserError(f"{folder.path} has no state to resume from. Train into a new folder.")
    saved = folder.decode(folder.resume_files[0], safetensors.numpy.load)
    trainer.restore(saved)
    return int(saved["step"][0]), float(saved["train_seconds"][0])


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Delay Ctrl-C and SIGTERM until the end of a step, when the state can be saved."""
    stop = threading.Event()
    # Only the main thread gets signals. A cluster's worker trains on another.
    is_main = threading.current_thread() is threading.main_thread()
    signals = [signal.SIGINT, signal.SIGTERM] if is_main else []
    previous = [signal.signal(number, lambda *_: stop.set()) for number in signals]
    try:
        yield stop
    finally:
        for number, handler in zip(signals, previous, strict=True):
            signal.signal(number, handler)
    if stop.is_set():
        raise KeyboardInterrupt
