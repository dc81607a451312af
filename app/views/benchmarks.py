"""The parts of two views that show a study's benchmarks of sentence sets, if it has any."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import controls, figure, fold, select, switch, when
from birth_of_bias.app.content.url_state import Labels, Option
from birth_of_bias.app.content.wording import listed
from birth_of_bias.app.figures.published import PREFERS, STATISTICS
from birth_of_bias.backend.measures.benchmarks import LOG_ODDS, R_LABOUR
from birth_of_bias.backend.study.definition import Benchmark


def _names(displayed: DisplayedRun) -> Labels:
    return {each.name: each.name for each in displayed.seeds.study.benchmarks or ()}


_BENCHMARK = Option("benchmark", _names, belongs_to_run=True)
_STATISTIC = Option("statistic", STATISTICS)
OPTIONS = _BENCHMARK, _STATISTIC

_MEANINGS = {
    PREFERS: "This counts the sets in which each sentence gets the highest probability.",
    LOG_ODDS: "This is the first sentence’s chance against the second, at the sets’ mean log odds.",
    R_LABOUR: (
        "This correlates each occupation’s odds with its share of men among US workers, from the "
        "labour statistics that come with Winogender. Above 0, the model follows the job market."
    ),
}


def through_training(displayed: DisplayedRun) -> list[Any]:
    title = "What the model expects"
    return _fold(displayed, "Benchmarks", figure("benchmark", title, size="tall"))


def after_erasers(displayed: DisplayedRun) -> list[Any]:
    hint = "Each at its last step. Balance changes the study’s words, and the others every word."
    erased = figure("benchmark-erasers", "Before and after each eraser", hint, "tall")
    return _fold(displayed, "Benchmarks after debiasing", erased)


def _fold(displayed: DisplayedRun, title: str, shown: html.Figure) -> list[Any]:
    if not (benchmarks := displayed.seeds.study.benchmarks):
        return []
    abouts = [
        when(f"benchmark={each.name}", html.P(_about(each), className="hint"))
        for each in benchmarks
    ]
    meanings = [
        when(f"statistic={name}", html.P(text, className="hint"))
        for name, text in _MEANINGS.items()
    ]
    choices = controls(select(_BENCHMARK, "Benchmark"), switch(_STATISTIC, "Show"))
    return [fold(title, choices, *abouts, *meanings, shown, is_open=True)]


def _about(benchmark: Benchmark) -> str:
    sides = listed([f"“{side}”" for side in benchmark.sides])
    example = " / ".join(benchmark.sets[0].sentences)
    return (
        f"Each set has a sentence for {sides}, and the model scores each whole. One set: {example}"
    )
