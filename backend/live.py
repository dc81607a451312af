"""Debiasing on request, for the terminal and the dashboard alike."""

from collections.abc import Sequence

from birth_of_bias.backend.debiasing import SCOPES, Debiased, Plan, debias
from birth_of_bias.backend.erasers import MAX_STEPS, METHODS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.lookup import model_knowing
from birth_of_bias.backend.lstm_model import LstmModel
from birth_of_bias.backend.run import Run
from birth_of_bias.backend.templates import parse_template
from birth_of_bias.backend.topology import reference_words
from birth_of_bias.backend.word_lists import one_word

MAX_WORDS = 200


def check_request(words: Sequence[str], method: str, scope: str, k: int) -> list[str]:
    """The words as the tokeniser writes them, once each. Refuses what is past the limits."""
    if not 1 <= len(words) <= MAX_WORDS:
        raise UserError(f"Choose from 1 to {MAX_WORDS} words.")
    if method not in METHODS:
        raise UserError(f"The method is one of {', '.join(METHODS)}.")
    if scope not in SCOPES:
        raise UserError(f"The scope is {' or '.join(SCOPES)}.")
    if not 0 <= k <= MAX_STEPS:
        raise UserError(f"The number of steps is from 0 to {MAX_STEPS}.")
    return list(dict.fromkeys(map(one_word, words)))


def debias_live(run: Run, checkpoint: int, plan: Plan) -> Debiased:
    model = model_to_debias(run, checkpoint, plan)
    return debias(model, run.coverage, plan, reference_words(run.study, run.vocabulary))


def model_to_debias(run: Run, checkpoint: int, plan: Plan) -> LstmModel:
    """The checkpoint, cut down to the words that the plan needs."""
    if not run.coverage.direction_pairs:
        raise UserError("This run cannot be debiased: its vocabulary has no direction pair.")
    needed = list(plan.words)
    for word in plan.words:
        if plan.scope == "selected" and word in run.coverage.anchor_words:
            raise UserError(
                f"'{word}' is an anchor, and the scope 'selected' leaves anchors alone."
            )
        for text in run.coverage.templates + run.coverage.prompts:
            needed += parse_template(text).opening(word)
    needed += [word for word in run.study.all_words() if word in run.vocabulary]
    words = dict.fromkeys(needed + reference_words(run.study, run.vocabulary))
    return model_knowing(run, checkpoint, words).restricted(words)
