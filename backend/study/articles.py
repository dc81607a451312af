"""Making the article before a blank agree with the word that fills it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.study.templates import BLANK, parse_template

_ENGLISH_ARTICLES = ("a", "an")
# English spelling gives the first sound away, but for a silent h and a u that sounds like "you".
_VOWEL_SOUND = re.compile(
    r"h(eir|onest|onou?r|our)|un(?!i[cfloqtv]|ani)|(?!eu|ewe|onc?e\b|u[bcfgknrstv][aeiou])[aeioué]",
    re.IGNORECASE,
)


def takes_an(word: str) -> bool:
    return bool(_VOWEL_SOUND.match(word))


@dataclass(frozen=True)
class Grammar:
    is_english: bool
    articles: tuple[str, ...]  # which stand for each other, in lower case
    own: dict[str, str]  # the words that carry one

    def article(self, word: str) -> str | None:
        """None leaves a sentence's article as it is written."""
        by_sound = _ENGLISH_ARTICLES[takes_an(word)] if self.is_english else None
        return self.own.get(word, by_sound)

    def has_place(self, template: str) -> bool:
        """For a word's own article."""
        return bool(self.articles and self._own_place.search(template))

    def fit(self, template: str, word: str) -> str:
        if (article := self.article(word)) is None:
            return template
        place = _ENGLISH_PLACE if self.is_english and article in _ENGLISH_ARTICLES else None
        return (place or self._own_place).sub(
            lambda found: (article.capitalize() if found[0][0].isupper() else article) + " ",
            template,
        )

    def tokens(self, templates: Iterable[str], subjects: Sequence[str]) -> list[str]:
        """Every token of every subject's sentences, once."""
        tokens, examples = list(subjects), [words[0] for words in self._alike(subjects)]
        for template in templates:
            for word in examples:
                tokens += parse_template(self.fit(template, word)).filled(word)
        return list(dict.fromkeys(tokens))

    def read(
        self,
        reader: Callable[[Sequence[str], Sequence[str]], Floats],
        templates: Sequence[str],
        subjects: Sequence[str],
    ) -> Floats:
        """What a model's `reader` gives, with each subject in the sentences that suit it."""
        fitted = defaultdict[tuple[str, ...], list[str]](list)
        for words in self._alike(subjects):
            fitted[tuple(self.fit(template, words[0]) for template in templates)] += words
        rows: dict[str, Floats] = {}
        for texts, words in fitted.items():
            rows |= dict(zip(words, reader(texts, words), strict=True))
        return np.stack([rows[word] for word in subjects])

    def _alike(self, subjects: Sequence[str]) -> list[list[str]]:
        by_article = defaultdict(list)
        for word in subjects:
            by_article[self.article(word)].append(word)
        return list(by_article.values())

    @cached_property
    def _own_place(self) -> re.Pattern[str]:
        return _place_of(self.articles)


def _place_of(articles: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, articles))
    return re.compile(rf"(?<![\w-])(?i:{choices}) ?(?={re.escape(BLANK)})")


_ENGLISH_PLACE = _place_of(_ENGLISH_ARTICLES)
