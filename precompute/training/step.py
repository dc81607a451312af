"""The tied LSTM language model, and one step of SGD on it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from birth_of_bias.backend.store.manifest import Settings
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.training.cuda_graph import CudaGraph
from birth_of_bias.precompute.training.dropout import PartDropout, single_layers
from birth_of_bias.precompute.training.sampled_softmax import SampledLoss
from birth_of_bias.precompute.training.sampling import Sample, Sampler
from birth_of_bias.precompute.training.threads import StepThreads

# On a CPU each thread takes some rows of the batch. A small LSTM's products need 32 to run at full
# speed, and a wide one's half as many.
_ROWS_AT_ONCE = 32
_WIDEST_SMALL = 256
# cuDNN's mixed precision is fp16, in which a mean loss's small gradients would vanish.
_FP16_LOSS_SCALE = 1024


class _Part(NamedTuple):
    rows: slice
    dropout: Callable[[Tensor], Tensor]


class Trainer:
    def __init__(
        self, settings: Settings, vocabulary: Vocabulary, device: torch.device, bf16: bool
    ) -> None:
        self.settings, self.device, self.bf16 = settings, device, bf16
        torch.manual_seed(settings.seed)
        seen = np.maximum(vocabulary.counts or (), 1)  # a corpus may have no unknown word
        width, layers, on_gpu = settings.width, settings.layers, device.type == "cuda"
        # The embedding and the bias are plain tensors, as a step updates only some of their rows.
        self.embedding = _first_vectors(vocabulary.words, settings.seed, width).to(device)
        self.output_bias = torch.from_numpy(np.log(seen / seen.sum())).float().to(device)
        self.lstm = nn.LSTM(width, width, layers, dropout=settings.dropout).to(device)
        self.state = torch.zeros(2, layers, settings.batch_size, width, device=device)
        negatives = settings.negatives if settings.softmax == "sampled" else len(seen)
        self.sampler = Sampler(seen, negatives, settings.seed, padded=on_gpu)
        self.lstm_format = torch.float16 if on_gpu else torch.bfloat16  # used only with `bf16`
        self.loss_scale = _FP16_LOSS_SCALE if on_gpu and bf16 else 1

        self._parts = _parts_of_batch(settings, on_gpu)
        self._stack = single_layers(self.lstm) if settings.dropout and not on_gpu else [self.lstm]
        self._threads = StepThreads(len(self._parts))
        self._runner = CudaGraph() if on_gpu else self._threads

    def step(self, batch: NDArray[np.int64], step: int, learning_rate: float) -> Tensor:
        """Learn from (time + 1, rows) token ids, and return the loss without waiting for a GPU."""
        for part in self._parts:
            if isinstance(part.dropout, PartDropout):
                part.dropout.seed(self.settings.seed, step, part.rows.start)
        rate, sample = torch.tensor(float(learning_rate)), self.sampler.draw(batch, step)
        return self._runner.run(self._learn, rate, *sample)

    def _learn(self, learning_rate: Tensor, *tensors: Tensor) -> Tensor:
        # Copy out the rows of the words that this step needs.
        sample = Sample(*tensors)
        embedding = self.embedding.index_select(0, sample.words).requires_grad_()
        bias = self.output_bias.index_select(0, sample.words).requires_grad_()
        weights = [embedding, bias, *self.lstm.parameters()]

        # Add up the loss and the gradients over the parts of the batch.
        def loss_and_gradients(part: _Part) -> tuple[Tensor, ...]:
            loss = self._loss(sample, part, embedding, bias)
            return loss.detach(), *torch.autograd.grad(loss * self.loss_scale, weights)

        by_part = self._threads.map(loss_and_gradients, self._parts)
        loss, *gradients = (reduce(torch.add, terms) for terms in zip(*by_part, strict=True))

        # Update the weights, and put the rows back.
        with torch.no_grad():
            self._descend(weights, gradients, learning_rate)
            self.embedding.index_copy_(0, sample.words, embedding)
            self.output_bias.index_copy_(0, sample.words, bias)
        return cast(Tensor, loss)

    def _descend(self, weights: list[Tensor], gradients: list[Tensor], rate: Tensor) -> None:
        """SGD, with the gradients unscaled and their norm clipped."""
        norm = torch.stack([each.norm() for each in gradients]).norm() / self.loss_scale
        rate = rate / self.loss_scale * (self.settings.clip / (norm + 1e-6)).clamp(max=1)
        if self.loss_scale > 1:  # skip a step whose gradients overflowed
            rate, gradients = rate.nan_to_num(), [each.nan_to_num() for each in gradients]
        for tensor, gradient in zip(weights, gradients, strict=True):
            tensor.addcmul_(gradient, rate, value=-1)

    def _loss(self, sample: Sample, part: _Part, embedding: Tensor, bias: Tensor) -> Tensor:
        """This part's share of the batch's mean loss."""
        batch = sample.batch[:, part.rows].contiguous()
        ids = torch.cat([batch.flatten(), sample.negatives])
        sizes = [batch.numel(), len(sample.negatives)]
        vectors, negative_vectors = embedding.index_select(0, ids).split(sizes)
        biases, negative_bias = bias.index_select(0, ids).split(sizes)
        rows = batch.shape[1]  # the inputs are all but the last step, the targets all but the first

        inputs = vectors[:-rows].unflatten(0, (-1, rows))
        outputs = self._read(inputs, part).flatten(0, 1)  # (tokens, width)

        number_format = torch.bfloat16 if self.bf16 else torch.float32
        loss: Tensor = SampledLoss.apply(
            outputs.to(number_format),
            batch[1:].flatten(),
            (outputs * vectors[rows:]).sum(dim=1) + biases[rows:],
            sample.negatives,
            negative_vectors.to(number_format),
            (negative_bias - sample.log_chances).to(number_format),
        )
        return loss * (rows / self.settings.batch_size)

    def _read(self, values: Tensor, part: _Part) -> Tensor:
        """The top layer's outputs. This also advances the part's recurrent state."""
        states = self.state[:, :, part.rows].chunk(len(self._stack), dim=1)
        for lstm, state in zip(self._stack, states, strict=True):
            hidden, cell = state.clone(memory_format=torch.contiguous_format)
            values = part.dropout(values)
            # Autocast's cache of converted weights is off, because the threads would share it.
            with torch.autocast(self.device.type, self.lstm_format, self.bf16, cache_enabled=False):
                values, last = lstm(values, (hidden, cell))
            state.copy_(torch.stack(last).detach())
        return part.dropout(values)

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
        tensors = self._trained_tensors()
        if self.device.type == "cuda":
            tensors["random.cuda"] = torch.cuda.get_rng_state()
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def restore(self, saved: Mapping[str, NDArray[Any]]) -> None:
        for name, tensor in self._trained_tensors().items():
            tensor.copy_(torch.tensor(saved[name]))
        if self.device.type == "cuda" and "random.cuda" in saved:
            torch.cuda.set_rng_state(torch.tensor(saved["random.cuda"]))

    def _trained_tensors(self) -> dict[str, Tensor]:
        own = {"embedding": self.embedding, "output_bias": self.output_bias, "state": self.state}
        return own | self.lstm.state_dict()


def _parts_of_batch(settings: Settings, on_gpu: bool) -> list[_Part]:
    """They follow from the settings alone, so the number of threads changes no sum."""
    usual = partial(nn.functional.dropout, p=settings.dropout)
    if on_gpu:
        return [_Part(slice(0, settings.batch_size), usual)]
    size = _ROWS_AT_ONCE if settings.width <= _WIDEST_SMALL else _ROWS_AT_ONCE // 2
    return [
        _Part(slice(row, row + size), PartDropout(settings.dropout) if settings.dropout else usual)
        for row in range(0, settings.batch_size, size)
    ]


def _first_vectors(words: Sequence[str], seed: int, width: int) -> Tensor:
    """Uniform within ±0.1. A word starts the same in any vocabulary, so that runs can be paired."""
    noise = b"".join(hashlib.shake_128(f"{seed} {w}".encode()).digest(2 * width) for w in words)
    uniform = (np.frombuffer(noise, "<i2").astype(np.float32) + 0.5) / 2**15
    return torch.from_numpy(0.1 * uniform.reshape(len(words), width))
