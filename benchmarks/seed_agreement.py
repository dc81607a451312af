"""How well the demo's seeds agree about each word, at the last checkpoint."""

import numpy as np
import pandas as pd

from birth_of_bias import load_seeds
from birth_of_bias.assets import DEMO_SEEDS
from birth_of_bias.backend.measures.registry import MODEL_MEASURES

FLAGGING = 3  # The first seeds flag words, and the others check them.


def at_last(table):
    return table[table["checkpoint"] == table["checkpoint"].max()].set_index("word")


def correlations(scores):
    pairs = scores.corr().to_numpy()[np.triu_indices(scores.shape[1], 1)]
    return f"{pairs.mean():.2f} ({pairs.min():.2f} to {pairs.max():.2f})"


def main():
    seeds = load_seeds()
    log_counts = np.log(seeds.dataset.set_index("word")["count"])
    flagged = at_last(load_seeds(*DEMO_SEEDS[:FLAGGING]).significance).query("significant == True")

    def without_count(score):
        return score - np.polyval(
            np.polyfit(log_counts[score.index], score, 1), log_counts[score.index]
        )

    for measure in MODEL_MEASURES:
        scores = pd.DataFrame({run.seed: at_last(run.bias)[measure] for run in seeds.runs})
        sides = np.sign(flagged.query("measure == @measure")["gap"])
        later = np.sign(scores - scores.median()).loc[sides.index].iloc[:, FLAGGING:]
        same = later.eq(sides, axis=0).all(axis=1)
        print(
            f"{measure}: r = {correlations(scores)}, "
            f"and {correlations(scores.apply(without_count))} without log count. "
            f"{same.sum()} of {len(same)} flagged words lean the same way in every later seed. "
            f"The others: {', '.join(same.index[~same]) or 'none'}"
        )


if __name__ == "__main__":
    main()
