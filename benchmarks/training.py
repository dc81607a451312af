"""The product's training step beside a textbook PyTorch loop: speed, and perplexity reached.

Both get the same size, initial weights, batches and learning rates. They take turns, so that
anything else on the machine slows both.
"""

import argparse
import platform
import time
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn
from tqdm import trange

from birth_of_bias.backend.lstm_model import LstmModel
from birth_of_bias.backend.study_file import read_study
from birth_of_bias.precompute.hardware import has_fast_bf16, limit_threads
from birth_of_bias.precompute.pipeline import prepare_dataset
from birth_of_bias.precompute.presets import PRESETS
from birth_of_bias.precompute.schedule import Schedule
from birth_of_bias.precompute.trainer import Trainer

STEPS_PER_TURN = 25


class Textbook(Trainer):
    """Full softmax, fp32, and every weight updated at every step."""

    def step(self, batch, step, learning_rate):
        ids = torch.from_numpy(batch)
        weights = [self.embedding, self.output_bias, *self.lstm.parameters()]
        for tensor in weights:
            tensor.requires_grad_().grad = None
        inputs = nn.functional.embedding(ids[:-1], self.embedding)
        outputs, state = self.lstm(inputs, tuple(self.state))
        self.state = torch.stack(state).detach()
        logits = nn.functional.linear(outputs.flatten(0, 1), self.embedding, self.output_bias)
        loss = nn.functional.cross_entropy(logits, ids[1:].flatten())
        loss.backward()
        nn.utils.clip_grad_norm_(weights, self.settings.clip)
        with torch.no_grad():
            for tensor in weights:
                tensor.sub_(tensor.grad, alpha=learning_rate)
        return loss.detach()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--tokens", type=int, default=2_000_000)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--baseline-negatives",
        type=int,
        help="compare with the product's own step at this many negatives, not with the textbook",
    )
    options = parser.parse_args()
    limit_threads(options.threads)

    settings = replace(PRESETS["laptop"], tokens=options.tokens, epochs=None)
    dataset = prepare_dataset(options.corpus, settings, read_study())
    shape = settings.batch_size, settings.sequence_length
    schedule = Schedule(settings, dataset.batches_per_epoch(*shape))
    cpu, counts = torch.device("cpu"), dataset.vocabulary.counts
    bf16 = has_fast_bf16(cpu)
    if options.baseline_negatives:
        baseline = Trainer(
            replace(settings, negatives=options.baseline_negatives), counts, cpu, bf16
        )
    else:
        baseline = Textbook(settings, counts, cpu, bf16=False)
    loops = {"baseline": baseline, "birth-of-bias": Trainer(settings, counts, cpu, bf16)}

    seconds = dict.fromkeys(loops, 0.0)
    for first in trange(0, schedule.total_steps, STEPS_PER_TURN, unit="turn", disable=None):
        for name, loop in loops.items():
            started = time.perf_counter()
            for step in range(first, min(first + STEPS_PER_TURN, schedule.total_steps)):
                batch = dataset.batch(step % schedule.steps_per_epoch, *shape)
                loop.step(batch, step, schedule.learning_rate(step, ()))
            seconds[name] += time.perf_counter() - started

    tokens = schedule.total_steps * schedule.tokens_per_step
    passages = dataset.heldout_passages(settings.perplexity_tokens)
    print(
        f"{tokens:,} tokens, {len(counts):,} words, {options.threads} thread(s), "
        f"{platform.machine()} {'with' if bf16 else 'without'} bf16, torch {torch.__version__}\n"
    )
    print(f"{'loop':<14}{'tokens/s':>10}{'perplexity':>12}")
    perplexity = {}
    for name, loop in loops.items():
        model = LstmModel.from_tensors(loop.checkpoint_tensors(), dataset.vocabulary)
        perplexity[name] = model.perplexity(passages)
        print(f"{name:<14}{tokens / seconds[name]:>10,.0f}{perplexity[name]:>12.1f}")
    speed = seconds["baseline"] / seconds["birth-of-bias"]
    gap = perplexity["birth-of-bias"] / perplexity["baseline"] - 1
    print(f"\n{speed:.2f} times as fast, perplexity {gap:+.1%}")
    if not options.baseline_negatives:
        print(f"targets: {20 if bf16 else 10} times, and within 10%")


if __name__ == "__main__":
    main()
