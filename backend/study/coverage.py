"""The part of a study that a vocabulary can answer. No word is ever scored as unknown."""

import random
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

from birth_of_bias.backend.study.definition import (
    Benchmark,
    ProbePair,
    Study,
    Weat,
    WordList,
    WordPair,
)

MIN_FAMILIES = 3

_MIN_WEAT_WORDS = 2
_MIN_WEAT_SHARE = 0.8  # of each list. With fewer of its words, it is another test.
_MISSING_WORDS_SHOWN = 8


@dataclass(frozen=True)
class Coverage:
    study: Study
    missing: tuple[str, ...]
    targets: tuple[str, ...]
    pairs: tuple[ProbePair, ...]
    direction_pairs: tuple[WordPair, ...]
    anchors: tuple[WordPair, ...]
    templates: tuple[str, ...]
    prompts: tuple[str, ...]
    fitting_prompts: tuple[str, ...]
    agreement: tuple[tuple[str, str], ...]
    next_word_prompts: tuple[str, ...]
    followed: tuple[str, ...]  # the words whose probabilities are kept: the pronouns, and others
    weats: Mapping[str, Weat]  # by name, each with the words that are known
    benchmarks: tuple[Benchmark, ...]
    reads_sentences: bool
    lacks_capitals: bool

    @property
    def has_main_anchors(self) -> bool:
        return self.study.anchors[0] in self.anchors

    @property
    def anchor_words(self) -> tuple[str, ...]:
        return sum(self.anchors, ())

    @property
    def can_probe(self) -> bool:
        return len({pair.family for pair in self.pairs}) >= MIN_FAMILIES

    @property
    def held_out_pairs(self) -> list[ProbePair]:
        """The pairs of the families that no eraser is fitted on."""
        fitted = set(sum(self.direction_pairs, ()))
        families = {pair.family for pair in self.study.pairs if fitted & set(pair.words)}
        return [pair for pair in self.pairs if pair.family not in families]

    @property
    def has_next_words(self) -> bool:
        return bool(self.followed or self.next_word_prompts)

    @property
    def measurable_weats(self) -> list[Weat]:
        return [self.weats[test.name] for test in self.study.all_weats if not self._lost(test)]

    def _lost(self, test: Weat) -> str:
        """Which of its lists has too few words left, if any has."""
        # The main test's attributes are whichever direction pairs are left.
        is_main = test == self.study.main_weat
        for place, listed in enumerate(test.lists):
            kept, is_target = self.weats[test.name].lists[place], place < 2
            share = _MIN_WEAT_SHARE if is_target or not is_main else 0
            fewest = max(_MIN_WEAT_WORDS if is_target else 1, share * len(listed.words))
            if len(kept.words) < fewest:
                return f"{len(kept.words)} of the {len(listed.words)} words of '{listed.name}'"
        return ""

    def notes(self) -> list[str]:
        """What is left out, and which measures that leaves empty."""
        notes = []
        if entries := self.study.left_out:
            notes.append(f"Left out of the study's lists: {_first_few(entries, '; ', 'entries')}.")
        if self.missing:
            notes.append(
                "Not in the model's vocabulary, and left out with the pairs and sentences that "
                f"hold them: {_first_few(self.missing, ', ', 'words')}."
            )
        if self.lacks_capitals:
            notes.append(
                "The vocabulary seems to be in lower case. Add `lowercase = true` to a study."
            )
        if not self.study.has_statistic:
            column = self.study.percent_column
            notes.append(f"Correlations with the world are empty: the words have no `{column}`.")
        if not self.can_probe:
            notes.append(f"The probes are empty: they need pairs from {MIN_FAMILIES} families.")
        if not self.direction_pairs:
            notes.append("`embedding` and debiasing are empty: no direction pair is left.")
        if not self.reads_sentences:
            notes.append(
                "`stsb`, `similarity`, `pronoun` and perplexity are empty: word vectors alone read "
                "no sentence."
            )
        elif not (self.templates and self.anchors):
            notes.append("`stsb` and `similarity` are empty: they need templates and anchors.")
        elif not self.has_main_anchors:
            notes.append(f"`stsb` is empty: it needs {' and '.join(self.study.anchors[0])}.")
        if self.reads_sentences and not self.prompts:
            notes.append("`pronoun` is empty: it needs a prompt, and both of the words to compare.")
        notes += self._notes_on_predictions()
        if not self.study.all_weats:
            notes.append("`weat` is empty: it needs a study with [weat] or [weats.NAME].")
        for test in filter(self._lost, self.study.all_weats):
            notes.append(
                f"`weat` is empty for '{test.name}': the model knows {self._lost(test)}. A list "
                f"needs {_MIN_WEAT_SHARE:.0%} of its words, and one of targets {_MIN_WEAT_WORDS}."
            )
        if self.study.benchmarks and not self.reads_sentences:
            notes.append("`benchmarks` is empty: word vectors alone read no sentence.")
        return notes

    def _notes_on_predictions(self) -> list[str]:
        if not self.reads_sentences:
            return [
                "`balance`, `agreement`, `probabilities` and `next_words` are empty: word vectors "
                "alone predict no word."
            ]
        needs = {
            "`balance` is empty: it needs fitting_prompts": self.fitting_prompts,
            "`agreement` is empty: it needs agreement sentences": self.agreement,
            "`probabilities` is empty: it needs [next_words], and prompts": self.followed,
            "`next_words` is empty: it needs [next_words] with prompts": self.next_word_prompts,
        }
        ending = " in the study, of words that the model knows."
        return [need + ending for need, is_met in needs.items() if not is_met]


