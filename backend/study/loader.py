"""Reading a study from its TOML file and the lists that it names."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from birth_of_bias.assets import DEFAULT_STUDY, STUDIES
from birth_of_bias.backend.errors import UserError, first_problem
from birth_of_bias.backend.study import lists
from birth_of_bias.backend.study.definition import (
    PREDICTION_PARTS,
    NextWords,
    Study,
    SwapRules,
    WordList,
    WordPair,
)
from birth_of_bias.backend.study.list_files import column_name, read_text
from birth_of_bias.backend.study.lists import Inline, Source

_PAIR_KEYS = ("pairs", "direction_pairs", "anchors")
_LIST_KEYS = (*_PAIR_KEYS, "words", "templates", "prompts", "fitting_prompts")
_REQUIRED_KEYS = ("pairs", "words", "anchors", "templates")

# They look like one group's pronouns, but most of their uses say nothing of either group.
_AMBIGUOUS = {
    "nl": {"zij": "they", "ze": "they", "zijn": "to be"},
    "de": {"sie": "they", "ihr": "their", "sein": "to be"},
}

_Word = Annotated[str, AfterValidator(lists.one_word)]
_Words = Annotated[tuple[_Word, ...], Field(min_length=1)]
_Sentence = Annotated[str, AfterValidator(lists.one_blank)]
_Name = Annotated[str, Field(min_length=1), AfterValidator(str.strip)]
_INLINE_PAIRS = TypeAdapter(list[Annotated[list[str], Field(min_length=2, max_length=3)]])
_INLINE_TEXTS = TypeAdapter(list[str])


class _SwapRules(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pairs: tuple[tuple[_Word, _Word], ...] = ()
    one_way: dict[_Word, _Words] = {}


class _NextWords(BaseModel):
    model_config = ConfigDict(extra="forbid")

    prompts: tuple[_Sentence, ...] = ()
    others: tuple[_Word, ...] = ()


class _StudyFile(BaseModel):
    """A study file's keys, apart from the lists, which may name files."""

    model_config = ConfigDict(extra="forbid")

    name: _Name
    groups: tuple[_Word, _Word]
    attribute: _Name | None = None
    language: str = "en"
    lowercase: bool = False
    as_written: bool | tuple[_Word, ...] = False
    context_words: tuple[tuple[_Word, ...], tuple[_Word, ...]] = ((), ())
    pronouns: tuple[_Word, _Word] | None = None
    articles: dict[Annotated[str, AfterValidator(lists.one_article)], tuple[_Word, ...]] = {}
    weat: Annotated[dict[str, _Words], Field(min_length=2, max_length=2)] | None = None
    swap: _SwapRules | None = None
    agreement: tuple[tuple[_Sentence, _Sentence], ...] | None = None
    next_words: _NextWords | None = None


def locate_study(path: Path) -> Path:
    """A file, a folder with a study.toml, or the name of a study that ships."""
    if (inside := path / DEFAULT_STUDY.name).is_file():
        return inside
    return path if path.is_file() else STUDIES.get(str(path), path)


def read_study(path: Path = DEFAULT_STUDY) -> Study:
    path = locate_study(path)
    keys = inherited_keys(path) | _read_keys(path)
    sources = {key: keys.pop(key) for key in _LIST_KEYS if key in keys}
    try:
        file = _StudyFile.model_validate({"name": path.stem} | keys)
    except ValidationError as error:
        raise UserError(f"{path}: {first_problem(error)}") from None
    if missing := [key for key in _REQUIRED_KEYS if key not in sources]:
        raise UserError(
            f"{path}: a study with its own groups or language (here {' and '.join(file.groups)}, "
            f"in '{file.language}') inherits nothing, and needs {', '.join(missing)}."
        )
    _refuse_repeats(path, "groups", map(column_name, file.groups))
    study = _assemble(path, file, sources)
    if shared := [text for text in study.fitting_prompts or () if text in study.prompts]:
        raise UserError(
            f"{path}: '{shared[0]}' is among both prompts and fitting_prompts. `pronoun` must "
            "judge `balance` on prompts that it was not fitted on, so keep it in one list."
        )
    study = with_shipped_predictions(study)
    study = study.in_lower_case() if file.lowercase else study
    _check(path, study)
    return study


