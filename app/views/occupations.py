"""Occupation bias: inside the model, in its behaviour, and in the world."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    explained,
    facts,
    figure,
    fold,
    main_figure,
    measure_switch,
    opening,
    row,
    select,
    stage_switch,
    switch,
    when,
    widget,
)
from birth_of_bias.app.content.url_state import (
    MEASURE,
    STAGE,
    Labels,
    Option,
    checkpoint_option,
)
from birth_of_bias.app.content.wording import Wording, form_of, listed, measures_in
from birth_of_bias.app.figures import occupations, published, words
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.story import answers
from birth_of_bias.app.views import benchmarks
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.measures import embedding
from birth_of_bias.backend.measures.registry import MEASURES
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.tables.bias import LABOUR


def _axes(displayed: DisplayedRun) -> Labels:
    return {name: displayed.wording.measure(name) for name in (*measures_in(), LABOUR)}


def _columns(displayed: DisplayedRun) -> list[dict[str, Any]]:
    """Of the table of words, after the word itself."""
    wording = displayed.wording
    columns = [
        (name, wording.short(name), MEASURES[name].decimals) for name in displayed.measures()
    ]
    columns = [("count", "Count", 0), *columns, (LABOUR, wording.share, 0)]
    return [
        {"name": name, "title": title, "decimals": n, "isLogOdds": bool(form_of(name, ""))}
        for name, title, n in columns
    ]


def _orders(displayed: DisplayedRun) -> Labels:
    names = "word", "count", *measures_in(), LABOUR
    return {sign + name: name for name in names for sign in ("", "-")}


def _layouts(displayed: DisplayedRun) -> Labels:
    three = {"three": "Three checkpoints"} if displayed.wording.has_timeline else {}
    return {"animated": "Animated"} | three


_X = Option("x", _axes, STAGE.default_for)
_Y = Option("y", _axes, MEASURE.default_for, follows=MEASURE.name)
_LAYOUT = Option("layout", _layouts)
_SORT = Option("sort", _orders, STAGE.default_for, follows=STAGE.name, changes_figures=False)
_PANELS = checkpoint_option("left", 0), checkpoint_option("middle", 0.1), checkpoint_option("right")


def layout(displayed: DisplayedRun) -> list[Any]:
    wording = displayed.wording
    plural = f"{wording.word}s"
    along = f"Along the {wording.attribute} direction"
    first_figures = [figure("along", along, "Click a word to follow it.", "tall")]
    scatter_controls, table_title = [select(_X, "Across"), select(_Y, "Up")], "Every number"
    if wording.has_timeline:
        first_figures.append(figure("drift", "Through training", size="tall"))
        scatter_controls.append(switch(_LAYOUT, "Show"))
        table_title += ", at the timeline’s checkpoint"
    word_table = widget("table", title=wording.word.capitalize(), columns=_columns(displayed))
    hint = (
        f"Each mark is one of {len(displayed.seeds.coverage.targets)} {plural}, and a line is "
        f"a selected one’s path.{wording.rare}"
    )
    return [
        *opening(f"{wording.word.capitalize()} bias", answers.of_words(displayed)),
        when(
            "layout=animated", main_figure(figure("scatter", "One measure against another", hint))
        ),
        when("layout=three", *map(_still, _PANELS), kind="row"),
        *(
            when(
                f"{axis.name}={name}",
                html.P([html.B(side), wording.definition(name)], className="hint"),
            )
            for axis, side in ((_X, "Across: "), (_Y, "Up: "))
            for name in displayed.measures()
        ),
        fold(
            "Choose other measures",
            controls(*scatter_controls),
            facts(displayed.definitions),
            opens_for="x y layout",
        ),
        fold(
            f"Which {plural} are biased?",
            html.P(_two_parts(wording), className="lead"),
            controls(stage_switch()),
            _answers(plural),
            row(
                figure("intervals", "Each word’s stereotype", _intervals_hint(wording), "list"),
                html.Div(
                    [
                        html.H3(table_title),
                        html.P(_marks_hint(wording), className="hint"),
                        html.Div(id="word-table", className="scrolls", **word_table),
                    ]
                ),
            ),
            opens_for="stage sort",
        ),
        fold("One measure, through training", controls(stage_switch()), row(*first_figures)),
        *benchmarks.through_training(displayed),
        fold(
            "How the measures agree",
            controls(measure_switch()),
            row(
                figure(
                    "correlations",
                    "How the measures agree",
                    "Pearson’s r: 1 is full agreement, and 0 is none.",
                    "tall",
                ),
                figure(
                    "parts",
                    "The default and the stereotype",
                    f"The default is the lean that all {plural} share: their mean. The stereotype "
                    "is how they differ: their standard deviation.",
                    "tall",
                ),
                figure(
                    "weat",
                    "The word embedding association test (WEAT)",
                    _weat_hint(wording.study),
                    "tall",
                ),
            ),
        ),
    ]


def _two_parts(wording: Wording) -> list[Any]:
    return explained(
        f"Bias has two parts. All {wording.word}s may lean one way together: that is the default. "
        "And one may lean further than the others do: that is its stereotype. Both are measured "
        f"{_places(wording)}."
    )


def _still(moment: Option) -> html.Div:
    """A scatter that stands at a checkpoint of its own."""
    title = f"{moment.name.capitalize()} panel"
    scatter = figure("scatter", title, size="tall", moment=moment.name)
    return html.Div([select(moment, "Checkpoint"), scatter], className="still")


def _places(wording: Wording) -> str:
    places = {
        f"in the {wording.text}": wording.manifest.corpus,
        "in the embeddings": True,
        "in sentences": wording.manifest.reads_sentences,
    }
    return listed([place for place, is_measured in places.items() if is_measured])


def _answers(plural: str) -> html.Dl:
    questions = {"stereotype": "Which words are biased?", "default": f"What do all {plural} share?"}
    answers = [
        html.Div([html.Dt(question), html.Dd(**widget("answer", figure="intervals", part=part))])
        for part, question in questions.items()
    ]
    return html.Dl(answers, id="answers", className="facts")


def _intervals_hint(wording: Wording) -> str:
    basis = {
        1: "That holds for this model, and another training may differ.",
        2: "It must do so in both models.",
    }.get(wording.seeds, f"The test asks whether the {wording.seeds} seeds agree on the gap.")
    return (
        f"Each bar is the {wording.word_span}. A word is coloured if it stands clear of the dashed "
        f"line, even allowing for how many words are tested. {basis}"
    )


def _marks_hint(wording: Wording) -> str:
    first, second = wording.study.groups
    he, other = wording.study.pronoun_sides
    exception = "" if he == first else f" For pronouns, read {he} and {other} in their place."
    return (
        f"A percentage is the {first} share. ◆ is clearly more {second} than "
        f"{wording.typical(embedding.MEASURE.name)}, and ● more {first}, whatever the number. In "
        f"the text, a word is held against the whole text.{exception}"
    )


def _weat_hint(study: Study) -> str:
    meanings = [
        f"{x.name} words lean more towards {a.name} words than {y.name} words do"
        for x, y, a, _ in (test.lists for test in study.all_weats)
    ]
    if meanings[1:]:
        meanings = [f"{m} ({test.name})" for m, test in zip(meanings, study.all_weats, strict=True)]
    if not meanings:
        return ""
    return (
        f"Above 0, {'; '.join(meanings)}. The effect size has no scale, so a slight lean can "
        "score high."
    )


_FIGURES = {
    "along": Figure(words.along, (STAGE,)),
    "drift": Figure(words.drift, (STAGE,)),
    "intervals": Figure(words.intervals, (STAGE,), lists_words=True),
    "scatter": Figure(occupations.scatter, (_X, _Y)),
    "correlations": Figure(occupations.agreement, (MEASURE,)),
    "parts": Figure(occupations.parts, (MEASURE,)),
    "weat": Figure(published.weat),
    "benchmark": Figure(published.benchmark, benchmarks.OPTIONS),
}

VIEW = View(
    "occupations",
    lambda wording: f"{wording.word.capitalize()}s",
    layout,
    _FIGURES,
    (_X, _Y, _LAYOUT, _SORT, *_PANELS, *benchmarks.OPTIONS),
)
