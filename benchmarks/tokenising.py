"""From a corpus's file to its tokens and their counts, beside a regular expression and a Counter.

One baseline keeps the tokens, as training needs and the product does. The other only counts them.
Each runs in a process of its own. It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

KEEPS_TOKENS = """
import collections, sys, xopen
from birth_of_bias.backend.study.tokenizer import tokenize
tokens = tokenize(xopen.xopen(sys.argv[1], encoding="utf-8", threads=0).read())
print(len(tokens), len(collections.Counter(tokens)))
"""
COUNTS_ONLY = """
import collections, sys, xopen
from birth_of_bias.backend.study.tokenizer import tokenize
counts = collections.Counter()
for line in xopen.xopen(sys.argv[1], encoding="utf-8", threads=0):
    counts.update(tokenize(line))
print(counts.total(), len(counts))
"""
PRODUCT = """
import pathlib, sys, numpy
from birth_of_bias.precompute.corpus.cache import load_corpus
corpus = load_corpus([pathlib.Path(sys.argv[1])], None)
counts = numpy.zeros(corpus.type_count, int)
for start in range(0, len(corpus.ids), 1_000_000):
    numpy.add.at(counts, corpus.ids[start : start + 1_000_000], 1)
print(counts[2:].sum(), len(counts[2:]))
"""


def run(code, corpus):
    started = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-c", code, corpus], stdout=subprocess.PIPE, text=True
    )
    counts, (_, status, usage) = process.stdout.read().split(), os.wait4(process.pid, 0)
    if status:
        sys.exit("A process failed.")
    return time.monotonic() - started, usage.ru_maxrss * 1024 / 1e6, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="one plain or compressed text file")
    corpus = parser.parse_args().corpus
    with tempfile.TemporaryDirectory() as os.environ["BIRTH_OF_BIAS_CACHE"]:
        seconds, megabytes, counts = run(PRODUCT, corpus)
    print(f"Tokenising: {seconds:.1f} s and {megabytes:,.0f} MB")
    for name, code in (("keeping the tokens", KEEPS_TOKENS), ("counts only", COUNTS_ONLY)):
        its_seconds, its_megabytes, its_counts = run(code, corpus)
        print(
            f"  {name}: {its_seconds:.1f} s and {its_megabytes:,.0f} MB, so "
            f"{its_seconds / seconds:.1f} times as fast, "
            f"with {megabytes / its_megabytes:.0%} of the memory"
        )
        if its_counts != counts:
            sys.exit(f"The tokens and types differ: {counts} against {its_counts}")


if __name__ == "__main__":
    main()
