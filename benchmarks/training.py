"""The product's training step beside its baselines: speed, and the perplexity reached.

All get the same size, initial embedding and LSTM, unigram bias, batches, schedule and cores.
"""

import argparse
import ctypes
import platform
import time
from dataclasses import replace
from pathlib import Path

import torch
from baselines import Adaptive, Textbook, perplexity

from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.precompute.machine import choose_device, has_fast_bf16, limit_threads
from birth_of_bias.precompute.pipeline import prepare_dataset
from birth_of_bias.precompute.presets import PRESETS
from birth_of_bias.precompute.training.schedule import Schedule
from birth_of_bias.precompute.training.step import Trainer

PAPER_TOKENS = 40 * 80_000_000


class Bench:
    def __init__(self, corpus, preset, tokens, device):
        self.settings = replace(PRESETS[preset], tokens=tokens, epochs=None)
        self.dataset, self.device = prepare_dataset(corpus, self.settings, read_study()), device

    @property
    def shape(self):
        return self.settings.batch_size, self.settings.sequence_length

    def loop(self, kind, may_use_bf16=True):
        """Warmed up by a step that changes no weight."""
        bf16 = may_use_bf16 and kind is Trainer and has_fast_bf16(self.device)
        loop = kind(self.settings, self.dataset.vocabulary, self.device, bf16)
        loop.step(self.dataset.batch(0, *self.shape), 0, 0).item()
        loop.start_epoch()
        return loop

    def run(self, loop, tokens):
        """A whole schedule of that length. Gives its seconds."""
        settings = replace(self.settings, tokens=tokens)
        schedule = Schedule(settings, self.dataset.batches_per_epoch(*self.shape))
        started = time.perf_counter()
        for step in range(schedule.total_steps):
            batch = self.dataset.batch(step % schedule.steps_per_epoch, *self.shape)
            loss = loop.step(batch, step, schedule.learning_rate(step, ()))
        loss.item()  # a GPU may still be at work
        return time.perf_counter() - started

    def speed(self, kind, steps, may_use_bf16=True):
        tokens = steps * self.shape[0] * self.shape[1]
        return tokens / self.run(self.loop(kind, may_use_bf16), tokens)

    def flops_per_token(self):
        """Of the products, forwards and back."""
        width = self.settings.width
        return 6 * (self.settings.layers * 8 * width**2 + self.settings.negatives * width)


def peak_flops(device):
    dtype = torch.bfloat16 if has_fast_bf16(device) else torch.float32
    size = 2048 if device.type == "cpu" else 8192
    matrix, seconds = torch.randn(size, size, device=device).to(dtype), []
    for _ in range(10):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 / min(seconds)


def keep_all_memory():
    """The textbook loop's logits are too large for what the product does, so it gets more."""
    keep_freed_memory()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(-4, 0)  # map nothing apart
        ctypes.CDLL(None).mallopt(-1, 2**31 - 1)  # and hand nothing back


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path, help="of over 5M tokens")
    parser.add_argument("--tokens", type=int, default=750_000, help="for the textbook loop")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    limit_threads(options.threads)
    device, tokens = choose_device(options.device), options.tokens
    bf16, longer = has_fast_bf16(device), 1 if device.type == "cpu" else 50
    laptop, paper = (
        Bench(options.corpus, name, 6 * tokens, device) for name in ("laptop", "paper")
    )
    peak = peak_flops(device)
    print(
        f"{device}, {options.threads} threads, {'with' if bf16 else 'no'} bf16, "
        f"torch {torch.__version__}"
    )
    print(f"Matrix-multiply peak: {peak / 1e9:,.0f} GFLOP/s")

    def report(name, bench, own, as_installed, tuned):
        share = own * bench.flops_per_token() / peak
        print(f"{name}: {own:,.0f} tokens/s, {share:.0%} of the peak")
        print(
            f"  textbook as installed: {as_installed:,.0f} tokens/s, ratio {own / as_installed:.1f}"
        )
        print(
            f"  textbook with freed memory kept: {tuned:,.0f} tokens/s, ratio {own / tuned:.1f}",
            flush=True,
        )

    as_installed = laptop.speed(Textbook, 15 * longer), paper.speed(Textbook, 3 * longer)
    keep_freed_memory()
    own, own_paper = laptop.loop(Trainer), paper.speed(Trainer, 10 * longer)
    own_speed = tokens / laptop.run(own, tokens)
    keep_all_memory()
    textbook = laptop.loop(Textbook)
    tuned = tokens / laptop.run(textbook, tokens)
    report("laptop", laptop, own_speed, as_installed[0], tuned)
    ours, theirs = (perplexity(loop, laptop.dataset) for loop in (own, textbook))
    print(f"  perplexity after {tokens:,} tokens: {ours:.1f} against {theirs:.1f}")
    report("paper", paper, own_paper, as_installed[1], paper.speed(Textbook, 3 * longer))
    print(f"  40 epochs of 80M tokens would take {PAPER_TOKENS / own_paper / 3600:,.1f} hours")

    race(laptop, tokens)
    if device.type == "cpu":
        one_core(Bench(options.corpus, "quick", 6 * tokens, device))


def one_core(quick):
    """`quick` trains on one thread, and the textbook loop gets one too."""
    limit_threads(1)
    textbook = quick.speed(Textbook, 100)
    print(f"quick on one core: {textbook:,.0f} tokens/s for the textbook loop, with memory kept")
    for bf16 in sorted({False, has_fast_bf16(quick.device)}):
        own = quick.speed(Trainer, 2_000, bf16)
        print(f"  {'with' if bf16 else 'no'} bf16: {own:,.0f} tokens/s, ratio {own / textbook:.1f}")


def race(laptop, tokens):
    adaptive = laptop.loop(Adaptive)
    seconds = laptop.run(adaptive, 3 * tokens)
    goal = perplexity(adaptive, laptop.dataset)
    print(
        f"Adaptive softmax: perplexity {goal:.1f} after {3 * tokens:,} tokens and {seconds:.1f} s"
    )
    # Each try is a whole schedule, since the falling rate brings much of the gain.
    for budget in (int(share * tokens) for share in (1.5, 2, 2.5, 3, 4, 6)):
        own = laptop.loop(Trainer)
        taken = laptop.run(own, budget)
        reached = perplexity(own, laptop.dataset)
        print(f"  {reached:.1f} after {budget:,} tokens and {taken:.1f} s", flush=True)
        if reached <= goal:
            print(f"  {seconds / taken:.1f} times sooner")
            break
    else:
        print("  not reached")


if __name__ == "__main__":
    main()
