"""When training saves a checkpoint, and how fast it learns at each step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from birth_of_bias.backend.store import length
from birth_of_bias.backend.store.manifest import Checkpoint, Settings

_FIRST_CHECKPOINT = 1 / 500  # of the first epoch
_DECAY_SHARES = {"falling": 1.0, "linear": 0.3}  # of training, over which the rate falls to 0
_PLATEAU_DIVISOR = 4


@dataclass(frozen=True)
class Schedule:
    settings: Settings
    steps_per_epoch: int

    @property
    def tokens_per_step(self) -> int:
        return length.tokens_per_step(self.settings)

    @property
    def total_steps(self) -> int:
        return length.total_steps(self.settings, self.steps_per_epoch)

    def checkpoint_steps(self) -> list[int]:
        """The start, ever wider steps in the first epoch, even ones after it, and the end."""
        first_epoch = min(self.steps_per_epoch, self.total_steps)
        count = min(self.settings.first_epoch_checkpoints, first_epoch)
        if self.settings.spacing == "log":
            spaced = np.geomspace(max(1, first_epoch * _FIRST_CHECKPOINT), first_epoch, count)
        else:  # On a log scale, half of them come before the model knows anything of gender.
            spaced = np.maximum(1, first_epoch * (np.arange(1, count + 1) / count) ** 2)
        # In a short epoch some would round to the same step, so each is pushed past the last.
        places = np.arange(count)
        steps = {0, self.total_steps, *(np.maximum.accumulate(spaced.round() - places) + places)}
        parts = self.settings.later_epoch_checkpoints
        for part in range(parts, self.total_steps * parts // self.steps_per_epoch + 1):
            steps.add(part * self.steps_per_epoch // parts)
        return sorted(int(step) for step in steps)

    def debiased_steps(self) -> set[int]:
        # The paper compares the end of training with the end of the first epoch.
        has_epochs = self.total_steps >= 2 * self.steps_per_epoch
        landmark = self.steps_per_epoch if has_epochs else None
        return spread_over(
            self.checkpoint_steps()[1:], self.settings.debiased_checkpoints, landmark
        )

    def learning_rate(self, step: int, checkpoints: Sequence[Checkpoint]) -> float:
        rate = self.settings.learning_rate
        if share := _DECAY_SHARES.get(self.settings.schedule):
            return rate * min(1, (1 - step / self.total_steps) / share)
        best = math.inf
        for each in checkpoints:
            if each.step and each.perplexity and not each.step % self.steps_per_epoch:
                if each.perplexity >= best:
                    rate /= _PLATEAU_DIVISOR
                best = min(best, each.perplexity)
        return rate


def spread_over(times: Sequence[int], count: int, landmark: int | None = None) -> set[int]:
    """Choose `count` of the times, evenly spaced in the square root of time.

    On a log scale, half of them would come before any learning. `landmark` is always chosen.
    """
    count = min(count, len(times))
    marks = [times[-1] * (n / count) ** 2 for n in range(count, 0, -1)]
    if count > 1 and landmark:
        marks.remove(min(marks[1:], key=lambda mark: abs(mark - landmark)))
        marks.insert(0, landmark)
    chosen: set[int] = set()
    for mark in marks:
        chosen.add(min((abs(time - mark), time) for time in times if time not in chosen)[1])
    return chosen
