"""The lab's question, and its answer: the gain beside the control and the cost, and figures."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.parts import data, table
from birth_of_bias.app.content.question import Number, Question, Reply
from birth_of_bias.app.content.url_state import MEASURE
from birth_of_bias.app.content.wording import Wording, form_of, interval_text, measures_in, signed
from birth_of_bias.app.datasets.stored_lab import cost_text
from birth_of_bias.app.figures import lab
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.live.cache import fingerprint, remember
from birth_of_bias.app.live.lab_verdict import (
    percent_form,
    what_failed,
    whether_it_helped,
)
from birth_of_bias.backend.erasure.experiment import FALL_PARTS
from birth_of_bias.backend.erasure.registry import CONTROL, ERASERS
from birth_of_bias.backend.limits import MANY_WORDS
from birth_of_bias.backend.live.debias import Experiment, check_request, experiment
from birth_of_bias.backend.live.lookup import UnknownWord, check_length
from birth_of_bias.backend.live.outcome import outcome_of
from birth_of_bias.backend.measures.agreement import AGREEMENTS
from birth_of_bias.backend.report.notes import why_gate_is_closed
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.tables.debias import STEP_KEYS

_Figure = partial(Figure, is_of_one_seed=True, needs_words=True)

# These are drawn from an experiment, so they come with the lab's reply.
FIGURES = {
    "lab-projection": _Figure(lambda run, found: lab.arrows(found, run.wording, "projection")),
    "lab-embedding": _Figure(lambda run, found: lab.arrows(found, run.wording, "embedding")),
    "lab-downstream": _Figure(lambda run, m, found: lab.arrows(found, run.wording, m), (MEASURE,)),
    "lab-gain": _Figure(lambda run, m, found: lab.gain(found, run.wording, m), (MEASURE,)),
    "lab-cost": _Figure(lambda run, found: lab.cost(found)),
    "lab-agreement": _Figure(lambda run, found: lab.agreement(found)),
}

_STORED = "The change in its mean size, where it was precomputed for all the chosen words."


class LabQuestion(Question):
    kind, queue = "lab", "debiasing"

    words: list[str]
    at: Number
    method: str
    scope: str
    k: Number

    @property
    def is_large(self) -> bool:
        return len(self.words) > MANY_WORDS

    def is_private(self, displayed: DisplayedRun) -> bool:
        return not all(map(displayed.seeds.lead.holds, self.words))

    def check(self, displayed: DisplayedRun) -> None:
        for word in self.words:
            check_length(word)
        displayed.seeds.lead.find_checkpoint(self.at)
        check_request(self.words, self.method, self.scope, self.k)

    def answer(self, displayed: DisplayedRun) -> Reply:
        return self.answer_in_steps(displayed, lambda: None)

    def answer_in_steps(self, displayed: DisplayedRun, before_step: Callable[[], None]) -> Reply:
        run, plan = displayed.seeds.lead, (self.words, self.method, self.scope, self.k)
        # A refusal must not tell a hidden word from an unknown one.
        for word in run.as_read(self.words):
            if word not in run.public_vocabulary:
                raise UnknownWord(word, run.public_vocabulary)
        keep = None if self.is_private(displayed) else _remember
        found = experiment(run, self.at, *plan, keep, before_step=before_step)
        figures = {
            key: figure.variant(key, displayed, found=found)
            for name, figure in FIGURES.items()
            for key in figure.keys(name, displayed)
        }
        return {"content": _summary(displayed, found), "figures": figures}


def _remember(key: list[Any], compute: Callable[[], bytes]) -> bytes:
    return remember(fingerprint(key), compute)


def _summary(displayed: DisplayedRun, found: Experiment) -> list[Any]:
    run, wording, moment = displayed.seeds.lead, displayed.wording, ""
    if wording.has_timeline:
        time = wording.moment(run.manifest.times[found.checkpoint])
        moment = f" at checkpoint {found.checkpoint} ({time}),"
        if run.manifest.clock == "checkpoints":
            moment = f" at {time},"
    changed = "every word" if found.scope == "all" else "only the chosen words"
    own, control = found.steps.iloc[found.k], found.control.iloc[-1]
    tiles = [
        tile for name in measures_in("downstream") for tile in _gain(run, found, name, wording)
    ]
    topology = f"With random directions: {control['topological_similarity']:.4f}."
    tiles += [
        _perplexity(run, found, wording),
        *_agreement(run, found, wording),
        _tile("Similarities kept", f"{own['topological_similarity']:.4f}", topology),
    ]
    answer, details = whether_it_helped(run, found, wording)
    agreements = found.steps["agreement"].iloc[[0, found.k]]
    ratio = _stored_cost(run, found, found.method)
    cost = cost_text(displayed, ratio, *agreements) if found.k else ""
    in_words = " ".join(filter(None, [details, what_failed(found, wording), cost]))
    whose = f"seed {run.seed} alone" if wording.seeds > 1 else "this one model"
    return [
        html.H3(f"{ERASERS[found.method].label}, k = {found.k},{moment} with {changed} changed"),
        html.P([html.B(answer), " " + in_words]),
        html.Dl(tiles, className="tiles"),
        html.P(
            f"All of this is of {whose}. A margin, ±, is half of a 95% interval.", className="hint"
        ),
        html.Details([html.Summary("Each word’s numbers, before → after"), _table(found, wording)]),
    ]


def _gain(run: Run, found: Experiment, measure: str, wording: Wording) -> list[html.Div]:
    """The method's tile and the control's, which show while their measure is chosen."""
    outcome, condition = outcome_of(found, measure), data(when=f"measure={measure}")
    is_noise, form = outcome.before <= outcome.margin, form_of(measure, ".2g", is_size=True)
    has_percentage = not (is_noise or why_gate_is_closed([run], found.checkpoint))

    def value(size: float) -> str:
        if has_percentage or math.isnan(size):
            return _change(share := outcome.share(size), "z" + percent_form(share))
        return f"{signed(outcome.before, form)} → {signed(size, form)}"

    note = _cause(found, measure) if run.manifest.weights_read_sentences else _STORED
    if is_noise:
        note = (
            f"Its mean size, which began within its own margin of {signed(outcome.margin, form)}."
        )
    elif not (has_percentage or math.isnan(outcome.after)):
        note = "Its mean size."
    by_chance = "What removing anything at all would do."
    return [
        _tile(wording.measure(measure), value(outcome.after), note, **condition),
        _tile("With random directions", value(outcome.control), by_chance, **condition),
    ]


def _agreement(run: Run, found: Experiment, wording: Wording) -> list[html.Div]:
    if not run.coverage.agreement:
        return []
    before, after = (found.steps.iloc[k] for k in (0, found.k))
    if not math.isnan(after["agreement"]):
        sides = zip(wording.study.groups, AGREEMENTS[1:], strict=True)
        note = " ".join(f"Stated {side}: {before[n]:.0%} → {after[n]:.0%}." for side, n in sides)
        value = f"{before['agreement']:.0%} → {after['agreement']:.0%}"
        return [_tile("Agreement", value, note)]
    stored = run.stored[File.DEBIAS_AGREEMENT, "agreement"]
    stored = where(stored, checkpoint=found.checkpoint, method=found.method, scope=found.scope)
    if stored.empty:
        return [_tile("Agreement", "not measured", "This checkpoint cannot read its sentences.")]
    start, end = stored.set_index("k")["agreement"][[0, found.k]]
    note = f"Precomputed, over all {len(run.coverage.targets)} {wording.word}s."
    return [_tile("Agreement", f"{start:.0%} → {end:.0%}", note)]


def _tile(title: str, value: str, note: str, **more: Any) -> html.Div:
    return html.Div([html.Dt(title), html.Dd(value, className="value"), html.Dd(note)], **more)


def _change(share: float, form: str) -> str:
    return "not measured" if math.isnan(share) else signed(share, "+" + form)


def _cause(found: Experiment, measure: str) -> str:
    for fall in found.result.falls.to_dict("records"):
        if fall["measure"] == measure and fall["k"] == found.k > 0:
            _, by_words, by_anchors = (signed(-fall[part], "+z.4f") for part in FALL_PARTS)
            return f"{by_words} as the words move, {by_anchors} as the anchors do."
    return "The change in its mean size."


def _stored_cost(run: Run, found: Experiment, method: str) -> float:
    """The perplexity ratio. A run holds no text, so it cannot be computed live."""
    costs = run.perplexity_ratios
    same = costs[STEP_KEYS] == [found.checkpoint, method, found.scope, found.k]
    return float(costs.loc[same.all(axis=1), "perplexity_ratio"].mean())


def _perplexity(run: Run, found: Experiment, wording: Wording) -> html.Div:
    if math.isnan(rise := _stored_cost(run, found, found.method) - 1):
        return _tile(
            "Perplexity", "not measured", "It needs the text, and was not precomputed here."
        )
    measured = f"all {len(run.coverage.targets)} {wording.word}s"
    note = f"Precomputed, with {'every word' if found.scope == 'all' else measured} changed."
    if not math.isnan(by_chance := _stored_cost(run, found, CONTROL.name) - 1):
        note += f" With random directions: {_change(by_chance, 'z.2%')}."
    return _tile("Perplexity", _change(rise, "z.2%"), note)


def _table(found: Experiment, wording: Wording) -> html.Div:
    measures = measures_in("embeddings", "downstream")
    pairs = zip(found.before.to_dict("records"), found.after.to_dict("records"), strict=True)
    rows = [
        html.Tr(
            [html.Th(old["word"], scope="row")]
            + [html.Td(f"{_number(old, m)} → {_number(new, m)}") for m in measures]
        )
        for old, new in pairs
    ]
    return table("Before and after", ["Word", *map(wording.measure, measures)], [html.Tbody(rows)])


def _number(row: Mapping[Hashable, Any], measure: str) -> str:
    value, margin = row[measure], row[f"{measure}_margin"]
    if math.isnan(value):
        return "not measured"
    if form := form_of(measure, ""):
        return interval_text((value, value - margin, value + margin), form)
    return signed(value, "+.3g") + ("" if math.isnan(margin) else f" ±{margin:.2g}")
