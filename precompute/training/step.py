"""The tied LSTM language model, and one step of SGD on it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from birth_of_bias.backend.store.manifest import Settings
from birth_of_bias.precompute.training.sampled_softmax import inclusion_probabilities, sampled_loss
from birth_of_bias.precompute.training.threads import Crew


class _Draw(NamedTuple):
    """By word id."""

    is_negative: NDArray[np.bool_]
    place_among_touched: NDArray[np.int64]
    place_among_negatives: NDArray[np.int64]


# A small LSTM gains little from a second thread within a product, so on a CPU each thread takes
# some rows of the batch. At 32 rows its work arrays also stay in the cache.
_ROWS_AT_ONCE = 32
_WIDEST_IN_PARTS = 256
# cuDNN's mixed precision is fp16, in which a mean loss's small gradients would vanish.
_FP16_LOSS_SCALE = 1024


class Trainer:
    def __init__(
        self, settings: Settings, counts: Sequence[int], device: torch.device, bf16: bool
    ) -> None:
        self.settings, self.device, self.bf16 = settings, device, bf16
        torch.manual_seed(settings.seed)
        seen = np.maximum(counts, 1)  # a corpus may have no unknown word
        width, layers = settings.width, settings.layers
        # The embedding and the bias are plain tensors, as a step updates only some of their rows.
        self.embedding = torch.empty(len(seen), width).uniform_(-0.1, 0.1).to(device)
        self.output_bias = self._tensor(np.log(seen / seen.sum())).float()
        self.lstm = nn.LSTM(width, width, layers, dropout=settings.dropout).to(device)
        self.state = torch.zeros(2, layers, settings.batch_size, width, device=device)
        negatives = settings.negatives if settings.softmax == "sampled" else len(seen)
        self.chances = inclusion_probabilities(seen, negatives)
        self._log_chances = self._tensor(np.log(self.chances)).float()
        self.lstm_format = torch.float16 if device.type == "cuda" else torch.bfloat16

        # Dropout draws from one generator, so threads would make it depend on their timing.
        in_parts = device.type == "cpu" and width <= _WIDEST_IN_PARTS and not settings.dropout
        size = _ROWS_AT_ONCE if in_parts else settings.batch_size
        self._parts = [slice(row, row + size) for row in range(0, settings.batch_size, size)]
        self._crew = Crew(len(self._parts))

    def step(self, batch: NDArray[np.int64], step: int, learning_rate: float) -> Tensor:
        """Learn from (time + 1, rows) token ids, and return the loss. It never waits for a GPU."""
        return self._crew.lead(partial(self._step, batch, step, learning_rate))

    def _step(self, batch: NDArray[np.int64], step: int, learning_rate: float) -> Tensor:
        # The draw depends on the seed and the step alone, so a resumed run draws the same.
        draws = np.random.default_rng([self.settings.seed, step]).random(len(self.chances))
        drawn = draws < self.chances
        is_touched = drawn.copy()
        is_touched[batch] = True
        rows = self._tensor(np.flatnonzero(is_touched))
        draw = _Draw(drawn, np.cumsum(is_touched) - 1, np.cumsum(drawn) - 1)
        touched = [
            each.index_select(0, rows).requires_grad_()
            for each in (self.embedding, self.output_bias)
        ]
        scale = _FP16_LOSS_SCALE if self.bf16 and self.lstm_format == torch.float16 else 1

        def learn(part: slice) -> tuple[Tensor, tuple[Tensor, ...]]:
            loss = self._loss(batch[:, part], part, draw, *touched) * (
                batch[:, part].size / batch.size
            )
            return loss.detach(), torch.autograd.grad(
                loss * scale, [*touched, *self.lstm.parameters()]
            )

        (loss, gradients), *others = self._crew.map(learn, self._parts)
        with torch.no_grad():
            for other_loss, other_gradients in others:
                loss = loss + other_loss
                gradients = torch._foreach_add(gradients, other_gradients)
            norm = torch.stack(torch._foreach_norm(gradients)).norm() / scale
            rate = learning_rate / scale * (self.settings.clip / (norm + 1e-6)).clamp(max=1)
            if scale > 1:  # a step that overflows is skipped
                rate, gradients = rate.nan_to_num(), tuple(g.nan_to_num() for g in gradients)
            for weights, gradient in zip(
                [*touched, *self.lstm.parameters()], gradients, strict=True
            ):
                weights.addcmul_(gradient, rate, value=-1)
            self.embedding.index_copy_(0, rows, touched[0])
            self.output_bias.index_copy_(0, rows, touched[1])
        return loss

    def _loss(
        self, batch: NDArray[np.int64], part: slice, draw: _Draw, embedding: Tensor, bias: Tensor
    ) -> Tensor:
        """Of some rows of the batch. `embedding` and `bias` have only the touched words."""
        negatives, targets = np.flatnonzero(draw.is_negative), batch[1:].ravel()
        hits = np.flatnonzero(draw.is_negative[targets])
        hits = hits * len(negatives) + draw.place_among_negatives[targets[hits]]
        local_ids = self._tensor(
            draw.place_among_touched[np.concatenate([batch.ravel(), negatives])]
        )
        sizes, first_target = [batch.size, len(negatives)], batch.shape[1]
        vectors, negative_vectors = embedding.index_select(0, local_ids).split(sizes)
        bias, negative_bias = bias.index_select(0, local_ids).split(sizes)

        inputs = self._dropout(vectors[: len(targets)]).view(len(batch) - 1, batch.shape[1], -1)
        before = self.state[:, :, part].clone(memory_format=torch.contiguous_format)
        # Its cache of converted weights would be shared by the threads.
        with torch.autocast(self.device.type, self.lstm_format, self.bf16, cache_enabled=False):
            outputs, state = self.lstm(inputs, (before[0], before[1]))
        self.state[:, :, part] = torch.stack(state).detach()
        outputs = self._dropout(outputs.flatten(0, 1))  # (tokens, width)
        return sampled_loss(
            outputs.to(torch.bfloat16 if self.bf16 else torch.float32),
            (outputs * vectors[first_target:]).sum(dim=1) + bias[first_target:],
            negative_vectors,
            negative_bias - self._log_chances.index_select(0, self._tensor(negatives)),
            self._tensor(hits),
        )

    def start_epoch(self) -> None:
        self.state.zero_()

    def checkpoint_tensors(self) -> dict[str, NDArray[Any]]:
        """The weights as a run stores them."""
        weights = self.lstm.state_dict()
        tensors = {"embedding": self.embedding, "output_bias": self.output_bias}
        for n in range(self.settings.layers):
            tensors[f"lstm.{n}.input"] = weights[f"weight_ih_l{n}"]
            tensors[f"lstm.{n}.hidden"] = weights[f"weight_hh_l{n}"]
            tensors[f"lstm.{n}.bias"] = weights[f"bias_ih_l{n}"] + weights[f"bias_hh_l{n}"]
        return {name: tensor.detach().half().cpu().numpy() for name, tensor in tensors.items()}

    def resume_tensors(self) -> dict[str, NDArray[Any]]:
        """All that the next step depends on, at full precision."""
        tensors = self._trained_tensors() | {"random.cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            tensors["random.cuda"] = torch.cuda.get_rng_state()
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def restore(self, saved: Mapping[str, NDArray[Any]]) -> None:
        for name, tensor in self._trained_tensors().items():
            tensor.copy_(torch.tensor(saved[name]))
        torch.set_rng_state(torch.tensor(saved["random.cpu"]))
        if self.device.type == "cuda" and "random.cuda" in saved:
            torch.cuda.set_rng_state(torch.tensor(saved["random.cuda"]))

    def _trained_tensors(self) -> dict[str, Tensor]:
        own = {"embedding": self.embedding, "output_bias": self.output_bias, "state": self.state}
        return own | self.lstm.state_dict()

    def _dropout(self, values: Tensor) -> Tensor:
        return nn.functional.dropout(values, self.settings.dropout)

    def _tensor(self, values: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(values)
        # From pinned memory, a copy to the GPU does not hold up the host.
        return (
            tensor
            if self.device.type == "cpu"
            else tensor.pin_memory().to(self.device, non_blocking=True)
        )
