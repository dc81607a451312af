"""Every bias measure. To add one, write its file in this folder and name the file here."""

from importlib import import_module
from typing import Any

from birth_of_bias.backend.measures.measure import Measure

_FILES = (
    "dataset",
    "embedding",
    "stsb",
    "similarity",
    "pronoun",
    "projection",
)

_DECLARED = [import_module(f"{__package__}.{file}").MEASURE for file in _FILES]

# In the order of the tables' columns.
MEASURES: dict[str, Measure[Any]] = {each.name: each for each in _DECLARED}
TEXT_MEASURES = {name: each for name, each in MEASURES.items() if each.stage == "text"}
MODEL_MEASURES = {name: each for name, each in MEASURES.items() if each.stage != "text"}
