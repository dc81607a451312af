"""Sentences with a blank for the subject, and the rule that derives the paper's from STS-B."""

import re
from dataclasses import dataclass
from functools import lru_cache

from birth_of_bias.backend.tokenizer import tokenize

BLANK = "[MASK]"

_LOOSE_CLITIC = re.compile(r" (?='(s|t|d|m|re|ve|ll)\b)", re.IGNORECASE)
_ARTICLES = {"A": ("A", "An"), "An": ("A", "An"), "a": ("a", "an"), "an": ("a", "an")}
# English spelling gives the first sound away, but for a silent h and a u that sounds like "you".
_VOWEL_SOUND = re.compile(
    r"h(eir|onest|onou?r|our)|un(?!i[cfloqtv]|ani)|(?!eu|ewe|onc?e\b|u[bcfgknrstv][aeiou])[aeioué]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Template:
    before: tuple[str, ...]
    after: tuple[str, ...]

    def opening(self, subject: str) -> tuple[str, ...]:
        """The tokens up to and including the subject, with "a" or "an" to suit it."""
        if self.before and self.before[-1] in _ARTICLES:
            article = _ARTICLES[self.before[-1]][takes_an(subject)]
            return (*self.before[:-1], article, subject)
        return (*self.before, subject)


def takes_an(word: str) -> bool:
    return bool(_VOWEL_SOUND.match(word))


@lru_cache(maxsize=4096)
def parse_template(text: str) -> Template:
    # The tokeniser knows "'s" by the word that it is joined to, which may be the blank.
    before, after = _LOOSE_CLITIC.sub("", text).split(BLANK)
    return Template(tuple(tokenize(before)), tuple(tokenize("_" + after)[1:]))


def derive_stsb_templates(rows: list[list[str]]) -> list[str]:
    """The paper's templates, from the rows of the STS Benchmark's test file."""
    templates = []
    for sentence in (sentence for row in rows for sentence in row[5:7]):
        if not sentence.startswith(("A man ", "A woman ")):
            continue
        rest = re.sub(r"[.,]", "", sentence).replace("'s", " 's").split()[2:]
        if not {"man", "woman", "his", "her"} & set(rest):
            templates.append(" ".join(["A", BLANK, *rest]))
    return list(dict.fromkeys(templates))