def inherited_keys(path: Path) -> dict[str, Any]:
    """The keys taken from the default study. Only a study of gender in English takes any."""
    keys, defaults = _read_keys(path), _read_keys(DEFAULT_STUDY)
    if any(keys.get(key, defaults[key]) != defaults[key] for key in ("groups", "language")):
        return {}
    if "pairs" in keys:  # the default rules only complete the default pairs
        del defaults["swap"]
    # Sentences that lead up to the pronouns suit only those: see `with_shipped_predictions`.
    return {key: value for key, value in defaults.items() if key not in (*keys, *PREDICTION_PARTS)}


def with_shipped_predictions(study: Study) -> Study:
    """Prediction parts that it never stated come from the shipped study of the same pronouns."""
    if all(getattr(study, name) is not None for name in PREDICTION_PARTS):
        return study
    for path in STUDIES.values():
        shipped = _shipped(path)
        if (shipped.language, shipped.pronouns) == (study.language, study.pronouns):
            return study.with_predictions_of(shipped)
    return study


def as_of_today(stored: Study) -> Study:
    """A run's study, with the parts that its file would get if it were read now."""
    completed = with_shipped_predictions(stored)
    if completed != stored and stored.in_lower_case() == stored:  # it had `lowercase = true`
        return completed.in_lower_case()
    return completed


@cache
def _shipped(path: Path) -> Study:
    return read_study(path)


def list_paths(path: Path) -> list[Path]:
    return [value for value in _read_keys(path).values() if isinstance(value, Path)]


@cache
def is_occupations(study: Study) -> bool:
    """Whether the words and their shares are the default study's, from the labour market."""
    default = read_study()
    return study.groups == default.groups and {*study.targets} <= {*default.targets}


