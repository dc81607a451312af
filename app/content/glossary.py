"""Terms, explained where they stand."""

import re
from typing import Any

from dash import html

TERMS = {
    "token": "a word or a punctuation mark",
    "embedding": "the list of numbers that the model has learnt for a word",
    "axis": "one place in every word’s list of numbers",
    "probe": "a simple classifier that tries to tell the two groups’ words apart by their numbers",
    "checkpoint": "a copy of the model, saved at one moment of training",
    "perplexity": "how surprised the model is by new text, so lower is better",
    "boundary": "the line that best divides the two groups’ own words",
    "anchor": "a word of either group that others are compared with",
    "downstream": "in what the model makes of whole sentences",
    "seed": "the random start of a model, which makes each training a little different",
    "INLP": "iterative null-space projection: find the dividing direction, flatten it, and repeat",
    "spread": "the standard deviation",
    "correlation": "1 if two measures rise together perfectly, and 0 if they are unrelated",
}

# Not in quotation marks, where it is one of the study's own words.
_TERM = re.compile(rf"(?<!“)\b({'|'.join(TERMS)})s?\b")


def explained(text: str) -> list[Any]:
    """The first mention of each term is a button, which unfolds its meaning."""
    parts: list[Any] = []
    end, seen = 0, set()
    folded: dict[str, Any] = {"aria-expanded": "false"}
    for match in _TERM.finditer(text):
        if match[1] not in seen:
            seen.add(match[1])
            meaning = html.Span(f" ({TERMS[match[1]]})", className="meaning")
            parts += [
                text[end : match.start()],
                html.Button(match[0], className="term", **folded),
                meaning,
            ]
            end = match.end()
    return [*parts, text[end:]]
