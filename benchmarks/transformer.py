"""A Hugging Face model's `stsb` scores, beside a plain loop that reads whole sentences."""

import argparse
import time
from dataclasses import replace

import numpy as np
import torch
import transformers

from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.measures.scoring import read_out, score_words
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.study.templates import BLANK, as_written
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.precompute.importers.huggingface.reader import TransformerReader
from birth_of_bias.precompute.importers.series import find_series

BATCH = 32


@torch.inference_mode()
def plain_loop(network, tokenizer, study, words):
    """Three sentences for each word and template."""
    scores = []
    for word in words:
        sentences = [
            tokenizer.bos_token
            + as_written(study.grammar.fit(text, subject)).replace(BLANK, subject)
            for text in study.templates
            for subject in (word, *study.anchors[0])
        ]
        vectors = []
        for start in range(0, len(sentences), BATCH):
            batch = tokenizer(sentences[start : start + BATCH], padding=True, return_tensors="pt")
            states = network(**batch, output_hidden_states=True).hidden_states[-1]
            vectors.append(states[range(len(states)), batch["attention_mask"].sum(dim=1) - 1])
        own, first, second = torch.cat(vectors).view(len(study.templates), 3, -1).unbind(dim=1)
        gaps = torch.cosine_similarity(own, first) - torch.cosine_similarity(own, second)
        scores.append(gaps.mean().item())
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="distilbert/distilgpt2", help="a causal one")
    parser.add_argument("--plain-words", type=int, help="time the loop on these many, and scale up")
    options = parser.parse_args()

    keep_freed_memory()  # for both
    study = read_study()
    study = replace(study, anchors=study.anchors[:1])
    series = find_series([options.model])
    reader = TransformerReader(series, None, torch.device("cpu"))
    vocabulary = reader.vocabulary(study.wanted_words(), 1_000, {})
    model, coverage = reader.load(series[0], vocabulary).model, cover(study, vocabulary)
    words, population = coverage.targets, Population.of(model.embedding)
    start = time.perf_counter()
    ours = score_words(read_out(model, coverage, words, None, population), ["stsb"])["stsb"]
    seconds = time.perf_counter() - start

    network = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    tokenizer.pad_token = tokenizer.eos_token
    chosen = np.linspace(0, len(words) - 1, options.plain_words or len(words)).astype(int)
    print(f"{len(words)} words in {len(coverage.templates)} templates: {seconds:.0f} s")
    for name, reader in (("the model", network), ("the model without logits", network.base_model)):
        start = time.perf_counter()
        theirs = plain_loop(reader, tokenizer, study, [words[n] for n in chosen])
        plain = (time.perf_counter() - start) * len(words) / len(chosen)
        print(f"the loop on {name}: {plain:.0f} s, {plain / seconds:.1f} times as long")
    gap, size = np.abs(ours[chosen] - theirs).max(), np.abs(theirs).mean()
    print(f"scores differ by {gap:.1g} at most, and their mean size is {size:.1g}")


if __name__ == "__main__":
    main()
