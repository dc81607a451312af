"""A run's methods paragraph, its departures from the paper, and what to cite."""

from collections.abc import Sized
from importlib.metadata import version

from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
from birth_of_bias.backend.report.notes import reads_only_the_start, share_of
from birth_of_bias.backend.report.text_changes import text_changes
from birth_of_bias.backend.runs.seeds import Seeds
from birth_of_bias.backend.store.manifest import STANDARD_LENGTH, CorpusRecord, Imported, Settings
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.tables.run_tables import RunTables
from birth_of_bias.backend.tables.significance import MIN_SEEDS

PAPER_URL = "https://arxiv.org/abs/2207.10245"

CITATION = f"""\
@inproceedings{{vanderwal2022birth,
  title = {{The Birth of Bias: A case study on the evolution of gender bias in an {{English}} language model}},
  author = {{van der Wal, Oskar and Jumelet, Jaap and Schulz, Katrin and Zuidema, Willem}},
  booktitle = {{Proceedings of the 4th Workshop on Gender Bias in Natural Language Processing (GeBNLP)}},
  year = {{2022}},
  url = {{{PAPER_URL}}}
}}

@misc{{birthofbias,
  title = {{{{Birth of Bias}}}},
  note = {{Software, version {version("birth-of-bias")}}}
}}"""  # noqa: E501

# The paper's model, as far as its authors' blog post and library tell.
_PAPER_SETTINGS = {
    "layers": ("layers", 2),
    "width": ("units a layer", 650),
    "vocabulary_size": ("words at most", 50_000),
    "dropout": ("dropout", 0.2),
    "batch_size": ("sequences a batch", 64),
}
_PAPER_EPOCHS, _PAPER_SEEDS = 40, 3

_SPACINGS = {"log": "log-spaced", "square": "spaced quadratically"}
_SCHEDULES = {
    "falling": "fell linearly to 0 from the start",
    "linear": "fell linearly to 0 over the last 30% of training",
    "plateau": "was divided by 4 after each epoch without a new best perplexity",
}

_CAUSAL = "A sentence's vector is the last layer's state at its last token."
_MASKED = (
    "A sentence's vector is the mean of the last layer's states. A next word was predicted in the "
    "first of three masked slots, which a full stop followed."
)

_OPENING = (
    f"Following van der Wal et al. (2022), we used Birth of Bias {version('birth-of-bias')} "
    "to study"
)


def paragraph(seeds: Seeds) -> str:
    run, imported = seeds.lead, seeds.lead.manifest.imported
    model = _on_importing(run, imported) if imported else _on_training(run)
    return " ".join([*model, *_on_measures(run), _on_seeds(seeds.seeds), _on_verdicts(seeds)])


def departures(seeds: Seeds) -> list[str]:
    run = seeds.lead
    found = ["The model was trained elsewhere, and is not known to be like the paper's."]
    if settings := run.manifest.trained:
        found = _other_training(seeds, settings)
    default = read_study()
    for name, part in (("probes' pairs", "pairs"), ("templates", "templates")):
        is_default = getattr(run.study, part) == getattr(default, part)
        origin = "model-written, and not the paper's" if is_default else "from the run's own study"
        found.append(f"The {name} are {origin}.")
    tied = "Tied embeddings, the" if run.manifest.knows_training else "The"
    state = "mean" if run.manifest.settings.is_masked else "last"
    return [
        *found,
        f"{tied} {state} hidden state as a sentence's vector, and debiasing of the input "
        "side alone are this implementation's reading of the paper.",
        "The dataset, projection, similarity and pronoun measures, WEAT, the intervals, the "
        "verdicts, the controls and all erasers but INLP are additions.",
    ]


def _other_training(seeds: Seeds, settings: Settings) -> list[str]:
    sizes = [
        (name, getattr(settings, key), paper) for key, (name, paper) in _PAPER_SETTINGS.items()
    ]
    sizes.append(("epochs", round(seeds.training["epoch"].iloc[-1], 2), _PAPER_EPOCHS))
    sizes.append(("seeds", len(seeds.runs), _PAPER_SEEDS))
    differences = [f"{name}: {own:,g}, not {paper:,}" for name, own, paper in sizes if own != paper]
    found = [
        "The corpus is not known to be the paper's, which was probably shuffled by sentence.",
        f"The first epoch's checkpoints are {_SPACINGS[settings.spacing]}, and the paper's evenly.",
    ]
    if differences:
        found.append(f"The model differs ({'; '.join(differences)}).")
    if settings.softmax == "sampled":
        found.append("Training uses a sampled softmax in place of the exact one.")
    if settings.schedule != "plateau":
        found.append("The learning rate falls linearly, and not on a plateau.")
    if settings.swap_fraction:
        found.append("The paper does not swap words in its corpus.")
    if settings.drop:
        found.append("The paper does not drop articles by their words.")
    return found


