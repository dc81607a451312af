"""Finding what a request needs in a run: a typed word, and a checkpoint that has its weights."""

import difflib
from collections.abc import Collection, Sequence

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run, StoredModel
from birth_of_bias.backend.study.lists import one_word
from birth_of_bias.backend.study.vocabulary import Vocabulary

MAX_WORD_LENGTH = 100


class UnknownWord(UserError):
    def __init__(self, word: str, vocabulary: Vocabulary) -> None:
        self.problem = f"'{word}' is not in the model's vocabulary."
        self.matches = difflib.get_close_matches(word[:MAX_WORD_LENGTH], vocabulary.real_words)
        hint = f" Close to it: {', '.join(self.matches)}." if self.matches else ""
        super().__init__(self.problem + hint)


class LacksWeights(UserError):
    def __init__(self, problem: str, nearest: int) -> None:
        super().__init__(f"{problem} The nearest checkpoint that has them is {nearest}.")
        self.nearest = nearest


def check_length(word: str) -> None:
    if len(word) > MAX_WORD_LENGTH:
        raise UserError(f"A word has at most {MAX_WORD_LENGTH} letters.")


def find_word(vocabulary: Vocabulary, text: str) -> str:
    """As typed if the model knows that, and otherwise in its commonest capitalisation."""
    check_length(text)
    word = one_word(text)
    if word in vocabulary:
        return word
    folded = word.casefold()
    for other in vocabulary.real_words:
        if other.casefold() == folded:
            return other
    raise UnknownWord(word, vocabulary)


def model_knowing(run: Run, checkpoint: int, words: Collection[str]) -> StoredModel:
    """A slimmed run has weights at few checkpoints, and there for few words."""
    for word in words:
        if word not in run.vocabulary:
            raise UnknownWord(word, run.vocabulary)
    times = run.manifest.times
    problem = f"This slimmed run has no weights at checkpoint {checkpoint}."
    for number in sorted(
        run.checkpoints_with_weights, key=lambda n: abs(times[n] - times[checkpoint])
    ):
        model = run.model(number)
        lacking = [word for word in words if not model.knows(word)]
        if not lacking:
            if number == checkpoint:
                return model
            raise LacksWeights(problem, number)
        if number == checkpoint:
            problem = f"Checkpoint {checkpoint} lacks the weights of {_named(lacking)}."
    raise UserError("This run was slimmed to its results, and has no weights.")


def _named(words: Sequence[str]) -> str:
    return f"'{words[0]}'" if len(words) == 1 else f"{len(words):,} words that this needs"
