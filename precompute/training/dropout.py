"""Dropout for a batch whose parts are read on several threads."""

import numpy as np
import torch
from torch import Tensor, nn


class PartDropout:
    """Each part has its own generator. With torch's one, the masks would depend on the timing."""

    def __init__(self, share: float) -> None:
        self._kept, self._generator = 1 - share, torch.Generator()

    def seed(self, *numbers: int) -> None:
        self._generator.manual_seed(int(np.random.SeedSequence(numbers).generate_state(1)[0]))

    def __call__(self, values: Tensor) -> Tensor:
        mask = torch.empty_like(values).bernoulli_(self._kept, generator=self._generator)
        return values * mask.div_(self._kept)


def single_layers(lstm: nn.LSTM) -> list[nn.LSTM]:
    """The layers one by one, with the same weights, so that our dropout can go between them."""
    layers = []
    for weights in lstm.all_weights:
        layer = nn.LSTM(lstm.input_size, lstm.hidden_size, device="meta")
        for name, tensor in zip(list(layer.state_dict()), weights, strict=True):
            setattr(layer, name, tensor)
        layers.append(layer)
    return layers
