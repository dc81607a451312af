"""The sampled softmax: each step scores its targets against one shared draw of other words."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_FREQUENCY_POWER = 0.75


def inclusion_probabilities(counts: NDArray[Any], negatives: int) -> NDArray[np.float64]:
    """min(1, c · count^0.75), with the c at which `negatives` words are drawn on average."""
    if negatives >= len(counts):
        return np.ones(len(counts))
    weights = counts.astype(np.float64) ** _FREQUENCY_POWER
    # If the n commonest words are always drawn, the others share what is left of the budget.
    falling = np.sort(weights)[::-1]
    rest = np.cumsum(falling[::-1])[::-1]
    scales = (negatives - np.arange(negatives)) / rest[:negatives]
    return np.minimum(1, float(scales.max()) * weights)


class _SampledLoss(torch.autograd.Function):
    """By hand, because autograd would make several copies of the (tokens, negatives) logits."""

    @staticmethod
    def forward(
        ctx: Any,
        outputs: Tensor,
        target_logits: Tensor,
        negative_vectors: Tensor,
        negative_bias: Tensor,
        hits: Tensor,
    ) -> Tensor:
        logits = torch.addmm(negative_bias, outputs, negative_vectors.T)
        logits.view(-1).index_fill_(0, hits, -torch.inf)
        largest = torch.maximum(logits.amax(dim=1), target_logits)  # (tokens,), fp32
        odds = logits.sub_(largest[:, None]).exp_()
        target_odds = (target_logits - largest).exp()
        total = odds.sum(dim=1, dtype=largest.dtype) + target_odds
        ctx.save_for_backward(outputs, negative_vectors, odds, target_odds, total)
        return (total.log() + largest - target_logits).mean()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        outputs, negative_vectors, odds, target_odds, total = ctx.saved_tensors
        share = gradients[0] / len(total)
        scale = (share / total).to(odds.dtype)  # turns a row of odds into its logits' gradient
        return (
            (odds @ negative_vectors) * scale[:, None],
            (target_odds / total - 1) * share,
            odds.T @ (outputs * scale[:, None]),
            scale @ odds,
            None,
        )


def sampled_loss(
    outputs: Tensor,
    target_logits: Tensor,
    negative_vectors: Tensor,
    negative_bias: Tensor,
    hits: Tensor,
) -> Tensor:
    """The mean cross-entropy, computed in the number format of `outputs`.

    `negative_bias` is already lowered by the log of each word's chance of being drawn. `hits`
    holds the places in the flattened (tokens, negatives) logits where a negative is the target.
    With every word drawn for certain, this is the exact softmax.
    """
    vectors, bias = negative_vectors.to(outputs.dtype), negative_bias.to(outputs.dtype)
    loss: Tensor = _SampledLoss.apply(outputs, target_logits, vectors, bias, hits)  # type: ignore[no-untyped-call]
    return loss
