"""Every method of erasing. To add one, write its file in this folder and name the file here."""

from importlib import import_module

from birth_of_bias.backend.erasure.method import Method
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.limits import MAX_STEPS

_FILES = (
    "inlp",
    "mean",
    "leace",
    "unit",
    "balance",
    "random",
)

_DECLARED = [import_module(f"{__package__}.{file}").METHOD for file in _FILES]

ERASERS: dict[str, Method] = {each.name: each for each in _DECLARED}
DEFAULT_ERASER = next(iter(ERASERS.values()))  # the paper's, on which its claims are judged
CONTROL = next(each for each in ERASERS.values() if each.is_control)


def check_steps(method: str, steps: int | None) -> int:
    """The number of steps to take: those asked for, but no more than the method has."""
    if method not in ERASERS:
        raise UserError(f"The method is one of {', '.join(ERASERS)}.")
    if steps is not None and not 0 <= steps <= MAX_STEPS:
        raise UserError(f"The number of steps is from 0 to {MAX_STEPS}.")
    return min(ERASERS[method].steps, MAX_STEPS if steps is None else steps)