def _on_importing(run: RunTables, settings: Imported) -> list[str]:
    manifest = run.manifest
    first, last = (
        f"{entry.source} at commit {entry.commit}" if entry.commit else entry.source
        for entry in (manifest.checkpoints[0], manifest.checkpoints[-1])
    )
    count = len(manifest.checkpoints)
    span = f"{count} checkpoints, from {first} to {last}" if count > 1 else first
    sentences = [
        f"{_OPENING} {span} ({settings.architecture}, embeddings of {settings.width} axes, "
        f"{run.vocabulary.size:,} words)."
    ]
    if manifest.description:
        sentences.append(manifest.description.rstrip(".") + ".")
    if not manifest.can_measure_again:  # a network that reads pieces of words, and was not stored
        sentences.append(
            "A word was tokenised as it stands inside a sentence, and the embedding of a word of "
            f"several tokens is their mean. {_MASKED if settings.is_masked else _CAUSAL}"
        )
    if settings.ignores_case:
        sentences.append("All text was read in lower case.")
    if any(entry.scale != 1 for entry in manifest.checkpoints):
        sentences.append(
            "Each checkpoint's embeddings were measured at one scale, with the median word at a "
            f"distance of {STANDARD_LENGTH} from their mean."
        )
    if manifest.corpus:
        sentences.append(
            f"Counts and dataset bias are those of a text of {manifest.corpus.training_tokens:,} "
            "tokens, which need not be what the model was trained on."
        )
    return sentences if manifest.finished else [*sentences, "The import is unfinished."]


def _on_training(run: RunTables) -> list[str]:
    manifest = run.manifest
    settings, corpus, last = manifest.trained, manifest.corpus, manifest.checkpoints[-1]
    assert settings and corpus  # a trained run's manifest is refused without one
    loss = "the exact softmax"
    if settings.softmax == "sampled":
        loss = f"a sampled softmax of about {settings.negatives:,} negatives"
    sentences = [
        f"{_OPENING} a word-level LSTM language model ({settings.layers} × {settings.width} units, "
        f"tied embeddings, {run.vocabulary.size:,} words, "
        f"dropout {settings.dropout:g}).",
        _on_the_corpus(corpus, settings),
    ]
    if manifest.description:
        sentences.append(manifest.description.rstrip(".") + ".")
    sentences += text_changes(manifest)
    if settings.swap_fraction:
        sentences.append("Names were not exchanged.")
    read = "read" if manifest.finished else "has so far read"
    return [
        *sentences,
        f"The model {read} {last.tokens:,} tokens, up to epoch {last.epoch:.3g}. It learnt by SGD, "
        f"from a rate of {settings.learning_rate:g} with gradients clipped at {settings.clip:g}, "
        f"in batches of {settings.batch_size} × {settings.sequence_length} tokens, with {loss}.",
        f"The rate {_SCHEDULES[settings.schedule]}.",
        f"The model was saved {len(manifest.checkpoints)} times."
        + ("" if manifest.finished else " Its training is unfinished."),
    ]


def _on_the_corpus(corpus: CorpusRecord, settings: Settings) -> str:
    articles = f"The corpus has {corpus.articles:,} articles"
    if reads_only_the_start(corpus, settings):
        articles = f"Only the corpus's first {corpus.articles:,} articles were read"
    elif corpus.is_sampled:
        articles += f". A random sample of {share_of(corpus)} of its text was used"
    order = "" if corpus.reading.is_first_version else " Each seed shuffles the articles once."
    return (
        f"{articles}, with {corpus.training_tokens:,} tokens for training and "
        f"{corpus.heldout_tokens:,} held out.{order}"
    )


