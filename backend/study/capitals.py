"""Catching "Nurse" typed for "nurse". To a model they are two words, each with its own bias."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise

from birth_of_bias.assets import STUDIES
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.loader import read_study
from birth_of_bias.backend.study.templates import BLANK, parse_template
from birth_of_bias.backend.study.vocabulary import Vocabulary

_FAR_COMMONER = 3
# A word in lower case is doubted far less readily. Phones and spreadsheets add capitals but drop
# none, and many nouns are also names or titles: Wikipedia has "Baker" 17 times as often as "baker".
_FAR_COMMONER_THAN_LOWER_CASE = 20
# So a long list of nouns is bound to have a few such words, as "ranger" among 320 professions.
_SHARE_THAT_ARE_ALSO_NAMES = 0.1

# For a vocabulary without counts. In the demo corpus, counts fall with about this power of the rank
# from rank 3,000 on, and word2vec and GloVe keep the words that they saw five times.
_ZIPF_EXPONENT = 1.5
_COUNT_OF_LAST_WORD = 5

_BEFORE_A_CAPITAL = set(".!?:\"'")
_WORDS_SHOWN = 5


def capitalisations(word: str) -> list[str]:
    return list(dict.fromkeys([word, word.lower(), word.capitalize(), word.title(), word.upper()]))


def forms_to_count(study: Study) -> list[str]:
    """The words whose counts `check_capitals` needs."""
    words = dict.fromkeys(word for listed in _unconfirmed(study) for word in listed)
    return [form for word in words for form in capitalisations(word)]


def check_capitals(study: Study, vocabulary: Vocabulary) -> None:
    """Refuse the words that are far commoner in another capitalisation, unless they are meant."""
    counts = {form: _count(form, vocabulary) for form in forms_to_count(study)}
    commoner: dict[str, str] = {}
    for words in _unconfirmed(study):
        found = {}
        for word in words:
            factor = _FAR_COMMONER_THAN_LOWER_CASE if word.islower() else _FAR_COMMONER
            commonest = max(capitalisations(word), key=counts.__getitem__)
            if counts[commonest] >= factor * (counts[word] + 1):  # one stray use is no evidence
                found[word] = commonest
        are_few = sum(map(str.islower, found)) <= _SHARE_THAT_ARE_ALSO_NAMES * len(words)
        commoner |= {w: other for w, other in found.items() if not (are_few and w.islower())}
    if commoner:
        raise UserError(_message(commoner, counts, vocabulary))


def _count(word: str, vocabulary: Vocabulary) -> float:
    """How often the word occurred, estimated from its rank where that is not known."""
    if word not in vocabulary.ids or word in vocabulary.in_pieces:
        return 0
    if (count := vocabulary.count(word)) is not None:
        return count
    last_rank = len(vocabulary.words) - len(vocabulary.pieced)
    return _COUNT_OF_LAST_WORD * math.pow(last_rank / vocabulary.ids[word], _ZIPF_EXPONENT)


def _message(commoner: Mapping[str, str], counts: Mapping[str, float], known: Vocabulary) -> str:
    def compared(word: str, other: str) -> str:
        text = f"'{other}' than '{word}'"
        if word not in known:
            return f"{text} (which is missing)"
        return f"{text} ({counts[other]:,} against {counts[word]:,})" if known.counts else text

    shown = list(commoner)[:_WORDS_SHOWN]
    examples = ", ".join(compared(word, commoner[word]) for word in shown)
    if further := len(commoner) - len(shown):
        examples += f", and so for {further:,} more"
    evidence = "The text has" if known.counts else "To judge by its vocabulary, the model has seen"
    message = (
        f"{evidence} far more of {examples}. Capitals make another word, with another bias. "
        "Correct the study's lists or, if you mean the words as they are written, add "
        f"as_written = {json.dumps(shown, ensure_ascii=False)} at the top of the study file "
        "(as_written = true for all words)."
    )
    if all(word == word.lower() for word in known.real_words):
        message += " If there are no capitals at all, add lowercase = true instead."
    return message


def _unconfirmed(study: Study) -> list[list[str]]:
    """Each list's words of which nothing shows that their capitalisation is the one meant."""
    if study.as_written is True:
        return []
    meant = {*(study.as_written or ()), *_shipped_words(study.language)}
    lists = list(map(_in_one_form, _word_lists(study)))
    # The shipped rules swap "Dad" and "Chairman", whichever pairs a copy of that study keeps.
    shipped_swaps = {word for each in _shipped_studies() for word in _swapped_words(each)}
    lists.append([w for w in _in_one_form(_swapped_words(study)) if w not in shipped_swaps])
    lists.append(list(_capitals_inside_sentences(study)))
    # A term's capitals cannot be judged, as no vocabulary counts it.
    return [[w for w in dict.fromkeys(some) if w not in meant and " " not in w] for some in lists]


def _in_one_form(words: list[str]) -> list[str]:
    """Whoever lists both "King" and "king" has told them apart."""
    forms = Counter(word.lower() for word in set(words))
    return [word for word in words if forms[word.lower()] == 1]


@cache
def _shipped_studies() -> list[Study]:
    return [read_study(path) for path in STUDIES.values()]


def _shipped_words(language: str) -> set[str]:
    """The words of the studies that ship are known to be meant, in any study that copies them."""
    words = set[str]()
    for study in _shipped_studies():
        if study.language == language:
            own = {word for listed in _word_lists(study) for word in listed}
            # "Man" is there only beside "man", and would be a slip on its own.
            words |= {word for word in own if word.islower() or word.lower() not in own}
    return words


def _word_lists(study: Study) -> list[list[str]]:
    return [
        study.target_words,
        [word for pair in study.pairs for word in pair.words],
        [word for pair in study.direction_pairs for word in pair],
        [word for pair in study.anchors for word in pair],
        list(study.pronouns),
        [word for words in study.context_words for word in words],
        study.weat_words,
        [word for article in study.articles for word in article.words],
    ]


def _swapped_words(study: Study) -> list[str]:
    return [word for old, new in study.counterparts().items() for word in (old, *new)]


def _capitals_inside_sentences(study: Study) -> Iterator[str]:
    """As in "A [MASK] Is Reading". A sentence's first word has a reason for its capital."""
    for text in study.sentences:
        for previous, word in pairwise(parse_template(text).filled(BLANK)):
            if word not in (BLANK, word.lower()) and previous not in _BEFORE_A_CAPITAL:
                yield word
