"""Sentences with a blank for the subject, and the rule that derives the paper's from STS-B."""

import re
from dataclasses import dataclass
from functools import lru_cache

from birth_of_bias.backend.study.tokenizer import tokenize

BLANK = "[MASK]"

_LOOSE_CLITIC = re.compile(r" (?='(s|t|d|m|re|ve|ll)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Template:
    before: tuple[str, ...]
    after: tuple[str, ...]

    def filled(self, subject: str) -> tuple[str, ...]:
        return (*self.before, subject, *self.after)


def lower_case(text: str) -> str:
    """All but the blank."""
    return text.lower().replace(BLANK.lower(), BLANK)


def as_written(text: str) -> str:
    """Join "'s" to its word again. The STS Benchmark's templates have a space before it."""
    return _LOOSE_CLITIC.sub("", text)


@lru_cache(maxsize=4096)
def parse_template(text: str) -> Template:
    # The tokeniser knows "'s" by the word that it is joined to, which may be the blank.
    before, after = as_written(text).split(BLANK)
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
