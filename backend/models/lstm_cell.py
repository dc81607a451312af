"""The LSTM's forward pass, without torch.

It is written against the array API: the server gives it NumPy arrays, and the pipeline may give
it CUDA tensors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device

Array = Any  # from NumPy or torch
State = list[tuple[Array, Array]]  # each layer's hidden state and cell: (..., width)

# sigmoid(x) = 1 / (1 + exp(-x)) and tanh(x) = 2 / (1 + exp(-2x)) - 1. With the weights so scaled,
# one exp serves all gates, and NumPy's exp takes half the time of its tanh.
_GATE_SCALES = np.array([-1, -1, -2, -1], np.float32)[:, None, None]


@dataclass(frozen=True)
class Layer:
    """Gates come first, so that each is one block of memory: input, forget, candidate, output."""

    input_weights: Array  # (4, the width of its input, width)
    hidden_weights: Array  # (4, width, width)
    bias: Array  # (4, 1, width)

    @classmethod
    def from_torch(cls, parts: Sequence[np.ndarray], place: Any) -> Self:
        """From the input weights, the hidden weights and the bias, as torch lays them out."""
        width = parts[1].shape[1]
        by_gate = (part.reshape(4, width, -1).transpose(0, 2, 1) for part in parts)
        return cls(
            *(place(np.ascontiguousarray(part * _GATE_SCALES, np.float32)) for part in by_gate)
        )


def step(
    layers: Sequence[Layer], inputs: Array, state: State, parents: list[int] | None = None
) -> State:
    """Read one token. `inputs` broadcasts against the state, so a shared token is done once.

    With `parents`, row n goes on from the state's row parents[n], and siblings share its product.
    They must be in rising order.
    """
    new_state = []
    for layer, (hidden, cell) in zip(layers, state, strict=True):
        if parents is None:
            gates = _times(hidden, layer.hidden_weights)
        else:
            distinct, places = np.unique(parents, return_inverse=True)
            gates, cell = _times(hidden[distinct.tolist()], layer.hidden_weights), cell[parents]
            if len(distinct) < len(parents):
                gates = gates[:, places.tolist()]
        gates += _times(inputs, layer.input_weights, layer.bias)
        keep_new, keep_old, candidate, show = _one_plus_exp(gates)  # a gate is 1 / this
        new = _tanh(candidate)
        new /= keep_new
        cell = cell / keep_old
        cell += new
        inputs = _tanh(_one_plus_exp(cell * -2))
        inputs /= show
        new_state.append((inputs, cell))
    return new_state


def read(layers: Sequence[Layer], inputs: Array) -> tuple[Array, State]:
    """From a zero state, (batch, time, width) to the top layer's outputs and the last state."""
    xp, state, outputs = array_namespace(inputs), [], []
    for layer in layers:
        zeros = xp.zeros(
            (len(inputs), layer.bias.shape[-1]), dtype=inputs.dtype, device=device(inputs)
        )
        state.append((zeros, zeros))
    for time in range(inputs.shape[1]):
        state = step(layers, inputs[:, time], state)
        outputs.append(state[-1][0])
    return xp.stack(outputs, axis=1), state


def _times(vectors: Array, weights: Array, bias: Array = None) -> Array:
    # A few large products are much faster than the stack of small ones that NumPy would make.
    gates = vectors.reshape(-1, vectors.shape[-1]) @ weights
    if bias is not None:
        gates += bias
    return gates.reshape(4, *vectors.shape[:-1], -1)


def _one_plus_exp(values: Array) -> Array:
    """In place. Where it overflows, dividing by it gives the 0 that it should."""
    with np.errstate(over="ignore"):
        values = np.exp(values, out=values) if isinstance(values, np.ndarray) else values.exp_()
    values += 1
    return values


def _tanh(one_plus_exp: Array) -> Array:
    result = 2 / one_plus_exp
    result -= 1
    return result
