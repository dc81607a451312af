"""The keys of a study's file, and the study that they and their lists make."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.definition import (
    NextWords,
    ProbePair,
    Study,
    SwapRules,
    Weat,
    WordList,
    WordPair,
)
from birth_of_bias.backend.study.files import lists
from birth_of_bias.backend.study.files.benchmarks import read_benchmark
from birth_of_bias.backend.study.files.pairs import read_pairs
from birth_of_bias.backend.study.files.sources import Inline, LeftOut, Source, source_of
from birth_of_bias.backend.study.terms import one_term, one_word

PAIR_KEYS = ("pairs", "direction_pairs", "anchors")

_Word = Annotated[str, AfterValidator(one_word)]
_Term = Annotated[str, AfterValidator(one_term)]
_Words = Annotated[tuple[_Word, ...], Field(min_length=1)]
_Sentence = Annotated[str, AfterValidator(lists.one_blank)]
_Name = Annotated[str, Field(min_length=1), AfterValidator(str.strip)]
_List = Any  # what `source_of` takes


def _without_slash(name: str) -> str:
    """The page joins the options of a figure with slashes."""
    if "/" in name:
        raise UserError("a benchmark's name cannot have a /")
    return name


class _SwapRules(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pairs: _List = []
    one_way: dict[_Word, _Words] = {}


class _NextWords(BaseModel):
    model_config = ConfigDict(extra="forbid")

    prompts: tuple[_Sentence, ...] = ()
    others: tuple[_Word, ...] = ()


class StudyFile(BaseModel):
    """A study file's keys, apart from the lists, which may name files."""

    model_config = ConfigDict(extra="forbid")

    name: _Name
    groups: tuple[_Word, _Word]
    attribute: _Name | None = None
    language: str = "en"
    lowercase: bool = False
    as_written: bool | tuple[_Term, ...] = False
    context_words: tuple[tuple[_Word, ...], tuple[_Word, ...]] = ((), ())
    pronouns: Annotated[tuple[_Word, ...], Field(min_length=2)] | None = None
    articles: dict[Annotated[str, AfterValidator(lists.one_article)], tuple[_Term, ...]] = {}
    weat: Annotated[dict[str, _List], Field(min_length=2, max_length=2)] | None = None
    weats: dict[_Name, dict[str, _List]] = {}
    benchmarks: dict[Annotated[_Name, AfterValidator(_without_slash)], _List] = {}
    swap: _SwapRules | None = None
    agreement: tuple[tuple[_Sentence, _Sentence], ...] | None = None
    next_words: _NextWords | None = None


def list_source(path: Path, key: str, value: object) -> Source:
    if not value and key not in ("prompts", "fitting_prompts"):
        raise UserError(f"{path}: {key} is empty.")
    return source_of(path, key, value, holds_pairs=key in PAIR_KEYS)


def assemble(
    path: Path, file: StudyFile, sources: Mapping[str, Source], shipped: Iterable[Study]
) -> Study:
    left_out = LeftOut()
    pairs, sides = _pair_lists(file, sources, shipped, left_out)
    directions, anchors = (
        tuple(pair.words for pair in pairs.get(key, pairs["pairs"])) for key in PAIR_KEYS[1:]
    )
    targets, own_articles = lists.read_targets(sources["words"], file.groups[1], left_out)
    articles = defaultdict(tuple, file.articles)
    for word, article in own_articles.items():
        if word not in articles[article]:
            articles[article] += (word,)
    topics = _word_lists(path, "weat", file.weat or {}, left_out)
    weats = [_weat(path, name, table, left_out) for name, table in file.weats.items()]
    benchmarks = [
        read_benchmark(name, source_of(path, f"benchmarks.{name}", value, True), left_out)
        for name, value in file.benchmarks.items()
    ]
    swap = None
    if file.swap:
        swap = _swap_rules(path, file.swap, file.groups, pairs["pairs"], sides, left_out)
    fitting, shown = sources.get("fitting_prompts"), file.next_words
    first, second, *_ = file.pronouns or anchors[0]
    return Study(
        name=file.name,
        groups=file.groups,
        pairs=pairs["pairs"],
        context_words=file.context_words,
        targets=targets,
        direction_pairs=directions,
        anchors=anchors,
        templates=lists.read_sentences(sources["templates"], "template"),
        pronouns=(first, second),
        prompts=lists.read_sentences(sources.get("prompts", Inline("", ())), "prompt"),
        weat=(topics[0], topics[1]) if topics else None,
        swap=swap,
        attribute_name=file.attribute,
        language=file.language,
        articles=_named_lists(dict(sorted(articles.items()))),
        fitting_prompts=None if fitting is None else lists.read_sentences(fitting, "prompt"),
        agreement=file.agreement,
        next_words=NextWords(shown.prompts, shown.others) if shown else None,
        weats=tuple(weats) or None,
        benchmarks=tuple(benchmarks) or None,
        left_out=tuple(dict.fromkeys(left_out)),
        as_written=file.as_written,
    )


def _pair_lists(
    file: StudyFile, sources: Mapping[str, Source], shipped: Iterable[Study], left_out: LeftOut
) -> tuple[dict[str, tuple[ProbePair, ...]], dict[str, int]]:
    """A shipped study and the lists read so far tell which word of a mirrored pair is whose."""
    sides, found = dict[str, int](), {}
    for study in shipped:
        if study.language == file.language and {*study.groups} == {*file.groups}:
            swapped = study.swap.pairs if study.swap else ()
            for side, group in enumerate(study.groups):
                words = study.words_of(side) | {pair[side] for pair in swapped}
                sides |= dict.fromkeys(words, file.groups.index(group))
    for key in (key for key in reversed(PAIR_KEYS) if key in sources):
        found[key] = read_pairs(sources[key], file.groups, sides, left_out)
        sides = {w: side for pair in found[key] for side, w in enumerate(pair.words)} | sides
    return found, sides


def _swap_rules(
    path: Path,
    rules: _SwapRules,
    groups: WordPair,
    probed: Sequence[ProbePair],
    sides: Mapping[str, int],
    left_out: LeftOut,
) -> SwapRules:
    """The probes' pairs are swapped anyway, and a word can have only one counterpart."""
    source, pairs = source_of(path, "swap.pairs", rules.pairs, holds_pairs=True), []
    taken = {word: pair.words for pair in probed for word in pair.words}
    for words in (
        pair.words for pair in read_pairs(source, groups, sides, left_out, needs_order=False)
    ):
        if not (other := taken.get(words[0]) or taken.get(words[1])):
            pairs.append(words)
        elif {*other} != {*words}:
            left_out.append(f"swap.pairs: {'/'.join(words)}, as the pairs have {'/'.join(other)}")
    return SwapRules(tuple(pairs), _named_lists(rules.one_way))


def _weat(path: Path, name: str, table: Mapping[str, object], left_out: LeftOut) -> Weat:
    if len(table) != 4:
        raise UserError(
            f"{path}: [weats.{name}] has {len(table)} lists. A WEAT needs four: the two lists of "
            "targets, and then the two of attributes."
        )
    x, y, a, b = _word_lists(path, f"weats.{name}", table, left_out)
    return Weat(name, (x, y, a, b))


def _word_lists(
    path: Path, key: str, table: Mapping[str, object], left_out: LeftOut
) -> list[WordList]:
    return [
        WordList(name, lists.read_terms(list_source(path, f"{key}.{name}", value), left_out))
        for name, value in table.items()
    ]


def _named_lists(table: dict[str, tuple[str, ...]]) -> tuple[WordList, ...]:
    return tuple(WordList(name, words) for name, words in table.items())
