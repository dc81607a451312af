"""Every view, in the order of the tabs, and what they declare between them."""

from collections.abc import Callable

from birth_of_bias.app.content.url_state import SHARED, Option
from birth_of_bias.app.content.wording import Wording
from birth_of_bias.app.views import (
    about,
    ask,
    causes,
    compare,
    debiasing,
    findings,
    lab,
    lesson,
    occupations,
    tour,
    unit,
    word,
)
from birth_of_bias.app.views.record import View

# The tabs. Each has a title, and the views behind it.
DOORS: list[tuple[Callable[[Wording], str], list[View]]] = [
    (lambda _: "Start", [tour.VIEW, ask.VIEW, lesson.VIEW]),
    (unit.VIEW.title, [unit.VIEW]),
    (lambda wording: f"{wording.word.capitalize()}s", [occupations.VIEW, word.VIEW, causes.VIEW]),
    (lambda _: "Debiasing", [debiasing.VIEW, lab.VIEW]),
    (lambda _: "Evidence", [findings.VIEW, compare.VIEW, about.VIEW]),
]

VIEWS = {view.name: view for _, views in DOORS for view in views}
FIGURES = {name: figure for view in VIEWS.values() for name, figure in view.figures.items()}

_VIEW = Option(
    "view",
    lambda displayed: {name: view.title(displayed.wording) for name, view in VIEWS.items()},
    # Whoever opens a run that is still training has come to watch its unit.
    lambda displayed: "unit" if displayed.planned_tokens else "tour",
    changes_figures=False,
)
_OWN = (option for view in VIEWS.values() for option in view.options)
OPTIONS = {option.name: option for option in (_VIEW, *SHARED, *_OWN)}
