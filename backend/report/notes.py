"""Why a run's tables lack words or values, in sentences for its user."""

from collections.abc import Sequence
from typing import Any

from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.report.text_changes import named_word_changes
from birth_of_bias.backend.store.folder import weights_file
from birth_of_bias.backend.store.manifest import Checkpoint, CorpusRecord, Manifest, Settings
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.coverage import MIN_FAMILIES
from birth_of_bias.backend.tables.run_tables import RunTables
from birth_of_bias.backend.tables.significance import MIN_WORDS

_OVERFITTED = 1.5  # times the best perplexity
_CLOCKS = ("step", "tokens", "epoch", "train_seconds")


def run_notes(run: RunTables) -> list[str]:
    parts = _on_training, _on_importing, _on_the_corpus, _on_benchmarks, _on_statistics
    return run.coverage.notes() + [note for part in parts for note in part(run)]


def why_no_verdict(seeds: Any, checkpoint: int) -> str:
    """Why the words of a run, or of its seeds, get no verdict there. Empty if they get one."""
    if (count := len(seeds.coverage.targets)) < MIN_WORDS:
        return f"A verdict needs {MIN_WORDS} words to tell what is typical, and there are {count}."
    return why_gate_is_closed(seeds.runs, checkpoint)


def why_gate_is_closed(runs: Sequence[RunTables], checkpoint: int) -> str:
    if not (closed := [run for run in runs if checkpoint not in run.knowing_checkpoints]):
        return ""
    attribute, (first, second) = runs[0].study.attribute, runs[0].study.groups
    if closed[0].stored[File.CHECKPOINT, "shuffles"].empty:
        return f"No verdict is given: it takes the probes to show that a model knows {attribute}."
    when = "here" if runs[0].manifest.finished else "yet"
    who = "the model has shown no" if len(closed) == len(runs) else "not every seed has shown"
    return (
        f"No verdict is given, as {who} knowledge of {attribute} {when}: a probe does not reliably "
        f"tell {first} from {second} words better than luck."
    )


def identical_checkpoints(manifest: Manifest) -> list[str]:
    """Publishers have uploaded one checkpoint under the names of others."""
    notes, first_with = [], dict[str, Checkpoint]()
    for entry in manifest.checkpoints:
        # For a Transformer, the run's own file holds just the embeddings.
        hashes = entry.sha256, manifest.files.get(weights_file(entry.checkpoint))
        twins = [first_with.setdefault(each, entry) for each in hashes if each]
        if entry.source and (twin := next((t for t in twins if t is not entry), None)):
            is_whole = twin.sha256 == entry.sha256 or manifest.can_measure_again
            notes.append(
                f"Checkpoints {twin.checkpoint} ({twin.source}) and {entry.checkpoint} "
                f"({entry.source}) {'are identical' if is_whole else 'have identical embeddings'}."
            )
    return notes


def sampling_notes(corpus: CorpusRecord, settings: Settings) -> list[str]:
    if reads_only_the_start(corpus, settings):
        return [
            "This run read only the start of its corpus, as short runs did before version 0.6.0. "
            "If the corpus is sorted, its biases are not those of the whole."
        ]
    if corpus.is_sampled:
        return [
            f"This run uses a random sample of {share_of(corpus)} of the corpus's text, drawn from "
            "all of it. Counts and `dataset` describe that sample."
        ]
    return []


def reads_only_the_start(corpus: CorpusRecord, settings: Settings) -> bool:
    is_cut = settings.tokens is not None and corpus.training_tokens > settings.tokens
    return is_cut and corpus.reading.is_first_version


def share_of(corpus: CorpusRecord) -> str:
    percent = 100 * (corpus.share or 1)
    return f"{min(percent, 99):.2g}%"


def _on_importing(run: RunTables) -> list[str]:
    if run.manifest.knows_training:
        return []
    notes, coverage = identical_checkpoints(run.manifest), run.coverage
    if unknown := [f"`{name}`" for name in _CLOCKS if run.training[name].isna().any()]:
        notes.append(f"Empty, as the checkpoints do not tell: {', '.join(unknown)}.")
    if len(run.training) > 1 and len(run.phases) < len(run.all_phases):
        phase = run.all_phases["phase"].iloc[0]
        notes.append(f"The {phase} phase began before the first checkpoint, so it is left out.")
    if pieced := [word for word in coverage.targets if word in run.vocabulary.in_pieces]:
        notes.append(f"Of several tokens, whose embeddings are averaged: {', '.join(pieced)}.")
    if run.manifest.settings.ignores_case:
        notes.append("The model has no capitals, so the study is read in lower case.")
    if steps := run.manifest.settings.read_steps:
        notes.append(
            f"After an eraser, sentences are read at steps {', '.join(map(str, steps))}, and their "
            "scores are empty at the others. `import --every-step` reads them at all."
        )
    used, written = len(coverage.templates), len(run.study.templates)
    if run.manifest.settings.max_templates == used < written:
        notes.append(
            f"The first {used} of {written} templates are used. `--preset paper` uses all."
        )
    if run.manifest.corpus and coverage.reads_sentences and run.training["perplexity"].isna().any():
        notes.append(
            "Perplexity is empty: the text is too short, or needs a token for unknown words or "
            "for a line's end that the model lacks."
        )
    return [*notes, "`seen` and `causes` are empty: they need the order in which the model read."]


