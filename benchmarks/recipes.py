"""`laptop` with another batch and schedule: the time that it takes, and the perplexity reached.

All recipes read the whole corpus in one order, and are judged on the same held-out text.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from baselines import perplexity
from training import Bench

from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.precompute.machine import limit_threads
from birth_of_bias.precompute.training import step

HELDOUT_TOKENS = 200_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "recipes", nargs="+", metavar="BATCH,SCHEDULE,EPOCHS", help="such as 32,falling,1.6"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu", help="a GPU finds the perplexities sooner")
    options = parser.parse_args()
    limit_threads(options.threads)
    keep_freed_memory()
    bench = Bench([options.corpus], "laptop", None, torch.device(options.device))
    for recipe in options.recipes:
        batch, schedule, epochs = recipe.split(",")
        changes = {"batch_size": int(batch), "schedule": schedule}
        bench.settings = replace(bench.settings, perplexity_tokens=HELDOUT_TOKENS, **changes)
        step._ROWS_AT_ONCE = min(32, int(batch) // options.threads)  # so that every thread has rows
        loop, tokens = bench.loop(step.Trainer), int(float(epochs) * len(bench.dataset.training))
        seconds = bench.run(loop, tokens)
        print(
            f"{recipe}: perplexity {perplexity(loop, bench.dataset):.1f} after {tokens:,} tokens, "
            f"at {tokens / seconds:,.0f} a second",
            flush=True,
        )


if __name__ == "__main__":
    main()