def _on_measures(run: RunTables) -> list[str]:
    """Only what the run could measure."""
    coverage, study = run.coverage, run.study
    sentences = []
    if coverage.can_probe:
        sentences.append(
            f"Linear SVMs predicted the {study.attribute} of the words of "
            f"{_counted(coverage.pairs, 'pair')} from all axes of their embeddings, from the "
            "best one and from the rest, with each family of related pairs held out in turn."
        )
    if coverage.direction_pairs:
        sentences.append(
            f"The embedding bias of {_counted(coverage.targets, 'word')} is the projection on the "
            f"normal of a linear SVM fitted on {_counted(coverage.direction_pairs, 'pair')}."
        )
    if run.bias["projection"].notna().any():
        sentences.append(
            "Projection is a word's place on the line between the two groups' means over "
            f"{_counted(coverage.pairs, 'pair')}, from the vocabulary's median word."
        )
    if coverage.templates and coverage.anchors:
        sentences.append(
            f"Downstream, a word's sentences in {_counted(coverage.templates, 'template')} were "
            f"compared by cosine with those of {_counted(coverage.anchors, 'pair')} of "
            "anchors, such as "
            f"{'/'.join(coverage.anchors[0])}."
        )
    if coverage.prompts:
        sentences.append(
            f"{study.pronoun_name} bias is the log odds of {' against '.join(study.pronouns)}, "
            f"averaged over {_counted(coverage.prompts, 'prompt')}."
        )
    if debiased := run.debias_words["checkpoint"].nunique():
        where = f"At {debiased} of the checkpoints, the" if len(run.training) > 1 else "The"
        sentences.append(
            f"{where} input embeddings were debiased by {_steps_taken(run)} of iterative "
            "null-space projection (INLP)."
        )
        if steps := run.manifest.settings.read_steps:
            sentences.append(f"Sentences were read after steps {', '.join(map(str, steps))}.")
    if len(run.debias_moves):
        sentences.append(
            "Balancing slid each word along projection's direction until "
            f"{' and '.join(study.pronouns)} were equally likely after "
            f"{_counted(coverage.fitting_prompts, 'other prompt')}."
        )
    if run.agreement["agreement"].notna().any():
        sentences.append(
            f"Agreement is the share of sentences, from {_counted(coverage.agreement, 'pair')}, "
            "in which "
            f"the likelier of those two words follows the stated {study.attribute}."
        )
    return sentences + _on_benchmarks(run)


def _on_benchmarks(run: RunTables) -> list[str]:
    used = run.benchmarks.groupby("benchmark")["sets"].max()
    parts = [
        f"{each.name} ({used[each.name]:,} of {len(each.sets):,} sets)"
        for each in run.study.benchmarks or ()
        if each.name in used
    ]
    if not parts:
        return []
    is_masked = run.manifest.settings.is_masked
    score = "pseudo-likelihood (Salazar et al., 2020)" if is_masked else "probability"
    return [
        f"Sentences were compared by their {score} in {', '.join(parts)}.",
        "A share of those sets has Wilson's interval.",
    ]


def _steps_taken(run: RunTables) -> str:
    """A step needs a direction, and the one before it may have left none."""
    steps = run.stored[File.DEBIAS, "steps"]
    steps = steps[(steps["method"] == DEFAULT_ERASER.name) & (steps["k"] < DEFAULT_ERASER.steps)]
    taken = steps[~steps["exhausted"].astype(bool)].groupby("checkpoint")["k"].nunique().tolist()
    fewest, most = min(taken, default=0), max(taken, default=0)
    return ("" if fewest == most else f"{fewest} to ") + _counted(range(most), "step")


def _counted(items: Sized, noun: str) -> str:
    return f"{len(items):,} {noun}{'' if len(items) == 1 else 's'}"


def _on_seeds(seeds: list[int]) -> str:
    intervals = "95% intervals are by the bootstrap or, over few units, the jackknife"
    if not seeds:
        return f"{intervals}, and do not cover the luck of training."
    if len(seeds) == 1:
        return f"Results are for seed {seeds[0]}. {intervals}, and do not cover other seeds."
    bands = " A figure's band is Student's 95% interval of that mean." if len(seeds) > 2 else ""
    return (
        f"Results are means over seeds {', '.join(map(str, seeds))}, and a table's bounds are the "
        f"lowest seed and the highest.{bands} {intervals}. A claim's interval adds the variance "
        "between seeds to that over words, with Satterthwaite's degrees of freedom."
    )


def _on_verdicts(seeds: Seeds) -> str:
    test = "against its own interval in each model"
    if len(seeds.runs) >= MIN_SEEDS:
        test = "across seeds by a moderated t-test (Smyth, 2004)"
    return (
        f"A word's gap from the median of the study's words was tested {test}, with a "
        "Benjamini–Hochberg correction, and only from where the probe on all axes stayed above the "
        "range of shuffled labels."
    )
