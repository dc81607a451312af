"""Debiasing on request, for the terminal and the dashboard alike."""

import difflib
from collections.abc import Sequence

from birth_of_bias.backend.debiasing import SCOPES, Debiased, Plan, debias
from birth_of_bias.backend.erasers import MAX_STEPS, METHODS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.model import Model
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
    if not run.coverage.direction_pairs:
        raise UserError("This run cannot be debiased: its vocabulary has no direction pair.")
    model = run.model(checkpoint)
    for word in plan.words:
        _check_word(run, model, word, plan.scope)
    if not run.holds_study(model):
        raise UserError("This slimmed checkpoint lacks the study's words. Use the last one.")
    return debias(model, run.coverage, plan, reference_words(run.study, run.vocabulary))


def _check_word(run: Run, model: Model, word: str, scope: str) -> None:
    if word not in run.vocabulary:
        close = difflib.get_close_matches(word, run.vocabulary.real_words)
        hint = f" Close to it: {', '.join(close)}." if close else ""
        raise UserError(f"'{word}' is not in the model's vocabulary.{hint}")
    if not model.knows(word):
        raise UserError(f"This slimmed checkpoint lacks '{word}'. The last one has every word.")
    if scope == "selected" and word in run.coverage.anchor_words:
        raise UserError(f"'{word}' is an anchor, and the scope 'selected' leaves anchors alone.")
    for text in run.coverage.templates + run.coverage.prompts:
        if lacking := [w for w in parse_template(text).opening(word) if not model.knows(w)]:
            raise UserError(f"'{word}' needs '{lacking[0]}' before it, which the model lacks.")
