"""The sampled softmax: each step scores its targets against one shared draw of other words."""

import math
from typing import Any

import torch
from torch import Tensor

_BITS_PER_NAT = 1 / math.log(2)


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
        # The logits are in bits, because torch's exp2 is three times as fast as its exp.
        logits = torch.addmm(
            negative_bias, outputs, negative_vectors.T, alpha=_BITS_PER_NAT, beta=_BITS_PER_NAT
        )
        target_logits = target_logits * _BITS_PER_NAT
        # A target that was also drawn as a negative must not compete with itself.
        columns = torch.searchsorted(negatives, targets).clamp_(max=len(negatives) - 1)
        penalties = torch.where(negatives[columns] == targets, -torch.inf, 0).to(logits.dtype)
        logits.scatter_add_(1, columns[:, None], penalties[:, None])

        largest = torch.maximum(logits.amax(dim=1), target_logits)
        largest = largest.to(logits.dtype)  # Mixing number formats would copy the logits twice.
        odds = logits.sub_(largest[:, None]).exp2_()
        target_odds = (target_logits - largest).exp2()
        total = odds.sum(dim=1) + target_odds  # (tokens,), fp32
        ctx.save_for_backward(outputs, negative_vectors, odds, target_odds, total)
        return (total.log2() + largest - target_logits).mean() / _BITS_PER_NAT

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
