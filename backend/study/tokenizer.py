"""Cutting text into words. Corpora, word lists and templates all pass through here."""

import re
import unicodedata

import regex

UNKNOWN = "<unk>"
PARAGRAPH_END = "<eop>"

# Those two markers, by the names that other people's corpora and vocabularies give them.
MARKERS = dict.fromkeys([UNKNOWN, "<UNK>", "[UNK]"], UNKNOWN)
MARKERS |= dict.fromkeys([PARAGRAPH_END, "<eos>", "<EOS>", "[EOS]", "</s>"], PARAGRAPH_END)

# Raise this when any text's tokens change: cached corpora are keyed by it.
TOKENIZER_VERSION = 1

# Chinese and Japanese are written without spaces, so each character is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_WORD = rf"{_LETTER}[\p{{M}}\u200c\u200d{_LETTER}]*"
_TOKEN = regex.compile(
    rf"""
      \d+(?:[.,]\d+)+                           # 3.14 and 1,000
    | {_WORD}(?:-{_WORD})*                      # father-in-law
    | (?<=\w)'(?i:s|t|d|m|re|ve|ll)\b           # the 's of driver's
    | {UNKNOWN}
    | \p{{GCB=Prepend}}                         # apart, or it would swallow a following space
    | (?=[^\s\x1c-\x1f])\X                      # any other character, with its accents
    """,
    regex.VERBOSE | regex.V1,
)

# Typesetting that does not change the word: curly quotes, kinds of hyphen, invisible marks.
_TYPESETTING = str.maketrans(
    "’‘“”\u2010\u2011\u200b", "''\"\"-- ", "\u00ad\u2060\ufeff\u200e\u200f"
)
_TYPESET = re.compile(f"[{''.join(map(chr, _TYPESETTING))}]")  # much quicker than `translate`


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(normalise(text))


def split_tokenised(text: str) -> list[str]:
    """For text that has a space between every two tokens already."""
    return [UNKNOWN if MARKERS.get(each) == UNKNOWN else each for each in normalise(text).split()]


def normalise(text: str) -> str:
    if text.isascii():
        return text
    plain = _TYPESET.sub(lambda found: found[0].translate(_TYPESETTING), text)
    return unicodedata.normalize("NFC", plain)
