"""Terms, explained where they stand."""

import re
from collections.abc import Iterator

TERMS = {
    "token": "a word or a punctuation mark",
    "embedding": "the list of numbers that the model has learnt for a word",
    "axis": "one place in every word’s list of numbers",
    "probe": "a simple classifier that tries to tell the two groups’ words apart by their numbers",
    "checkpoint": "a copy of the model, saved at one moment of training",
    "perplexity": "how surprised the model is by new text, so lower is better",
    "vocabulary’s middle": "the middle word, if all that the model knows are put in order",
    "typical occupation": "the middle one, if the study’s occupations are put in order",
    "default": "the lean that all of the study’s words share",
    "stereotype": "how far one word stands from the others",
    "anchor": "a word of either group that others are compared with",
    "downstream": "in what the model makes of whole sentences",
    "seed": "the random start of a model, which makes each training a little different",
    "INLP": "iterative null-space projection: find the dividing direction, flatten it, and repeat",
    "similarity bias": "how much more a word’s sentences resemble those of one group, to the model",
    "balanced text": "the same articles, with the two groups’ words exchanged in half of them",
    "mirrored text": "the same articles, with the two groups’ words exchanged in all of them",
    "eraser": "a method that changes the embeddings, so as to take the bias out",
    "spread": "the standard deviation",
    "correlation": "1 if two measures rise together perfectly, and 0 if they are unrelated",
}

# Not in quotation marks, where it is one of the study's own words.
_TERM = re.compile(rf"(?<!“)\b({'|'.join(TERMS)})s?\b")


def split_at_terms(text: str) -> Iterator[tuple[str, str | None]]:
    """The text in parts. A part that is a term's first mention comes with its meaning."""
    end, seen = 0, set()
    for match in _TERM.finditer(text):
        if match[1] not in seen:
            seen.add(match[1])
            yield text[end : match.start()], None
            yield match[0], TERMS[match[1]]
            end = match.end()
    yield text[end:], None