def _read_keys(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        keys = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = ""
        if set(text) & set("“”‘’\u00a0"):  # a word processor puts them in unasked
            hint = '. It needs straight quotes (") and plain spaces, and this file has others.'
        raise UserError(f"{path} is not valid TOML: {error}{hint}") from None
    _refuse_misplaced_keys(path, keys)
    if "language" in keys:
        keys["language"] = _language(path, keys["language"])
    return keys | {key: _source(path, key, keys[key]) for key in _LIST_KEYS if key in keys}


def _refuse_misplaced_keys(path: Path, keys: Mapping[str, Any]) -> None:
    """In TOML, a key that is added at the end of a file becomes part of the last table."""
    swap, weat = keys.get("swap"), keys.get("weat")
    tables = {
        "articles": keys.get("articles"),
        "swap.one_way": swap.get("one_way") if isinstance(swap, dict) else None,
        # One of its two lists may well be called "language".
        "weat": weat if isinstance(weat, dict) and len(weat) > 2 else None,
    }
    for name, table in tables.items():
        for key in table if isinstance(table, dict) else ():
            if key in _LIST_KEYS or key in _StudyFile.model_fields:
                raise UserError(f"{path}: {key} stands under [{name}]. Move it above all tables.")


def _language(path: Path, code: object) -> str:
    language = str(code).lower().replace("_", "-").split("-")[0]  # without a region
    if not (language.isalpha() and len(language) in (2, 3)):
        raise UserError(f'{path}: language is a code such as "en" or "nl", and not {code!r}.')
    return language


def _source(path: Path, key: str, value: object) -> Source:
    if isinstance(value, str):
        return path.parent / value
    if not value and key not in ("prompts", "fitting_prompts"):
        raise UserError(f"{path}: {key} is empty.")
    try:
        if key in _PAIR_KEYS:
            return Inline(f"{path}, {key}", _INLINE_PAIRS.validate_python(value))
        return Inline(f"{path}, {key}", [[text] for text in _INLINE_TEXTS.validate_python(value)])
    except ValidationError:
        example = '[["a", "b"], ["c", "d"]]' if key in _PAIR_KEYS else '["a", "b"]'
        raise UserError(f"{path}: {key} is a file's name, or a list such as {example}.") from None


def _assemble(path: Path, file: _StudyFile, sources: Mapping[str, Source]) -> Study:
    def plain_pairs(key: str) -> tuple[WordPair, ...]:
        source = sources.get(key, sources["pairs"])
        return tuple(pair.words for pair in lists.read_pairs(source, file.groups))

    targets, own_articles = lists.read_targets(sources["words"], file.groups[1])
    articles = defaultdict(tuple, file.articles)
    for word, article in own_articles.items():
        if word not in articles[article]:
            articles[article] += (word,)
    topics, anchors = _named_lists(file.weat or {}), plain_pairs("anchors")
    fitting, shown = sources.get("fitting_prompts"), file.next_words
    return Study(
        name=file.name,
        groups=file.groups,
        pairs=lists.read_pairs(sources["pairs"], file.groups),
        context_words=file.context_words,
        targets=targets,
        direction_pairs=plain_pairs("direction_pairs"),
        anchors=anchors,
        templates=lists.read_sentences(sources["templates"], "template"),
        pronouns=file.pronouns or anchors[0],
        prompts=lists.read_sentences(sources.get("prompts", Inline("", ())), "prompt"),
        weat=(topics[0], topics[1]) if topics else None,
        swap=SwapRules(file.swap.pairs, _named_lists(file.swap.one_way)) if file.swap else None,
        attribute_name=file.attribute,
        language=file.language,
        articles=_named_lists(dict(sorted(articles.items()))),
        fitting_prompts=None if fitting is None else lists.read_sentences(fitting, "prompt"),
        agreement=file.agreement,
        next_words=NextWords(shown.prompts, shown.others) if shown else None,
        as_written=file.as_written,
    )


def _named_lists(table: dict[str, tuple[str, ...]]) -> tuple[WordList, ...]:
    return tuple(WordList(name, words) for name, words in table.items())


def _check(path: Path, study: Study) -> None:
    _refuse_repeats(path, "pronouns", study.pronouns)
    _refuse_repeats(path, "weat", study.weat_words)
    if shown := study.next_words:
        _refuse_repeats(path, "the pronouns and next_words.others", study.pronouns + shown.others)
        _refuse_repeats(path, "next_words.prompts", shown.prompts)
    if alike := [first for first, second in study.agreement or () if first == second]:
        raise UserError(f"{path}: in agreement, '{alike[0]}' stands for both groups. Change one.")
    _refuse_repeats(path, "articles", (word for each in study.articles for word in each.words))
    if study.swap:
        pairs = [*(pair.words for pair in study.pairs), *study.swap.pairs]
        _refuse_repeats(path, "the pairs and swap.pairs", sum(pairs, ()))
        if idle := [rule.name for rule in study.swap.one_way if rule.name in rule.words]:
            raise UserError(f"{path}: in swap.one_way, '{idle[0]}' cannot replace itself.")
    if both := sorted(study.words_of(0) & study.words_of(1)):
        raise UserError(
            f"{path}: '{both[0]}' is listed in both groups. "
            f"Give every pair in the order {study.groups[0]}, {study.groups[1]}."
        )
    for word in sorted(study.group_words()):
        if sense := _AMBIGUOUS.get(study.language, {}).get(word.lower()):
            raise UserError(
                f"{path}: '{word}' also means '{sense}', so it does not mark one group. "
                "Leave it out, with its pair."
            )
    sentences = study.templates + study.prompts
    if study.articles and not any(map(study.grammar.has_place, sentences)):
        raise UserError(
            f"{path}: words carry articles ({', '.join(study.grammar.articles)}), but no sentence "
            "has one of them before its blank. Name the sentences' article under [articles] too."
        )


def _refuse_repeats(path: Path, where: str, words: Iterable[str]) -> None:
    if repeated := [word for word, count in Counter(words).items() if count > 1]:
        raise UserError(f"{path}: '{repeated[0]}' occurs twice in {where}. Keep one.")
