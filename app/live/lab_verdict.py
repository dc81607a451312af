"""The lab's result in words: whether debiasing helped, and at what cost."""

import math
from collections import defaultdict

from birth_of_bias.app.content.wording import Wording, measures_in
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.live.debias import Experiment
from birth_of_bias.backend.live.outcome import Change, change_of, outcome_of, unbalanced_notes
from birth_of_bias.backend.report.notes import why_gate_is_closed
from birth_of_bias.backend.runs.run import Run

_NAMED = 3  # words that cannot be balanced

_WHAT_HAPPENED: dict[Change, str] = {
    "rose": "rose",
    "fell by chance": "fell, but no further than with random directions",
    "same": "changed by less than its margin",
    "noise": "lay within its own margin to begin with",
    "untested": "has no margin to judge a change by",
}


def whether_it_helped(run: Run, found: Experiment, wording: Wording) -> tuple[str, str]:
    """A short answer, and what it rests on."""
    if not found.k:
        return "Nothing is changed at k = 0.", ""
    if reason := why_gate_is_closed([run], found.checkpoint):
        return "It cannot be said whether this helped.", reason
    # The erasers are fitted in the embeddings, so a fall there proves little.
    in_embeddings = measures_in("embeddings")[0]
    changes = {name: change_of(found, name) for name in [*measures_in("downstream"), in_embeddings]}
    downstream = {changes[name] for name in measures_in("downstream")} - {"unmeasured", "untested"}
    if not downstream:
        answer = "Nothing here tells whether the model’s behaviour improved."
    elif "fell" in downstream and "rose" in changes.values():
        answer = "It helped in part, and the measures disagree."
    elif "fell" in downstream:
        answer = "It helped." if downstream <= {"fell", "noise"} else "It helped in part."
    elif "rose" in downstream:
        answer = "It made the bias worse."
    elif downstream == {"noise"}:
        answer = "There was no clear bias to remove."
    else:
        answer = "It did not clearly help."
    details = _details(found, changes, wording)
    if ERASERS[found.method].moves_words and changes[in_embeddings] == "rose":
        details.append(_why_they_disagree(found, wording))
    return answer, " ".join(details)


def _details(found: Experiment, changes: dict[str, Change], wording: Wording) -> list[str]:
    by_change = defaultdict(list)
    for name, change in changes.items():
        by_change[change].append(name)
    sentences = []
    for name in by_change["fell"]:
        outcome = outcome_of(found, name)
        fall = -outcome.share(outcome.after)
        sentences.append(f"{wording.measure(name)} fell by {fall:{percent_form(fall)}}.")
    for change, what in _WHAT_HAPPENED.items():
        sentences += [f"{wording.measure(name)} {what}." for name in by_change[change]]
    return sentences


def percent_form(share: float) -> str:
    """Whole percentages, unless rounding would make a bias vanish that has only become small."""
    left = abs(1 - abs(share))
    return f".{math.ceil(-math.log10(left)) - 2}%" if 0 < left < 0.01 else ".0%"


def _why_they_disagree(found: Experiment, wording: Wording) -> str:
    move, groups = found.moves["move"].mean(), wording.study.groups
    towards, other = groups[::-1] if move < 0 else groups
    return (
        f"To offset the model’s lean to “{wording.study.pronouns[groups.index(other)]}”, the words "
        f"had to move to the {towards} side of the embeddings."
    )


def what_failed(found: Experiment, wording: Wording) -> str:
    notes = unbalanced_notes(found, wording.study.pronouns)
    if others := list(found.moves.loc[~found.moves["balanced"], "word"])[_NAMED:]:
        notes[_NAMED:] = [f"Nor can: {', '.join(others)}."]
    return " ".join(notes)
