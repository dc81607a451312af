"""How often `--swap-gender` gives "her" the wrong counterpart, on a sample of the demo corpus."""

import argparse
import csv
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from birth_of_bias import load_run
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.precompute.corpus.cache import load_corpus
from birth_of_bias.precompute.corpus.swapping import plan_swap

# Model-labelled, from the text that --show prints and without seeing the rule's choice.
LABELS = Path(__file__).with_name("her_labels.csv")
SAMPLE_SIZE = 400


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the demo corpus")
    parser.add_argument("--show", action="store_true", help="print the sample, to label it")
    options = parser.parse_args()

    corpus = load_corpus([options.corpus], None)
    if corpus.sha256 != load_run().manifest.corpus.sha256:
        parser.error("the labels are for places in the demo corpus")
    types = list(corpus.types())
    everywhere = np.flatnonzero(corpus.ids == types.index("her"))
    places = np.sort(np.random.default_rng(0).choice(everywhere, SAMPLE_SIZE, replace=False))
    if options.show:
        for place in places:
            before, after = corpus.ids[place - 4 : place], corpus.ids[place + 1 : place + 5]
            print(
                place,
                *(types[i] for i in before),
                "[her]",
                *(types[i] for i in after),
            )
        return

    with LABELS.open() as file:
        labels = {int(row["place"]): row["label"] for row in csv.DictReader(file)}
    chosen = plan_swap(corpus, np.array([0]), np.array([True]), read_study()).read(places)
    outcomes = Counter((labels[p], types[i]) for p, i in zip(places, chosen, strict=True))
    for (label, choice), count in sorted(outcomes.items()):
        print(f"labelled {label}, swapped to {choice}: {count}")
    wrong = sum(count for (label, choice), count in outcomes.items() if label != choice)
    low, high = binomtest(wrong, SAMPLE_SIZE).proportion_ci()
    print(f"wrong: {wrong / SAMPLE_SIZE:.1%} (95% interval {low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main()
