"""What the model expects next after sentences about one word: as stored, or else computed now."""

from typing import NamedTuple

import pandas as pd

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.measures.next_words import likeliest, probabilities
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.schema import File, Place


class Predictions(NamedTuple):
    """One word's rows of the run's tables of these names."""

    probabilities: pd.DataFrame
    next_words: pd.DataFrame


def predictions(run: Run, checkpoint: int, word: str) -> Predictions:
    coverage, place = run.coverage, Place(File.NEXT_WORDS, checkpoint)
    if not coverage.has_next_words:
        raise UserError("This needs a model that predicts words, and a study with [next_words].")
    if word in coverage.targets and place in run.stored.places(File.NEXT_WORDS):
        stored = run.stored.read(place).tables
        with run.folder.decoding(place.name(run.study_key)):
            tables = [pd.DataFrame(stored[name]) for name in Predictions._fields]
            return Predictions(*(rows[rows["word"] == word] for rows in tables))
    if not run.manifest.weights_read_sentences:
        raise UserError("The run holds no layers, and has not stored what follows this word.")
    # A probability is out of all words, so this refuses a slimmed checkpoint.
    model = run.model(checkpoint, words=run.vocabulary.words[2:], if_held=run.vocabulary.words[:2])
    return Predictions(
        probabilities(model, coverage, [word]),
        likeliest(model, coverage, [word], run.candidates_for_next_word),
    )
