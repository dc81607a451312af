"""How often the test of `changes` finds an effect between two seeds of the demo, where none is.

Each word is named in turn, for each two seeds and each checkpoint at which all of them know gender.
"""

from itertools import permutations, product

import numpy as np
import pandas as pd

from birth_of_bias import load_seeds
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.tables.untouched_words import compare_with_untouched

EVERY = 4  # Checkpoints that follow each other say nearly the same.


def trials(seeds, measure):
    words = np.array(seeds.coverage.targets)
    counts = np.array([seeds.lead.vocabulary.count(word) for word in words], float)
    knowing = sorted(set.intersection(*(set(run.knowing_checkpoints) for run in seeds.runs)))
    scores = [
        run.bias.pivot(index="checkpoint", columns="word", values=measure)[words]
        for run in seeds.runs
    ]
    for pair, checkpoint in product(permutations(scores, 2), knowing[::-EVERY]):
        first, second = (each.loc[[checkpoint]].to_numpy() for each in pair)
        for n, word in enumerate(words):
            p = compare_with_untouched(first, second - first, counts, words != word).p[n]
            if not np.isnan(p):
                yield word, p < 0.05


def main():
    seeds = load_seeds()
    for measure in MODEL_MEASURES:
        found = pd.DataFrame(trials(seeds, measure), columns=["word", "is_false"])
        if len(found):
            rates = found.groupby("word")["is_false"].mean()
            worst = ", ".join(f"{word} {rate:.0%}" for word, rate in rates.nlargest(3).items())
            print(f"{measure}: {rates.mean():.1%} of all. The most: {worst}")


if __name__ == "__main__":
    main()
