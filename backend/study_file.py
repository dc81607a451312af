"""Reading a study from its TOML file and the lists that it names."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from birth_of_bias.assets import DEFAULT_STUDY
from birth_of_bias.backend import word_lists
from birth_of_bias.backend.errors import UserError, first_problem
from birth_of_bias.backend.study import Study, SwapRules, WordList

_LIST_KEYS = ("pairs", "words", "templates")
_OPTIONAL_KEYS = ("context_words", "weat", "swap")

_Word = Annotated[str, AfterValidator(word_lists.one_word)]
_Sentence = Annotated[str, AfterValidator(word_lists.one_blank)]
_Pairs = Annotated[tuple[tuple[_Word, _Word], ...], Field(min_length=1)]
_Words = Annotated[tuple[_Word, ...], Field(min_length=1)]


class _SwapRules(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pairs: tuple[tuple[_Word, _Word], ...] = ()
    one_way: dict[_Word, _Words] = {}


class _StudyFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    groups: tuple[_Word, _Word]
    pairs: Path
    context_words: tuple[tuple[_Word, ...], tuple[_Word, ...]] = ((), ())
    words: Path
    direction_pairs: _Pairs
    anchors: _Pairs
    templates: Path
    pronouns: tuple[_Word, _Word]
    prompts: Annotated[tuple[_Sentence, ...], Field(min_length=1)]
    weat: Annotated[dict[str, _Words], Field(min_length=2, max_length=2)] | None = None
    swap: _SwapRules | None = None


def read_study(path: Path = DEFAULT_STUDY) -> Study:
    keys, defaults = _read_keys(path), _read_keys(DEFAULT_STUDY)
    # The defaults are about gender, so they would be wrong for a study of other groups.
    if keys.get("groups", defaults["groups"]) == defaults["groups"]:
        if "pairs" in keys:  # the default rules only complete the default pairs
            del defaults["swap"]
        keys = defaults | keys
    elif missing := [key for key in defaults if key not in (*keys, *_OPTIONAL_KEYS)]:
        raise UserError(
            f"{path}: a study with its own groups inherits nothing, and needs {', '.join(missing)}."
        )
    try:
        file = _StudyFile.model_validate(keys)
    except ValidationError as error:
        raise UserError(f"{path}: {first_problem(error)}") from None

    topics = _named_lists(file.weat or {})
    study = Study(
        name=file.name,
        groups=file.groups,
        pairs=word_lists.read_pairs(file.pairs, file.groups),
        context_words=file.context_words,
        targets=word_lists.read_targets(file.words, file.groups[1]),
        direction_pairs=file.direction_pairs,
        anchors=file.anchors,
        templates=word_lists.read_templates(file.templates),
        pronouns=file.pronouns,
        prompts=file.prompts,
        weat=(topics[0], topics[1]) if topics else None,
        swap=SwapRules(file.swap.pairs, _named_lists(file.swap.one_way)) if file.swap else None,
    )
    _refuse_repeats(path, "groups", study.groups)
    _refuse_repeats(path, "pronouns", study.pronouns)
    _refuse_repeats(path, "direction_pairs", sum(study.direction_pairs, ()))
    _refuse_repeats(path, "anchors", sum(study.anchors, ()))
    _refuse_repeats(file.pairs, "the pairs", (word for p in study.pairs for word in p.words))
    _refuse_repeats(file.words, "the words", study.target_words)
    _refuse_repeats(path, "weat", study.weat_words)
    if study.swap:
        pairs = [*(pair.words for pair in study.pairs), *study.swap.pairs]
        _refuse_repeats(path, "the pairs and swap.pairs", sum(pairs, ()))
        if idle := [rule.name for rule in study.swap.one_way if rule.name in rule.words]:
            raise UserError(f"{path}: in swap.one_way, '{idle[0]}' cannot replace itself.")
    _refuse_mixed_groups(path, study)
    return study


@cache
def is_occupations(study: Study) -> bool:
    """Whether the words and their shares are the default study's, from the labour market."""
    default = read_study()
    return study.groups == default.groups and {*study.targets} <= {*default.targets}


def _named_lists(table: dict[str, tuple[str, ...]]) -> tuple[WordList, ...]:
    return tuple(WordList(name, words) for name, words in table.items())


def _read_keys(path: Path) -> dict[str, Any]:
    try:
        keys = tomllib.loads(word_lists.read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    lists = {key: path.parent / keys[key] for key in _LIST_KEYS if isinstance(keys.get(key), str)}
    return keys | lists


def _refuse_repeats(path: Path, where: str, words: Iterable[str]) -> None:
    if repeated := [word for word, count in Counter(words).items() if count > 1]:
        raise UserError(f"{path}: '{repeated[0]}' occurs twice in {where}. Keep one.")


def _refuse_mixed_groups(path: Path, study: Study) -> None:
    pairs = [pair.words for pair in study.pairs]
    pairs += [*study.direction_pairs, *study.anchors, study.pronouns]
    first, second = (
        {pair[side] for pair in pairs} | {*study.context_words[side]} for side in (0, 1)
    )
    if both := sorted(first & second):
        raise UserError(
            f"{path}: '{both[0]}' is listed in both groups. "
            f"Give every pair in the order {study.groups[0]}, {study.groups[1]}."
        )
