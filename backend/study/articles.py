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
# A word starts with a vowel sound if it starts with a vowel or a silent h, but not with "you".
_VOWEL_SOUND = re.compile(
    r"h(eir|onest|onou?r|our)|un(?!i[cfloqtv]|ani)|(?!eu|ewe|onc?e\b|u[bcfgknrstv][aeiou])[aeioué]",
    re.IGNORECASE,
)


def takes_an(word: str) -> bool:
    return bool(_VOWEL_SOUND.match(word))


@dataclass(frozen=True)
class Grammar:
    is_english: bool
    articles: tuple[str, ...]  # in lower case; a word's own replaces any of them
    own: dict[str, str]  # the words that carry one

    def article(self, word: str) -> str | None:
        """None leaves a sentence's article as it is written."""
        by_sound = _ENGLISH_ARTICLES[takes_an(word)] if self.is_english else None
        return self.own.get(word, by_sound)

    def has_place(self, template: str) -> bool:
        """Whether one of the study's articles stands before the template's blank."""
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
        tokens, examples = (
            list(subjects),
            [words[0] for words in self._by_article(subjects)],
        )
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
        """Call a model's `reader` on the templates, with the right article for each subject."""
        fitted = defaultdict[tuple[str, ...], list[str]](list)
        for words in self._by_article(subjects):
            fitted[tuple(self.fit(template, words[0]) for template in templates)] += words
        rows: dict[str, Floats] = {}
        for texts, words in fitted.items():
            rows |= dict(zip(words, reader(texts, words), strict=True))
        return np.stack([rows[word] for word in subjects])

    def _by_article(self, subjects: Sequence[str]) -> list[list[str]]:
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
