"""word2vec's and GloVe's text files: a word and its numbers on each line."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.tokenizer import MARKERS, PARAGRAPH_END, UNKNOWN, normalise
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.text_files import open_text
from birth_of_bias.precompute.importers.reader import Loaded, Reader, as_stored
from birth_of_bias.precompute.importers.series import Source

_MIN_WIDTH = 2


class VectorReader(Reader):
    def __init__(self, series: Sequence[Source]) -> None:
        self._series = series

    def vocabulary(self, wanted: list[str], size: int, counts: Mapping[str, int]) -> Vocabulary:
        """The last file's first (commonest) words, without any that an earlier file lacks."""
        *earlier, last = self._series
        words, is_wanted = dict[str, None](), set(wanted)
        for _, word, _ in _entries(last):
            if len(words) < size or word in is_wanted:
                words[word] = None
        for source in earlier:
            shared = {word for _, word, _ in _entries(source) if word in words}
            words = {word: None for word in words if word in shared}
        return Vocabulary((UNKNOWN, PARAGRAPH_END, *words))

    def load(self, source: Source, vocabulary: Vocabulary) -> Loaded:
        found = {}
        for line, word, numbers in _entries(source):
            if word in vocabulary and word not in found:
                try:
                    found[word] = np.array(numbers.split(), dtype=np.float32)
                except ValueError as error:
                    raise UserError(f"{source.place}, line {line}: {error}.") from None
        if lacking := [word for word in vocabulary.real_words if word not in found]:
            raise UserError(f"{source.place} lacks '{lacking[0]}', which the run's others have.")
        vectors = np.stack([found[word] for word in vocabulary.real_words])
        embedding = np.vstack([np.zeros((2, vectors.shape[1])), vectors])
        return Loaded("word vectors", {"embedding": as_stored(embedding, source)})


def _entries(source: Source) -> Iterator[tuple[int, str, str]]:
    """Each line's number, word and numbers. Phrases, markers and all-zero vectors are left out."""
    width, promised, count = 0, None, 0
    with open_text(source.fetch(), str(source.place)) as file:
        for number, line in enumerate(file, 1):
            word, _, numbers = line.rstrip().replace("\t", " ").partition(" ")
            if not word and not numbers:
                continue
            if not width and word.isdecimal() and numbers.isdecimal():  # word2vec's header
                promised, width = int(word), int(numbers)
                continue
            fields = numbers.split()
            width, count = width or len(fields), count + 1
            # GloVe has a few words with a space in them.
            is_phrase = len(fields) > width and not _is_number(fields[0])
            is_vector = width >= _MIN_WIDTH and len(fields) == width and _is_number(fields[0])
            if not (is_vector or (is_phrase and width >= _MIN_WIDTH)):
                raise UserError(
                    f"{source.place}, line {number}: word2vec's and GloVe's text formats have a "
                    f"word and then {f'its {width}' if count > 1 else 'its'} numbers on each line."
                )
            word = normalise(word)
            is_word = word.split() == [word] and word not in MARKERS
            if is_word and not is_phrase and numbers.strip("0.-+e "):
                yield number, word, numbers
    if not count or count < (promised or 0):
        raise UserError(f"{source.place} is cut short: it holds {count:,} vectors.")


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
