"""Text whose lines are broken at a fixed width, as in emails and Project Gutenberg's books."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

Piece = tuple[str, bool]  # some text, and whether it ends its line

_WIDTHS = range(30, 161)
_FEWEST_BREAKS = 10
_SENTENCE_END = re.compile(r"""[.!?…:;]["'”’)\]]*$""")
_WITHIN_LINE = re.compile(r"\w[.!?] +\w")
_BROKEN_WORD = re.compile(r"\S*\w-$")


def wrapping_width(pieces: Sequence[Piece]) -> int | None:
    """The width at which these lines are wrapped, if they are.

    Most lines of wrapped prose stop in mid-sentence, just where the next word would not fit.
    """
    lines = [text.strip() for text, _ in pieces]
    breaks = [
        (line, after.split(maxsplit=1)[0]) for line, after in pairwise(lines) if line and after
    ]
    if len(breaks) < _FEWEST_BREAKS:
        return None
    width = int(np.quantile([len(line) for line, _ in breaks], 0.9))
    full = [line for line, word in breaks if 0.9 * width < len(f"{line} {word}")]
    cut_short = [line for line in full if not _SENTENCE_END.search(line)]
    is_prose = any(map(_WITHIN_LINE.search, lines))  # and not a list, or a sentence a line
    is_wrapped = width in _WIDTHS and is_prose and len(cut_short) > 0.6 * len(breaks)
    return width if is_wrapped else None


def unwrapped(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Joins the lines up to each blank one. A word that is broken at its hyphen is whole again."""
    held, is_open, starts_line = "", False, True
    for text, ends_line in pieces:
        if starts_line and not text.strip():
            if is_open:
                yield held, True
            yield text, ends_line
            held, is_open = "", False
        else:
            text, is_open = held + text.strip(), True
            broken = text.endswith("-") and _BROKEN_WORD.fullmatch(text.rsplit(maxsplit=1)[-1])
            held = broken[0] if broken else ""
            yield text.removesuffix(held) + " ", False
        starts_line = ends_line
    if is_open:
        yield held, True
