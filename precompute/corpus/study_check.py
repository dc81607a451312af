"""Which of a study's words a text lacks or has too rarely, before any training."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.backend.study.capitals import capitalisations, forms_to_count
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END, UNKNOWN
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.backend.tables.significance import RARE_BELOW
from birth_of_bias.precompute.corpus.cache import load_corpus
from birth_of_bias.precompute.corpus.occurrences import Occurrences
from birth_of_bias.precompute.corpus.split import Text
from birth_of_bias.precompute.corpus.word_counts import choose_vocabulary


def count_words(
    study: Study, paths: Sequence[Path], limit: int | None, reading: Reading
) -> tuple[dict[str, int | None], int]:
    """The counts of the study's words, in each capitalisation, and of all tokens."""
    text = Text.whole(load_corpus(paths, limit, reading))
    words = study.wanted_words() + forms_to_count(study)
    found = choose_vocabulary(text, 0, [form for word in words for form in capitalisations(word)])
    counts = {word: found.count(word) for word in found.real_words}
    if terms := [word for word in study.wanted_words() if " " in word and word in found]:
        counts |= dict(zip(terms, Occurrences(text, terms).counts().tolist(), strict=True))
    return counts, len(text)


def as_vocabulary(counts: Mapping[str, int | None]) -> Vocabulary:
    numbers = (count or 0 for count in counts.values())
    return Vocabulary((UNKNOWN, PARAGRAPH_END, *counts), (0, 0, *numbers))


def describe(study: Study, inherited: Iterable[str]) -> list[str]:
    families = len({pair.family for pair in study.pairs})
    lines = [
        f"{study.name}: {study.attribute}, {' against '.join(study.groups)}, "
        f"in the language '{study.language}'.",
        f"{len(study.targets)} words to measure, {len(study.pairs)} pairs in {families} families, "
        f"{len(study.direction_pairs)} direction pairs, {len(study.anchors)} anchor pairs, "
        f"{len(study.templates)} templates and {len(study.prompts)} prompts.",
    ]
    lines += [f"Benchmark {each.name}: {len(each.sets):,} sets." for each in study.benchmarks or ()]
    lines += [f"Left out: {entry}." for entry in study.left_out]
    if names := [key for key in inherited if key not in ("name", "groups", "language")]:
        lines.append(f"From the English study of gender: {', '.join(names)}.")
    return lines


def report(study: Study, counts: Mapping[str, int | None] | None) -> list[str]:
    """The lines that `study check` prints. Without counts, only the study's own gaps."""
    coverage = cover(
        replace(study, left_out=()), set(study.wanted_words()) if counts is None else counts
    )
    # The missing words are listed below, so they need no note.
    notes = [note.replace("`", "") for note in replace(coverage, missing=()).notes()]
    if counts is None:
        return [*notes, "The study is valid. Name a corpus too, to see which words it lacks."]
    lists = {
        "words to measure": study.target_words,
        "pairs, anchors and pronouns": study.listed_words()[len(study.targets) :],
        "WEAT's lists": study.weat_words,
    }
    lines = []
    for name, words in lists.items():
        missing = [_hinted(word, counts) for word in words if word not in counts]
        lines += _listed(f"Missing from {name}", missing)
        rare = sorted((n, w) for w in words if (n := counts.get(w)) is not None and n < RARE_BELOW)
        lines += _listed(f"Rare (under {RARE_BELOW}) in {name}", [f"{w} {n}" for n, w in rare])
    listed = set().union(*lists.values())
    lines += _listed("Missing from sentences", [w for w in coverage.missing if w not in listed])
    parts = {
        "words": (coverage.targets, study.targets),
        "pairs": (coverage.pairs, study.pairs),
        "direction pairs": (coverage.direction_pairs, study.direction_pairs),
        "anchor pairs": (coverage.anchors, study.anchors),
        "templates": (coverage.templates, study.templates),
        "prompts": (coverage.prompts, study.prompts),
        "fitting prompts": (coverage.fitting_prompts, study.fitting_prompts or ()),
        "agreement pairs": (coverage.agreement, study.agreement or ()),
    }
    usable = ", ".join(f"{len(kept)} of {len(all_)} {name}" for name, (kept, all_) in parts.items())
    return [*(lines or ["No word is missing or rare."]), "", f"Usable: {usable}.", *notes]


def _hinted(word: str, counts: Mapping[str, int | None]) -> str:
    other = next((form for form in capitalisations(word) if form in counts), None)
    return f"{word} (but {other} is there)" if other else word


def _listed(title: str, items: Sequence[str]) -> list[str]:
    joined = ", ".join(item.replace(" ", "\0") for item in items)  # an item stays on one line
    lines = textwrap.wrap(joined, 96, break_on_hyphens=False, break_long_words=False)
    return [f"{title}:", *("  " + line.replace("\0", " ") for line in lines)] if items else []
