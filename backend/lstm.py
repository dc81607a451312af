"""The LSTM's forward pass, without torch.

It is written against the array API: the server gives it NumPy arrays, and the pipeline may give
it CUDA tensors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from array_api_compat import array_namespace, device

Array = Any  # from NumPy or torch
State = list[tuple[Array, Array]]  # each layer's hidden state and cell: (..., width)


@dataclass(frozen=True)
class Layer:
    """Gates are in torch's order: input, forget, candidate, output."""

    input_weights: Array  # (4 * width, the width of its input)
    hidden_weights: Array  # (4 * width, width)
    bias: Array  # (4 * width,)


def zero_state(layers: Sequence[Layer], batch: int) -> State:
    xp, state = array_namespace(layers[0].bias), []
    for weights in (layer.hidden_weights for layer in layers):
        zeros = xp.zeros((batch, weights.shape[1]), dtype=weights.dtype, device=device(weights))
        state.append((zeros, zeros))
    return state


def step(layers: Sequence[Layer], inputs: Array, state: State) -> State:
    """Read one token. `inputs` broadcasts against the state, so a shared token is done once."""
    xp = array_namespace(inputs)
    new_state = []
    for layer, (hidden, cell) in zip(layers, state, strict=True):
        width = hidden.shape[-1]
        gates = _times(hidden, layer.hidden_weights)
        gates += _times(inputs, layer.input_weights) + layer.bias
        keep_new, keep_old, candidate, show = (
            gates[..., gate * width : (gate + 1) * width] for gate in range(4)
        )
        cell = _sigmoid(keep_old) * cell + _sigmoid(keep_new) * xp.tanh(candidate)
        inputs = _sigmoid(show) * xp.tanh(cell)
        new_state.append((inputs, cell))
    return new_state


def read(layers: Sequence[Layer], inputs: Array) -> tuple[Array, State]:
    """From a zero state, (batch, time, width) to the top layer's outputs and the last state."""
    state = zero_state(layers, inputs.shape[0])
    outputs = []
    for time in range(inputs.shape[1]):
        state = step(layers, inputs[:, time], state)
        outputs.append(state[-1][0])
    return array_namespace(inputs).stack(outputs, axis=1), state


def _times(vectors: Array, weights: Array) -> Array:
    # One large product is much faster than the stack of small ones that NumPy would make.
    flat = vectors.reshape(-1, vectors.shape[-1]) @ weights.T
    return flat.reshape(*vectors.shape[:-1], -1)


def _sigmoid(values: Array) -> Array:
    # By way of tanh, which cannot overflow.
    result = array_namespace(values).tanh(values * 0.5)
    result *= 0.5
    result += 0.5
    return result
