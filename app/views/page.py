"""The frame around the views, and the questions by which the page loads its parts.

It first asks for a run's bundle, then for a view's layout, and then for the figures in that.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Annotated, Any

from dash import html
from pydantic import Field

from birth_of_bias.app.content import scores
from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import aria, select, stores, widget
from birth_of_bias.app.content.progress import unit_lead
from birth_of_bias.app.content.question import Question, Reply
from birth_of_bias.app.content.url_state import CLOCK, SCALE, SPEED, THEME
from birth_of_bias.app.content.wording import PHASE_LABELS
from birth_of_bias.app.datasets import browser_model, said
from birth_of_bias.app.datasets.registry import DATASETS
from birth_of_bias.app.live import lab
from birth_of_bias.app.live.word import LookupQuestion, stored_lookups
from birth_of_bias.app.views.registry import DOORS, FIGURES, OPTIONS, VIEWS
from birth_of_bias.backend import limits
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.damage import reading

_FIGURES_AT_ONCE = 32


class RunQuestion(Question):
    """A run's bundle: its timeline, its URL options and its words."""

    kind, queue, has_content = "run", "pages", False

    def answer(self, displayed: DisplayedRun) -> Reply:
        with reading(displayed.seeds.runs):
            return _bundle(displayed)


class ViewQuestion(Question):
    kind, queue = "view", "pages"

    view: str
    page: str | None = None  # of a view that is paged by an option
    in_place: bool = False  # the view is open already, and its run has grown

    def answer(self, displayed: DisplayedRun) -> Reply:
        if self.view not in VIEWS or self.page not in VIEWS[self.view].pages(displayed):
            raise UserError("There is no such view.")
        with reading(displayed.seeds.runs):
            layout = VIEWS[self.view].layout(displayed, *filter(None, [self.page]))
        footer = html.P(displayed.footer, className="hint")
        content = [html.Section(layout, id=f"view-{self.view}"), footer]
        return {"content": content, "in_place": self.in_place}


class FiguresQuestion(Question):
    """Variants of figures, such as "along/stsb", and of datasets, such as "curves/stsb"."""

    kind, queue, has_content = "figures", "pages", False

    keys: Annotated[list[str], Field(max_length=_FIGURES_AT_ONCE)]

    def check(self, displayed: DisplayedRun) -> None:
        for key in self.keys:
            name = key.partition("/")[0]
            declared = FIGURES.get(name) or DATASETS.get(name)
            if not declared or key not in declared.keys(name, displayed):
                raise UserError("There is no such figure.")

    def answer(self, displayed: DisplayedRun) -> Reply:
        figures, variants = {}, defaultdict(list)
        with reading(displayed.seeds.runs):
            for key in dict.fromkeys(self.keys):
                name, _, variant = key.partition("/")
                if name in FIGURES:
                    figures[key] = FIGURES[name].variant(key, displayed)
                else:
                    variants[name].append(variant)
            for name, wanted in variants.items():
                built = DATASETS[name].build(displayed, wanted)
                figures |= {f"{name}/{variant}": built[variant] for variant in wanted}
        return {"figures": figures}


def question_types(is_live: bool) -> list[type[Question]]:
    live: list[type[Question]] = [
        LookupQuestion,
        *(each for view in VIEWS.values() for each in view.questions),
    ]
    return [RunQuestion, ViewQuestion, FiguresQuestion, *(live if is_live else ())]


def first_questions(displayed: DisplayedRun) -> list[Question]:
    """What the page asks when it is opened without parameters."""
    guesses = FiguresQuestion(keys=[f"said/{word}" for word in displayed.followed])
    return [RunQuestion(), ViewQuestion(view="tour", page="1"), guesses]


def frame(runs: Mapping[str, str]) -> html.Div:
    """`runs` has the name of each run, by its id."""
    settings = [select("run", "Run", runs)] if len(runs) > 1 else []
    header = [
        html.H1("Birth of Bias"),
        html.Nav(className="tabs", **aria(label="Views"), **widget("tabs")),
        html.Div([*settings, select(THEME, "Theme")], className="settings"),
        html.Div(id="selection", **widget("selection")),
        html.Div(id="answer-lookup", role="status"),
    ]
    playback = [select(SPEED, "Speed"), select(SCALE, "Scale"), select(CLOCK, "In")]
    dock = [html.Div(id="timeline", **widget("timeline")), html.Div(playback, className="settings")]
    kinds = "run", "view", "figures", "lookup", "progress"
    parts = [
        *(store for kind in kinds for store in stores(kind)),
        html.Header(header),
        html.Main([html.Div(id="waiting"), html.Div(id="status"), html.Div(id="answer-view")]),
        html.Aside(
            [html.Section(id="training"), html.Div(dock)],
            className="dock",
            **aria(label="Timeline"),
        ),
    ]
    return html.Div(parts, id="page")


def _bundle(displayed: DisplayedRun) -> Reply:
    run = displayed.seeds
    return {
        "name": displayed.name,
        "groups": run.study.groups,
        "clock": displayed.manifest.clock,
        "noKnowledge": displayed.wording.no_knowledge,
        "timeline": [_stop(row, displayed) for row in displayed.times.to_dict("records")],
        "plannedTokens": displayed.planned_tokens,
        "unitLead": unit_lead(displayed),
        "phases": [
            {"phase": phase, "first_tokens": tokens, "label": PHASE_LABELS[phase]}
            for phase, tokens in displayed.phases[["phase", "first_tokens"]].to_numpy().tolist()
        ],
        "options": {name: option.for_scripts(displayed) for name, option in OPTIONS.items()},
        "leadNote": f", seed {run.lead.seed}" if displayed.lead_note else "",
        "doors": [
            (title(displayed.wording), [(view.name, view.resets) for view in views])
            for title, views in DOORS
        ],
        "wordless": [name for name, view in VIEWS.items() if not view.has_words],
        "model": browser_model.offer(displayed),
        "prepared": said.prepared(displayed),
        "pronouns": run.coverage.followed or run.study.pronouns,
        "pagedBy": {name: view.paged_by.name for name, view in VIEWS.items() if view.paged_by},
        "figures": {
            name: [option.name for option in figure.options]
            for name, figure in (FIGURES | lab.FIGURES).items()
        },
        "limits": {
            "words": limits.MAX_WORDS,
            "letters": limits.MAX_WORD_LENGTH,
            "sentence": limits.MAX_SENTENCE_LENGTH,
        },
        "lookups": None if displayed.is_live else stored_lookups(displayed),
        "words": {word: scores.facts(displayed, word) for word in run.coverage.targets},
        "scores": scores.constants(displayed),
    }


def _stop(row: Mapping[Hashable, Any], displayed: DisplayedRun) -> dict[str, Any]:
    """One checkpoint on the timeline."""
    moment, epoch = displayed.moments[row["checkpoint"]], row["epoch"]
    label = moment
    if not math.isnan(epoch):
        label += f" · epoch {epoch:.{3 if epoch < 0.1 else 2}f}"
    if not math.isnan(row["perplexity"]):
        label += f" · perplexity {row['perplexity']:.0f}"
    stop = {"checkpoint": row["checkpoint"], "tokens": row["tokens"], "moment": moment}
    stop["isUnlearnt"] = row["checkpoint"] in displayed.unlearnt
    return stop | {"epoch": None if math.isnan(epoch) else epoch, "label": label}
