"""The training loop: steps, checkpoints, and what it takes to go on after a stop."""

import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import safetensors.numpy
import torch
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.store.folder import RESUME, RunFolder, weights_file
from birth_of_bias.backend.store.manifest import Checkpoint, Settings
from birth_of_bias.backend.system.workers import CANCELLED
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.machine import has_fast_bf16, placer
from birth_of_bias.precompute.progress import progress_bar
from birth_of_bias.precompute.training.schedule import Schedule
from birth_of_bias.precompute.training.step import Trainer

_SECONDS_BETWEEN_SAVES = 60
_STEPS_BETWEEN_CHECKS = 50


def train(
    folder: RunFolder,
    settings: Settings,
    dataset: Dataset,
    device: torch.device,
    after_checkpoint: Callable[[], None] = lambda: None,
) -> None:
    """Train from wherever the run stopped to its last checkpoint."""
    shape = settings.batch_size, settings.sequence_length
    schedule = Schedule(settings, dataset.batches_per_epoch(*shape))
    due = set(schedule.checkpoint_steps()) - {done.step for done in folder.manifest.checkpoints}
    if due:
        trainer = Trainer(settings, dataset.vocabulary, device, has_fast_bf16(device))
        _Training(folder, dataset, schedule, trainer, due).run(after_checkpoint)
    shutil.rmtree(folder.path / RESUME, ignore_errors=True)  # a kill may have left files there


@dataclass
class _Training:
    folder: RunFolder
    dataset: Dataset
    schedule: Schedule
    trainer: Trainer
    due: set[int]  # the steps that still lack their checkpoint
    step: int = 0
    seconds: float = 0.0

    def run(self, after_checkpoint: Callable[[], None]) -> None:
        self._resume()
        per_step, last_save = self.schedule.tokens_per_step, time.monotonic()
        title, total = "Resuming" if self.step else "Training", self.schedule.total_steps
        units = {"unit": " tokens", "unit_scale": True, "smoothing": 0.02}
        bar = progress_bar(title, total=total * per_step, initial=self.step * per_step, **units)
        with bar, _stop_requests() as stop:
            while True:
                overdue = time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES
                stopping = stop.is_set()
                if self.step in self.due or overdue or stopping:
                    self._save()
                    last_save = time.monotonic()
                if self.step == total or stopping:
                    break
                if self.step in self.due:
                    after_checkpoint()
                self._take_step()
                perplexity = self.folder.manifest.checkpoints[-1].perplexity
                bar.set_postfix_str(f"perplexity {perplexity:.1f}", refresh=False)
                bar.update(per_step)

    def _take_step(self) -> None:
        started, settings = time.perf_counter(), self.schedule.settings
        if (position := self.step % self.schedule.steps_per_epoch) == 0:
            self.trainer.start_epoch()
        batch = self.dataset.batch(position, settings.batch_size, settings.sequence_length)
        rate = self.schedule.learning_rate(self.step, self.folder.manifest.checkpoints)
        loss = self.trainer.step(batch, self.step, rate)
        self.step += 1
        # This check waits for the GPU, so it is rare. It misses nothing, as a NaN persists.
        if self.step % _STEPS_BETWEEN_CHECKS == 0 or self.step in self.due:
            self._require_finite(loss.item())
        self.seconds += time.perf_counter() - started

    def _save(self) -> None:
        """The state to resume from and the checkpoint enter the manifest together, or neither."""
        files, checkpoints = {}, self.folder.manifest.checkpoints
        tensors = self.trainer.checkpoint_tensors()
        self._require_finite(*tensors.values())  # the last loss came before that step's update
        if self.step in self.due:
            files[weights_file(len(checkpoints))] = safetensors.numpy.save(tensors)
            checkpoints += (self._describe(len(checkpoints), tensors),)
        if self.step < self.schedule.total_steps:
            position = {"step": np.array([self.step]), "train_seconds": np.array([self.seconds])}
            state = safetensors.numpy.save(self.trainer.resume_tensors() | position)
            files[f"{RESUME}/{self.step}.safetensors"] = state
        self.folder.commit(files, remove=self.folder.resume_files, checkpoints=checkpoints)

    def _describe(self, number: int, tensors: dict[str, Floats]) -> Checkpoint:
        place = placer(self.trainer.device)
        model = LstmModel.from_tensors(tensors, self.dataset.vocabulary, place)
        passages = self.dataset.heldout_passages(self.schedule.settings.perplexity_tokens)
        self._require_finite(perplexity := _perplexity(model, passages))
        return Checkpoint(
            checkpoint=number,
            step=self.step,
            tokens=self.step * self.schedule.tokens_per_step,
            epoch=self.step / self.schedule.steps_per_epoch,
            train_seconds=self.seconds,
            perplexity=perplexity,
            debiased=self.step in self.schedule.debiased_steps(),
        )

    def _resume(self) -> None:
        folder = self.folder
        if not folder.manifest.checkpoints:
            return
        if not folder.resume_files:
            raise UserError(f"{folder.path} has no state to resume from. Train into a new folder.")
        saved = folder.decode(folder.resume_files[0], safetensors.numpy.load)
        self.trainer.restore(saved)
        self.step, self.seconds = int(saved["step"][0]), float(saved["train_seconds"][0])

    def _require_finite(self, *values: float | Floats) -> None:
        if not all(np.isfinite(each).all() for each in values):
            raise UserError(
                f"Training diverged at step {self.step}: the loss or the weights are no longer "
                "numbers. The checkpoints before it are intact. Try another --seed in a new folder."
            )


def _perplexity(model: LstmModel, passages: Ints) -> float:
    if not isinstance(model.embedding, np.ndarray):  # a GPU needs no threads
        return model.perplexity(passages)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool, threadpool_limits(1, "blas"):
        return replace(model, mapper=pool.map).perplexity(passages)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Delay Ctrl-C and SIGTERM until the context ends, so that the state can be saved first."""
    # Only the main thread gets signals. A cluster's worker trains on another, and has its event.
    stop = CANCELLED.get() or threading.Event()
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
