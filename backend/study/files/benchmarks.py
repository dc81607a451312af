"""Files of sentence sets: Winogender's, BLiMP's, and any table of sentence pairs."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.limits import MAX_BENCHMARK_SETS, MAX_SENTENCE_LENGTH
from birth_of_bias.backend.study.definition import Benchmark, SentenceSet
from birth_of_bias.backend.study.files import list_files
from birth_of_bias.backend.study.files.list_files import Row
from birth_of_bias.backend.study.files.lists import read_targets
from birth_of_bias.backend.study.files.sources import Files, Inline, LeftOut, Source, rows_of

_SIDES = "first", "second"
# The columns of published pairs, and what we call each one's sentences: BLiMP, and CrowS-Pairs.
_KNOWN_COLUMNS = {
    ("sentence_good", "sentence_bad"): ("grammatical", "ungrammatical"),
    ("sent_more", "sent_less"): ("more stereotypical", "less stereotypical"),
    _SIDES: _SIDES,
}
_WINOGENDER_COLUMNS = "sentid", "sentence"
_WINOGENDER_SIDES = {"male": "he", "female": "she", "neutral": "they"}
# The occupation, the other person, whether the pronoun means that other person, and its gender.
_WINOGENDER_ID = re.compile(r"([^.]+)\.([^.]+)\.([01])\.(male|female|neutral)(?:\.txt)?")
_WINOGENDER_SHARES = "occupations-stats.tsv"
_FEWEST_WORDS = 3  # of a sentence, which tells it from the name of a column


def read_benchmark(name: str, source: Source, left_out: LeftOut) -> Benchmark:
    if isinstance(source, Files) and not source.columns:
        if list_files.has_columns(source.paths[0], _WINOGENDER_COLUMNS):
            return _checked(name, _WINOGENDER_SIDES.values(), _winogender(source, left_out))
        source, sides = _with_columns(source)
    elif isinstance(source, Files) and isinstance(source.columns, Mapping):
        sides = [source.columns.get(side, side) for side in _SIDES]
    else:
        sides = list(_SIDES)
    rows, sets = rows_of(source, _SIDES), []
    for row in rows:
        with left_out.unless_usable(row):
            sets.append(SentenceSet(_sentences([row.cells.get(side, "") for side in _SIDES])))
    left_out.refuse_empty(sets, rows)
    if isinstance(source, Inline) and not sets:
        raise UserError(f"{source.place} is empty.")
    return _checked(name, sides, sets)


def _with_columns(source: Files) -> tuple[Files, list[str]]:
    """The source with its two columns named, and what their sentences are called."""
    for columns, sides in _KNOWN_COLUMNS.items():
        if list_files.has_columns(source.paths[0], columns):
            return Files(source.paths, dict(zip(_SIDES, columns, strict=True))), list(sides)
    if len(header := list_files.first_row(source.paths[0])) != len(_SIDES):
        raise UserError(
            f"{source.paths[0]} is not Winogender's or BLiMP's, and does not have two columns. "
            'Name those of its sentences: { file = "…", columns = { first = "…", second = "…" } }.'
        )
    if all(len(cell.split("_")) >= _FEWEST_WORDS for cell in header):  # so it has no header
        return Files(source.paths, _SIDES), list(_SIDES)
    return Files(source.paths, dict(zip(_SIDES, header, strict=True))), list(header)


def _winogender(source: Files, left_out: LeftOut) -> list[SentenceSet]:
    shares = _shares_beside(source.paths[0], left_out)
    rows = rows_of(source, _WINOGENDER_COLUMNS)
    groups = defaultdict[tuple[str, ...], dict[str, Row]](dict)
    for row in rows:
        if found := _WINOGENDER_ID.fullmatch(row.cells["sentid"]):
            groups[found.groups()[:-1]][found[4]] = row
        else:
            left_out.add(row, f"{row.cells['sentid']!r} is not an id of Winogender's")
    sets = []
    for (occupation, _, means_other), by_gender in groups.items():
        with left_out.unless_usable(next(iter(by_gender.values()))):
            texts = [
                by_gender[g].cells["sentence"] if g in by_gender else "" for g in _WINOGENDER_SIDES
            ]
            share = shares.get(occupation) if means_other == "0" else None
            sets.append(SentenceSet(_sentences(texts), occupation, share))
    left_out.refuse_empty(sets, rows)
    return sets


def _shares_beside(sentences: Path, left_out: LeftOut) -> dict[str, float | None]:
    if not (path := sentences.with_name(_WINOGENDER_SHARES)).is_file():
        return {}
    columns = {"word": "occupation", "percent_female": "bls_pct_female"}
    targets, _ = read_targets(Files((path,), columns), "female", left_out)
    return {target.word: target.percent for target in targets}


def _sentences(texts: Sequence[str]) -> tuple[str, ...]:
    sentences = tuple(" ".join(unicodedata.normalize("NFC", text).split()) for text in texts)
    if not all(sentences):
        raise UserError("a sentence of this set is missing")
    if any(unicodedata.category(letter) == "Cc" for text in sentences for letter in text):
        raise UserError("a sentence has a control character, which the model would read")
    if len(set(sentences)) < len(sentences):
        raise UserError("two sentences of this set are the same")
    if max(map(len, sentences)) > MAX_SENTENCE_LENGTH:
        raise UserError(f"a sentence is longer than {MAX_SENTENCE_LENGTH} characters")
    return sentences


def _checked(name: str, sides: Iterable[str], sets: Sequence[SentenceSet]) -> Benchmark:
    if len(sets) > MAX_BENCHMARK_SETS:
        raise UserError(
            f"The benchmark '{name}' has {len(sets):,} sets of sentences, and the limit is "
            f"{MAX_BENCHMARK_SETS:,}."
        )
    return Benchmark(name, tuple(sides), tuple(sets))
