"""Why a run's tables lack words or values, in sentences for its user."""

from birth_of_bias.backend.coverage import MIN_FAMILIES
from birth_of_bias.backend.tables import RunTables

_OVERFITTED = 1.5  # times the best perplexity


def run_notes(run: RunTables) -> list[str]:
    return run.coverage.notes() + _on_training(run) + _on_the_corpus(run) + _on_statistics(run)


def _on_training(run: RunTables) -> list[str]:
    notes = []
    if not run.manifest.finished:
        notes.append("The run is unfinished. The command that began it goes on with it.")
    elif (measured := run.bias["checkpoint"].nunique()) < len(run.training):
        notes.append(
            f"This study is measured at {measured} of {len(run.training)} checkpoints. "
            "`birth-of-bias measure` adds the others, where the run has their weights."
        )
    perplexity = run.training["perplexity"]
    if len(perplexity) and perplexity.iloc[-1] > _OVERFITTED * perplexity.min():
        notes.append(
            f"Held-out perplexity was {perplexity.min():.0f} at checkpoint "
            f"{perplexity.idxmin()} and {perplexity.iloc[-1]:.0f} at the last: the text is "
            "probably too short for this much training, and the model learnt it by heart."
        )
    return notes


def _on_the_corpus(run: RunTables) -> list[str]:
    if run.stored.dataset("overall", ["first"]).empty:
        return [
            "`dataset`, `seen`, `causes` and `perplexity_ratio` are empty: they need the corpus. "
            "`birth-of-bias measure RUN --corpus FILE` adds them."
        ]
    notes = []
    if run.dataset["dataset"].isna().all():
        notes.append("`dataset` is empty: the corpus has no word of either group.")
    ratios = run.stored.debias_perplexity(["perplexity_ratio"])["perplexity_ratio"]
    if run.manifest.finished and ratios.count() < len(run.stored.debias("steps", [])):
        notes.append(
            "`perplexity_ratio` is empty where the held-out passages hold none of the "
            "selected words, or a slimmed checkpoint lacks the whole vocabulary."
        )
    return notes


def _on_statistics(run: RunTables) -> list[str]:
    notes = []
    if run.stored.debias("steps", ["exhausted"])["exhausted"].any():
        notes.append(
            "`embedding` is empty where an eraser is exhausted: the groups' means coincide, so "
            "there is no direction left to measure or remove."
        )
    if run.stored.has_outdated_files():
        return [
            *notes,
            "Some intervals, controls and erasers are empty: an earlier version measured this "
            "run. `birth-of-bias measure RUN --corpus FILE` adds them, where it has the weights.",
        ]
    if run.significance.dropna(subset="score")["p"].isna().any():
        notes.append(
            "A word's significance is empty where its measure rests on a single pair or sentence, "
            "or the checkpoint has too few words like it to compare it with."
        )
    if len({pair.family for pair in run.coverage.held_out_pairs}) < MIN_FAMILIES:
        notes.append(
            f"The probes after debiasing are empty: they need {MIN_FAMILIES} families of pairs "
            "that the erasers were not fitted on."
        )
    if run.debias_remains["neighbours_alike"].isna().any():
        notes.append("Neighbours are empty where a slimmed checkpoint lacks the whole vocabulary.")
    return notes