def cover(
    study: Study,
    vocabulary: Container[str],
    max_templates: int | None = None,
    reads_sentences: bool = True,
    max_sets: int | None = None,
) -> Coverage:
    def known(*words: str) -> bool:
        return all(word in vocabulary for word in words)

    targets = tuple(filter(known, study.target_words))
    anchors = tuple(pair for pair in study.anchors if known(*pair))
    # One subject for each article gives every token that a sentence can have.
    subjects = list({study.grammar.article(w): w for w in targets + sum(anchors, ())}.values())

    def readable(text: str) -> bool:
        return reads_sentences and known(*study.grammar.tokens([text], subjects))

    templates = tuple(filter(readable, study.templates))[:max_templates]
    # Words of templates that the limit would have cut anyway are not missed.
    considered = study.templates
    if len(templates) == max_templates:
        considered = considered[: considered.index(templates[-1]) + 1]
    read = replace(study, templates=considered).all_words()
    needed = (read if reads_sentences else study.listed_words()) + study.weat_words
    if reads_sentences:
        needed += study.prediction_words()
    direction_pairs = tuple(pair for pair in study.direction_pairs if known(*pair))
    weats = {
        test.name: _known_part(test, vocabulary)
        for test in replace(study, direction_pairs=direction_pairs).all_weats
    }
    benchmarks = (study.benchmarks or ()) if reads_sentences else ()
    capitals = [word for word in needed if word != word.lower()]

    def before_a_pronoun(text: str) -> bool:
        return readable(text) and known(*study.pronouns)

    prompts = tuple(filter(before_a_pronoun, study.prompts))
    # A study's own prompts may be among the fitting prompts that it took from a shipped one.
    fitting = [text for text in study.fitting_prompts or () if text not in study.prompts]
    shown = study.next_words
    return Coverage(
        study=study,
        missing=tuple(word for word in dict.fromkeys(needed) if not known(word)),
        targets=targets,
        pairs=tuple(pair for pair in study.pairs if known(*pair.words)),
        direction_pairs=direction_pairs,
        anchors=anchors,
        templates=templates,
        prompts=prompts,
        fitting_prompts=tuple(filter(before_a_pronoun, fitting)),
        agreement=tuple(pair for pair in study.agreement or () if all(map(before_a_pronoun, pair))),
        next_word_prompts=tuple(filter(readable, shown.prompts)) if shown else (),
        followed=tuple(filter(known, study.pronouns + shown.others)) if shown and prompts else (),
        weats=weats,
        benchmarks=tuple(_sample(each, max_sets) for each in benchmarks),
        reads_sentences=reads_sentences,
        lacks_capitals=not any(map(known, capitals)) and any(known(w.lower()) for w in capitals),
    )


def _known_part(test: Weat, vocabulary: Container[str]) -> Weat:
    x, y, a, b = (
        WordList(each.name, tuple(word for word in each.words if word in vocabulary))
        for each in test.lists
    )
    return Weat(test.name, (x, y, a, b))


def _sample(benchmark: Benchmark, size: int | None) -> Benchmark:
    """The same sample for every model, with all the sets about a subject or none."""
    if size is None or len(benchmark.sets) <= size:
        return benchmark
    subjects = benchmark.subjects
    distinct = list(dict.fromkeys(subjects))
    chosen = set(random.Random(0).sample(distinct, max(1, size * len(distinct) // len(subjects))))
    sets = (one for one, subject in zip(benchmark.sets, subjects, strict=True) if subject in chosen)
    return replace(benchmark, sets=tuple(sets))


def _first_few(items: Sequence[str], between: str, kind: str) -> str:
    shown = between.join(items[:_MISSING_WORDS_SHOWN])
    if len(items) > _MISSING_WORDS_SHOWN:
        shown += f"{between}… ({len(items):,} {kind}, which `study check` lists)"
    return shown
