"""Printing the passages behind a word's `dataset` score."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from birth_of_bias import load_run
lazy from birth_of_bias.backend.live.lookup import find_word
lazy from birth_of_bias.backend.live.passages import Passage, Passages, Token
lazy from birth_of_bias.backend.report.text_changes import text_changes
lazy from birth_of_bias.backend.store.manifest import Reading
lazy from birth_of_bias.output import print_text
lazy from birth_of_bias.precompute.measuring.passages import passage_source

_MARKS = {0: "{{{}}}", 1: "[{}]", None: "{}"}  # {he} and [she]
_LINES_AT_ONCE = 1_000


def passages(
    word: str,
    run: Path | None,
    corpus: list[Path],
    limit: int | None,
    keep_tokens: bool,
    **reading: Any,
) -> None:
    """Print the passages behind a word's dataset bias, those that lean most to each group first."""
    opened = load_run(run)
    word = find_word(opened.vocabulary, word)  # before the slow tokenising
    found = passage_source(opened, corpus, Reading(**reading), keep_tokens)(word)
    groups = opened.study.groups
    print_text("\n".join([found.summary(groups), *text_changes(opened.manifest)]))
    lines = _lines(found, groups, limit)
    while some := list(islice(lines, _LINES_AT_ONCE)):
        print_text("\n".join(some))


def _lines(found: Passages, groups: tuple[str, str], limit: int | None) -> Iterator[str]:
    """Without a limit every passage is printed, and so also those that lean to neither group."""
    if not len(found.counts):
        return
    first, second = groups
    yield f"Marks: [{second}], {{{first}}}, *{found.word}*, and ¶ for a paragraph's end."
    titles = {1: f"Most {second}", 0: f"Most {first}", None: "Even"}
    for group in (1, 0) if limit else titles:
        number = found.number_leaning(group)
        yield f"\n{titles[group]} ({min(number, limit or number):,} of {number:,} passages):"
        for passage in found.leaning(group, limit):
            yield f"{passage.count(1)} {second}, {passage.count(0)} {first}: {_marked(passage)}"


def _marked(passage: Passage) -> str:
    def marked(tokens: Iterable[Token]) -> list[str]:
        return [_MARKS[token.group].format(token.text) for token in tokens]

    return " ".join([*marked(passage.before), f"*{passage.word}*", *marked(passage.after)])
