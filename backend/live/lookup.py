"""Finding what a request needs in a run: a typed word, and a checkpoint that has its weights."""

import difflib
from collections.abc import Collection

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.limits import MAX_WORD_LENGTH
from birth_of_bias.backend.runs.run import Run, StoredModel
from birth_of_bias.backend.study.terms import one_term, words_of
from birth_of_bias.backend.study.vocabulary import Vocabulary


class UnknownWord(UserError):
    def __init__(self, word: str, vocabulary: Vocabulary, may_know_more: bool = False) -> None:
        self.problem = f"'{word}' is not in the model's vocabulary."
        if may_know_more:
            self.problem = (
                f"'{word}' is not in the vocabulary that the run keeps. `birth-of-bias debias "
                "--model MODEL` asks the model itself."
            )
        self.matches = difflib.get_close_matches(word[:MAX_WORD_LENGTH], vocabulary.real_words)
        hint = f" Close to it: {', '.join(self.matches)}." if self.matches else ""
        super().__init__(self.problem + hint)


def check_length(word: str) -> None:
    if len(word) > MAX_WORD_LENGTH:
        raise UserError(f"A word has at most {MAX_WORD_LENGTH} letters.")


def find_word(vocabulary: Vocabulary, text: str) -> str:
    """As typed if the model knows that, and otherwise in its commonest capitalisation."""
    check_length(text)
    word = one_term(text)
    if word in vocabulary:
        return word
    if " " in word:
        return one_term(" ".join(find_word(vocabulary, each) for each in words_of(word)))
    folded = word.casefold()
    for other in vocabulary.real_words + vocabulary.added:
        if other.casefold() == folded:
            return other
    raise UnknownWord(word, vocabulary)


def check_known(run: Run, words: Collection[str]) -> None:
    for word in words:
        if word not in run.vocabulary:
            raise UnknownWord(word, run.public_vocabulary, may_know_more=run.lacks_words)


def model_knowing(run: Run, checkpoint: int, words: Collection[str]) -> StoredModel:
    """A model of these words alone. Refuses one that the vocabulary or the checkpoint lacks."""
    check_known(run, words)
    return run.model(checkpoint, words=words)