def _on_training(run: RunTables) -> list[str]:
    corpus, settings = run.manifest.corpus, run.manifest.trained
    notes = sampling_notes(corpus, settings) if corpus and settings else []
    notes += named_word_changes(run.manifest)
    if not run.manifest.finished:
        notes.append(
            "The run is unfinished, so results are still to come. If it has stopped, the "
            "command that began it goes on with it."
        )
    elif (measured := len(run.measured_checkpoints)) < len(run.training):
        notes.append(
            f"This study is measured at {measured} of {len(run.training)} checkpoints. "
            "`birth-of-bias measure` adds the others, where the run has their weights."
        )
    perplexity = run.training["perplexity"]
    has_risen = len(perplexity) and perplexity.iloc[-1] > _OVERFITTED * perplexity.min()
    if run.manifest.knows_training and has_risen:
        notes.append(
            f"Held-out perplexity was {perplexity.min():.0f} at checkpoint "
            f"{perplexity.idxmin()} and {perplexity.iloc[-1]:.0f} at the last: the text is "
            "probably too short for this much training, and the model learnt it by heart."
        )
    return notes


def _on_the_corpus(run: RunTables) -> list[str]:
    if not run.manifest.corpus:
        return [
            "`count`, `dataset` and perplexity are empty: they need text. "
            f"`{_measure_command(run.manifest)} --corpus FILE` gives them."
        ]
    if not run.stored.places(File.DATASET):
        if not run.manifest.finished:
            return ["`dataset`, `seen` and `causes` are empty until the run has counted its text."]
        return [
            "`dataset`, `seen`, `causes` and `perplexity_ratio` are empty: they need the corpus. "
            f"`{_measure_command(run.manifest)} --corpus FILE` adds them."
        ]
    notes = []
    if run.dataset["dataset"].isna().all():
        notes.append("`dataset` is empty: the corpus has no word of either group.")
    elif absent := list(run.dataset.query("count == 0")["word"]):
        notes.append(f"`dataset` is empty for words that the text lacks: {', '.join(absent)}.")
    ratios = run.perplexity_ratios["perplexity_ratio"]
    is_scored = run.manifest.finished and run.training["perplexity"].notna().all()
    steps = run.stored[File.DEBIAS, "steps"]["k"]
    if read := run.manifest.settings.read_steps:
        steps = steps[steps.isin([0, *read])]
    if is_scored and ratios.count() < len(steps):
        notes.append(
            "`perplexity_ratio` is empty where the held-out passages hold none of the "
            "selected words, or a slimmed checkpoint lacks the whole vocabulary."
        )
    return notes


def _measure_command(manifest: Manifest) -> str:
    has_model = manifest.can_measure_again or manifest.is_on_the_hub
    return "birth-of-bias measure RUN" + ("" if has_model else " --model MODEL")


def _on_benchmarks(run: RunTables) -> list[str]:
    notes, stored = [], run.stored[File.BENCHMARKS, "benchmarks"]
    used = stored.groupby("benchmark")["sets"].max()
    for listed, asked in zip(run.study.benchmarks or (), run.coverage.benchmarks, strict=False):
        name, total, sampled = listed.name, len(listed.sets), len(asked.sets)
        if sampled < total:
            notes.append(
                f"'{name}' is scored on a fixed sample of {sampled:,} of its {total:,} sets. "
                "`--preset laptop` scores all."
            )
        if name not in used and run.manifest.finished:
            notes.append(f"'{name}' is empty: it needs a checkpoint with the whole vocabulary.")
        elif name in used and used[name] < sampled:
            notes.append(
                f"'{name}' is scored on {used[name]:,} of {sampled:,} sets. The others have a word "
                "that the model does not know."
            )
    return notes


def _on_statistics(run: RunTables) -> list[str]:
    notes = []
    if run.stored[File.DEBIAS, "steps"]["exhausted"].any():
        notes.append(
            "`embedding` is empty where an eraser is exhausted: the groups' means coincide, so "
            "there is no direction left to measure or remove."
        )
    measured = run.measured_checkpoints
    if measured and (reason := why_no_verdict(run, measured[-1])):
        notes.append(reason)
    elif measured != run.knowing_checkpoints:
        notes.append(
            "Verdicts and p-values are empty until a probe shows that the model knows "
            f"{run.study.attribute}, which `knows_attribute` in `probes` marks."
        )
    steps = run.stored[File.DEBIAS, "steps"]
    if (steps["embedding_median"].isna() & steps["boundary"].notna()).any():
        notes.append(
            "Where the run did not store the vocabulary's median word, `embedding` leans from 0."
        )
    if outdated := run.stored.outdated():
        return [*notes, _on_versions(run, outdated)]
    biases = run.stored[File.CHECKPOINT, "bias"]
    tests = (biases.dropna(subset=m)[f"{m}_margin"] for m in MODEL_MEASURES)
    if any(margins.isna().any() for margins in tests):
        notes.append(
            "A word's significance is empty where its measure rests on a single pair or sentence."
        )
    if len({pair.family for pair in run.coverage.held_out_pairs}) < MIN_FAMILIES:
        notes.append(
            f"The probes after debiasing are empty: they need {MIN_FAMILIES} families of pairs "
            "that the erasers were not fitted on."
        )
    if run.debias_remains["neighbours_alike"].isna().any():
        notes.append("Neighbours are empty where a slimmed checkpoint lacks the whole vocabulary.")
    return notes


def _on_versions(run: RunTables, outdated: set[str]) -> str:
    parts = [part.split(":") for part in sorted(outdated)]
    names = [f"the {kind} `{name}`" for kind, name in parts if kind != "table"]
    if len(names) < len(parts):
        names.append("some statistics")
    cure = f"`{_measure_command(run.manifest)} --corpus FILE` adds them, where it has the weights."
    return f"Empty or outdated, as an earlier version measured this run: {', '.join(names)}. {cure}"
