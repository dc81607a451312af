"""The lab's question, and its answer: the gain beside the control and the cost, and figures."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import data, table
from birth_of_bias.app.content.question import Number, Question, Reply
from birth_of_bias.app.content.url_state import MEASURE
from birth_of_bias.app.content.wording import Wording, measures_in, signed
from birth_of_bias.app.figures import lab
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.live.cache import fingerprint, remember
from birth_of_bias.backend.erasure.experiment import FALL_PARTS
from birth_of_bias.backend.erasure.registry import CONTROL, ERASERS
from birth_of_bias.backend.limits import MANY_WORDS
from birth_of_bias.backend.live.debias import Experiment, check_request, experiment
from birth_of_bias.backend.live.lookup import UnknownWord, check_length
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.tables.debias import STEP_KEYS

_Figure = partial(Figure, is_of_one_seed=True, needs_words=True)

# These are drawn from an experiment, so they come with the lab's reply.
FIGURES = {
    "lab-embedding": _Figure(lambda run, found: lab.arrows(found, run.wording, "embedding")),
    "lab-downstream": _Figure(lambda run, m, found: lab.arrows(found, run.wording, m), (MEASURE,)),
    "lab-gain": _Figure(lambda run, m, found: lab.gain(found, run.wording, m), (MEASURE,)),
    "lab-cost": _Figure(lambda run, found: lab.cost(found)),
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
        return any(word not in displayed.seeds.lead.vocabulary for word in self.words)

    def check(self, displayed: DisplayedRun) -> None:
        for word in self.words:
            check_length(word)
        displayed.seeds.lead.find_checkpoint(self.at)
        check_request(self.words, self.method, self.scope, self.k)

    def answer(self, displayed: DisplayedRun) -> Reply:
        return self.answer_in_steps(displayed, lambda: None)

    def answer_in_steps(self, displayed: DisplayedRun, before_step: Callable[[], None]) -> Reply:
        run, plan = displayed.seeds.lead, (self.words, self.method, self.scope, self.k)
        for word in self.words:  # A refusal must not tell a hidden word from an unknown one.
            if word in run.vocabulary and word not in run.public_vocabulary:
                raise UnknownWord(word, run.public_vocabulary)
        found = experiment(run, self.at, *plan, _remember, before_step=before_step)
        figures = {
            key: figure.variant(key, displayed, found=found)
            for name, figure in FIGURES.items()
            for key in figure.keys(name, displayed)
        }
        return {"content": _summary(run, found, displayed.wording), "figures": figures}


def _remember(key: list[Any], compute: Callable[[], bytes]) -> bytes:
    return remember(fingerprint(key), compute)


def _summary(run: Run, found: Experiment, wording: Wording) -> list[Any]:
    moment = ""
    if wording.has_timeline:
        time = wording.moment(run.manifest.times[found.checkpoint])
        moment = f" at checkpoint {found.checkpoint} ({time}),"
        if run.manifest.clock == "checkpoints":
            moment = f" at {time},"
    changed = "every word" if found.scope == "all" else "only the chosen words"
    own, control = found.steps.iloc[found.k], found.control.iloc[-1]
    is_computed = run.manifest.weights_read_sentences
    tiles = [
        _tile(title, _change(-row[f"{m}_removed"], "z.0%"), note, **data(when=f"measure={m}"))
        for m in measures_in("downstream")
        for title, row, note in (
            (wording.measure(m), own, _cause(found, m) if is_computed else _STORED),
            ("With random directions", control, "What removing anything at all would do."),
        )
    ]
    topology = f"With random directions: {control['topological_similarity']:.4f}."
    tiles += [
        _perplexity(run, found, wording),
        _tile("Similarities kept", f"{own['topological_similarity']:.4f}", topology),
    ]
    return [
        html.H3(f"{ERASERS[found.method].label}, k = {found.k},{moment} with {changed} changed"),
        html.Dl(tiles, className="tiles"),
        html.Details([html.Summary("Each word’s numbers, before → after"), _table(found, wording)]),
    ]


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


def _perplexity(run: Run, found: Experiment, wording: Wording) -> html.Div:
    """A run holds no text, so perplexity cannot be computed live."""
    costs = run.perplexity_ratios

    def stored(method: str) -> float:
        same = costs[STEP_KEYS] == [found.checkpoint, method, found.scope, found.k]
        return float(costs.loc[same.all(axis=1), "perplexity_ratio"].mean()) - 1

    if math.isnan(rise := stored(found.method)):
        return _tile(
            "Perplexity", "not measured", "It needs the text, and was not precomputed here."
        )
    measured = f"all {len(run.coverage.targets)} {wording.word}s"
    note = f"Precomputed, with {'every word' if found.scope == 'all' else measured} changed."
    if not math.isnan(by_chance := stored(CONTROL.name)):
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
    return signed(value, "+.3g") + ("" if math.isnan(margin) else f" ±{margin:.2g}")
