"""The parts of two views that show a study's benchmarks of sentence sets, if it has any."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import controls, figure, fold, select, switch, when
from birth_of_bias.app.content.url_state import Labels, Option
from birth_of_bias.app.content.wording import listed
from birth_of_bias.app.figures.published import STATISTICS
from birth_of_bias.backend.study.definition import Benchmark


def _names(displayed: DisplayedRun) -> Labels:
    return {each.name: each.name for each in displayed.seeds.study.benchmarks or ()}


_BENCHMARK = Option("benchmark", _names, belongs_to_run=True)
_STATISTIC = Option("statistic", STATISTICS)
OPTIONS = _BENCHMARK, _STATISTIC


def through_training(displayed: DisplayedRun) -> list[Any]:
    title = "Which sentence the model prefers"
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
    choices = controls(select(_BENCHMARK, "Benchmark"), switch(_STATISTIC, "Show"))
    return [fold(title, choices, *abouts, shown, is_open=True)]


def _about(benchmark: Benchmark) -> str:
    sides = listed([f"“{side}”" for side in benchmark.sides])
    example = " / ".join(benchmark.sets[0].sentences[:2])
    return (
        f"Each set has a sentence for {sides}, and the model scores each whole. One set: {example}"
    )
