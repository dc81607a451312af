"""The runs that earlier versions made, and the text that they were made of. Never rewrite them."""

import random
import shutil

from checkout import RELEASED


def corpus_text():
    words = "A The is said that nurse chef clerk baker job office home baby he she man woman king"
    words += " queen boy girl uncle aunt monk nun hero heroine"
    rng = random.Random(0)
    return "\n\n".join(" ".join(rng.choices(words.split(), k=20)) for _ in range(600))


def copy_with_corpus(name, folder):
    (folder / "corpus.txt").write_text(corpus_text())
    return shutil.copytree(RELEASED / name, folder / "run"), folder / "corpus.txt"
