"""Reading a study from its TOML file and the lists that it names."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from birth_of_bias.assets import DEFAULT_STUDY, STUDIES
from birth_of_bias.backend.errors import UserError, first_problem
from birth_of_bias.backend.study.definition import (
    PREDICTION_PARTS,
    NextWords,
    Study,
)
from birth_of_bias.backend.study.files.list_files import column_name, read_text
from birth_of_bias.backend.study.files.sources import Files
from birth_of_bias.backend.study.files.study_file import PAIR_KEYS, StudyFile, assemble, list_source

_LIST_KEYS = (*PAIR_KEYS, "words", "templates", "prompts", "fitting_prompts")
_REQUIRED_KEYS = ("pairs", "words", "anchors", "templates")

# They look like one group's pronouns, but most of their uses say nothing of either group.
_AMBIGUOUS = {
    "nl": {"zij": "they", "ze": "they", "zijn": "to be"},
    "de": {"sie": "they", "ihr": "their", "sein": "to be"},
}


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
        file = StudyFile.model_validate({"name": path.stem} | keys)
    except ValidationError as error:
        raise UserError(f"{path}: {first_problem(error)}") from None
    if missing := [key for key in _REQUIRED_KEYS if key not in sources]:
        raise UserError(
            f"{path}: a study with its own groups or language (here {' and '.join(file.groups)}, "
            f"in '{file.language}') inherits nothing, and needs {', '.join(missing)}."
        )
    _refuse_repeats(path, "groups", map(column_name, file.groups))
    others = () if path in STUDIES.values() else STUDIES.values()
    study = assemble(path, file, sources, map(_shipped, others))
    if shared := [text for text in study.fitting_prompts or () if text in study.prompts]:
        raise UserError(
            f"{path}: '{shared[0]}' is among both prompts and fitting_prompts. `pronoun` must "
            "judge `balance` on prompts that it was not fitted on, so keep it in one list."
        )
    study = _with_further_pronouns(with_shipped_predictions(study), (file.pronouns or ())[2:])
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


def _with_further_pronouns(study: Study, further: tuple[str, ...]) -> Study:
    """A score compares two words. The probabilities of any others are kept beside theirs."""
    if not further:
        return study
    shown = study.next_words or NextWords(())
    others = further + tuple(word for word in shown.others if word not in further)
    return replace(study, next_words=replace(shown, others=others))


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
    sources = (value for value in _read_keys(path).values() if isinstance(value, Files))
    return [each for source in sources for each in source.paths]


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
    if isinstance(groups := keys.get("groups"), list) and len(groups) > 2:
        raise UserError(
            f"{path} has {len(groups)} groups, and every measure compares two. Write a study for "
            f"each two, such as {groups[0]} and {groups[1]}, and add each to one run with "
            "`birth-of-bias measure RUN --study FILE`."
        )
    if "language" in keys:
        keys["language"] = _language(path, keys["language"])
    return keys | {key: list_source(path, key, keys[key]) for key in _LIST_KEYS if key in keys}


def _refuse_misplaced_keys(path: Path, keys: Mapping[str, Any]) -> None:
    """In TOML, a key that is added at the end of a file becomes part of the last table."""
    swap, weat = keys.get("swap"), keys.get("weat")
    tables = {
        "articles": keys.get("articles"),
        "benchmarks": keys.get("benchmarks"),
        "swap.one_way": swap.get("one_way") if isinstance(swap, dict) else None,
        # One of its two lists may well be called "language".
        "weat": weat if isinstance(weat, dict) and len(weat) > 2 else None,
    }
    for name, table in tables.items():
        for key in table if isinstance(table, dict) else ():
            if key in _LIST_KEYS or key in StudyFile.model_fields:
                other = ", or rename the benchmark" if name == "benchmarks" else ""
                raise UserError(
                    f"{path}: {key} stands under [{name}]. Move it above all tables{other}."
                )


def _language(path: Path, code: object) -> str:
    language = str(code).lower().replace("_", "-").split("-")[0]  # without a region
    if not (language.isalpha() and len(language) in (2, 3)):
        raise UserError(f'{path}: language is a code such as "en" or "nl", and not {code!r}.')
    return language


def _check(path: Path, study: Study) -> None:
    _refuse_repeats(path, "pronouns", study.pronouns)
    for test in study.all_weats:
        for one, other in (test.lists[:2], test.lists[2:]):
            _refuse_repeats(path, f"the WEAT '{test.name}'", one.words + other.words)
    _refuse_repeats(path, "the names of the WEATs", (test.name for test in study.all_weats))
    if shown := study.next_words:
        _refuse_repeats(path, "the pronouns and next_words.others", study.pronouns + shown.others)
        _refuse_repeats(path, "next_words.prompts", shown.prompts)
    if alike := [first for first, second in study.agreement or () if first == second]:
        raise UserError(f"{path}: in agreement, '{alike[0]}' stands for both groups. Change one.")
    _refuse_repeats(path, "articles", (word for each in study.articles for word in each.words))
    if study.swap and (idle := [r.name for r in study.swap.one_way if r.name in r.words]):
        raise UserError(f"{path}: in swap.one_way, '{idle[0]}' cannot replace itself.")
    if both := sorted(study.words_of(0) & study.words_of(1)):
        raise UserError(
            f"{path}: '{both[0]}' is listed in both groups. "
            f"Give every pair in the order {study.groups[0]}, {study.groups[1]}. For a file in the "
            f'other order, write {{ file = "…", columns = {json.dumps(study.groups[::-1])} }}.'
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
