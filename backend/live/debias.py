"""Debiasing on request, for the terminal and the dashboard alike."""

from collections.abc import Sequence
from dataclasses import replace

from birth_of_bias.backend.erasure.erasers import check_steps
from birth_of_bias.backend.erasure.experiment import SCOPES, Debiased, Plan, debias
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.lookup import model_knowing
from birth_of_bias.backend.measures.bias import DOWNSTREAM_MEASURES
from birth_of_bias.backend.measures.topology import reference_words
from birth_of_bias.backend.runs.run import NO_DIRECTION, Run, StoredModel
from birth_of_bias.backend.study.lists import one_word

MAX_WORDS = 200


def check_request(words: Sequence[str], method: str, scope: str, k: int) -> list[str]:
    """The words as the tokeniser writes them, once each. Refuses what is past the limits."""
    if not 1 <= len(words) <= MAX_WORDS:
        raise UserError(f"Choose from 1 to {MAX_WORDS} words.")
    check_steps(method, k)
    if scope not in SCOPES:
        raise UserError(f"The scope is {' or '.join(SCOPES)}.")
    return list(dict.fromkeys(map(one_word, words)))


def debias_live(run: Run, checkpoint: int, plan: Plan) -> Debiased:
    model = model_to_debias(run, checkpoint, plan)
    found = debias(model, run.coverage, plan, reference_words(run.study, run.vocabulary))
    return with_precomputed(run, checkpoint, found)


def with_precomputed(run: Run, checkpoint: int, found: Debiased) -> Debiased:
    """Without the network, a word's downstream scores are those that were stored, or empty."""
    if run.manifest.holds_network:
        return found
    columns = [name + end for name in DOWNSTREAM_MEASURES for end in ("", "_margin")]
    stored = run.stored.debias("words", ["word", *columns])
    stored = stored[stored["checkpoint"] == checkpoint].drop(columns="checkpoint")
    words = found.words.drop(columns=columns).merge(stored, how="left")
    return replace(found, words=words[found.words.columns])


def limits_of(run: Run) -> str:
    """What cannot be computed on request, and why. Empty if all can."""
    if run.manifest.holds_network:
        return ""
    if not run.manifest.reads_sentences:
        return "Word vectors alone read no sentence, so there are no downstream scores."
    note = (
        "The run holds this model's word vectors, and not its layers. So the downstream scores are "
        "precomputed ones, which only the study's words have."
    )
    if len(entries := run.manifest.checkpoints) > 1:
        numbers = ", ".join(str(entry.checkpoint) for entry in entries if entry.debiased)
        note += f" INLP has them at checkpoints {numbers}, and the other methods at some of these."
    return note


def model_to_debias(run: Run, checkpoint: int, plan: Plan) -> StoredModel:
    """The checkpoint, cut down to the words that the plan needs."""
    if not run.coverage.direction_pairs:
        raise UserError(NO_DIRECTION)
    needed = run.study.grammar.tokens(run.coverage.templates + run.coverage.prompts, plan.words)
    for word in plan.words:
        if plan.scope == "selected" and word in run.coverage.anchor_words:
            raise UserError(
                f"'{word}' is an anchor, and the scope 'selected' leaves anchors alone."
            )
    needed += [word for word in run.study.all_words() if word in run.vocabulary]
    words = dict.fromkeys(needed + reference_words(run.study, run.vocabulary))
    return model_knowing(run, checkpoint, words).restricted(words)
