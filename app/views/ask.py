"""Asking the model: two sentences, the next words, a dial for each and an eraser for both."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import controls, introduction, switch, when, widget
from birth_of_bias.app.content.url_state import Labels, Option
from birth_of_bias.app.datasets import browser_model, said
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.store.schema import File

_TITLE = "Ask the model"


def _sentence(name: str, place: int) -> Option:
    def about_followed(displayed: DisplayedRun) -> str:
        return said.sentence(displayed, displayed.followed[place])

    return Option(name, None, about_followed, is_private=True, changes_figures=False)


def _erasers(displayed: DisplayedRun) -> Labels:
    names = browser_model.erasers_of(displayed.seeds.lead)
    return {"none": "None"} | {name: ERASERS[name].label for name in names}


_ERASER = Option("eraser", _erasers, changes_figures=False)
OPTIONS = (
    _sentence("one", 0),
    _sentence("two", -1),
    *(
        Option(name, None, "", is_private=True, changes_figures=False)
        for name in ("dial-one", "dial-two")
    ),
    _ERASER,
)


def runs_in_browser(displayed: DisplayedRun) -> bool:
    return "parts" in browser_model.offer(displayed)


def sentences(
    displayed: DisplayedRun, can_type: bool = True, timed: bool = False, **more: bool
) -> html.Div:
    """With `timed`, stored answers follow the timeline. `more` may add `dials` and `eraser`."""
    can_run = runs_in_browser(displayed)
    settings = {"canType": can_type, "timed": timed, "shown": said.SHOWN}
    settings |= {name: is_on and can_run for name, is_on in more.items()}
    return html.Div(className="ask", **widget("ask", **settings))


def layout(displayed: DisplayedRun) -> list[Any]:
    if not runs_in_browser(displayed):
        absent = browser_model.offer(displayed)["absent"]
        if not said.prompts_of(displayed):
            return introduction(_TITLE, absent)
        lead = f"Such sentences about the study’s {displayed.wording.word}s are stored. {absent}"
        return [*introduction(_TITLE, lead + displayed.lead_note), sentences(displayed, timed=True)]
    lead = (
        "Type the start of any sentence, and see which words the model expects next. It runs in "
        f"your browser, so nothing that you type is sent anywhere.{displayed.lead_note}"
    )
    follows = len(displayed.seeds.lead.stored.places(File.NEXT_WORDS)) > 1
    timed = (
        f"Sentences like these about the study’s {displayed.wording.word}s also follow the "
        "timeline. Any other sentence, and any change, is put to the trained model."
    )
    meanings = [
        when(f"eraser={name}", html.P(_meaning(name), className="hint"))
        for name in browser_model.erasers_of(displayed.seeds.lead)
    ]
    return [
        *introduction(_TITLE, lead),
        controls(switch(_ERASER, "Apply an eraser to every word")),
        *meanings,
        sentences(displayed, timed=True, dials=True, eraser=True),
        html.P(timed, className="hint") if follows else html.Div(className="timeless"),
    ]


def _meaning(name: str) -> str:
    method = ERASERS[name]
    return method.description + (
        f" Here it takes {method.steps} steps." if method.steps > 1 else ""
    )


VIEW = View("ask", lambda _: _TITLE, layout, options=OPTIONS, has_words=False)
