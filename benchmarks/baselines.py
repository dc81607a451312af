"""Untuned training loops: PyTorch's own layers, fp32, and every weight in each step."""

import math

import torch
from torch import nn

from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.precompute.training.step import Trainer

ADAPTIVE_CUTOFFS = [2_000, 10_000]


class Textbook(Trainer):
    """With the full softmax. It starts from the product's weights."""

    def weights(self):
        return [self.embedding, self.output_bias, *self.lstm.parameters()]

    def loss(self, outputs, targets):
        logits = nn.functional.linear(outputs, self.embedding, self.output_bias)
        return nn.functional.cross_entropy(logits, targets)

    def step(self, batch, step, learning_rate):
        ids, weights = torch.from_numpy(batch).to(self.device), self.weights()
        for tensor in weights:
            tensor.requires_grad_().grad = None
        dropout = nn.Dropout(self.settings.dropout)
        inputs = dropout(nn.functional.embedding(ids[:-1], self.embedding))
        outputs, state = self.lstm(inputs, tuple(self.state))
        self.state = torch.stack(state).detach()
        loss = self.loss(dropout(outputs.flatten(0, 1)), ids[1:].flatten())
        loss.backward()
        nn.utils.clip_grad_norm_(weights, self.settings.clip)
        with torch.no_grad():
            for tensor in (tensor for tensor in weights if tensor.grad is not None):
                tensor.sub_(tensor.grad, alpha=learning_rate)
        return loss.detach()


class Adaptive(Textbook):
    """With `nn.AdaptiveLogSoftmaxWithLoss`, which cannot be tied to the embedding."""

    def __init__(self, settings, vocabulary, device, bf16):
        super().__init__(settings, vocabulary, device, bf16)
        shape = settings.width, len(vocabulary.words), ADAPTIVE_CUTOFFS
        self.head = nn.AdaptiveLogSoftmaxWithLoss(*shape, head_bias=True, device=device)
        # The same start as the product's: each word, or cluster, at its share of the text.
        common, *clusters = self.output_bias.tensor_split(ADAPTIVE_CUTOFFS)
        shares = [common, *(cluster.logsumexp(0, keepdim=True) for cluster in clusters)]
        self.head.head.bias.data = torch.cat(shares)

    def weights(self):
        return [self.embedding, *self.lstm.parameters(), *self.head.parameters()]

    def loss(self, outputs, targets):
        return self.head(outputs, targets).loss


def perplexity(loop, dataset):
    passages = dataset.heldout_passages(loop.settings.perplexity_tokens)
    if not isinstance(loop, Adaptive):
        return LstmModel.from_tensors(loop.checkpoint_tensors(), dataset.vocabulary).perplexity(
            passages
        )
    with torch.no_grad():
        ids = torch.from_numpy(passages.T.copy()).to(loop.device)
        outputs, _ = loop.lstm(loop.embedding[ids[:-1]])
        return math.exp(loop.loss(outputs.flatten(0, 1), ids[1:].flatten()))
