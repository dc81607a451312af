"""From a corpus's file to its tokens and their counts, beside a regular expression and a Counter.

Both give the same tokens, each in a process of its own. It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

BASELINE = """
import collections, sys, xopen
from birth_of_bias.backend.tokenizer import tokenize
tokens = tokenize(xopen.xopen(sys.argv[1], encoding="utf-8", threads=0).read())
print(len(tokens), len(collections.Counter(tokens)))
"""
PRODUCT = """
import pathlib, sys, numpy
from birth_of_bias.precompute.corpus import load_corpus
corpus = load_corpus([pathlib.Path(sys.argv[1])], None)
counts = numpy.zeros(corpus.type_count, int)
with open(corpus.ids.filename, "rb") as file:
    while len(ids := numpy.fromfile(file, numpy.uint32, 1_000_000)):
        numpy.add.at(counts, ids, 1)
print(counts[2:].sum(), len(counts[2:]))
"""


def run(code, corpus):
    started = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-c", code, corpus], stdout=subprocess.PIPE, text=True
    )
    counts, usage = process.stdout.read().split(), os.wait4(process.pid, 0)[2]
    return time.monotonic() - started, usage.ru_maxrss * 1024 / 1e6, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="one plain or compressed text file")
    corpus = parser.parse_args().corpus
    with tempfile.TemporaryDirectory() as os.environ["BIRTH_OF_BIAS_CACHE"]:
        own, baseline = run(PRODUCT, corpus), run(BASELINE, corpus)
    print(
        f"Tokenising: {own[0]:.1f} s against {baseline[0]:.1f} s, "
        f"ratio {baseline[0] / own[0]:.1f} (target 2)"
    )
    print(
        f"  {own[1]:,.0f} MB against {baseline[1]:,.0f} MB, "
        f"share {own[1] / baseline[1]:.2f} (target 0.25)"
    )
    print(f"  tokens and types: {own[2]} against {baseline[2]}")


if __name__ == "__main__":
    main()
