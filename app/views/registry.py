"""Every view, in the order of the tabs, and what they declare between them."""

from birth_of_bias.app.content.url_state import SHARED, Option
from birth_of_bias.app.views import (
    about,
    causes,
    compare,
    debiasing,
    findings,
    lab,
    occupations,
    tour,
    unit,
    word,
)

_MODULES = tour, unit, occupations, word, debiasing, lab, causes, compare, findings, about

VIEWS = {module.VIEW.name: module.VIEW for module in _MODULES}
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
