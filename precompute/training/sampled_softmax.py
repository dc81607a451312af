"""The sampled softmax: each step scores its targets against one shared draw of other words."""

from typing import Any

import torch
from torch import Tensor


class SampledLoss(torch.autograd.Function):
    """The mean cross-entropy. With every word drawn for certain, it is the exact softmax's.

    The gradient is written by hand, because autograd would make several copies of the
    (tokens, negatives) logits.
    """

    @staticmethod
    def forward(
        ctx: Any,
        outputs: Tensor,  # (tokens, width), in the number format of the products
        targets: Tensor,
        target_logits: Tensor,
        negatives: Tensor,  # in rising order
        negative_vectors: Tensor,
        negative_bias: Tensor,  # less the log of each one's chance of being drawn
    ) -> Tensor:
        logits = torch.addmm(negative_bias, outputs, negative_vectors.T)
        # A target that was also drawn as a negative must not compete with itself.
        columns = torch.searchsorted(negatives, targets).clamp_(max=len(negatives) - 1)
        penalties = torch.where(negatives[columns] == targets, -torch.inf, 0).to(logits.dtype)
        logits.scatter_add_(1, columns[:, None], penalties[:, None])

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
            None,
            (target_odds / total - 1) * share,
            None,
            odds.T @ (outputs * scale[:, None]),
            scale @ odds,
        )
