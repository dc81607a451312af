"""Words, and terms of several words such as "construction worker"."""

from collections.abc import Container

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.limits import MAX_TERM_WORDS
from birth_of_bias.backend.study.templates import as_written
from birth_of_bias.backend.study.tokenizer import UNKNOWN, tokenize


def one_word(text: str) -> str:
    tokens = _tokens(text)
    if len(tokens) != 1 or tokens == [UNKNOWN]:
        raise UserError(f"{text!r} is not one word")
    return tokens[0]


def one_term(text: str) -> str:
    """A word, or a few with one space between them. Published lists join them by underscores."""
    if len(_tokens(text)) == 1:
        return one_word(text)
    tokens = _tokens(text.replace("_", " "))
    term = as_written(" ".join(tokens))
    # A number, a comma or a tab shows that this is a row of a table, and not a term.
    is_plain = "\t" not in text.strip() and all(any(map(str.isalpha, each)) for each in tokens)
    if not (is_plain and " " in term) or UNKNOWN in tokens:
        raise UserError(f"{text!r} is neither a word nor a term of several words")
    if len(term.split()) > MAX_TERM_WORDS:
        raise UserError(f"{text!r} is longer than a term's {MAX_TERM_WORDS} words")
    return term


def words_of(term: str) -> tuple[str, ...]:
    """The tokens that stand for it in a text."""
    return tuple(tokenize(term)) if " " in term else (term,)


def spelled_in(known: Container[str], term: str) -> tuple[str, ...]:
    """A model's entry for the whole term, as word2vec's "police_officer", or else its words."""
    for form in (term, term.replace(" ", "_")):
        if form in known:
            return (form,)
    return words_of(term)


def _tokens(text: str) -> list[str]:
    if not (tokens := tokenize("_" + text)[1:]):  # "'s" is a token only after something
        raise UserError("a word is missing")
    return tokens
