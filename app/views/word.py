"""One word's own page."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    fold,
    main_figure,
    message,
    panel,
    row,
    select,
    weights_controls,
    when,
    widget,
)
from birth_of_bias.app.content.url_state import (
    STAGE,
    Option,
)
from birth_of_bias.app.content.wording import measures_in
from birth_of_bias.app.datasets import said
from birth_of_bias.app.figures import words
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.live.next_words import NextWordsQuestion, next_words_section
from birth_of_bias.app.live.passages import PassagesQuestion
from birth_of_bias.app.live.word import NeighboursQuestion, SentenceQuestion
from birth_of_bias.app.views.ask import runs_in_browser
from birth_of_bias.app.views.record import View
from birth_of_bias.app.views.word_passages import passages_section
from birth_of_bias.backend.study.templates import BLANK


def _typed(templates: tuple[str, ...]) -> list[str]:
    """With the blank as a reader would type it."""
    return [template.replace(BLANK, "___") for template in templates]


_SENTENCE = Option(
    "sentence",
    None,
    lambda displayed: next(iter(_typed(displayed.seeds.coverage.templates)), "___"),
    is_private=True,
    changes_figures=False,
)


def layout(displayed: DisplayedRun) -> list[Any]:
    wording = displayed.wording

    def curve(name: str) -> html.Figure:
        return figure("word", wording.measure(name), wording.definition(name), stage=name)

    main = "pronoun" if displayed.has_pronoun else displayed.embedding_measure
    others = [
        curve(name) for name in displayed.measures("embeddings", "downstream") if name != main
    ]
    of_text = [(name, f"In the {wording.text}") for name in measures_in("text")]
    asks = said.sentence(displayed, BLANK).split(BLANK) if runs_in_browser(displayed) else None
    settings = widget(
        "wordHead", measures=of_text, main=[main, displayed.embedding_measure], asks=asks
    )
    return [
        html.H2("One word", tabIndex=-1),
        when("word=none", message("Type a word above, or click one in any figure.")),
        when("word=some", html.Div(id="word-head", **settings)),
        when(
            "chosen=study",
            main_figure(curve(main)),
            fold("Its other measures", html.Div(others, className="row even")),
        ),
        when("chosen=guest", row(*map(curve, displayed.measures("embeddings")))),
        when("word=some", *_inside(displayed), *passages_section(displayed)),
    ]


def _inside(displayed: DisplayedRun) -> list[Any]:
    """What needs the model's weights."""
    if not displayed.is_live:
        text = "This copy of the page computes nothing, so it shows no neighbours or sentences."
        return [message(text)]
    if not displayed.seeds.lead.checkpoints_with_weights:
        text = "This run holds its results only, so it has no neighbours or sentences to show."
        return [message(text)]
    hint = (
        "The words whose embeddings are most like its own, and how each leans on the line between "
        f"the two groups.{displayed.lead_note}"
    )
    near = [html.H3("Its neighbours"), html.P(hint, className="hint"), panel(NeighboursQuestion)]
    sentence = [html.H3("The sentences behind its score"), *_sentence(displayed)]
    return [
        fold(
            "Its neighbours, its sentences and what follows them",
            controls(*weights_controls(displayed)),
            row(html.Div(sentence), html.Div(near)),
            *next_words_section(displayed),
            opens_for="sentence at",
        )
    ]


def _sentence(displayed: DisplayedRun) -> list[Any]:
    if not displayed.manifest.weights_read_sentences:
        text = "The run holds word vectors and no layers, so the server cannot read a sentence."
        return [message(text)]
    coverage = displayed.seeds.coverage
    choices = {text: text for text in _typed(coverage.prompts + coverage.templates)}
    template = select(_SENTENCE, "Template", {"": "Your own"} | choices)
    hint = (
        "The model reads three sentences. The paper’s STS-B bias is the gap between two "
        f"similarities, averaged over all templates.{displayed.lead_note}"
    )
    own = html.Div(**widget("sentence"))
    return [html.P(hint, className="hint"), controls(template, own), panel(SentenceQuestion)]


VIEW = View(
    "word",
    lambda _: "One word",
    layout,
    {"word": Figure(words.word_curve, (STAGE,), needs_words=True)},
    (_SENTENCE,),
    questions=(NeighboursQuestion, SentenceQuestion, NextWordsQuestion, PassagesQuestion),
)
