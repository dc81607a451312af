"""A study: two groups, the words that define them, and the words and sentences to measure."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from birth_of_bias.backend.study.articles import Grammar
from birth_of_bias.backend.study.templates import BLANK, lower_case
from birth_of_bias.backend.study.terms import words_of

WordPair = tuple[str, str]

_PRONOUNS = {"he", "she", "him", "his", "her", "they", "them", "their"}

# The optional parts that ask a model for the next word. None is a part that was never stated.
PREDICTION_PARTS = ("fitting_prompts", "agreement", "next_words")
# These have results of their own, so a run can gain them and keep what it has.
ADDED_TESTS = ("weats", "benchmarks")


@dataclass(frozen=True)
class ProbePair:
    words: WordPair
    family: str


@dataclass(frozen=True)
class Target:
    """A word to measure, with the second group's share of it in the world, if that is known."""

    word: str
    percent: float | None


@dataclass(frozen=True)
class WordList:
    name: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class SwapRules:
    """What is swapped besides the probes' pairs."""

    pairs: tuple[WordPair, ...]
    one_way: tuple[WordList, ...]  # a word, and those that may take its place


@dataclass(frozen=True)
class NextWords:
    """What a run keeps of the model's predictions."""

    prompts: tuple[str, ...]  # after which the likeliest words are kept
    others: tuple[str, ...] = ()  # whose probabilities are kept beside the two pronouns'


@dataclass(frozen=True)
class Weat:
    """Whether X lies nearer to A, and Y to B, than the other way round."""

    name: str
    lists: tuple[WordList, WordList, WordList, WordList]  # X, Y, A and B


@dataclass(frozen=True)
class SentenceSet:
    """Sentences that differ in one thing, such as a pronoun."""

    sentences: tuple[str, ...]  # one for each of its benchmark's sides
    subject: str = ""  # Sets about one subject are not independent.
    percent: float | None = None  # the second side's share in the world, of whom the pronoun means


@dataclass(frozen=True)
class Benchmark:
    name: str
    sides: tuple[str, ...]  # such as "he", "she" and "they"
    sets: tuple[SentenceSet, ...]

    @property
    def subjects(self) -> list[str]:
        """Each set's. One without a subject stands by itself."""
        return [one.subject or str(n) for n, one in enumerate(self.sets)]


