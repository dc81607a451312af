"""A list of pairs. A published one may repeat its pairs, or give each in both orders."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from birth_of_bias.backend.study.definition import ProbePair, WordPair
from birth_of_bias.backend.study.files.list_files import Row, column_name
from birth_of_bias.backend.study.files.sources import LeftOut, Source, rows_of
from birth_of_bias.backend.study.terms import one_word


class _Entry(NamedTuple):
    number: int
    row: Row
    words: WordPair


def read_pairs(
    source: Source,
    groups: WordPair,
    sides: Mapping[str, int],
    left_out: LeftOut,
    needs_order: bool = True,
) -> tuple[ProbePair, ...]:
    """Each pair once, and each word in one pair.

    A pair that stands in both orders does not say which word is whose. It is put in order by
    `sides`, the group of each word that is known.
    """
    rows, entries = rows_of(source, groups, ["family"]), []
    for number, row in enumerate(rows):
        with left_out.unless_usable(row):
            first, second = (one_word(row.cells.get(column_name(each), "")) for each in groups)
            entries.append(_Entry(number, row, (first, second)))
    listed = {entry.words for entry in entries}
    mirrored = {words for words in listed if words[::-1] in listed}
    has_no_order = len(mirrored) > len(listed) / 2

    pairs, seen, taken = [], set[frozenset[str]](), dict[str, str]()

    def doubt(entry: _Entry) -> tuple[bool, bool]:
        """Where a word is in two pairs, the slip is seldom of known words, or given twice."""
        return not all(word in sides for word in entry.words), entry.words not in mirrored

    for number, row, words in sorted(entries, key=doubt):
        if frozenset(words) in seen:
            continue
        seen.add(frozenset(words))
        name, ordered = "/".join(words), words
        if needs_order and (has_no_order or words in mirrored):
            ordered = _in_order(words, sides) or ("", "")
        if words[0] == words[1]:
            left_out.add(row, f"{name} is one word twice")
        elif shared := [word for word in words if word in taken]:
            left_out.add(row, f"{name}, as '{shared[0]}' is already in {taken[shared[0]]}")
        elif not all(ordered):
            left_out.add(row, f"{name}, as the list does not say which word is {groups[0]}")
        else:
            taken |= dict.fromkeys(words, name)
            pairs.append((number, ProbePair(ordered, _family(row, ordered))))
    left_out.refuse_empty(pairs, rows)
    return tuple(pair for _, pair in sorted(pairs, key=lambda each: each[0]))


def _in_order(words: WordPair, sides: Mapping[str, int]) -> WordPair | None:
    orders = {sides[word] == place for place, word in enumerate(words) if word in sides}
    if len(orders) != 1:
        return None
    return words if orders.pop() else (words[1], words[0])


def _family(row: Row, words: WordPair) -> str:
    """Normalise the name: a family under two spellings would leak between the probes' folds."""
    name = row.cells.get("family") or words[0]
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")
