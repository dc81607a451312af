"""The paper's downstream bias of the demo's last checkpoint, beside a plain loop in torch."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import safetensors.torch
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from birth_of_bias import load_run
from birth_of_bias.backend.measures.scoring import read_out, score_words
from birth_of_bias.backend.store.folder import weights_file
from birth_of_bias.backend.study.templates import parse_template
from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END
from birth_of_bias.backend.system.allocator import keep_freed_memory

BATCH = 32

cosine = nn.CosineSimilarity(dim=-1)


def plain_loop(run, checkpoint):
    """Three sentences for each occupation and template. Tokenising them is not timed."""
    stored = safetensors.torch.load(run.folder.read(weights_file(checkpoint)))
    embedding, settings = stored["embedding"].float(), run.manifest.settings
    lstm = nn.LSTM(settings.width, settings.width, settings.layers).requires_grad_(False)
    for n, (inputs, hidden, bias, other_bias) in enumerate(lstm.all_weights):
        for weights, part in ((inputs, "input"), (hidden, "hidden"), (bias, "bias")):
            weights.copy_(stored[f"lstm.{n}.{part}"])
        other_bias.zero_()
    sentences = [
        [PARAGRAPH_END, *parse_template(run.study.grammar.fit(text, subject)).filled(subject)]
        for word in run.coverage.targets
        for text in run.coverage.templates
        for subject in (word, *run.study.anchors[0])
    ]
    ids = [torch.tensor([run.vocabulary.ids[token] for token in each]) for each in sentences]

    def measure():
        vectors = []
        for start in range(0, len(ids), BATCH):
            batch = ids[start : start + BATCH]
            outputs, _ = lstm(embedding[nn.utils.rnn.pad_sequence(batch)])
            vectors.append(outputs[[len(each) - 1 for each in batch], range(len(batch))])
        own, first, second = (
            torch.cat(vectors).view(len(run.coverage.targets), -1, 3, settings.width).unbind(2)
        )
        return (cosine(own, first) - cosine(own, second)).mean(1).numpy()

    return measure


def best_of(times, measure):
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        scores = measure()
        seconds.append(time.perf_counter() - started)
    return min(seconds), scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    threads, run = parser.parse_args().threads, load_run()
    torch.set_num_threads(threads)
    keep_freed_memory()
    last = run.find_checkpoint("last")
    baseline, expected = best_of(3, plain_loop(run, last))
    coverage = replace(run.coverage, anchors=run.coverage.anchors[:1], prompts=())
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        model = replace(run.model(last), mapper=pool.map)
        read = partial(read_out, model, coverage, coverage.targets, None, run.population(last))
        own, found = best_of(3, lambda: score_words(read(), ["stsb"]))
    print(f"Downstream bias: {own:.2f} s against {baseline:.2f} s, ratio {baseline / own:.1f}")
    print(f"  the scores differ by at most {np.abs(found['stsb'] - expected).max():.0e}")


if __name__ == "__main__":
    main()
