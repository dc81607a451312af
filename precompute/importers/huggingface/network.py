"""Running a Hugging Face network: only the tokens, and only the logits, that are asked for."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.activations import NewGELUActivation

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.importers.huggingface.batches import (
    Batch,
    Reading,
    Row,
    in_rows,
    in_trees,
)
from birth_of_bias.precompute.importers.huggingface.pieces import Ids

# Gets what the embedding layer gives for rows of tokens, and returns what the network is to read.
Change = Callable[[Tensor, list[Row]], Tensor]

_TOKENS_AT_ONCE = 1_024
_PREDICTIONS_AT_ONCE = 512  # each is a row of logits
_TREE_NODES = 128  # Attention grows with its square, and at this size is 3% of GPT-2's work.


def unchanged(vectors: Tensor, rows: list[Row]) -> Tensor:
    return vectors


class Network:
    def __init__(self, module: Any, name: str, is_masked: bool) -> None:
        self.module, self.name, self.is_masked = module, name, is_masked
        config = module.config.get_text_config()
        # RoBERTa keeps two positions for itself.
        self.longest: int = (
            getattr(config, "max_position_embeddings", None) or 2**31
        ) - 2 * is_masked
        self._lock = threading.Lock()  # The hooks are on the network, which all threads share.
        self._tree_nodes = 0
        self._last_mlp: Any = None
        _fuse_activations(module)
        self._check_direction()
        if not is_masked:
            window = getattr(config, "sliding_window", None) or _TREE_NODES
            self._try_shortcuts(min(_TREE_NODES, self.longest, window))

    @property
    def tokens(self) -> int:
        return len(self.module.get_input_embeddings().weight)

    def embeddings(self, ids: Sequence[int]) -> Floats:
        """From the layer itself, since some scale their weights."""
        layer = self.module.get_input_embeddings()
        with self._lock, torch.inference_mode():
            return np.asarray(layer(torch.tensor(ids, device=self.module.device)).cpu().numpy())

    def states(self, readings: Collection[Reading], change: Change) -> dict[Reading, Floats]:
        """The last layer's state at each place. A masked model gives the sentence's mean state."""
        found: dict[Reading, Floats] = {}
        for batch in self._batches(readings, _TOKENS_AT_ONCE):
            places = torch.tensor(list(batch.places.values()))
            with self._reading(batch, change) as inputs:
                states = self.module.base_model(**inputs)[0]
            if self.is_masked:
                states = states.mean(dim=1, keepdim=True).expand_as(states)
            found |= zip(batch.places, states.flatten(0, 1)[places].cpu().numpy(), strict=True)
        return found

    def scores(
        self, wanted: Mapping[Reading, Ids], change: Change, is_exact: bool
    ) -> dict[Reading, Floats]:
        """The log probabilities of some tokens at each place.

        Unless `is_exact`, they are up to a constant for each place, which needs no other logits.
        """
        found: dict[Reading, Floats] = {}
        only = None if is_exact else sorted({id_ for ids in set(wanted.values()) for id_ in ids})
        few_rows = is_exact and not self.is_masked  # Any token of these may have its logits.
        for batch in self._batches(wanted, _PREDICTIONS_AT_ONCE if few_rows else _TOKENS_AT_ONCE):
            places, rows = np.unique(list(batch.places.values()), return_inverse=True)
            logits = self._logits(batch, change, torch.tensor(places), only)
            table = (logits.log_softmax(dim=-1) if is_exact else logits).cpu().numpy()
            found |= {r: table[n, list(wanted[r])] for r, n in zip(batch.places, rows, strict=True)}
        return found

    def _logits(
        self, batch: Batch, change: Change, places: Tensor, only: list[int] | None
    ) -> Tensor:
        """(places, tokens of the vocabulary). With `only`, the other tokens' are not computed."""
        head, used = self.module.get_output_embeddings(), []

        def at_places(states: Tensor) -> Tensor:
            used.append(True)
            states = states.flatten(0, 1)[None, places]
            if only is None:
                return torch.nn.functional.linear(states, head.weight, head.bias)
            logits = states.new_zeros(1, len(places), len(head.weight))
            bias = None if head.bias is None else head.bias[only]
            logits[..., only] = torch.nn.functional.linear(states, head.weight[only], bias)
            return logits

        # The rest of the network still runs, as some scale or cap the logits afterwards.
        with self._reading(batch, change) as inputs, ExitStack() as stack:
            if type(head) is torch.nn.Linear:
                stack.enter_context(_replacing_forward(head, at_places))
            logits: Tensor = self.module(**inputs).logits.flatten(0, 1)
        return logits if used else logits[places]

    def _batches(self, readings: Collection[Reading], size: int) -> Iterator[Batch]:
        if (length := max((len(each.row) for each in readings), default=0)) > self.longest:
            raise UserError(
                f"A text has {length:,} tokens, and {self.name} reads {self.longest:,}."
            )
        yield from in_rows((each for each in readings if len(each.row) > self._tree_nodes), size)
        short = (each for each in readings if len(each.row) <= self._tree_nodes)
        yield from in_trees(short, size, self._tree_nodes)

    @contextmanager
    def _reading(self, batch: Batch, change: Change) -> Iterator[dict[str, Any]]:
        """Changes what the embedding layer gives, so that a tied output layer keeps its weights."""
        place = partial(torch.as_tensor, device=self.module.device)
        inputs: dict[str, Any] = {"input_ids": place([[t[0] for t in row] for row in batch.tokens])}
        if not self.is_masked:
            inputs["use_cache"] = False
        if batch.sees is not None:
            hidden = np.where(batch.sees[:, None], 0, np.finfo(np.float32).min).astype(np.float32)
            inputs |= {"attention_mask": place(hidden), "position_ids": place(batch.positions)}
        layer = self.module.get_input_embeddings()
        with (
            self._lock,
            layer.register_forward_hook(lambda _, __, vectors: change(vectors, batch.tokens)),
            torch.inference_mode(),
            ExitStack() as stack,
        ):
            if mlp := self._last_mlp:  # No later layer reads what it gives for the other tokens.
                places = torch.tensor(sorted(set(batch.places.values())))
                stack.enter_context(_replacing_forward(mlp, partial(_only_at, places, mlp.forward)))
            yield inputs

    def _check_direction(self) -> None:
        rows = [tuple((id_, "") for id_ in ids) for ids in ((1, 2, 3), (1, 4, 5))]
        wanted = {Reading(row, 0): (1, 2, 3) for row in rows}
        first, second = self.scores(wanted, unchanged, is_exact=True).values()
        if not np.isfinite(first).any():
            raise UserError(f"{self.name} has weights that are not numbers.")
        if not (self.is_masked or np.allclose(first, second, rtol=1e-4, atol=1e-4)):
            raise UserError(f"{self.name} reads ahead, but is no masked language model.")

    def _try_shortcuts(self, nodes: int) -> None:
        """Keeps each that changes no result. Not every network takes a mask and positions."""
        rows = [(5, 6, 7, 8, 9, 10), (5, 6, 11, 12), (5, 13, 14, 15, 16), (17, 18)]
        readings = [Reading(tuple((id_, "") for id_ in row), len(row) - 1) for row in rows]
        plain = self.states(readings, unchanged)

        def is_harmless() -> bool:
            try:
                found = self.states(readings, unchanged)
            except AttributeError, IndexError, RuntimeError, TypeError, ValueError:
                return False
            return all(abs(found[r] - plain[r]).max() < 1e-4 * abs(plain[r]).max() for r in plain)

        self._tree_nodes = nodes
        if not is_harmless():
            self._tree_nodes = 0
        mlps = [each for name, each in self.module.named_modules() if name.endswith(".mlp")]
        self._last_mlp = mlps[-1] if mlps else None
        if not is_harmless():
            self._last_mlp = None


def _only_at(places: Tensor, forward: Callable[[Tensor], Tensor], states: Tensor) -> Tensor:
    found = states.new_zeros(states.shape)
    found.flatten(0, 1)[places] = forward(states.flatten(0, 1)[None, places])[0]
    return found


@contextmanager
def _replacing_forward(layer: Any, forward: Callable[[Tensor], Tensor]) -> Iterator[None]:
    layer.forward = forward
    try:
        yield
    finally:
        del layer.forward


def _fuse_activations(module: Any) -> None:
    """GPT-2's activation is eight passes over its input. torch has the same function in one."""
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, NewGELUActivation):
                setattr(parent, name, torch.nn.GELU("tanh"))
