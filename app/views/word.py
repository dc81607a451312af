"""One word's own page."""

from dash import html

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.wording import STAGES
from birth_of_bias.app.views import parts
from birth_of_bias.app.views.parts import controls, data, figure, panel, row, section, select, when


def view(shown: Shown) -> html.Section:
    wording = shown.wording
    curves = [figure("word", wording.measure(m), wording.definition(m), stage=m) for m in STAGES]
    spans = "Each band is a 95% interval."
    if wording.seeds > 1:
        spans = "Each curve is the seeds’ mean, and its band spans all their 95% intervals."
    return section(
        "word",
        "One word",
        f"The word that you chose last{', from any that the model knows' * shown.is_live}. {spans}",
        when(
            {"word": ""},
            html.P("Type a word above, or click one in any figure.", className="message"),
        ),
        when(
            {"word": True},
            html.Div(id="word-head"),
            html.Div(curves, className="row even"),
            *_inside(shown),
        ),
    )


def _inside(shown: Shown) -> list[html.Div | html.P]:
    if not shown.is_live:
        text = "This copy of the page computes nothing, so it shows no neighbours or sentences."
        return [html.P(text, className="message")]
    if not shown.seeds.lead.checkpoints_with_weights:
        text = "This run holds its results only, so it has no neighbours or sentences to show."
        return [html.P(text, className="message")]
    sentence = [
        html.H3("The sentences behind its score"),
        html.P(
            "The model reads three sentences. STS-B bias is the gap between two similarities, "
            f"averaged over all templates.{shown.lead_note}",
            className="hint",
        ),
        controls(select("sentence", "Template", "sentences"), html.Div(**data(input="sentence"))),
        panel("sentence"),
    ]
    if not shown.manifest.holds_network:
        text = "The run holds word vectors and no layers, so the server cannot read a sentence."
        sentence[1:] = [html.P(text, className="message")]
    near = [
        html.H3("Its neighbours"),
        html.P(
            f"The words whose embeddings are most like its own.{shown.lead_note}", className="hint"
        ),
        panel("neighbours"),
    ]
    return [
        html.Div(controls(*parts.weights_controls(shown.wording)), className="rule"),
        row(html.Div(sentence), html.Div(near)),
    ]