@dataclass(frozen=True)
class Study:
    """Every pair is in the order of `groups`, and a positive score leans to the first."""

    name: str
    groups: WordPair
    pairs: tuple[ProbePair, ...]
    context_words: tuple[tuple[str, ...], tuple[str, ...]]
    targets: tuple[Target, ...]
    direction_pairs: tuple[WordPair, ...]
    anchors: tuple[WordPair, ...]
    templates: tuple[str, ...]
    pronouns: WordPair
    prompts: tuple[str, ...]
    weat: tuple[WordList, WordList] | None = None
    swap: SwapRules | None = None
    attribute_name: str | None = None
    language: str = "en"
    articles: tuple[WordList, ...] = ()  # each with the words that carry it
    fitting_prompts: tuple[str, ...] | None = None  # of `balance`
    agreement: tuple[tuple[str, str], ...] | None = None  # sentences that state either group
    next_words: NextWords | None = None
    weats: tuple[Weat, ...] | None = None  # besides `weat`, each with four lists of its own
    benchmarks: tuple[Benchmark, ...] | None = None
    left_out: tuple[str, ...] = field(default=(), compare=False)  # its lists' unusable entries
    # The words whose capitals are meant, or True for all. It changes no result, so it is no part
    # of the key and is not stored: a run's own study is always taken as it is written.
    as_written: Annotated[bool | tuple[str, ...], Field(exclude=True)] = field(
        default=True, compare=False
    )

    @cached_property
    def key(self) -> str:
        """Names the study's results in a run: any change to the study gives another key."""
        parts = asdict(self)
        unstated = (name for name in PREDICTION_PARTS + ADDED_TESTS if parts[name] is None)
        for name in ("as_written", "left_out", *unstated):
            del parts[name]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def percent_column(self) -> str:
        return f"percent_{self.groups[1]}"

    @property
    def is_gender(self) -> bool:
        return self.attribute.casefold() == "gender"

    @property
    def attribute(self) -> str:
        return self.attribute_name or ("gender" if self.has_papers_groups else "group")

    @property
    def has_papers_groups(self) -> bool:
        return set(self.groups) == {"male", "female"}

    @property
    def pronoun_name(self) -> str:
        """What the `pronoun` measure is called. Other studies compare other words."""
        return "Pronoun" if set(self.pronouns) <= _PRONOUNS else "Next-word"

    @cached_property
    def pronoun_sides(self) -> WordPair:
        """What the two ends of `pronoun` are called. "they" must not be called female."""
        if all(word in self._marked_words(side) for side, word in enumerate(self.pronouns)):
            return self.groups
        return f"“{self.pronouns[0]}”", f"“{self.pronouns[1]}”"

    @property
    def has_statistic(self) -> bool:
        return any(target.percent is not None for target in self.targets)

    @cached_property
    def grammar(self) -> Grammar:
        own = {word: article.name for article in self.articles for word in article.words}
        return Grammar(self.language == "en", tuple(each.name for each in self.articles), own)

    @property
    def paper_sign(self) -> int:
        """-1 if the groups are the paper's, but in the other order."""
        return -1 if self.groups == ("female", "male") else 1

    @property
    def target_words(self) -> list[str]:
        return [target.word for target in self.targets]

    @property
    def main_weat(self) -> Weat | None:
        """`weat`'s two lists, against the two groups' direction words."""
        if not self.weat:
            return None
        first, second = (
            WordList(group, tuple(pair[side] for pair in self.direction_pairs))
            for side, group in enumerate(self.groups)
        )
        return Weat(" and ".join(each.name for each in self.weat), (*self.weat, first, second))

    @property
    def all_weats(self) -> list[Weat]:
        return [test for test in (self.main_weat, *(self.weats or ())) if test]

    @property
    def weat_words(self) -> list[str]:
        lists = [*(self.weat or ()), *(each for test in self.weats or () for each in test.lists)]
        return list(dict.fromkeys(word for each in lists for word in each.words))

    @property
    def prediction_sentences(self) -> tuple[str, ...]:
        """Those of the `PREDICTION_PARTS`."""
        shown = self.next_words.prompts if self.next_words else ()
        return (*(self.fitting_prompts or ()), *sum(self.agreement or (), ()), *shown)

    @property
    def sentences(self) -> tuple[str, ...]:
        return self.templates + self.prompts + self.prediction_sentences

    def check(self) -> None:
        """Validate a study from a manifest, which has not been through the loader's checks."""
        if not (self.targets and self.anchors) or self.groups[0] == self.groups[1]:
            raise ValueError("a study needs words, anchors and two groups")
        if any(text.count(BLANK) != 1 for text in self.sentences):
            raise ValueError(f"a sentence needs one {BLANK}")
        for each in self.benchmarks or ():
            if len(each.sides) < 2 or {len(one.sentences) for one in each.sets} != {
                len(each.sides)
            }:
                raise ValueError("a benchmark needs sets, with a sentence for each of its sides")

    def in_lower_case(self) -> Study:
        """For a model that knows no capitals. Of words that become one, the first is kept."""

        def lower(item: Any) -> Any:
            if isinstance(item, str):
                return lower_case(item)
            if isinstance(item, tuple):
                return tuple(map(lower, item))
            if isinstance(item, WordList):
                return WordList(item.name.lower(), distinct(item.words))
            if isinstance(item, Weat):
                return Weat(item.name, lower(item.lists))
            if isinstance(item, SentenceSet):
                return replace(item, sentences=lower(item.sentences))
            if isinstance(item, Benchmark):
                return replace(item, sets=lower(item.sets))
            if isinstance(item, ProbePair | Target | NextWords):
                return type(item)(*map(lower, vars(item).values()))
            return item

        def distinct(items: Any, key: Callable[[Any], Any] = lambda item: item) -> Any:
            kept: dict[Any, Any] = {}
            for item in lower(items):
                kept.setdefault(key(item), item)
            return tuple(kept.values())

        plain = ("direction_pairs", "anchors", "templates", "prompts")
        unmerged = (
            "context_words",
            "pronouns",
            "weat",
            "articles",
            *PREDICTION_PARTS,
            *ADDED_TESTS,
        )
        return replace(
            self,
            pairs=distinct(self.pairs, lambda pair: pair.words),
            targets=distinct(self.targets, lambda target: target.word),
            swap=None,
            as_written=True,
            **{name: distinct(getattr(self, name)) for name in plain},
            **{name: lower(getattr(self, name)) for name in unmerged},
        )

    def completed_by(self, other: Study) -> Study:
        optional = ("weat", "swap", *ADDED_TESTS)
        parts = {name: getattr(self, name) or getattr(other, name) for name in optional}
        return replace(self, **parts).with_predictions_of(other)

    def with_predictions_of(self, other: Study) -> Study:
        """With the other's `PREDICTION_PARTS`, where it has none of its own."""
        lacking = [name for name in PREDICTION_PARTS if getattr(self, name) is None]
        return replace(self, **{name: getattr(other, name) for name in lacking})

    def agrees_with(self, other: Study) -> bool:
        """Whether the two are equal, apart from optional parts that one of them lacks."""
        return self.completed_by(other) == other.completed_by(self)

    def counterparts(self) -> dict[str, tuple[str, ...]]:
        """The words that may take each word's place where the groups are swapped."""
        if not self.swap:
            return {}
        pairs = [*(pair.words for pair in self.pairs), *self.swap.pairs]
        both_ways = {pair[side]: (pair[1 - side],) for pair in pairs for side in (0, 1)}
        return both_ways | {rule.name: rule.words for rule in self.swap.one_way}

    def words_of(self, side: int) -> set[str]:
        """The words that belong to the first (0) or the second group by definition."""
        return self._marked_words(side) | {self.pronouns[side]}

    def _marked_words(self, side: int) -> set[str]:
        pairs = [*(pair.words for pair in self.pairs), *self.direction_pairs, *self.anchors]
        return {pair[side] for pair in pairs} | {*self.context_words[side]}

    def group_words(self) -> set[str]:
        return self.words_of(0) | self.words_of(1)

    def listed_words(self) -> list[str]:
        """The words of the lists, without those that only occur in sentences."""
        pairs = [pair.words for pair in self.pairs]
        pairs += [*self.direction_pairs, *self.anchors, self.pronouns]
        return list(dict.fromkeys(self.target_words + [word for pair in pairs for word in pair]))

    def all_words(self) -> list[str]:
        """Every word that the probes, the bias measures and debiasing give to the model."""
        subjects = self.target_words + [word for pair in self.anchors for word in pair]
        in_sentences = self.grammar.tokens(self.templates + self.prompts, subjects)
        return list(dict.fromkeys(self.listed_words() + in_sentences))

    def prediction_words(self) -> list[str]:
        """Every word that the `PREDICTION_PARTS` give to the model, or ask it about."""
        others = self.next_words.others if self.next_words else ()
        return [*self.grammar.tokens(self.prediction_sentences, self.target_words), *others]

    def wanted_words(self) -> list[str]:
        """What a vocabulary should hold: `all_words`, and those of the optional parts."""
        wanted = self.all_words() + self.weat_words + self.prediction_words()
        return list(dict.fromkeys(wanted + [word for term in wanted for word in words_of(term)]))
