"""What a checkpoint's name tells: its step, and the stage of a training that has several."""

import re
from collections.abc import Iterable

from birth_of_bias.backend.errors import UserError

_STEP = re.compile(r"(?:^checkpoint-|step[-_=]?)(\d+)(k(?![a-z]))?", re.IGNORECASE)
_STAGE = re.compile(r"stage[-_=]?(\d+)", re.IGNORECASE)
_INGREDIENT = re.compile(r"ingredient[-_]?\d+", re.IGNORECASE)


def step_in(name: str) -> int | None:
    found = _STEP.search(name)
    return int(found[1]) * (1000 if found[2] else 1) if found else None


def stage_in(name: str) -> int:
    return int(found[1]) if (found := _STAGE.search(name)) else 0


def pattern_of(name: str) -> str:
    return re.sub(r"\d+(k(?![a-z]))?", "0", name)


def refuse_parallel(names: Iterable[str]) -> None:
    """OLMo 2's second stage was trained several times over, and the results were then averaged."""
    ingredients = sorted({found[0] for found in map(_INGREDIENT.search, names) if found})
    if len(ingredients) > 1:
        raise UserError(
            f"{', '.join(ingredients)} were trained side by side, so they are not one series. "
            f"Choose one of them, as in --revisions 'stage1-*,*{ingredients[0]}-*'."
        )
