"""The errors that are shown to users without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(ValueError):
    """Bad input. The message names the cause and, where there is one, the cure."""


class Locked(UserError):
    """Another process is writing to the run."""


class DamagedRun(UserError):
    """A run's file cannot be used. The message holds its path, so visitors must not see it."""


@contextmanager
def reading(run: Path) -> Iterator[None]:
    """For making tables of a stranger's run, whose files may each be sound and yet not agree."""
    try:
        yield
    except UserError:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise DamagedRun(f"{run} is damaged: its files do not fit together ({error!r}).") from error


def first_problem(error: "ValidationError") -> str:
    """One line from pydantic's long report."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
