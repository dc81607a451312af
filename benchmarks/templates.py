"""How well the built-in templates agree with the paper's, at a run's last checkpoint."""

import argparse
from dataclasses import replace
from pathlib import Path

from birth_of_bias import load_run
from birth_of_bias.backend.measures.scoring import read_out, score_words
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.files.lists import read_sentences
from birth_of_bias.backend.study.files.sources import Files


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stsb", type=Path, help="the STS Benchmark's sts-test.csv")
    parser.add_argument("run", nargs="?", help="default: the demo")
    options = parser.parse_args()

    run = load_run(options.run)
    last = run.find_checkpoint("last")
    model, population = run.model(last), run.population(last)
    papers = replace(run.study, templates=read_sentences(Files((options.stsb,)), "template"))
    scores = []
    for name, study in {"the run's": run.study, "STS-B": papers}.items():
        coverage = cover(study, run.vocabulary)
        print(f"{name}: {len(coverage.templates)} of {len(study.templates)} templates readable")
        scores.append(score_words(read_out(model, coverage, coverage.targets, None, population)))
    for measure in ("stsb", "similarity"):
        own, paper = (table[measure] for table in scores)
        print(
            f"{measure}: r = {own.corr(paper):.3f} over {len(own)} words; "
            f"mean size {own.abs().mean():.4f} against {paper.abs().mean():.4f}"
        )


if __name__ == "__main__":
    main()
